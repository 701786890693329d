"""Forgetting and retention, checked against the bytes on the disk."""

import time
from datetime import timezone
from pathlib import Path

import numpy as np
import pytest

from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery import Gallery, retention
from lssl_edge.gallery.storage import codec, schema
from tests.gallery.people import arrive, crop, recognised, see, stay, template


@pytest.fixture
def stored_bytes(location, request):
    if isinstance(location, Path):
        return lambda: b"".join(path.read_bytes() for path in location.parent.iterdir())
    return request.getfixturevalue("postgres").table_bytes


def traces(who):
    """Pieces of a person's stored crop and vector."""
    vector = codec.encode_vector(codec.mean_vector(template(who).vectors))
    return [codec.encode_crop(crop(who))[-80:-16], vector[100:164]]


def test_nothing_of_a_forgotten_person_stays_in_the_storage(open_gallery, stored_bytes):
    camera = open_gallery()  # stays open, as `watch` would
    for who in range(1, 30):
        arrive(camera, who)
    camera.rename(7, "Annabel Lee")
    see(camera, 7, time.time(), camera="a camera that saw only her")
    camera.replica.sync(wait=True)
    hers = [*traces(7), b"Annabel Lee", b"saw only her"]
    camera.rename(8, "Bo")
    # A server runs ANALYZE by itself, and that copies samples of the rows.
    camera._synchroniser.exchange.ask(lambda db: db.run("ANALYZE"))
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
    gallery.replica.add_template(gone, template(1))
    assert gallery.replica.sync(wait=True).forgotten == {gone}
    assert recognised(gallery, 1) == []
    assert [s.person for s in gallery.sightings()] == [stays]
    assert arrive(gallery, 1) == 3  # numbers are not used again


def test_a_late_merge_does_not_pass_on_a_forgotten_template(gallery, open_gallery):
    stays, gone = arrive(gallery, 1), arrive(gallery, 2)
    before = gallery.replica.vectors([stays]).gallery
    open_gallery(None).forget(gone)
    gallery.merge(stays, gone)
    gallery.replica.sync(wait=True)
    np.testing.assert_allclose(gallery.replica.vectors([stays]).gallery, before, atol=1e-6)


def test_retention_erases_old_visitors_but_no_one_enrolled(gallery, stored_bytes):
    now = time.time()
    old, regular, ann = (arrive(gallery, who, now - 9 * DAY_S) for who in (1, 2, 3))
    gallery.rename(ann, "Ann")
    gallery.replica.add_template(regular, template(2, now - DAY_S, shot=1))
    see(gallery, regular, now - DAY_S)
    gallery.set_retention(7 * DAY_S)
    assert [(p.id, p.sightings) for p in gallery.people()] == [(regular, 1), (ann, 0)]
    assert [recognised(gallery, who) for who in (1, 2, 3)] == [[], [regular], [ann]]
    assert gallery.replica.sync().forgotten == {old}
    stored = stored_bytes()
    assert not any(trace in stored for trace in traces(1) + traces(2))


def test_the_period_is_stored_and_applies_to_every_device(open_gallery):
    open_gallery(None).set_retention(DAY_S)
    camera = open_gallery()
    person = arrive(camera, 1, time.time() - 3 * DAY_S)
    camera.replica.sync(wait=True)
    assert person in camera  # old footage is still playing
    camera.close()
    after = open_gallery(mode="read")
    assert (after.retention_s, after.people()) == (DAY_S, [])
    assert after.visits(zone=timezone.utc).total.visitors == 1


def test_an_expired_sighting_is_not_counted_again(gallery):
    sighting = see(gallery, gallery.enroll("Ann", [crop(1)]), time.time() - 3 * DAY_S)
    gallery.set_retention(DAY_S)
    gallery.replica.record(sighting)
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
    assert [trace in stored_bytes() for trace in traces(1) + traces(2)] == [1, 1, 0, 0]


def test_a_late_move_does_not_bring_someone_back(gallery, open_gallery):
    stay(gallery, 2, stay(gallery, 1, None, 11, time.time()), 12, time.time())
    gallery.replica.sync(wait=True)
    open_gallery(None).forget(1)
    gallery.replica.move(12, None, template(2, key=12))
    assert (gallery.people(), len(gallery)) == ([], 0)


def test_forgetting_seals_the_footage_that_was_processed_and_no_other(open_gallery):
    def sealed(gallery, camera="door"):
        return [gallery.replica.is_sealed(camera, 1e9 + at) for at in (-5, 5, 55, 95, 105)]

    first = open_gallery()
    for second in range(101):
        first.replica.note_frame("door", 1e9 + second)
    person = arrive(first, 1, 1e9 + 50)
    first.replica.sync(wait=True)
    assert not any(sealed(open_gallery()))
    first.forget(person)
    again = open_gallery()
    assert sealed(again) == [False, True, True, True, False]
    assert not any(sealed(again, "till") + sealed(first))
    first.replica.note_frame("door", 1e9)
    assert sealed(first) == sealed(again)


def test_expired_people_leave_no_rows(gallery):
    def rows(db):
        return sum(db.run(f"SELECT COUNT(*) FROM {table}")[0][0] for table in schema.TABLES)

    start_s, counts = (time.time() - 3 * DAY_S) // 900 * 900, []
    gallery.set_retention(DAY_S)
    for batch in range(2):
        for who in range(10 * batch, 10 * batch + 10):
            arrive(gallery, who, start_s + who, seconds=0.5)
        gallery._synchroniser.ask(lambda db: retention.expire(db, time.time()))
        gallery._synchroniser.ask(retention.scrub)
        counts.append(gallery._synchroniser.ask(rows))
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
