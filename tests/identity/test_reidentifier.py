import gc
import tracemalloc

import numpy as np
import pytest

from lssl_edge import Gallery, InputError, Reidentifier
from tests.stage import START_S, Stage, photo, picture


@pytest.fixture
def reid():
    with Reidentifier("starter") as reidentifier:
        yield reidentifier


def people(results):
    return [result.person for result in results]


@pytest.mark.parametrize("fps", [2, 7, 30])
def test_someone_who_comes_back_is_known_at_any_frame_rate(reid, fps):
    stage = Stage(reid, fps)
    assert [people(stage.walk(person)) for person in (0, 1, 0)] == [[1], [2], [1]]
    assert stage.kinds() == ["new", "left", "new", "left", "returned", "left"]
    told = [event for event in stage.events if event.kind in ("new", "returned")]
    assert all(1 <= event.time_s - event.start_s <= 2.5 for event in told)
    assert [len(reid.gallery.sightings(person)) for person in (1, 2)] == [2, 1]


def test_results_follow_the_boxes_and_begin_undecided(reid):
    stage = Stage(reid)
    first = stage.play(lambda t: [(0, 100, 230, 120), (1, 300, 230, 120)], 3)
    assert [(r.state, r.person) for r in first[0]] == [("undecided", None)] * 2
    [swapped] = stage.play(lambda t: [(1, 300, 230, 120), (0, 100, 230, 120)], 0.2)
    assert swapped == first[-1][::-1]
    assert {result.state for result in swapped} == {"identified"}
    assert reid.end().finished == {result.track: result.person for result in swapped}


def test_identities_are_shared_by_cameras_and_track_ids_are_not(reid):
    stage = Stage(reid)
    for _ in range(15):
        [[door]] = stage.play(lambda t: [(0, 200, 230, 120)], 0.2, camera="door", ids=[7])
        [[till]] = stage.play(lambda t: [(1, 200, 230, 120)], 0.2, camera="till", ids=[7])
    assert None not in (door.person, till.person)
    assert door.person != till.person
    assert people(stage.walk(1, 0, camera="yard", ids=[7, -1])) == [till.person, door.person]


def test_twins_in_one_frame_never_share_an_identity(reid):
    stage = Stage(reid)
    stage.walk(0)
    for _ in range(2):
        for results in stage.play(lambda t: [(0, 90 + 30 * t, 230, 120), (0, 300, 230, 120)], 4):
            assert None in people(results) or len(set(people(results))) == 2
        stage.wait(5)
    assert len(reid.gallery) == 2
    assert "merged" not in stage.kinds()


def test_people_keep_their_identities_when_the_callers_tracker_swaps_them(reid):
    def meet_and_turn_back(t):
        near = 35 * abs(t - 3)
        return [(0, 235 - near, 230, 120), (1, 245 + near, 234, 120)]

    stage = Stage(reid)
    before = stage.play(meet_and_turn_back, 3, ids=[1, 2])
    after = stage.play(lambda t: meet_and_turn_back(t + 3), 3, ids=[2, 1])
    assert people(after[-1]) == people(before[-1]) == [1, 2]
    assert stage.kinds() == ["new", "new"]


def test_a_track_that_comes_to_show_someone_else_is_broken(reid):
    frames = Stage(reid).play(lambda t: [(0 if t < 3 else 1, 200, 230, 120)], 10, ids=[5])
    assert (frames[14][0].person, frames[-1][0].person) == (1, 2)


def test_the_callers_tracks_get_their_final_people(reid):
    stage = Stage(reid)
    stage.walk(0, 1, ids=np.array([7, 8]))
    stage.walk(1, 2, camera=2, ids=["a", None])
    stage.walk(3, ids=[9], seconds=0.2)
    reid.end()
    assert reid.track_people() == {("door", 7): 1, ("door", 8): 2, (2, "a"): 2, ("door", 9): None}
    reid.gallery.forget(2)
    assert list(reid.track_people().values()) == [1, None, None, None]


def test_an_empty_array_of_ids_means_none(reid):
    assert people(Stage(reid).walk(0, 1, ids=np.array([], int))) == [1, 2]
    assert reid.track_people() == {}


def test_a_short_occlusion_is_one_visit(reid):
    stage = Stage(reid)
    stage.play(lambda t: [] if 3 < t < 4.5 else [(0, 50 + 50 * t, 230, 120)], 7)
    stage.wait(5)
    assert stage.kinds() == ["new", "left"]
    assert list(stage.finished.values()) == [1, 1]


