"""What a camera loop holds of a gallery, and what it reads to stay up to date."""

import random
import shutil

import numpy as np
import pytest

from lssl_edge.base.times import DAY_S
from lssl_edge.gallery import Gallery
from tests.gallery.people import MATCHER, Device, crop, device, move, stay, sync

T = 1_750_000_000.0


def test_outside_the_window_only_what_users_have_vouched_for_is_held(gallery, open_gallery):
    stay(gallery, 1, None, 11, T), stay(gallery, 2, None, 21, T)
    gallery.rename(2, "Ann")
    stay(gallery, 2, 2, 22, T + 100), stay(gallery, 3, 2, 23, T + 200)
    gallery.confirm(11, 22)
    reader = open_gallery()
    for time_s in (T + DAY_S - 60, T - DAY_S + 300):
        assert set(Device(reader, DAY_S, time_s).held) == {11, 21, 22, 23}
    for time_s in (T + DAY_S + 600, T - DAY_S - 600):
        camera = Device(reader, DAY_S, time_s)
        assert (camera.whose(), list(camera.follower.people)) == ({21: 2, 22: 2}, [2])


def test_a_held_sighting_has_its_times_spans_and_vector(gallery):
    stay(gallery, 1, None, 11, T, 4.5, "till")
    [held] = sync(gallery).held
    assert (held.camera, held.start_s, held.end_s, held.certain) == ("till", T, T + 4.5, False)
    assert held.spans_s.tolist() == [[T, T + 4.5]]
    np.testing.assert_allclose(held.vector, MATCHER.embed([crop(1)]).gallery[0], rtol=1e-6)


def test_a_window_that_moves_holds_what_a_new_one_would(gallery, open_gallery):
    chance, time_s = random.Random(0), T
    for key in range(1, 60):
        person = chance.choice([None, 1]) if key > 1 else None
        stay(gallery, key, person, key, T + 100 * key, chance.choice([5, 700]))
    sync(gallery)
    camera = Device(reader := open_gallery(), 800, time_s)
    for _ in range(30):
        time_s += chance.choice([-300, 70, 400, 400, 2500, -2500])
        camera.follower.note_time("door", time_s)
        camera.sync()
        near = {s.key for s in gallery.sightings(since_s=time_s - 800, until_s=time_s + 800)}
        assert near <= set(camera.held) <= set(Device(reader, 3500, time_s).held)
        assert set(camera.follower.people) == set(camera.whose().values())


@pytest.mark.parametrize("others", ["sightings of the same person", "people"])
def test_the_work_of_a_change_does_not_grow_with_the_gallery(others):
    def steps_for_a_few_changes(count):
        with Gallery(None, MATCHER) as gallery:
            for key in range(1, count):
                person = 1 if key > 1 and others != "people" else None
                stay(gallery, 1, person, key, T + 4000 * key)
            sync(gallery)
            steps, time_s = [], T + 4000 * count
            gallery.queue.db._connection.set_progress_handler(lambda: steps.append(1), 1)
            stay(gallery, 1, 1, 10**6, time_s), sync(gallery)
            new = move(gallery, 10**6, None)
            sync(gallery), device(gallery).follower.merge(1, new)
            assert [held.key for held in sync(gallery).held] == [10**6]
            return len(steps)

    assert steps_for_a_few_changes(400) < 1.1 * steps_for_a_few_changes(20)


def test_a_camera_follows_a_gallery_that_is_restored_from_a_backup(tmp_path):
    with Gallery(path := tmp_path / "people.db", MATCHER) as gallery:
        stay(gallery, 1, None, 11, T)
        gallery.backup(tmp_path / "copy.db")
        stay(gallery, 2, None, 21, T), sync(gallery)
        shutil.copyfile(tmp_path / "copy.db", path)
        assert (sync(gallery).forgotten, device(gallery).whose()) == ([2], {11: 1})


def test_memory_lets_go_of_crops_past_the_window_but_not_of_people():
    with Gallery(None, MATCHER) as gallery:
        ann = gallery.enroll("Ann", [crop(99)])
        camera = gallery.device = Device(gallery, 500, T)
        for who in range(1, 41):
            camera.follower.note_time("door", T + 100 * who)
            stay(gallery, who, None, who, T + 100 * who), camera.sync(wait=False)
        assert [each.person for each in gallery.templates()] == [ann, *range(36, 42)]
        assert sorted(camera.whose().values()) == [ann, *range(36, 42)]
        assert (len(gallery), len(gallery.sightings()), 2 in gallery) == (41, 40, True)
