"""Devices that share a PostgreSQL which goes away."""

import stat
import time
from dataclasses import replace

import pytest

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.gallery import Gallery, delivery_queue, follower
from tests.gallery.people import (
    FRAME,
    MATCHER,
    arrive,
    crop,
    device,
    give,
    move,
    path_of,
    recognised,
    see,
    seen,
    stay,
    sync,
    whose,
)
from tests.postgres import PASSWORD


@pytest.fixture
def location(postgres):
    return postgres.url


def settle(*devices):
    """Sync until all is saved, and once more so that each has heard of the others."""
    deadline = time.monotonic() + 60
    while any(each.queue.pending or each.outage for each in devices):
        assert time.monotonic() < deadline
        for each in devices:
            sync(each)
    for each in devices * 2:
        sync(each)


def outbox_files(tmp_path):
    return list(tmp_path.glob("state/lssl-edge/*"))


def test_two_devices_work_on_and_agree_afterwards(open_gallery, postgres, tmp_path):
    door, till, now = open_gallery(), open_gallery(), time.time()
    known = arrive(door, 1, now)
    settle(door, till)
    postgres.kill()
    see(till, known, now + 20, camera="till")
    at_door, at_till = arrive(door, 2, now + 30), arrive(till, 2, now + 50)
    arrive(till, 3, now + 70)
    assert "127.0.0.1" in door.outage
    assert (known in till, at_till in till, len(till)) == (True, True, 3)
    assert {stat.S_IMODE(path.stat().st_mode) for path in outbox_files(tmp_path)} == {0o600}
    postgres.start()
    settle(door, till)
    assert (door.resolve(at_door), till.resolve(at_till)) == (2, 3)
    device(till).follower.merge(2, 3)
    settle(door, till)
    assert device(door).whose() == device(till).whose() != {}
    assert [person.sightings for person in door.people()] == [2, 2, 1]
    assert outbox_files(tmp_path) == []


def test_a_provisional_number_is_reported_as_merged(gallery, postgres):
    camera = device(gallery).follower
    postgres.kill()
    first, second = arrive(gallery, 1), arrive(gallery, 1)
    camera.merge(first, second)
    assert gallery.resolve(second) == first > 10**13
    postgres.start()
    news = sync(gallery)
    assert (news.merged, news.forgotten) == ({first: 1}, [])
    assert gallery.resolve(second) == 1
    assert len(gallery.crops(1)) == 2


def test_someone_forgotten_while_a_device_was_cut_off_stays_forgotten(open_gallery, postgres):
    door = open_gallery()
    person = arrive(door, 1)
    postgres.kill()
    stay(door, 1, person, None, time.time())
    see(door, person, time.time())
    sync(door)
    postgres.start()
    open_gallery(None).forget(person)
    assert sync(door).forgotten == [person]
    assert (len(door), door.people(), door.sightings()) == (0, [], [])


def test_footage_stays_sealed_while_the_server_is_away(open_gallery, postgres):
    def begin(gallery):
        gallery.footage.begin("door", "monday", 1e9, 100)
        for time_s in (1e9, 1e9 + 100):
            gallery.footage.note_frame("door", time_s, FRAME)
        gallery.footage.save("door")
        return gallery

    first = begin(open_gallery())
    first.forget(arrive(first, 1, 1e9 + 50))
    again = open_gallery()
    postgres.kill()
    assert begin(again).footage.is_sealed("door", 1e9 + 50)
    postgres.start()


def test_changes_outlast_the_process_and_are_delivered_once(
    open_gallery, postgres, tmp_path, monkeypatch
):
    device(door := open_gallery())
    postgres.kill()
    arrive(door, 1)
    monkeypatch.setattr(delivery_queue, "_CLOSE_WAIT_S", 0.0)
    door.close()
    [path] = outbox_files(tmp_path)
    content = path.read_bytes() + b'\n{"type": "Sigh'  # as a kill in mid-write leaves it
    postgres.start()
    for _ in range(2):  # as if killed between the commit and deleting the file
        path.write_bytes(content)
        restarted = open_gallery()
        assert [(p.id, p.sightings) for p in restarted.people()] == [(1, 1)]
        assert (recognised(restarted, 1), outbox_files(tmp_path)) == ([1], [])


