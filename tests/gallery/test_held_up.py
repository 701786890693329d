"""A gallery file that is locked, full, deleted, or shared by threads and forks."""

import json
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.gallery import Gallery, delivery_queue
from lssl_edge.gallery.storage import outbox
from lssl_edge.gallery.storage.database import AwayError
from lssl_edge.gallery.storage.sqlite import Sqlite
from tests.gallery.people import (
    MATCHER,
    arrive,
    crop,
    device,
    move,
    recognised,
    see,
    stay,
    sync,
)
from tests.receivers import wait_until

T = 1_750_000_000.0


@pytest.fixture
def location(tmp_path):
    return tmp_path / "people [1].db"


@pytest.fixture
def camera(location, monkeypatch):
    monkeypatch.setattr(delivery_queue, "_CLOSE_WAIT_S", 0.0)
    with Gallery(location, MATCHER) as gallery:
        arrive(gallery, 1)
        sync(gallery)
        yield gallery


def reading(path):
    reader = sqlite3.connect(path, isolation_level=None)
    reader.execute("BEGIN"), reader.execute("SELECT * FROM lssl_people").fetchall()
    return closing(reader)


def limit(gallery, pages):
    gallery.queue.db.run(f"PRAGMA max_page_count = {pages}")


def test_a_camera_and_other_readers_go_on_beside_a_reader(camera, location):
    with reading(location):
        assert camera.footage.recording_start("a recording", T) == T
        person = arrive(camera, 2)
        assert (person in camera, camera.name(person), len(camera)) == (True, None, 2)
        with Gallery(location, mode="read") as other:
            assert len(other) == 1
    assert sync(camera).merged == {person: 2}
    assert camera.footage.recording_start("a recording", T + 1) == T
    assert [each.sightings for each in camera.people()] == [1, 1]
    assert list(location.parent.iterdir()) == [location]


def test_a_report_that_waits_on_another_thread_does_not_hold_up_the_camera(camera, location):
    with ThreadPoolExecutor(1) as pool:
        with reading(location):
            see(camera, 1, T)
            report = pool.submit(camera.people)
            wait_until(lambda: camera.queue.db.blocked)
            assert arrive(camera, 2) in camera
            assert not report.done()
        assert report.result()[0].sightings == 2


def test_what_a_killed_process_left_waiting_is_there_for_a_reader(camera, location):
    limit(camera, 1)
    people = [arrive(camera, who) for who in range(2, 12)]
    assert "full" in camera.outage
    with Gallery(location, mode="read") as after:
        assert [after.resolve(person) for person in people] == list(range(2, 12))


def test_forgetting_reaches_what_another_process_left_waiting(camera, location):
    with Gallery(location, mode="edit") as user:
        with reading(location):
            stay(camera, 1, 1, 12, T), arrive(camera, 2)
            [waiting] = location.parent.glob("*.jsonl")
            content = waiting.read_bytes()
        camera.close()
        waiting.write_bytes(content)  # as if it had been killed
        user.forget(1)
        assert [person.id for person in user.people()] == [2]
    assert list(location.parent.iterdir()) == [location]


def test_the_outbox_holds_a_template_once_however_often_its_sighting_grows(camera, location):
    with reading(location):
        stay(camera, 2, None, 21, T)
        for seconds in range(11, 20):
            stay(camera, None, 1, 21, T, seconds)
            camera.queue.save_locally()
        [waiting] = location.parent.glob("*.jsonl")
        assert waiting.read_text().count('"jpegs"') == 1


def test_what_is_saved_during_a_delivery_stays_in_the_outbox_alone(camera, location, monkeypatch):
    def deliver_meanwhile(db, changes):
        monkeypatch.undo()
        delivery_queue.deliver(db, changes)
        stay(camera, 1, 1, 13, T + 20)
        camera.queue.save_locally()
        stay(camera, None, 1, 13, T + 20, 15)

    stay(camera, 1, 1, 12, T)
    camera.queue.save_locally()
    monkeypatch.setattr(delivery_queue, "deliver", deliver_meanwhile)
    camera.people()
    [waiting] = location.parent.glob("*.jsonl")
    [line] = map(json.loads, waiting.read_text().strip().splitlines())
    assert (line["key"], line["is_new"], len(line["look"]["jpegs"])) == (13, True, 1)


def test_nobody_is_new_until_there_is_room_for_them(camera, monkeypatch):
    def refuse(*_):
        raise OSError

    with monkeypatch.context() as full:
        full.setattr(outbox.Outbox, "append", refuse)
        limit(camera, 1)
        added = [person for who in range(2, 20) if (person := arrive(camera, who))]
        sync(camera)
        assert (len(added) < 18, "full" in camera.outage) == (True, True)
        assert list(device(camera).follower.people) == [1, *added]
    limit(camera, 10**6)
    sync(camera)
    assert (camera.outage, [person.id for person in camera.people()]) == (None, [1, *added])


def test_revision_makes_nobody_new_on_a_full_disk(camera, monkeypatch):
    def refuse(*_):
        raise OSError

    def is_full(*_):
        raise AwayError("full")

    with monkeypatch.context() as full:
        full.setattr(outbox.Outbox, "append", refuse)
        full.setattr(Sqlite, "transaction", is_full)
        stay(camera, 2, 1, 77, T)
        assert (move(camera, 77, None), len(camera)) == (None, 1)
    assert [person.sightings for person in camera.people()] == [2]


def test_a_deleted_gallery_is_called_deleted(location):
    gallery = Gallery(location, MATCHER)
    location.unlink()
    with pytest.raises(LsslEdgeError, match="was deleted"):
        arrive(gallery, 2)
    with pytest.raises(LsslEdgeError, match="was deleted"):
        gallery.close()
    assert list(location.parent.iterdir()) == []


def test_a_new_gallery_takes_nothing_that_waited_for_a_deleted_one(camera, location):
    limit(camera, 1)
    for who in range(2, 12):
        arrive(camera, who)
    camera.close()
    location.unlink()
    with Gallery(location) as new:
        assert (len(new), list(location.parent.iterdir())) == (0, [location])


@pytest.mark.parametrize("in_memory", [False, True])
def test_threads_share_a_gallery(location, in_memory):
    def work(who):
        with turn:  # as a Reidentifier's
            person = stay(gallery, who, None, who, T + who)
            sync(gallery, wait=False)
        gallery.rename(person, f"person {who}"), gallery.visits()
        return recognised(gallery, who) == [gallery.find(f"person {who}")]

    gallery, turn = Gallery(None if in_memory else location, MATCHER), threading.Lock()
    with gallery, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 25)))
        assert len(gallery.sightings()) == 24


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_open_its_own(camera):
    if (child := os.fork()) == 0:
        try:
            arrive(camera, 2)
        except InputError as error:
            camera.close()
            os._exit(int("forked" not in str(error)))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert arrive(camera, 3) == 2


def test_no_statement_has_more_values_than_an_old_sqlite_takes(location, monkeypatch):
    with Gallery(location) as gallery:
        for who in range(51):
            gallery.enroll(f"person {who}", [crop(who, shot)[:8, :4] for shot in range(20)])
    counts, run = [], Sqlite.run
    monkeypatch.setattr(
        Sqlite, "run", lambda db, sql, *values: counts.append(len(values)) or run(db, sql, *values)
    )
    with Gallery(location, MATCHER) as gallery:
        assert len(list(gallery.templates())) == len(device(gallery).held) == 1020
        assert len(gallery.look_alikes(1, 99)) == 50
    assert max(counts) <= 999
