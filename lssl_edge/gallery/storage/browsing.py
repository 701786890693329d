"""Questions whose answers stay small however many people there are."""

from collections import defaultdict
from typing import Any

from lssl_edge.gallery.records import Person
from lssl_edge.gallery.storage import reads, schema
from lssl_edge.gallery.storage.database import Database, rows_among

ORDERS = {
    "latest": "last_s IS NULL, last_s DESC, id DESC",
    "sightings": f"{reads.SIGHTING_COUNT} DESC, id",
    "name": "name IS NULL, LOWER(name), id",
}


def names(db: Database, order: str, *, dismissed: bool = False) -> list[tuple[int, str | None]]:
    """The number and name of everyone, or else of all that is dismissed, in one of `ORDERS`."""
    hidden = reads.dismissed(db)
    rows = db.run(f"SELECT id, name FROM lssl_people p ORDER BY {ORDERS[order]}")
    return [row for row in rows if (row[0] in hidden) == dismissed]


def some_people(db: Database, numbers: list[int]) -> list[Person]:
    """Those of these people who are still there, in the order given."""
    rows = rows_among(db, f"{reads.PEOPLE} WHERE id IN ({{}})", numbers)
    found = {row[0]: reads.as_person(row) for row in rows}
    return [found[number] for number in numbers if number in found]


def latest_sightings(db: Database, person: int, limit: int) -> list[Any]:
    """The key, camera, start, end and certainty of a person's sightings, latest first."""
    return db.run(
        "SELECT s.id, camera, start_s, end_s, COALESCE(certain, 0) FROM lssl_sightings s "
        "LEFT JOIN lssl_corrections c ON c.id = s.id WHERE person = ? "
        "ORDER BY start_s DESC, s.id LIMIT ?",
        *(person, limit),
    )


def clearest(db: Database, person: int, limit: int) -> list[int]:
    """The keys of a person's most telling templates, best first."""
    order = "enrolled DESC, weight DESC, time_s, id"
    query = f"SELECT id FROM lssl_looks WHERE person = ? ORDER BY {order} LIMIT ?"
    return [key for (key,) in db.run(query, person, limit)]


def photos(db: Database, person: int) -> list[int]:
    """The keys of a person's templates that are enrolled, or have no sighting."""
    rows = db.run(
        "SELECT id FROM lssl_looks l WHERE person = ? AND (enrolled = 1 OR NOT EXISTS "
        "(SELECT 1 FROM lssl_sightings WHERE id = l.id)) ORDER BY enrolled DESC, time_s, id",
        person,
    )
    return [key for (key,) in rows]


def crop_places(db: Database, keys: list[int]) -> dict[int, list[int]]:
    """The places of the crops of those templates that are still there, in the order given."""
    places = defaultdict(list)
    query = "SELECT look, place FROM lssl_crops WHERE look IN ({}) ORDER BY look, place"
    for key, place in rows_among(db, query, list(dict.fromkeys(keys))):
        places[key].append(place)
    return {key: places[key] for key in keys if key in places}


def jpeg(db: Database, key: int, place: int) -> bytes | None:
    """One stored crop."""
    rows = db.run("SELECT jpeg FROM lssl_crops WHERE look = ? AND place = ?", key, place)
    return bytes(rows[0][0]) if rows else None


def last_seen_s(db: Database) -> float | None:
    """When the latest sighting began."""
    [(time_s,)] = db.run("SELECT MAX(start_s) FROM lssl_sightings")
    return None if time_s is None else float(time_s)


def latest_model(db: Database) -> str:
    """The fingerprint of the model that last began to write to the gallery."""
    return next(iter(schema.models(db)), "")