def test_a_false_alarm_is_nobody(reid):
    stage = Stage(reid, fps=10)
    stage.walk(0, seconds=0.3)
    assert (stage.events, stage.finished, len(reid.gallery)) == ([], {1: None}, 0)


@pytest.mark.parametrize("pause_s", [0.6, 10])
def test_three_people_take_turns_at_a_laptop(reid, pause_s):
    stage, given = Stage(reid), []
    for turn, person in enumerate([0, 1, 2, 1, 0, 2]):
        seat = (person, 220 + 8 * turn, 500 + 5 * turn, 440 + 8 * turn)
        given += people(stage.play(lambda t, seat=seat: [seat], 4)[-1])
        stage.wait(pause_s)
    assert given == [1, 2, 3, 2, 1, 3]


def test_a_double_is_merged_into_the_named_person_and_reported(reid):
    stage = Stage(reid)
    stage.play(lambda t: [(0, 50 + 40 * t, 230, 120)], 2.6)
    ada = reid.gallery.enroll("Ada", [photo(0)])
    frames = stage.play(lambda t: [(0, 154 + 40 * t, 230, 120)], 5)
    assert [results.merges for results in frames if results.merges] == [{1: ada}]
    assert (frames[-1][0].person, frames[-1][0].name) == (ada, "Ada")
    assert [person.id for person in reid.gallery.people()] == [ada]


def test_two_people_in_view_whom_a_user_merges_are_not_shown_as_one(reid):
    stage, pair = Stage(reid), [(0, 100, 230, 120), (1, 300, 230, 120)]
    stage.play(lambda t: pair, 3)
    reid.gallery.merge(1, 2)
    for results in stage.play(lambda t: pair, 8):
        assert people(results).count(1) <= 1
    assert people(results).count(1) == 1


def test_more_evidence_is_needed_among_more_people_who_could_be_there():
    def meet(strangers, false_accept):
        with Reidentifier("starter", false_accept=false_accept) as reid:
            stage = Stage(reid, fps=2)
            for person in range(strangers + 1):
                stage.walk(person, seconds=1.5)
            stage.events.clear()
            stage.walk(0)
            return stage.events[0]

    just_enough_for_two = 2 * 10 ** -meet(0, 0.05).evidence
    assert meet(0, just_enough_for_two).kind == "returned"
    assert meet(12, just_enough_for_two).kind == "new"


def test_only_named_people_are_matched_past_the_window():
    with Reidentifier("starter", window_s=3600) as reid:
        stage = Stage(reid)
        stage.walk(0, 1)
        reid.gallery.rename(2, "Ada")
        stage.wait(3000)
        assert people(stage.walk(0, 1)) == [1, 2]
        stage.wait(4000)
        assert people(stage.walk(0, 1)) == [3, 2]


def test_an_unconfirmed_sighting_is_no_part_of_a_named_person_past_the_window(tmp_path):
    def evidence_on(day):
        with Reidentifier("starter", tmp_path / "people.db") as reid:
            stage = Stage(reid)
            stage.time_s += day * 86400
            stage.walk(0)
            return next(event.evidence for event in stage.events if event.name == "Ada")

    with Gallery(tmp_path / "people.db") as gallery:
        gallery.enroll("Ada", [photo(0)])
    first, soon, later = map(evidence_on, (0, 0.5, 30))
    assert later == pytest.approx(first, abs=0.01)
    assert soon > first + 0.02


def test_known_only_stores_nothing_about_anyone_else():
    with Reidentifier("starter", known_only=True) as reid:
        ada = reid.gallery.enroll("Ada", [photo(0)])
        stage = Stage(reid)
        results = stage.walk(0, 1)
        stage.walk(2, grey=True)
        assert [(r.state, r.name) for r in results] == [("identified", "Ada"), ("unknown", None)]
        assert [sighting.person for sighting in reid.gallery.sightings()] == [ada]
        assert (len(reid.gallery), len(reid.gallery.crops(ada))) == (1, 1)


def test_a_visit_at_night_is_counted_as_unmatched_and_teaches_nothing(reid):
    stage = Stage(reid)
    [result] = stage.walk(0, seconds=5, grey=True)
    assert (result.state, result.person, stage.kinds()) == ("unmatched", None, ["unmatched"])
    assert [sighting.person for sighting in reid.gallery.sightings()] == [None]
    assert len(reid.gallery) == 0


def test_someone_in_view_when_the_colour_goes_keeps_their_identity_and_crops(reid):
    stage = Stage(reid)
    stage.play(lambda t: [(0, 50 + 40 * t, 230, 120)], 3)
    assert people(stage.play(lambda t: [(0, 170 + 40 * t, 230, 120)], 5, grey=True)[-1]) == [1]
    reid.end()
    assert all(np.ptp(crop, axis=2).max() > 50 for crop in reid.gallery.crops(1))


