"""Which stretches of each camera's time have been processed, and which of them are sealed.

Forgetting a sighting seals its whole stretch, which says nothing of who was there or when. Sealed
footage adds nothing when it is processed again, so it cannot bring anyone back.
"""

from collections.abc import Sequence

from lssl_edge.gallery.records import content_key
from lssl_edge.gallery.storage.changes import Stretch
from lssl_edge.gallery.storage.database import Database, rows_among

BREAK_S = 900  # A shorter break does not end a stretch, so they take no more rows than the totals.
JITTER_S = 1.0  # A clock may step back, and a first frame come earlier, by this much.
_OVERLAPPING = "camera = ? AND end_s >= ? AND start_s <= ?"


def camera_key(camera: str) -> int:
    """What stands for a camera, whose name must not outlive its last sighting."""
    return content_key(camera.encode())


def infer_from_sightings(db: Database) -> None:
    """Format 1 did not note what it had processed, but its sightings show that."""
    for key, camera, start_s, end_s in db.run(
        "SELECT MIN(id), camera, MIN(start_s), MAX(end_s) FROM lssl_sightings "
        f"GROUP BY camera, CAST(start_s / {BREAK_S} AS BIGINT)"
    ):
        extend(db, Stretch(key, camera_key(camera), start_s, end_s))


def extend(db: Database, stretch: Stretch) -> None:
    """Store a stretch, or a longer version of it."""
    db.run(
        "INSERT INTO lssl_footage AS f (id, camera, start_s, end_s, revision) "
        "VALUES (?, ?, ?, ?, 0) ON CONFLICT (id) DO UPDATE SET "
        "start_s = excluded.start_s, end_s = excluded.end_s "
        "WHERE excluded.start_s < f.start_s OR excluded.end_s > f.end_s",
        *(stretch.key, stretch.camera, stretch.start_s, stretch.end_s),
    )


def free_from(db: Database, cameras: Sequence[str], start_s: float, seconds: float) -> float:
    """The first time from `start_s` on at which these cameras have no footage for so long."""
    query = "SELECT start_s, end_s FROM lssl_footage WHERE end_s >= ? AND camera IN ({})"
    for from_s, to_s in sorted(rows_among(db, query, [*map(camera_key, cameras)], start_s)):
        if from_s < start_s + seconds - JITTER_S and to_s > start_s:
            start_s = to_s + 2 * JITTER_S
    return start_s


def seal(db: Database, revision: int, camera: str, start_s: float, end_s: float) -> None:
    """Seal the stretches that hold a sighting, as far as they have got."""
    update = f"UPDATE lssl_footage SET sealed_s = end_s, revision = ? WHERE {_OVERLAPPING}"
    db.run(update, revision, camera_key(camera), start_s, end_s)


def count_until(db: Database, cutoff_s: float) -> None:
    """Note that what has been processed before a time is in the totals."""
    db.run(
        "UPDATE lssl_footage SET counted_s = CASE WHEN end_s < ? THEN end_s ELSE ? END "
        "WHERE start_s < ? AND COALESCE(counted_s, -1) < end_s "
        "AND COALESCE(counted_s, -1) < ?",
        *[cutoff_s] * 4,
    )


def is_counted(db: Database, camera: str, time_s: float) -> bool:
    """Whether the sightings that began at this time have expired into the totals."""
    query = f"SELECT 1 FROM lssl_footage WHERE {_OVERLAPPING} AND counted_s >= ? LIMIT 1"
    return bool(db.run(query, camera_key(camera), time_s, time_s, time_s))


def borrow_seals(db: Database, camera: str, time_s: float) -> list[Stretch]:
    """For a recording that was processed before, but not under this camera's name: the seals that
    other cameras have at its start, as this one's. One of those cameras was its earlier name."""
    rows = db.run(
        "SELECT id, camera, start_s, sealed_s FROM lssl_footage WHERE start_s <= ? AND end_s >= ?",
        *(time_s + JITTER_S, time_s),
    )
    if (own := camera_key(camera)) in {row[1] for row in rows}:
        return []
    return [Stretch(key, own, start_s, sealed_s) for key, _, start_s, sealed_s in rows if sealed_s]


def sealed_since(db: Database, revision: int) -> list[Stretch]:
    """The sealed part of each stretch whose seal is newer than a revision."""
    query = "SELECT id, camera, start_s, sealed_s FROM lssl_footage WHERE revision > ?"
    return [Stretch(*row) for row in db.run(query, max(revision, 0))]
