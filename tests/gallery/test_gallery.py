import time
import unicodedata

import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery import Gallery, Person, Sighting
from lssl_edge.gallery.records import sighting_key
from lssl_edge.model.site import Site
from tests.gallery.people import (
    FRAME,
    MATCHER,
    PatternMatcher,
    arrive,
    crop,
    device,
    look_of,
    path_of,
    recognised,
    see,
    stay,
    sync,
)

T = 1_750_000_000.0


def test_people_and_sightings_are_there_after_closing(open_gallery):
    first = open_gallery()
    people = [arrive(first, who, T + who) for who in (1, 2)]
    first.close()
    again = open_gallery(mode="read")
    assert people == [1, 2]
    assert again.people() == [Person(1, None, T + 1, T + 11, 1), Person(2, None, T + 2, T + 12, 1)]
    assert [recognised(again, who) for who in (1, 2, 3)] == [[1], [2], []]


def test_a_gallery_without_a_name_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Gallery(None, MATCHER) as gallery:
        gallery.forget(arrive(gallery, 1))
        assert recognised(gallery, 2) == []
        assert [arrive(gallery, 2)] == recognised(gallery, 2)
    assert not list(tmp_path.iterdir())


def test_evidence_is_against_the_weighted_mean_of_the_templates(gallery, open_gallery):
    stay(gallery, 1, None, 11, T, look=look_of([crop(1)], 0.75))
    stay(gallery, 2, 1, 12, T + 20, look=look_of([crop(2)], 0.25))
    probe = MATCHER.embed([crop(1, 5), crop(2, 5)]).probe
    expected = probe @ MATCHER.embed([crop(1), crop(2)]).gallery.T @ [[0.75], [0.25]]
    for each in (gallery, open_gallery()):
        np.testing.assert_allclose(each.compare(probe)[1], expected, rtol=1e-4)


def test_search_gives_the_best_first(gallery):
    probe = MATCHER.embed([crop(3), crop(1)]).probe
    assert gallery.search(probe)[0].shape == (2, 0)
    for who in (1, 2, 3):
        arrive(gallery, who)
    people, evidence = gallery.search(probe, top=2)
    assert people[:, 0].tolist() == [3, 1]
    np.testing.assert_array_equal(evidence, -np.sort(-gallery.compare(probe)[1])[:, :2])


def test_a_search_knows_an_enrolled_person_by_an_old_sighting_only_if_it_is_confirmed(gallery):
    ann = gallery.enroll("Ann", [crop(1)])
    stay(gallery, 2, ann, 11, time.time() - 2 * DAY_S)
    probe = MATCHER.embed([crop(2)]).probe
    assert gallery.search(probe)[1] < 1
    gallery.confirm(11)
    assert gallery.search(probe)[1] > 1.5


def test_look_alikes_are_ranked_by_evidence(gallery):
    for who in (1, 2, 3, 1):
        arrive(gallery, who)
    assert (gallery.look_alikes(1, 1), len(gallery.look_alikes(4, 9))) == ([4], 3)
    assert gallery.look_alikes(9, 1) == []


def test_the_site_is_counted_from_the_stored_sightings(gallery):
    for who in range(1, 6):
        person = stay(gallery, who, None, None, T + 100 * who)
        stay(gallery, who, person, None, T + 100 * who + 30, camera="till")
    see(gallery, None, T, camera="yard")
    gallery.dismiss(5)
    summary = Site(gallery.site()).summary()
    [route], [door, till] = summary["routes"], summary["cameras"]
    assert (route["from"], route["to"], route["walks"]) == ("door", "till", 4)
    assert route["median_s"] == pytest.approx(20, abs=1.2)
    assert (door["returning_share"], till["returning_share"]) == (0, 1)
    expected = np.zeros((6, 8))
    for _, x, y, height in (path_of(who, T)[0] for who in range(1, 5)):
        expected[int(6 * (y - height / 2)), int(8 * x)] += 1
    assert door["entrances"] == expected.tolist()


def test_enrolment_needs_no_model_and_adds_to_a_name(open_gallery):
    office = open_gallery(None)
    ann = office.enroll("Zoë", [crop(1, 0)])
    decomposed = unicodedata.normalize("NFD", " Zoë ")
    assert office.enroll(decomposed, [crop(1, 0), crop(1, 1)]) == ann
    assert len(office.crops("Zoë")) == 2
    assert recognised(open_gallery(), 1) == [ann]
    with pytest.raises(InputError, match="matcher"):
        office.compare(np.zeros((1, 96)))


@pytest.mark.parametrize("name", ["x'); DROP TABLE lssl_people; --", "100% ? %s \\ 李"])
def test_names_and_cameras_stay_text(gallery, name):
    person = gallery.enroll(name, [crop(1)])
    see(gallery, person, T, camera=name)
    assert gallery.name(gallery.find(name)) == name
    assert gallery.sightings(name)[0].camera == name


