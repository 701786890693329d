"""Visits as numbers that say nothing about anyone: from sightings, and from the stored totals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lssl_edge.base.times import DAY_S
from lssl_edge.gallery.passages import passages
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.storage import places
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.schema import SLOT_S
from lssl_edge.gallery.visits import UNMATCHED_GAP_S, Kind, Visit, read_visits

_FIRST_VISIT = -1  # This is stored as `slots_away` for a visit that had none before it.


class Tally(NamedTuple):
    """One visit or crossing, or several of which only a total is left."""

    start_s: float
    previous_s: float | None
    """When the same person's previous visit began. For a place, the previous visit to it."""
    kind: Kind
    visits: int = 0
    dwell_s: float = 0.0
    returns: int = 0
    crossed_in: int = 0
    crossed_out: int = 0
    pathless: int = 0
    """Sightings or expired visits of which it is unknown whether they came to the place."""


def read_tallies(
    db: Database, place: Place | None, since_s: float, until_s: float, gap_s: float
) -> list[Tally]:
    """All that began in a period, whether its sightings are still kept or not."""
    slots = int(since_s // SLOT_S), int(until_s // SLOT_S)
    visits = read_visits(db, since_s - max(gap_s, UNMATCHED_GAP_S), until_s + DAY_S, gap_s)
    visits = [visit for visit in visits if visit.start_s < until_s]
    expired = _from_totals(
        db.run(
            "SELECT slot, slots_away, kind, visits, dwell_s, CASE WHEN slots_away = ? THEN 0 ELSE "
            "visits END FROM lssl_totals WHERE slot BETWEEN ? AND ?",
            *(_FIRST_VISIT, *slots),
        )
    )
    if place is None:
        tallies = [*map(_of_visit, visits), *expired]
    else:
        known_s = places.totals_since_s(db, place)
        tallies = [Tally(*t[:3], pathless=t.visits) for t in expired if t.start_s < known_s]
        tallies += (tally for _, tally in _at_place(db, place, visits))
        query = "SELECT * FROM lssl_place_totals WHERE place = ? AND slot BETWEEN ? AND ?"
        tallies += _from_totals(row[1:] for row in db.run(query, place.key, *slots))
    return [tally for tally in tallies if since_s <= tally.start_s < until_s]


def add_to_totals(db: Database, visits: Sequence[Visit]) -> None:
    """Count visits that are about to be erased: for the site, each camera, line and area."""
    for visit in visits:
        db.run(
            "INSERT INTO lssl_totals AS t VALUES (?, ?, ?, 1, ?) ON CONFLICT (slot, slots_away, "
            "kind) DO UPDATE SET visits = t.visits + 1, dwell_s = t.dwell_s + excluded.dwell_s",
            *(*_slots(tally := _of_visit(visit)), tally.kind, tally.dwell_s),
        )
        update = "UPDATE lssl_people SET counted_s = ? WHERE id = ?"
        db.run(update, visit.start_s // SLOT_S * SLOT_S, visit.person or 0)
    cameras = {seen.camera for visit in visits for seen in visit.sightings}
    asked = [place for place in places.places(db) if place.kind in ("line", "area")]
    columns = "visits", "dwell_s", "returned", "crossed_in", "crossed_out", "pathless"
    sums = ", ".join(f"{column} = t.{column} + excluded.{column}" for column in columns)
    for place in [*asked, *(Place("camera", camera, camera) for camera in cameras)]:
        for person, tally in list(_at_place(db, place, visits)):
            db.run(
                "INSERT INTO lssl_place_totals AS t VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
                f"ON CONFLICT (place, slot, slots_away, kind) DO UPDATE SET {sums}",
                *(place.key, *_slots(tally), *tally[2:]),
            )
            if person and tally.visits:
                db.run(
                    "INSERT INTO lssl_place_visitors VALUES (?, ?, ?) ON CONFLICT (person, place) "
                    "DO UPDATE SET counted_s = excluded.counted_s",
                    *(person, place.key, tally.start_s // SLOT_S * SLOT_S),
                )


def _of_visit(visit: Visit) -> Tally:
    dwell_s, is_return = visit.end_s - visit.start_s, visit.previous_s is not None
    return Tally(visit.start_s, visit.previous_s, visit.kind, 1, dwell_s, int(is_return))


def _at_place(
    db: Database, place: Place, visits: Sequence[Visit]
) -> Iterator[tuple[int | None, Tally]]:
    """Each with its person. A crossing counts when it happened, and a visit when it began."""
    query = "SELECT person, counted_s FROM lssl_place_visitors WHERE place = ? AND person IN ({})"
    returning = {visit.person for visit in visits if visit.previous_s is not None}
    earlier = dict(rows_among(db, query, list(returning), place.key))
    for each in passages(db, place, visits):
        person, kind, start_s = each.visit.person, each.visit.kind, each.visit.start_s
        if each.dwell_s is not None:
            returns = int(each.visit.previous_s is not None)
            yield person, Tally(start_s, earlier.get(person), kind, 1, each.dwell_s, returns)
            if person:
                earlier[person] = start_s
        for time_s, is_in in each.crossings:
            yield person, Tally(time_s, None, kind, 0, 0.0, 0, int(is_in), int(not is_in))
        for time_s in each.pathless_s:
            yield person, Tally(time_s, None, kind, pathless=1)


def _slots(tally: Tally) -> tuple[int, int]:
    slot = int(tally.start_s // SLOT_S)
    if tally.previous_s is None:
        return slot, _FIRST_VISIT
    return slot, max(slot - int(tally.previous_s // SLOT_S), 0)


def _from_totals(rows: Iterable[Sequence[Any]]) -> Iterator[Tally]:
    for slot, slots_away, *figures in rows:
        previous_s = None if slots_away == _FIRST_VISIT else (slot - slots_away) * SLOT_S
        yield Tally(slot * SLOT_S, previous_s, *figures)