def test_someone_forgotten_while_in_view_is_not_stored_again(reid):
    stage = Stage(reid)
    stage.play(lambda t: [(0, 200, 230, 120)], 3)
    reid.gallery.forget(1)
    assert stage.play(lambda t: [(0, 200, 230, 120)], 5)[-1][0].state == "unknown"
    stage.wait(5)
    assert stage.kinds() == ["new", "forgotten"]
    assert reid.gallery.people() == reid.gallery.sightings() == []


def test_a_gallery_outlives_the_run_and_the_same_footage_adds_nothing(tmp_path):
    def run():
        with Reidentifier("starter", tmp_path / "people.db") as reid:
            stage = Stage(reid)
            given = [people(stage.walk(*group)) for group in ((0, 1), (1,), (2, 0))]
            stage.walk(3, grey=True)
        with Gallery(tmp_path / "people.db", mode="read") as gallery:
            return given, gallery.people(), gallery.sightings()

    assert (first := run())[0] == [[1, 2], [2], [3, 1]]
    assert run() == first


def test_footage_that_is_cut_otherwise_the_second_time_adds_nothing_either(tmp_path):
    def run(first_s):
        with Reidentifier("starter", tmp_path / "people.db") as reid:
            late = [(1, 300, 230, 120)]
            Stage(reid).play(lambda t: [(0, 100, 230, 120), *late[: t >= first_s]], 6)
            reid.end()
            return reid.gallery.people(), reid.gallery.sightings()

    assert len((first := run(1))[1]) == 2
    assert run(2) == first


def test_a_clock_that_is_set_back_loses_nobody(reid):
    stage = Stage(reid)
    stage.play(lambda t: [(0, 200, 230, 120)], 3)
    stage.time_s -= 2
    assert people(stage.play(lambda t: [(0, 200, 230, 120)], 3)[-1]) == [1]


def test_a_second_clip_whose_times_begin_again_shows_the_same_people(reid):
    Stage(reid).walk(0, 1, seconds=6)
    assert people(Stage(reid).play(lambda t: [(1, 400, 200, 120)], 4)[-1]) == [2]


def test_memory_does_not_grow_with_visits(reid):
    stage = Stage(reid, fps=2)

    def after_visits():
        for _ in range(8):
            stage.walk(0, 1)
        stage.events.clear()
        stage.finished.clear()
        reid.end()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    stage.walk(0, 1)
    tracemalloc.start()
    try:
        assert -after_visits() + after_visits() < 200_000  # 16 visits' crops take 700,000
    finally:
        tracemalloc.stop()


def test_no_boxes_and_boxes_outside_the_frame_are_normal(reid):
    frame, _ = picture([])
    for step, nothing in enumerate([[], None, np.empty((0, 4))]):
        assert reid.update(frame, nothing, [], camera=0, time_s=step) == []
    for step in range(3, 12):
        results = reid.update(frame, [[900, 10, 940, 100], [-20, 10, 1, 90]], camera=0, time_s=step)
    assert people(results) == [None, None]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame_bgr": None}, "frame_bgr"),
        ({"boxes_xyxy": [[50, 50, 20, 30], [90, 50, 20, 30]]}, "inverted"),
        ({"track_ids": [1, 2]}, "one for each box"),
        ({"time_s": float("nan")}, "Give seconds"),
        ({"time_s": START_S * 1000}, "Give seconds"),
        ({"scores": [87]}, "from 0 to 1"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(reid, change, cause):
    stage = Stage(reid)
    before = stage.play(lambda t: [(0, 200, 230, 120)], 3)[-1]
    frame, boxes = picture([(0, 200, 230, 120)])
    call = {"frame_bgr": frame, "boxes_xyxy": boxes, "camera": "door", "time_s": stage.time_s + 0.2}
    with pytest.raises(InputError, match=cause):
        reid.update(**call | change)
    assert reid.update(**call) == before


@pytest.mark.parametrize(
    "setting", [{"false_accept": 5}, {"false_accept": 0}, {"window_s": -1}, {"apart": ["ab"]}]
)
def test_a_wrong_setting_is_refused_before_a_gallery_is_made(tmp_path, setting):
    with pytest.raises(InputError, match="Give"):
        Reidentifier("starter", tmp_path / "people.db", **setting)
    assert not list(tmp_path.iterdir())


def test_a_gallery_that_was_opened_with_another_model_is_refused():
    with Gallery() as gallery, pytest.raises(InputError, match="same model"):
        Reidentifier("starter", gallery)
