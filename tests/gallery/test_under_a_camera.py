"""The gallery's promises, through a `Reidentifier`, with synthetic people."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from lssl_edge import FootageOptions, Gallery, LsslEdgeError, Matcher, Reidentifier, watch
from lssl_edge.gallery.storage import outbox
from tests.clips import kinds, passing, write_video
from tests.stage import Stage

STARTER = Matcher("starter")


def standing(person):
    return lambda t: [(person, min(30 + 100 * t, 240), 230, 120)]


@pytest.mark.parametrize("fps", [5, 7])
def test_footage_does_not_bring_back_someone_forgotten_however_it_is_cut(location, fps):
    def play(fps):
        with Reidentifier(STARTER, location) as reidentifier:
            stage = Stage(reidentifier, fps)
            stage.walk(1), stage.walk(2), stage.walk(3)
        return stage

    first = play(5)
    with Gallery(location) as gallery:
        gallery.forget(2)
        before = gallery.people()
        assert (len(before), "new" in play(fps).kinds()) == (2, False)
        assert [(p.id, p.sightings) for p in gallery.people()] == [(1, 1), (3, 1)]
    with Reidentifier(STARTER, location) as reidentifier:
        later = Stage(reidentifier)
        later.time_s = first.time_s
        later.walk(2)
    assert later.kinds() == ["new", "left"]


def test_a_copy_of_a_recording_does_not_bring_back_someone_forgotten(tmp_path):
    def new_in(video, **options):
        notices = []
        with Reidentifier(STARTER, tmp_path / "people.db") as reidentifier:
            watch(reidentifier, [video], FootageOptions(**options), notify=notices.append)
        return kinds(notices).count("new")

    video = write_video(tmp_path / "door.avi", [*passing(1), *passing(2)], fps=8)
    assert new_in(video) == 2
    with Gallery(tmp_path / "people.db") as gallery:
        gallery.forget(1)
        other = write_video(tmp_path / "till.avi", [*passing(3), *passing(4)], fps=8)
        assert new_in(shutil.copy(video, tmp_path / "copy.avi")) == 0
        assert new_in(video, fps=4, start_time=["2025-03-01 09:00"]) == 0
        assert new_in(other) == 2
        assert [person.sightings for person in gallery.people()] == [1, 1, 1]


def test_a_merge_in_the_cameras_own_gallery_is_an_event():
    with Reidentifier(STARTER) as reidentifier:
        stage = Stage(reidentifier)
        stage.walk(1), stage.walk(2)
        reidentifier.gallery.merge(2, 1)
        stage.wait(1)
    assert [(e.former, e.person) for e in stage.events if e.kind == "merged"] == [(1, 2)]


def test_something_dismissed_is_not_counted_after_a_restart(location):
    for run in range(2):
        with Reidentifier(STARTER, location) as reidentifier:
            stage = Stage(reidentifier)
            stage.time_s += run * 200_000
            stage.play(standing(1), 5)
            if run == 0:
                reidentifier.gallery.dismiss(1)
            assert stage.play(standing(1), 1)[-1][0].person is None
    with Gallery(location, mode="read") as gallery:
        assert (stage.events, gallery.people(), gallery.visits().total.visits) == ([], [], 0)


def test_on_a_full_disk_nobody_is_announced_who_is_not_saved(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError

    def limit(pages):
        gallery.queue.db.run(f"PRAGMA max_page_count = {pages}")

    def settle():
        with suppress(LsslEdgeError):
            gallery.people()

    monkeypatch.setattr(outbox.Outbox, "append", refuse)
    with Reidentifier(STARTER, tmp_path / "people.db") as reidentifier:
        stage, gallery = Stage(reidentifier), reidentifier.gallery
        stage.walk(2)  # One person still fits in the pages of the empty tables.
        settle()
        limit(1)
        stage.play(standing(1), 4)
        settle()
        assert (stage.kinds().count("new"), "full" in gallery.outage) == (1, True)
        limit(10**6)
        settle()
        stage.play(standing(1), 2)
        assert (stage.kinds().count("new"), len(gallery.people())) == (2, 2)


def test_without_a_file_crops_go_with_the_window_and_people_stay():
    with Reidentifier(STARTER, window_s=20) as reidentifier:
        stage, gallery = Stage(reidentifier), reidentifier.gallery
        for person in (1, 2, 3):
            stage.walk(person)
            stage.wait(10)
        assert [(p.id, p.sightings, bool(gallery.crops(p.id))) for p in gallery.people()] == [
            (1, 1, False),
            (2, 1, False),
            (3, 1, True),
        ]


def test_each_camera_may_have_a_thread(tmp_path):
    with Reidentifier(STARTER, tmp_path / "people.db") as reid, ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda who: Stage(reid).walk(who, camera=f"camera {who}"), (1, 2, 3)))
        reid.end()
        assert [person.sightings for person in reid.gallery.people()] == [1, 1, 1]
