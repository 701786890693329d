"""Whatever three devices do, and whenever their connections fail, they end up agreeing."""

import random
from contextlib import suppress

import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import opening
from lssl_edge.gallery.storage.database import AwayError
from lssl_edge.gallery.storage.opening import connect
from tests.gallery.people import (
    MATCHER,
    crop,
    device,
    move,
    stay,
    sync,
    whose,
)

T = 1_750_000_000.0


class Cable:
    """While cut, it loses statements on their way; while frayed, the answer to a commit."""

    def __init__(self, db):
        self.state = "whole"
        self._run, db.run = db.run, self.run
        db.run("PRAGMA synchronous = OFF")

    def run(self, sql, *values):
        if self.state == "cut":
            raise AwayError("cut")
        rows = self._run(sql, *values)
        if self.state == "frayed" and sql == "COMMIT":
            raise AwayError("frayed")
        return rows


def known(camera):
    held = {key: (each.certain, each.vector.tolist()) for key, each in camera.held.items()}
    return camera.follower.people, camera.whose(), held


def edit(office, chance):
    """Split off a sighting, and perhaps undo that. Returns the keys that may have moved."""
    if not (sightings := office.sightings()):
        return set()
    sighting = chance.choice(sightings)
    with suppress(InputError):
        office.split(sighting.person, [sighting.key])
        if chance.random() < 0.5:
            office.undo()
    return {sighting.key}


@pytest.mark.parametrize("seed", range(12))
def test_devices_agree_and_every_sighting_is_kept_once(seed, tmp_path, monkeypatch):
    chance, cables, recorded = random.Random(seed), [], {}
    forgotten, moved = set(), set()

    def connect_by_cable(*args, **options):
        cables.append(Cable(db := connect(*args, **options)))
        return db

    monkeypatch.setattr(opening, "connect", connect_by_cable)
    *galleries, office = [Gallery(tmp_path / "people.db", MATCHER) for _ in range(4)]
    cameras = list(map(device, galleries))
    for step in range(1, 100):
        number = chance.randrange(3)
        gallery, follower, who = galleries[number], cameras[number].follower, chance.randrange(5)
        people = list(follower.people)
        action = chance.choice(
            ["add", "see", "see", "merge", "move", "sync", "cable", "name", "edit", "forget"]
        )
        if action == "add" or not people:
            recorded[step] = stay(gallery, who, None, step, T + step)
        elif action == "see":
            recorded[step] = stay(gallery, who, chance.choice(people), step, T + step)
        elif action == "merge":
            follower.merge(chance.choice(people), chance.choice(people))
        elif action == "move" and recorded:
            moved.add(key := chance.choice(list(recorded)))
            move(gallery, key, chance.choice([None, *people]))
        elif action == "edit":
            moved |= edit(office, chance)
        elif action == "sync":
            sync(gallery, wait=chance.random() < 0.7)
        elif action == "cable":
            cables[number].state = chance.choice(["whole", "cut", "frayed"])
        elif action == "name":
            office.enroll(f"person {who}", [crop(who, step)])
        elif everyone := office.people():
            forgotten.update(office.forget(chance.choice(everyone).id))
    for cable in cables:
        cable.state = "whole"
    for gallery in galleries * 2:
        sync(gallery)

    with Gallery(tmp_path / "people.db", MATCHER) as fresh:
        people = [person.id for person in fresh.people()]
        assert (sorted(device(fresh).follower.people), forgotten & set(people)) == (people, set())
        for gallery, camera in zip(galleries, cameras, strict=True):
            assert (known(camera), gallery.queue.pending) == (known(device(fresh)), 0)
        expected, stored = {}, whose(fresh)
        for key, person in recorded.items():
            with suppress(InputError):  # forgotten
                expected[key] = fresh.find(person)
        assert set(stored.values()) <= set(people)
        assert {key: stored.get(key) for key in {*stored, *expected} - moved} == {
            key: person for key, person in expected.items() if key not in moved
        }
    for gallery in (*galleries, office):
        gallery.close()
