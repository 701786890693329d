"""The stored places, and each camera's size and picture."""

import json
from difflib import get_close_matches

from lssl_edge.base.errors import InputError
from lssl_edge.gallery.places import Place, PlaceKind
from lssl_edge.gallery.records import storable
from lssl_edge.gallery.storage import schema
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.footage import camera_key
from lssl_edge.gallery.storage.reads import clean_name

_PLACES = (
    "SELECT kind, name, p.camera, corners, COALESCE(p.width, c.width), "
    "COALESCE(p.height, c.height) FROM lssl_places p "
    "LEFT JOIN lssl_cameras c ON c.camera = p.camera ORDER BY kind, name"
)


def places(db: Database) -> list[Place]:
    """All of them, by kind and name."""
    return [
        Place(kind, name, camera, tuple(map(tuple, json.loads(corners))), width and (width, height))
        for kind, name, camera, corners, width, height in db.run(_PLACES)
    ]


def find(db: Database, kind: PlaceKind, name: str) -> Place:
    """A stored place, or a camera that has been watched."""
    if kind == "camera":
        name = storable(name)
        query = "SELECT 1 FROM lssl_footage WHERE camera = ? LIMIT 1"
        is_watched = size_of(db, name) or db.run(query, camera_key(name))
        if not (is_watched or name in (known := cameras(db))):
            raise InputError(f"{db.name}: has no camera {name!r}. {_remedy(name, known, kind)}")
        return Place(kind, name, name, size=size_of(db, name))
    found = {place.name: place for place in places(db) if place.kind == kind}
    if (name := clean_name(name)) not in found:
        raise InputError(f"{db.name}: has no {kind} {name!r}. {_remedy(name, list(found), kind)}")
    return found[name]


def put(db: Database, place: Place) -> None:
    """Store a place. One that is only moved keeps its totals."""
    width, height = place.size or (None, None)
    db.run(
        "INSERT INTO lssl_places VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (kind, name) DO UPDATE "
        "SET camera = excluded.camera, corners = excluded.corners, width = excluded.width, "
        "height = excluded.height",
        *(place.kind, place.name, place.camera, json.dumps(place.corners_xy), width, height),
        schema.expired_until_s(db),
    )


def remove(db: Database, place: Place) -> None:
    """Delete a place with its totals."""
    db.run("DELETE FROM lssl_places WHERE kind = ? AND name = ?", place.kind, place.name)
    for table in ("lssl_place_totals", "lssl_place_visitors"):
        db.run(f"DELETE FROM {table} WHERE place = ?", place.key)


def totals_since_s(db: Database, place: Place) -> float:
    """Visits that began before this time and have expired are not in the place's totals."""
    if place.kind == "camera":
        return float(schema.setting(db, "camera_totals_s") or "inf")
    query = "SELECT since_s FROM lssl_places WHERE kind = ? AND name = ?"
    return float(db.run(query, place.kind, place.name)[0][0])


def cameras(db: Database) -> list[str]:
    """The names of all that have a picture, a place or a sighting."""
    rows = db.run(
        "SELECT camera FROM lssl_cameras UNION SELECT camera FROM lssl_places "
        "UNION SELECT camera FROM lssl_sightings"
    )
    return sorted(camera for (camera,) in rows)


def size_of(db: Database, camera: str) -> tuple[float, float] | None:
    """A camera's width and height, in the pixels in which users give corners."""
    return next(
        iter(db.run("SELECT width, height FROM lssl_cameras WHERE camera = ?", camera)), None
    )


def picture(db: Database, camera: str) -> bytes | None:
    """A JPEG of a camera's view with nobody in it."""
    rows = db.run("SELECT jpeg FROM lssl_cameras WHERE camera = ?", camera)
    return bytes(rows[0][0]) if rows and rows[0][0] else None


def put_camera(db: Database, camera: str, size: tuple[float, float], jpeg: bytes | None) -> bool:
    """Note a camera's size, and its picture if there is a new one. True if it sized a place."""
    db.run(
        "INSERT INTO lssl_cameras AS c VALUES (?, ?, ?, ?) ON CONFLICT (camera) DO UPDATE SET "
        "width = excluded.width, height = excluded.height, jpeg = COALESCE(excluded.jpeg, c.jpeg)",
        *(camera, *size, jpeg),
    )
    unsized = "WHERE camera = ? AND width IS NULL"
    found = db.run(f"SELECT 1 FROM lssl_places {unsized}", camera)
    db.run(f"UPDATE lssl_places SET width = ?, height = ? {unsized}", *size, camera)
    return bool(found)


def _remedy(typed: str, known: list[str], kind: PlaceKind) -> str:
    if likely := get_close_matches(typed, known, 1):
        return f"Did you mean {likely[0]!r}?"
    if known:
        return f"It has {', '.join(map(repr, known[:20]))}."
    return "Run `watch` with it first." if kind == "camera" else f"`gallery {kind}` adds one."