def test_a_name_belongs_to_one_person(gallery):
    ann, other = gallery.enroll("Ann", [crop(1)]), arrive(gallery, 2)
    with pytest.raises(InputError, match="already called"):
        gallery.rename(other, "Ann")
    gallery.rename("Ann", None)
    gallery.rename(other, "Ann")
    assert (gallery.name(ann), gallery.name(other)) == (None, "Ann")


def test_a_name_that_is_also_a_number_is_not_guessed(gallery):
    first = arrive(gallery, 1)
    second, agent = gallery.enroll("1", [crop(2)]), gallery.enroll("001", [crop(3)])
    with pytest.raises(InputError, match="'#1' for the first or '#2'"):
        gallery.forget("1")
    assert [gallery.find(who) for who in (1, "#1", "2", "001")] == [first, first, second, agent]


@pytest.mark.parametrize("matcher", [MATCHER, None])
def test_merging_keeps_all_templates_sightings_and_the_name(open_gallery, matcher):
    camera = open_gallery()
    keep, other = arrive(camera, 1, T + 100), arrive(camera, 1, T)
    camera.rename(other, "Ann")
    editor = open_gallery(matcher)
    assert editor.merge(keep, other) == keep
    assert editor.people() == [Person(keep, "Ann", T, T + 110, 2)]
    assert len(editor.crops(other)) == 2
    assert sync(camera).merged == {other: keep}
    assert recognised(camera, 1) == [keep]


def test_a_running_camera_learns_of_edits(gallery, open_gallery):
    gone, stays = arrive(gallery, 1), arrive(gallery, 2)
    editor = open_gallery(None, mode="edit")
    editor.forget(gone)
    editor.rename(stays, "Bo")
    ann = editor.enroll("Ann", [crop(3)])
    deadline = time.monotonic() + 30
    while ann not in device(gallery).follower.people:  # as a camera loop calls it: without waiting
        assert time.monotonic() < deadline
        sync(gallery, wait=False)
        time.sleep(0.02)
    assert [recognised(gallery, who) for who in (1, 2, 3)] == [[], [stays], [ann]]
    names = {person: own.name for person, own in device(gallery).follower.people.items()}
    assert names == {stays: "Bo", ann: "Ann"}


def test_a_new_model_embeds_the_crops_again_once(open_gallery):
    old = open_gallery()
    people = [arrive(old, who) for who in (1, 2)]
    retrained = PatternMatcher(1)
    new = open_gallery(retrained)
    assert (len(device(new).held), retrained.embedded) == (2, 2)
    assert [recognised(new, who, retrained) for who in (1, 2)] == [[p] for p in people]
    later = arrive(old, 3)  # a device that has not been upgraded yet
    sync(new)
    assert recognised(new, 3, retrained) == [later]
    restarted = PatternMatcher(1)
    assert len(device(open_gallery(restarted)).held) == 3
    assert restarted.embedded == 0


def test_the_vectors_of_long_unused_models_are_dropped(open_gallery):
    open_gallery(None).enroll("Ann", [crop(1)])
    for model in range(5):
        device(open_gallery(PatternMatcher(model)))
    recent, oldest = PatternMatcher(1), PatternMatcher(0)
    device(open_gallery(recent, mode="read")), device(open_gallery(oldest, mode="read"))
    assert (recent.embedded, oldest.embedded) == (0, 1)


def test_enrolled_photos_are_few_and_small(gallery):
    ann = gallery.enroll("Ann", [crop(1).repeat(30, 0).repeat(30, 1)])
    assert [image.shape for image in gallery.crops(ann)] == [(192, 96, 3)]
    assert len(gallery.crops(gallery.enroll("Bo", [crop(2, shot) for shot in range(50)]))) == 20
    assert len(gallery.crops(gallery.enroll("Bo", [crop(2, 50)]))) == 20


def test_every_sighting_keeps_a_crop_and_the_freshest_six_keep_all(gallery):
    def add(keys, time_s, weight):
        for key in keys:
            stay(gallery, 1, 1, key, time_s + key, look=look_of([crop(1), crop(1, 1)], weight))
        stored = list(gallery.templates())
        assert len(stored) == len(gallery.sightings())
        assert all(each.jpegs and each.vector is not None for each in stored)
        return {each.key for each in stored if len(each.jpegs) == 2}

    stay(gallery, 1, None, 1, T)
    add((1, 2, 3, 4), T, 1.0)
    assert add(range(5, 11), T, 0.2) == {1, 2, 3, 4, 9, 10}, "glimpses of the same visit"
    assert add(range(11, 17), T + 10_000, 0.2) == set(range(11, 17))
    assert add([17], T - DAY_S, 1.0) == set(range(11, 17))


