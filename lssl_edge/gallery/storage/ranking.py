"""Which of a person's templates stand for them: in a search, when they are named, and with all
their crops."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.schema import FRESHNESS

PHOTOS_KEPT = 20  # As many again count of the sightings that a user has confirmed.
_FRESHEST = 6  # Enough for each side. Older ones give way as light and clothes change.
_FROM = "FROM lssl_looks l LEFT JOIN lssl_corrections c ON c.id = l.id"


@dataclass(frozen=True)
class Leading:
    """A template that stands for its person."""

    key: int
    time_s: float
    weight: float
    certain: bool


def leading(db: Database, people: Sequence[int]) -> dict[int, list[Leading]]:
    """Each person's freshest photos, confirmed sightings and other sightings."""
    found, counts = defaultdict(list), Counter[tuple[int, int]]()
    for person, kind, key, time_s, weight in rows_among(
        db,
        "SELECT person, CASE WHEN enrolled = 1 THEN 2 ELSE COALESCE(certain, 0) END, l.id, time_s, "
        f"weight {_FROM} WHERE person IN ({{}}) ORDER BY {FRESHNESS} DESC, l.id",
        people,
    ):
        counts[person, kind] += 1
        if counts[person, kind] <= (PHOTOS_KEPT if kind else _FRESHEST):
            found[person].append(Leading(key, time_s, weight, kind > 0))
    return dict(found)


def freshest(db: Database, person: int) -> set[int]:
    """The leading templates that no user has vouched for. An index gives them at once."""
    rows = db.run(
        f"SELECT l.id {_FROM} WHERE person = ? AND enrolled = 0 AND COALESCE(certain, 0) = 0 "
        f"ORDER BY {FRESHNESS} DESC, l.id LIMIT {_FRESHEST}",
        person,
    )
    return {key for (key,) in rows}


def spare_photos(db: Database, person: int) -> list[int]:
    """The enrolled templates beyond those that are kept."""
    query = f"SELECT id FROM lssl_looks WHERE person = ? AND enrolled = 1 ORDER BY {FRESHNESS} DESC"
    return [key for (key,) in db.run(f"{query}, id", person)[PHOTOS_KEPT:]]
