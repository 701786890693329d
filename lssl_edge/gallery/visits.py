"""From sightings to visits, and from visits to a shop's figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal

from lssl_edge.base.times import DAY_S, local_time, midnight
from lssl_edge.gallery.records import Sighting
from lssl_edge.gallery.storage import reads
from lssl_edge.gallery.storage.database import Database, rows_among

VISIT_GAP_S = 300.0  # Someone out of view for less is probably behind a shelf.
SLOT_S = 900  # Totals are kept by the quarter hour, on which every time zone's hours begin.
FIRST_VISIT = -1  # This is stored as `slots_away` for a visit that had none before it.
_UNMATCHED_GAP_S = 2.0  # An unmatched sighting this soon after another continues it.

Kind = Literal["visitor", "staff", "unmatched"]
Granularity = Literal["hour", "day"]


@dataclass
class Visit:
    """Sightings of one person, on any cameras, with only short gaps between them."""

    person: int | None
    start_s: float
    end_s: float
    previous_s: float | None
    """When this person's previous visit began."""
    keys: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Tally:
    """One visit, or several of which only a total is left."""

    start_s: float
    previous_s: float | None
    kind: Kind
    visits: int
    dwell_s: float


@dataclass(frozen=True)
class VisitCounts:
    """The visits that began in an hour, a day or a whole period."""

    start_s: float | None
    """When the hour or day began; None for the whole period."""
    visitors: int
    """Different people."""
    visits: int
    returns: int
    """Visits by someone who had come before."""
    mean_dwell_s: float | None
    unmatched: int
    """Visits, as at night, that could be given to nobody. They are in no other figure."""


@dataclass(frozen=True)
class VisitReport:
    """One row for each hour or day that had a visit, and the whole period."""

    rows: list[VisitCounts]
    total: VisitCounts


def join_sightings(
    by_start: Iterable[Sighting], earlier: dict[int, float], gap_s: float
) -> list[Visit]:
    """The visits. `earlier` has the start of each person's last visit before these sightings."""
    visits: list[Visit] = []
    latest: dict[int, Visit] = {}
    unmatched: dict[str, list[Visit]] = defaultdict(list)
    for seen in by_start:
        if seen.person is None:
            recent = unmatched[seen.camera]
            recent[:] = [v for v in recent if seen.start_s - v.end_s <= _UNMATCHED_GAP_S]
            visit = next((v for v in recent if v.end_s < seen.start_s), None)
            if visit is None:
                visit = Visit(None, seen.start_s, seen.end_s, None)
                recent.append(visit)
        else:
            visit = latest.get(seen.person)
            if visit is None or seen.start_s - visit.end_s > gap_s:
                previous_s = visit.start_s if visit else earlier.get(seen.person)
                visit = Visit(seen.person, seen.start_s, seen.end_s, previous_s)
                latest[seen.person] = visit
        if not visit.keys:
            visits.append(visit)
        visit.keys.append(seen.key)
        visit.end_s = max(visit.end_s, seen.end_s)
    return visits


def read_visits(
    db: Database, since_s: float, until_s: float, gap_s: float
) -> Iterator[tuple[Visit, Tally]]:
    """The visits made of the sightings that reach into a period."""
    sightings = reads.sightings(db, None, since_s, until_s)
    people = list(
        rows_among(
            db,
            "SELECT id, name, COALESCE((SELECT start_s FROM lssl_sightings WHERE person = p.id "
            "AND start_s < ? AND end_s < ? ORDER BY start_s DESC LIMIT 1), counted_s) "
            "FROM lssl_people p WHERE id IN ({})",
            sorted({seen.person for seen in sightings if seen.person is not None}),
            *(since_s, since_s),
        )
    )
    staff = {person for person, name, _ in people if name is not None}
    earlier = {person: start_s for person, _, start_s in people if start_s is not None}
    for visit in join_sightings(sightings, earlier, gap_s):
        kind: Kind = "staff" if visit.person in staff else "visitor"
        kind = "unmatched" if visit.person is None else kind
        yield visit, Tally(visit.start_s, visit.previous_s, kind, 1, visit.end_s - visit.start_s)


def read_tallies(db: Database, since_s: float, until_s: float, gap_s: float) -> list[Tally]:
    """All that began in a period, whether its sightings are still kept or not."""
    margin_s = max(gap_s, _UNMATCHED_GAP_S)
    tallies = [tally for _, tally in read_visits(db, since_s - margin_s, until_s + DAY_S, gap_s)]
    totals = db.run(
        "SELECT slot, slots_away, kind, visits, dwell_s FROM lssl_totals "
        "WHERE slot BETWEEN ? AND ?",
        int(since_s // SLOT_S),
        int(until_s // SLOT_S),
    )
    for slot, slots_away, kind, visits, dwell_s in totals:
        previous_s = None if slots_away == FIRST_VISIT else (slot - slots_away) * SLOT_S
        tallies.append(Tally(slot * SLOT_S, previous_s, kind, visits, dwell_s))
    return [tally for tally in tallies if since_s <= tally.start_s < until_s]


def report(
    tallies: list[Tally], since_s: float, by: Granularity, zone: tzinfo | None
) -> VisitReport:
    """Count by the hours or days of a time zone."""
    groups: dict[float, list[Tally]] = defaultdict(list)
    for tally in tallies:
        groups[_period_start(tally.start_s, by, zone)].append(tally)
    rows = [_count(groups[start_s], start_s, max(start_s, since_s)) for start_s in sorted(groups)]
    return VisitReport(rows, _count(tallies, None, since_s))


def _period_start(time_s: float, by: Granularity, zone: tzinfo | None) -> float:
    clock = local_time(time_s // 60 * 60, zone)
    if by == "day":
        return midnight(clock.date(), zone)
    return clock.timestamp() - clock.minute * 60  # An hour that the clocks repeat gets two rows.


def _count(tallies: list[Tally], start_s: float | None, since_s: float) -> VisitCounts:
    matched = [tally for tally in tallies if tally.kind != "unmatched"]
    visits = sum(tally.visits for tally in matched)
    returns = [(t.previous_s, t.visits) for t in matched if t.previous_s is not None]
    # Visitors are counted without their numbers, which retention erases: they are all the visits,
    # less those whose previous visit also began in this period.
    repeats = sum(count for previous_s, count in returns if previous_s >= since_s)
    return VisitCounts(
        start_s,
        visitors=visits - repeats,
        visits=visits,
        returns=sum(count for _, count in returns),
        mean_dwell_s=sum(tally.dwell_s for tally in matched) / visits if visits else None,
        unmatched=sum(tally.visits for tally in tallies) - visits,
    )