def test_the_same_footage_twice_adds_nothing(open_gallery):
    for now_s in (T, T + 500):
        gallery = open_gallery()
        start_s = gallery.footage.recording_start("a file's content", now_s)
        gallery.footage.begin("door", "a file's content", start_s, 60)
        gallery.footage.note_frame("door", start_s, FRAME)
        key = sighting_key("door", start_s, [1, 2, 30, 90])
        earlier = gallery.footage.recall(key, "door", path_of(1, start_s))
        person = earlier.person if earlier else stay(gallery, 1, None, key, start_s, 1)
        for seconds in (5, 20, 10):
            stay(gallery, 1, person, key, start_s, seconds)
        assert gallery.sightings() == [Sighting(key, 1, "door", T, T + 20)]
        assert (len(gallery), len(gallery.crops(1))) == (1, 1)


def test_a_sighting_that_is_cut_otherwise_is_recalled_by_its_place(open_gallery):
    first, again = open_gallery(), open_gallery()
    for time_s in (T, T + 30):
        first.footage.note_frame("door", time_s, FRAME)
    first.footage.save("door")
    stay(first, 1, None, 11, T), stay(first, 2, None, 21, T)
    again.footage.note_frame("door", T, FRAME)
    found = [again.footage.recall(99, "door", path_of(who, T)[2:]) for who in (1, 2, 3)]
    assert [each and each.key for each in found] == [11, 21, None]


def test_a_recording_takes_up_its_time_however_far_it_was_processed(gallery):
    gallery.footage.begin("door", "monday", T, 600)
    gallery.footage.note_frame("door", T, FRAME)
    free_s = [gallery.footage.free_from([camera], T + 5, 600) for camera in ("door", "till")]
    assert free_s == [T + 600, T + 5]


def test_sightings_can_be_asked_for_by_person_and_period(gallery):
    _, second = arrive(gallery, 1, T), arrive(gallery, 2, T + 5)
    third = arrive(gallery, 3, T + 100)
    see(gallery, third, T, camera="till")
    assert [s.person for s in gallery.sightings(since_s=T + 12, until_s=T + 100)] == [second]
    assert [s.camera for s in gallery.sightings(third)] == ["till", "door"]


def test_a_clock_that_is_set_back_gives_no_negative_stay(gallery):
    see(gallery, arrive(gallery, 1, T), T + 1000, seconds=-3600)
    assert [s.end_s - s.start_s for s in gallery.sightings()] == [10, 0]


def test_a_mistyped_name_is_refused_with_the_likely_one(open_gallery):
    gallery = open_gallery()
    person = gallery.enroll("Zoë Müller", [crop(1)])
    for typed in ("ZOË MÜLLER", "Zoe Muller"):
        with pytest.raises(InputError, match="Did you mean 'Zoë Müller'"):
            gallery.forget(typed)
    assert person in gallery


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda g: g.enroll("", [crop(1)]), "cannot be a name"),
        (lambda g: g.enroll("two\nlines", [crop(1)]), "cannot be a name"),
        (lambda g: g.enroll("x" * 201, [crop(1)]), "1 to 200"),
        (lambda g: g.enroll("Ann", []), "no photo"),
        (lambda g: g.enroll("Ann", [crop(1), None]), "cv2.imread"),
        (lambda g: g.forget(1, "Nobody"), "no person 'Nobody'"),
        (lambda g: g.merge(1, 10**30), "no person"),
        (lambda g: g.search(np.zeros((1, 7))), "do not fit"),
        (lambda g: g.search(np.full((1, 96), np.nan)), "NaN"),
        (lambda g: g.search(np.zeros((1, 96)), top=0), "at least one"),
        (lambda g: g.set_retention(0), "more than 0"),
        (lambda g: g.visits("week"), "'hour' or 'day'"),
        (lambda g: g.visits(gap_s=float("nan")), "gap"),
        (lambda g: g.visits(since_s=T, until_s=T - 1), "ends before"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(misuse, message):
    with Gallery(None, MATCHER) as gallery:
        arrive(gallery, 1, T)
        with pytest.raises(InputError, match=message):
            misuse(gallery)
        assert gallery.people() == [Person(1, None, T, T + 10, 1)]


def test_a_closed_or_read_gallery_refuses_changes(gallery, open_gallery):
    gallery.close()
    with pytest.raises(InputError, match="closed"):
        gallery.people()
    with pytest.raises(InputError, match="mode='edit'"):
        open_gallery(mode="read").enroll("Ann", [crop(1)])


@pytest.mark.parametrize("matcher", [MATCHER, None])
def test_a_merged_number_still_stands_for_its_person_after_reopening(open_gallery, matcher):
    first = open_gallery()
    first.merge(first.enroll("Ann", [crop(1)]), arrive(first, 1))
    again = open_gallery(matcher, mode="read")
    assert [(again.resolve(n), again.name(n)) for n in (2, 3)] == [(1, "Ann"), (3, None)]
    assert (len(again), 1 in again, 3 in again) == (1, True, False)


def test_a_long_sighting_is_found_in_any_period_that_it_reaches(gallery):
    keys = [see(gallery, None, T - seconds, seconds + 5).key for seconds in (9 * DAY_S, 3600, 5)]
    see(gallery, None, T - 9 * DAY_S, 8 * DAY_S)
    assert [each.key for each in gallery.sightings(since_s=T, until_s=T + 1)] == keys
