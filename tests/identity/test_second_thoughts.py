"""Revision, and what the site teaches, on synthetic people."""

import numpy as np
import pytest

from lssl_edge import Gallery, Reidentifier
from lssl_edge.model.site import Site
from tests.stage import Stage, photo


@pytest.fixture
def reid():
    with Reidentifier("starter") as reidentifier:
        yield reidentifier


def test_a_wrong_return_is_taken_back_when_the_person_turns_up_too(reid):
    stage = Stage(reid)
    stage.walk(0)
    twin = (0, 380, 230, 200)  # Being nearer, they look a little less like person 1.
    assert stage.play(lambda t: [twin], 2)[-1][0].person == 1
    frames = stage.play(lambda t: [twin, (0, 50 + 50 * t, 230, 120)], 3)
    assert [result.person for result in frames[-1]] == [2, 1]
    stage.wait(5)
    [revised] = [event for event in stage.events if event.kind == "revised"]
    assert (revised.previous, revised.person, stage.finished[revised.track]) == (1, 2, 2)
    stored = {sighting.start_s: sighting.person for sighting in reid.gallery.sightings()}
    assert stored[revised.start_s] == 2


def test_a_second_box_that_takes_over_from_the_first_is_the_same_person(reid):
    def boxes(t):
        x = 50 + 40 * t
        return [(0, x, 230, 120)] * (t < 4) + [(0, x + 26, 230, 120)] * (t > 3.3)

    stage = Stage(reid, fps=10)
    stage.play(boxes, 8)
    stage.wait(5)
    assert len(reid.gallery) == 1


def test_twins_who_share_only_a_moment_far_apart_stay_two(reid):
    stage = Stage(reid, fps=10)
    stage.play(lambda t: [(0, 60, 230, 120)] * (t < 4) + [(0, 420, 230, 120)] * (t > 3.3), 8)
    stage.wait(5)
    assert len(reid.gallery) == 2


def test_a_site_at_which_nobody_came_back_learns_that_people_do(reid):
    stage = Stage(reid, fps=2)
    for person in 2 * list(range(20)):
        stage.walk(person, seconds=2)
    announced = [kind for kind in stage.kinds() if kind in ("new", "returned")]
    assert announced[:20].count("returned") <= 2
    assert announced[20:].count("returned") >= 16


def test_the_site_is_kept_in_the_gallery_and_goes_on_growing(tmp_path):
    def run(later_s):
        with Reidentifier("starter", tmp_path / "people.db") as reid:
            stage = Stage(reid, fps=2)
            stage.time_s += later_s
            for person in range(3):
                stage.walk(person + later_s, camera="door")
                stage.wait(15)
                stage.walk(person + later_s, camera="till")
        with Gallery(tmp_path / "people.db", mode="read") as gallery:
            routes = Site(gallery.site()).summary()["routes"]
        return next(route for route in routes if (route["from"], route["to"]) == ("door", "till"))

    assert run(0)["walks"] == 3
    assert (route := run(500))["walks"] == 6
    assert 18 < route["median_s"] < 23


def crowd(reid, seed):
    """Few looks on two cameras, with twins, meetings and dropped boxes."""
    rng, stage, shown = np.random.default_rng(seed), Stage(reid), []
    walkers = rng.uniform([0, 0, 1, 60, -40], [3, 25, 9, 420, 40], (2, 10, 5))
    for step in range(150):
        for camera, own in enumerate(walkers):
            t = step / 5
            figures = [
                (int(look), float(np.clip(x + speed * (t - start), 30, 450)), 220 + at, 120)
                for at, (look, start, stay, x, speed) in enumerate(own)
                if 0 <= t - start <= stay and rng.random() > 0.1
            ]
            stage.time_s -= camera / 5
            shown += stage.play(lambda _, figures=figures: figures, 0.2, camera=camera)
    stage.finished |= reid.end().finished
    return stage, shown


@pytest.mark.parametrize("seed", range(3))
def test_what_was_said_agrees_with_what_is_stored(reid, seed):
    stage, shown = crowd(reid, seed)
    for results in shown:
        named = [result.person for result in results if result.person]
        assert len(named) == len(set(named))
    assert {result.track for results in shown for result in results} == set(stage.finished)
    final = {reid.gallery.resolve(person) for person in stage.finished.values() if person}
    stored = {sighting.person for sighting in reid.gallery.sightings()} - {None}
    assert final == stored == {person.id for person in reid.gallery.people()}


def test_the_same_footage_gives_the_same_sightings_whatever_the_gallery_holds():
    def sightings(reid):
        crowd(reid, 0)
        return sorted((s.camera, s.start_s, s.end_s) for s in reid.gallery.sightings())

    with Reidentifier("starter") as empty, Reidentifier("starter", false_accept=0.001) as other:
        other.gallery.enroll("Ada", [photo(0)])
        assert sightings(empty) == sightings(other)


