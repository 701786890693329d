"""Which footage each camera has processed, and how it is kept from bringing back the forgotten.

A forgotten sighting leaves a tombstone: a hash that only the same boxes give again. Other options
give other boxes, so its footage is sealed too, and then adds no sighting when it is given again.
Neither says who was there, or when.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from lssl_edge.gallery.records import Sighting, content_key, storable
from lssl_edge.gallery.storage.changes import Footage
from lssl_edge.gallery.storage.database import Database, rows_among

BREAK_S = 900  # A shorter break does not end a stream's footage, which so takes few rows.
JITTER_S = 1.0  # A clock may step back, and a first frame come earlier, by this much.
_UNSAVED_S = 4.0  # A run that was stopped may not have stored those who came so shortly before.
_OVERLAPPING = "camera = ? AND end_s >= ? AND start_s <= ?"


@dataclass(frozen=True)
class Seal:
    """The part of some footage that adds no sighting when it is given again."""

    camera: int
    start_s: float
    sealed_s: float
    content: int | None
    is_recording: bool

    def period_in(self, footage: Footage) -> tuple[float, float] | None:
        """Where it lies in footage that is about to be processed, by that footage's clock.

        A recording is known by its content, since its time may be a guess. A stream is known by
        its camera and time, unless another picture came first at the very same time.
        """
        if self.content == footage.content:
            return footage.start_s, self.sealed_s + (footage.start_s - self.start_s)
        lead_s = abs(self.start_s - footage.start_s)
        if self.content is None:  # Formats 1 and 2 knew a renamed camera's footage by its start.
            is_same = self.camera == footage.camera or lead_s <= JITTER_S
        else:
            differs = self.is_recording or (lead_s == 0 and not footage.is_recording)
            is_same = self.camera == footage.camera and not differs
        if is_same and self.sealed_s >= footage.start_s:
            return self.start_s - JITTER_S, self.sealed_s
        return None


def camera_key(camera: str) -> int:
    """What stands for a camera, whose name must not outlive its last sighting."""
    return content_key(storable(camera).encode())


def infer_from_sightings(db: Database) -> None:
    """Format 1 did not note what it had processed, but its sightings show that."""
    for key, camera, start_s, end_s in db.run(
        "SELECT MIN(id), camera, MIN(start_s), MAX(end_s) FROM lssl_sightings "
        f"GROUP BY camera, CAST(start_s / {BREAK_S} AS BIGINT)"
    ):
        extend(db, Footage(key, camera_key(camera), start_s, end_s))


def extend(db: Database, footage: Footage) -> None:
    """Store some footage, or a longer version of it."""
    db.run(
        "INSERT INTO lssl_footage AS f (id, camera, start_s, end_s, revision) "
        "VALUES (?, ?, ?, ?, 0) ON CONFLICT (id) DO UPDATE SET end_s = excluded.end_s "
        "WHERE excluded.end_s > f.end_s",
        *(footage.key, footage.camera, footage.start_s, footage.end_s),
    )
    if footage.content is not None:
        db.run(
            "INSERT INTO lssl_contents AS c VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET until_s = excluded.until_s WHERE excluded.until_s > c.until_s",
            *(footage.key, footage.content, footage.until_s, int(footage.is_recording)),
        )


def free_from(db: Database, cameras: Sequence[str], start_s: float, seconds: float) -> float:
    """The first time from `start_s` on at which these cameras have no footage for so long."""
    query = (
        "SELECT start_s, end_s, COALESCE(until_s, 0) FROM lssl_footage LEFT JOIN lssl_contents "
        "USING (id) WHERE (end_s > ? OR until_s > ?) AND camera IN ({})"
    )
    keys = [camera_key(camera) for camera in cameras]
    for from_s, *ends_s in sorted(rows_among(db, query, keys, start_s, start_s)):
        if from_s < start_s + seconds - JITTER_S and max(ends_s) > start_s + JITTER_S:
            start_s = max(ends_s)
    return start_s


def processed_until_s(db: Database, camera: str) -> float:
    """The latest time at which a stored sighting of this camera can have begun."""
    [(end_s,)] = db.run("SELECT MAX(end_s) FROM lssl_footage WHERE camera = ?", camera_key(camera))
    return -1.0 if end_s is None else float(end_s)


def seal(db: Database, revision: int, forgotten: Sighting) -> None:
    """Leave a sighting's tombstone, and seal its footage as far as all in it has been stored."""
    db.run("INSERT INTO lssl_tombstones VALUES (?) ON CONFLICT DO NOTHING", _tomb(forgotten.key))
    for key, end_s, until_s, sealed_s in db.run(
        "SELECT id, end_s, until_s, sealed_s FROM lssl_footage LEFT JOIN lssl_contents USING (id) "
        f"WHERE {_OVERLAPPING}",
        *(camera_key(forgotten.camera), forgotten.start_s, forgotten.end_s),
    ):
        is_whole = until_s is None or abs(until_s - end_s) <= JITTER_S
        sealed_s = max(end_s - _UNSAVED_S * (not is_whole), sealed_s or 0)
        update = "UPDATE lssl_footage SET sealed_s = ?, revision = ? WHERE id = ?"
        db.run(update, sealed_s, revision, key)


def seals(db: Database) -> list[Seal]:
    """All that `forget` has sealed."""
    rows = db.run(
        "SELECT camera, start_s, sealed_s, content, COALESCE(recorded, 0) = 1 FROM lssl_footage "
        "LEFT JOIN lssl_contents USING (id) WHERE revision > 0"
    )
    return [Seal(*row) for row in rows]


def count_until(db: Database, cutoff_s: float) -> None:
    """Note that what has been processed before a time is in the totals."""
    db.run(
        "UPDATE lssl_footage SET counted_s = CASE WHEN end_s < ? THEN end_s ELSE ? END "
        "WHERE start_s < ? AND COALESCE(counted_s, -1) < end_s "
        "AND COALESCE(counted_s, -1) < ?",
        *[cutoff_s] * 4,
    )


def is_erased(db: Database, key: int, camera: str, start_s: float) -> bool:
    """Whether a sighting has been forgotten, or has expired into the totals."""
    return bool(
        db.run(
            "SELECT 1 FROM lssl_tombstones WHERE id = ? UNION ALL "
            "SELECT 1 FROM lssl_counted WHERE id = ? UNION ALL "
            f"SELECT 1 FROM lssl_footage WHERE {_OVERLAPPING} AND counted_s >= ?",
            *(_tomb(key), key, camera_key(camera), start_s, start_s, start_s),
        )
    )


def _tomb(key: int) -> int:
    return content_key(b"%d" % key)
