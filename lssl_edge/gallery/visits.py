"""From sightings to visits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from lssl_edge.gallery.records import Sighting, role_of
from lssl_edge.gallery.storage import reads
from lssl_edge.gallery.storage.database import Database, rows_among

VISIT_GAP_S = 300.0  # Someone out of view for less is probably behind a shelf.
UNMATCHED_GAP_S = 2.0  # An unmatched sighting this soon after another continues it.

Kind = Literal["visitor", "staff", "unmatched"]


@dataclass
class Visit:
    """Sightings of one person, on any cameras, with only short gaps between them."""

    person: int | None
    kind: Kind
    start_s: float
    end_s: float
    previous_s: float | None
    """When this person's previous visit began."""
    sightings: list[Sighting] = field(default_factory=list)


def read_visits(db: Database, since_s: float, until_s: float, gap_s: float) -> list[Visit]:
    """The visits made of the sightings that reach into a period, in order."""
    sightings = reads.sightings(db, None, since_s, until_s)
    earlier: dict[int, float | None] = {}
    kinds: dict[int, Kind] = {}
    for person, name, role, start_s in rows_among(
        db,
        "SELECT id, name, role, COALESCE((SELECT start_s FROM lssl_sightings WHERE person = p.id "
        "AND start_s < ? AND end_s < ? ORDER BY start_s DESC LIMIT 1), counted_s) "
        "FROM lssl_people p LEFT JOIN lssl_roles ON person = id WHERE id IN ({})",
        sorted({seen.person for seen in sightings if seen.person is not None}),
        *(since_s, since_s),
    ):
        earlier[person], kinds[person] = start_s, role_of(name, role)
    return _join(sightings, kinds, earlier, gap_s)


def _join(
    by_start: Iterable[Sighting],
    kinds: dict[int, Kind],
    earlier: dict[int, float | None],
    gap_s: float,
) -> list[Visit]:
    """`earlier` has the start of each person's last visit before these sightings."""
    visits: list[Visit] = []
    latest: dict[int, Visit] = {}
    unmatched: dict[str, list[Visit]] = defaultdict(list)
    for seen in by_start:
        if seen.person is None:
            recent = unmatched[seen.camera]
            recent[:] = [v for v in recent if seen.start_s - v.end_s <= UNMATCHED_GAP_S]
            visit = next((v for v in recent if v.end_s < seen.start_s), None)
            if visit is None:
                visit = Visit(None, "unmatched", seen.start_s, seen.end_s, None)
                recent.append(visit)
        else:
            visit = latest.get(seen.person)
            if visit is None or seen.start_s - visit.end_s > gap_s:
                previous_s = visit.start_s if visit else earlier.get(seen.person)
                kind = kinds.get(seen.person, "visitor")
                visit = Visit(seen.person, kind, seen.start_s, seen.end_s, previous_s)
                latest[seen.person] = visit
        if not visit.sightings:
            visits.append(visit)
        visit.sightings.append(seen)
        visit.end_s = max(visit.end_s, seen.end_s)
    return visits