def test_restarts_change_nobody(tmp_path):
    def people(name, runs):
        walks = [(person, camera) for camera in "abc" for person in range(8)]
        for part in np.array_split(np.arange(len(walks)), runs):
            with Reidentifier("starter", tmp_path / name) as reid:
                stage = Stage(reid, fps=2)
                stage.time_s += 8 * part[0]
                for person, camera in (walks[at] for at in part):
                    stage.walk(person, camera=camera)
        with Gallery(tmp_path / name, mode="read") as gallery:
            return [sighting.person for sighting in gallery.sightings()]

    assert people("whole.db", 1) == people("restarted.db", 6) == 3 * list(range(1, 9))


@pytest.mark.parametrize(("hours", "people"), [(1, 1), (5, 2)])
def test_two_settled_people_stay_two(tmp_path, hours, people):
    with Reidentifier("starter", tmp_path / "people.db", false_accept=1e-20) as reid:
        stage = Stage(reid)
        assert [stage.walk(0)[0].person for _ in range(2)] == [1, 2]
    with Reidentifier("starter", tmp_path / "people.db") as reid:
        stage = Stage(reid)
        stage.wait(hours * 3600)
        stage.walk(0)
        reid.end()
        assert len(reid.gallery) == people


def test_a_higher_rate_counts_fewer_people():
    def counted(false_accept):
        with Reidentifier("starter", false_accept=false_accept) as reid:
            stage = Stage(reid, fps=2)
            for person in 2 * list(range(12)):
                stage.walk(person, seconds=2)
            reid.end()
            return len(reid.gallery)

    assert counted(1e-9) > counted(None) == counted(0.05) == 12


@pytest.mark.parametrize(("apart", "people"), [((), 1), ([("hall", "yard")], 2)])
def test_twins_on_two_cameras_at_once_are_two_if_the_cameras_are_apart(apart, people):
    with Reidentifier("starter", apart=apart) as reid:
        stage = Stage(reid, fps=10)
        for camera in 15 * ["hall", "yard"]:
            stage.play(lambda t: [(0, 200, 230, 120)], 0.1, camera=camera)
        reid.end()
        assert len(reid.gallery) == people


def test_a_faint_sighting_is_left_alone_when_the_next_days_footage_comes(reid):
    stage = Stage(reid, fps=10)
    stage.walk(0, seconds=0.6)
    stage.wait(86400)
    assert stage.kinds() == ["unmatched"]


def test_someone_whose_colours_appear_is_revised_and_not_announced_twice(reid):
    stage = Stage(reid)
    stage.walk(0)
    stage.play(lambda t: [(0, 50 + 30 * t, 230, 120)], 4, grey=True)
    stage.play(lambda t: [(0, 170 + 30 * t, 230, 120)], 8)
    assert stage.kinds()[2:] == ["unmatched", "revised"]


def test_a_merge_that_is_undone_is_reported(reid):
    stage = Stage(reid)
    stage.walk(0, 1)
    reid.gallery.merge(1, 2)
    stage.wait(1)
    reid.gallery.undo()
    stage.wait(1)
    told = [(e.kind, e.person) for e in stage.events if e.kind != "arrived"]
    assert told[-2:] == [("merged", 1), ("revised", 2)]


def test_something_dismissed_in_view_is_nobody_from_then_on(reid):
    stage = Stage(reid)
    stage.play(lambda t: [(0, 200, 230, 120)], 3)
    reid.gallery.dismiss(1)
    assert stage.play(lambda t: [(0, 200, 230, 120)], 2)[-1][0].state == "dismissed"
    stage.wait(5)
    assert (stage.kinds(), stage.finished) == (["new"], {1: None})


def test_repeating_footage_does_not_cost_a_named_person_their_template(tmp_path):
    with Reidentifier("starter", tmp_path / "people.db") as reid:
        Stage(reid).walk(0)
        reid.end()
        reid.gallery.rename(1, "Ann")
    with Reidentifier("starter", tmp_path / "people.db", known_only=True) as reid:
        stage = Stage(reid)
        assert [stage.walk(0)[0].name for _ in range(2)] == ["Ann", "Ann"]


def test_a_track_whose_id_comes_late_is_in_the_table_with_a_users_correction(reid):
    stage = Stage(reid)
    stage.walk(0, ids=[6])
    for track_id in (-1, 7):
        stage.play(lambda t: [(0, 200, 230, 120)], 3, ids=[track_id])
    stage.wait(5)
    assert reid.track_people() == {("door", 6): 1, ("door", 7): 1}
    for _ in range(4):
        stage.wait(5000)
    reid.gallery.split(1, [reid.gallery.sightings()[1].key])
    assert reid.track_people() == {("door", 6): 1, ("door", 7): 2}
