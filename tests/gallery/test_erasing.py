"""Forgetting and retention, checked against the bytes on the disk."""

import time
from datetime import timezone
from pathlib import Path

import pytest

from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery import Gallery, follower, retention
from lssl_edge.gallery.storage import schema
from tests.gallery.people import (
    FRAME,
    Device,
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

T = 1e9


@pytest.fixture
def stored_bytes(location, request):
    if isinstance(location, Path):
        return lambda: b"".join(path.read_bytes() for path in location.parent.iterdir())
    return request.getfixturevalue("postgres").table_bytes


def traces(who):
    """Pieces of a person's stored crop, vector and path."""
    stored = seen(who, None, 0.0)
    return [stored.look.jpegs[0][-80:-16], stored.look.vector[100:164], stored.path[4:10]]


def play(gallery, seconds, *, camera="door", start_s=T, recording=None, frame=FRAME):
    """Some footage, of which a recording has 100 s."""
    if recording:
        gallery.footage.begin(camera, recording, start_s, 100)
    for second in range(seconds + 1):
        gallery.footage.note_frame(camera, start_s + second, frame)
    gallery.footage.save(camera)


def sealed(gallery, camera="door", start_s=T, **footage):
    """Which of some moments are sealed when footage begins."""
    play(gallery, 0, camera=camera, start_s=start_s, **footage)
    return [at for at in (-5, 5, 55, 98, 105) if gallery.footage.is_sealed(camera, start_s + at)]


def test_nothing_of_a_forgotten_person_stays_in_the_storage(open_gallery, stored_bytes):
    camera = open_gallery()  # stays open, as `watch` would
    for who in range(1, 30):
        arrive(camera, who)
    camera.rename(7, "Annabel Lee")
    see(camera, 7, time.time(), camera="a camera that saw only her")
    sync(camera)
    hers = [*traces(7), b"Annabel Lee", b"saw only her"]
    camera.rename(8, "Bo")
    # A server runs ANALYZE by itself, and that copies samples of the rows.
    camera.ask(lambda db: db.run("ANALYZE"))
    before = stored_bytes()
    assert all(trace in before for trace in hers)
    open_gallery(None, mode="edit").forget("Annabel Lee")
    after = stored_bytes()
    assert [trace for trace in hers if trace in after] == []
    assert all(trace in after for trace in traces(8))


def test_an_interrupted_forget_is_finished_by_the_next_edit(
    open_gallery, stored_bytes, monkeypatch
):
    first = open_gallery()
    arrive(first, 1)
    monkeypatch.setattr(first, "_scrub", lambda: None)
    first.forget(1)
    scrubs, scrub = [], retention.scrub
    monkeypatch.setattr(retention, "scrub", lambda db: scrubs.append(scrub(db)))
    open_gallery(None, mode="edit"), open_gallery(None, mode="edit")
    assert len(scrubs) == 1
    assert not any(trace in stored_bytes() for trace in traces(1))


def test_a_device_that_has_not_heard_cannot_bring_someone_back(gallery, open_gallery):
    gone, stays = arrive(gallery, 1), arrive(gallery, 2)
    open_gallery(None).forget(gone)
    see(gallery, gone, time.time())
    stay(gallery, 1, gone, None, time.time())
    assert sync(gallery).forgotten == [gone]
    assert recognised(gallery, 1) == []
    assert [s.person for s in gallery.sightings()] == [stays]
    assert arrive(gallery, 1) == 3  # numbers are not used again


def test_a_late_merge_does_not_pass_on_a_forgotten_template(gallery, open_gallery):
    stays, gone = stay(gallery, 1, None, 11, T), stay(gallery, 2, None, 21, T)
    sync(gallery)
    open_gallery(None).forget(gone)
    device(gallery).follower.merge(stays, gone)
    assert sync(gallery).forgotten == [gone]
    assert device(gallery).whose() == whose(gallery) == {11: stays}


def test_someone_who_has_left_the_window_is_reported_when_they_are_erased(gallery, open_gallery):
    now = time.time()
    forgotten, expired = arrive(gallery, 1, now - 3 * DAY_S), arrive(gallery, 2, now - 3 * DAY_S)
    camera = Device(open_gallery(), DAY_S, now - 3 * DAY_S)
    camera.follower.note_time("door", now)
    assert (len(camera.sync().gone), camera.follower.people) == (2, {})
    gallery.forget(forgotten)
    assert camera.sync().forgotten == [forgotten]
    gallery.set_retention(DAY_S)
    assert camera.sync().forgotten == [expired]


def test_retention_erases_the_paths_of_the_unmatched(gallery, stored_bytes):
    give(gallery, seen(1, None, time.time() - 3 * DAY_S))
    sync(gallery)
    assert [trace in stored_bytes() for trace in traces(1)] == [0, 0, 1]
    gallery.set_retention(DAY_S)
    assert not any(trace in stored_bytes() for trace in traces(1))


def test_retention_erases_old_visitors_but_no_one_enrolled(gallery, stored_bytes):
    now = time.time()
    old, regular, ann = (arrive(gallery, who, now - 9 * DAY_S) for who in (1, 2, 3))
    gallery.rename(ann, "Ann")
    stay(gallery, 4, regular, None, now - DAY_S)
    sync(gallery)
    gallery.set_retention(7 * DAY_S)
    assert [(p.id, p.sightings) for p in gallery.people()] == [(regular, 1), (ann, 0)]
    assert [recognised(gallery, who) for who in (1, 4, 3)] == [[], [regular], [ann]]
    assert sync(gallery).forgotten == [old]
    assert sorted(device(gallery).whose().values()) == [regular, ann]
    stored = stored_bytes()
    assert not any(trace in stored for trace in traces(1) + traces(2))
    assert [trace in stored for trace in traces(3) + traces(4)] == [1, 1, 0, 1, 1, 1]


def test_the_period_is_stored_and_applies_to_every_device(open_gallery, monkeypatch):
    monkeypatch.setattr(follower, "_EXPIRE_EVERY_S", 0.0)
    open_gallery(None).set_retention(DAY_S)
    camera = open_gallery()
    person = arrive(camera, 1, start_s := time.time() - 3 * DAY_S)
    device(camera).follower.note_time("door", start_s + 10)
    sync(camera)
    assert person in camera  # old footage is still playing
    camera.close()
    after = open_gallery(mode="read")
    assert (after.retention_s, after.people()) == (DAY_S, [])
    assert after.visits(zone=timezone.utc).total.visitors == 1


def test_an_expired_sighting_is_not_counted_again(gallery):
    play(gallery, 100)
    sighting = see(gallery, gallery.enroll("Ann", [crop(1)]), T + 50)
    gallery.set_retention(DAY_S)
    give(gallery, sighting)
    assert (gallery.sightings(), gallery.visits().total.visits) == ([], 1)


def test_forgetting_erases_earlier_names_from_the_history(gallery, stored_bytes):
    keep, other = arrive(gallery, 1), arrive(gallery, 2)
    gallery.rename(other, "Annabel Lee"), gallery.rename(other, None), gallery.merge(keep, other)
    assert b"Annabel Lee" in stored_bytes()
    gallery.forget(keep)
    assert b"Annabel Lee" not in stored_bytes()


def test_a_removed_crop_leaves_the_storage(gallery, stored_bytes):
    stay(gallery, 2, stay(gallery, 1, None, 11, time.time()), 12, time.time())
    gallery.remove_crop(12, 0)
    assert [trace in stored_bytes() for trace in traces(1) + traces(2)] == [1, 1, 1, 0, 0, 1]


def test_a_late_move_does_not_bring_someone_back(gallery, open_gallery):
    stay(gallery, 2, stay(gallery, 1, None, 11, time.time()), 12, time.time())
    sync(gallery)
    open_gallery(None).forget(1)
    assert move(gallery, 12, None) is stay(gallery, 2, None, 12, time.time()) is None
    assert (gallery.people(), len(gallery)) == ([], 0)


def test_forgetting_seals_a_recording_under_any_name_and_time_and_no_other(open_gallery):
    play(first := open_gallery(), 100, recording="monday")
    person = arrive(first, 1, T + 50)
    assert sealed(open_gallery(), recording="monday") == []
    first.forget(person)
    assert not first.footage.is_sealed("door", T + 55)
    for gallery in (first, open_gallery()):
        assert sealed(gallery, recording="monday") == [5, 55, 98]
        assert sealed(gallery, "till", T + 5000, recording="monday") == [5, 55, 98]
        assert sealed(gallery, recording="tuesday") == []
    assert sealed(open_gallery(), start_s=T + 1) == [], (
        "a live camera, at the time that was guessed"
    )


def test_what_a_stopped_run_may_not_have_stored_is_not_sealed(open_gallery):
    play(first := open_gallery(), 57, recording="monday")
    stay(first, 1, None, 11, T + 54, 3)
    first.footage.end("door")
    first.forget(1)
    assert sealed(again := open_gallery(), recording="monday") == [5]
    assert again.footage.recall(11, "door", path_of(1, T + 54)).person is None
    assert (stay(again, 1, None, 11, T + 54), stay(again, 2, None, 21, T + 55)) == (None, 2)


def test_a_stream_is_sealed_by_its_camera_and_time_unless_its_first_picture_differs(open_gallery):
    play(first := open_gallery(), 100)
    person = arrive(first, 1, T + 97, 2)
    first.footage.end("door")
    first.forget(person)
    assert sealed(open_gallery()) == [5, 55, 98]
    assert sealed(open_gallery(), start_s=T + 0.2, frame=FRAME + 1) == [5, 55, 98]
    assert sealed(open_gallery(), recording="the recorder's copy") == [5, 55, 98]
    assert sealed(open_gallery(), frame=FRAME + 1) == []
    assert sealed(open_gallery(), "till", T + 0.2) == []


def test_expired_people_leave_no_rows(gallery):
    def rows(db):
        return sum(db.run(f"SELECT COUNT(*) FROM {table}")[0][0] for table in schema.TABLES)

    start_s, counts = (time.time() - 3 * DAY_S) // 900 * 900, []
    gallery.set_retention(DAY_S)
    for batch in range(2):
        for who in range(10 * batch, 10 * batch + 10):
            arrive(gallery, who, start_s + who, seconds=0.5)
        gallery.ask(lambda db: retention.expire(db, time.time()))
        gallery.ask(retention.scrub)
        counts.append(gallery.ask(rows))
    assert (counts[1], len(gallery), gallery.visits().total.visits) == (counts[0], 0, 20)


def test_a_user_who_cannot_rewrite_the_tables_is_told_that_traces_remain(postgres):
    with Gallery(postgres.url) as gallery:
        gallery.enroll("Annabel Lee", [crop(1)])
    postgres.execute(
        "DROP ROLE IF EXISTS clerk; CREATE ROLE clerk LOGIN PASSWORD 'clerk'; "
        "GRANT USAGE ON SCHEMA public TO clerk; GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk"
    )
    clerk = Gallery(f"postgresql://clerk:clerk@127.0.0.1:{postgres.port}/postgres")
    with clerk, pytest.raises(LsslEdgeError, match=r"traces remain.*owner"):
        clerk.forget("Annabel Lee")
    Gallery(postgres.url).close()
    assert b"Annabel Lee" not in postgres.table_bytes()


def test_a_reader_of_the_server_does_not_hold_up_erasure_for_ever(postgres, monkeypatch):
    import psycopg

    monkeypatch.setattr("lssl_edge.gallery.storage.postgres._SCRUB_LOCK_TIMEOUT", "50ms")
    with Gallery(postgres.url) as gallery, psycopg.connect(postgres.url) as reader:
        gallery.enroll("Ann", [crop(1)])
        reader.execute("SELECT * FROM lssl_people")
        with pytest.raises(LsslEdgeError, match=r"traces remain.*another program"):
            gallery.forget("Ann")
        assert gallery.people() == []


def test_taking_a_name_away_under_a_retention_can_be_undone(gallery, open_gallery, monkeypatch):
    now = time.time()
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now - 30 * DAY_S)
        ann, bo = (gallery.enroll(name, [crop(n, 0), crop(n, 1)]) for n, name in enumerate("AB"))
    gallery.set_retention(7 * DAY_S)
    gallery.rename(bo, None), gallery.rename(ann, None)
    later = open_gallery(None, mode="edit")
    later.undo()
    assert (later.name(ann), len(later.crops(ann)), len(later)) == ("A", 2, 2)
    monkeypatch.setattr(time, "time", lambda: now + 8 * DAY_S)
    assert [person.id for person in open_gallery(None, mode="edit").people()] == [ann]