def test_revisions_wait_out_an_outage_but_do_not_overrule_a_user(open_gallery, postgres):
    door, now = open_gallery(), time.time()
    for key in (11, 12, 13):
        stay(door, key, None if key == 11 else 1, key, now + 20 * key)
    sync(door)
    open_gallery(None).confirm(13)
    postgres.kill()
    moved = [move(door, key, None) for key in (12, 13)]
    postgres.start()
    restarted = open_gallery()  # It delivers the outbox, which the first then sends again.
    assert sync(door).merged == {moved[0]: 2}
    assert device(door).whose() == whose(restarted) == {11: 1, 12: 2, 13: 1}
    assert list(device(door).follower.people) == [1, 2]


def test_a_frozen_server_does_not_stop_the_camera(gallery, postgres, monkeypatch):
    device(gallery)
    monkeypatch.setattr(delivery_queue, "_SILENCE_S", 0.1)
    monkeypatch.setattr(delivery_queue, "_TIMEOUT_S", 0.1)
    postgres.freeze()
    try:
        person = arrive(gallery, 1)
        sync(gallery)
        assert "does not answer" in gallery.outage
        assert person in gallery
        assert gallery.footage.recording_start("a recording", 5) == 5
        gallery.footage.note_frame("door", 5, FRAME)
        assert gallery.footage.recall(1, "door", path_of(1, 5)) is None
    finally:
        postgres.thaw()
        monkeypatch.setattr(delivery_queue, "_SILENCE_S", 5.0)
    settle(gallery)
    assert [(p.id, p.sightings) for p in gallery.people()] == [(gallery.resolve(person), 1)]


def test_no_sighting_is_lost_or_doubled_when_the_server_dies_in_mid_stream(
    gallery, postgres, monkeypatch
):
    monkeypatch.setattr(follower, "_SYNC_EVERY_S", 0.0)
    person, now = gallery.enroll("Ann", [crop(1)]), time.time()
    faults = {150: postgres.kill, 300: postgres.start, 450: postgres.kill}
    for frame in range(600):
        track, seconds = divmod(frame, 10)
        sighting = seen(None, person, now + 10 * track, seconds, key=1 + track)
        give(gallery, replace(sighting, is_new=seconds == 0))
        sync(gallery, wait=False)
        faults.get(frame, lambda: time.sleep(0.001))()
    postgres.start()
    settle(gallery)
    assert [(s.key, round(s.end_s - s.start_s)) for s in gallery.sightings()] == [
        (1 + track, 9) for track in range(60)
    ]


def test_a_password_may_be_typed_as_it_is_or_come_from_the_environment(postgres, monkeypatch):
    bare = postgres.url.replace(postgres.url.partition("lssl:")[2].partition("@")[0], "")
    bare = bare.replace("lssl:@", "lssl@")
    for url in (bare.replace("lssl@", f"lssl:{PASSWORD}@"), f"{bare}?password={PASSWORD}"):
        with Gallery(url) as gallery:
            assert gallery.location == bare
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    Gallery(bare, mode="read").close()


def test_a_refused_connection_is_explained_without_the_password(postgres):
    with pytest.raises(LsslEdgeError, match="authentication failed") as refused:
        Gallery(postgres.url.replace("lssl:", "lssl:wrong-"), MATCHER)
    with pytest.raises(InputError, match="cannot be read") as malformed:
        Gallery(postgres.url + "?nonsense=1")
    assert "w0rd" not in f"{refused.value} {malformed.value}"
    with pytest.raises(InputError, match="holds no gallery"):
        Gallery(postgres.url, mode="read")
