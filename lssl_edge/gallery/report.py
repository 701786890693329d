"""From tallies to a site's figures, by the hour or the day."""

import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache, partial
from typing import Any, Literal

from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_EMPTY_ROWS
from lssl_edge.base.times import iso_time, local_time, midnight
from lssl_edge.gallery.storage.schema import SLOT_S
from lssl_edge.gallery.tallies import Tally

Granularity = Literal["hour", "day"]

_LONGEST_S = {"hour": 3600, "day": 26 * 3600}  # Such a step from a row's start is in the next.


@dataclass(frozen=True)
class VisitCounts:
    """The visits that began in an hour, a day or a whole period.

    Every figure is None if it is unknown for a part of that time, as before paths were stored.
    """

    start_s: float | None
    """When the hour or day began; None for the whole period."""
    visitors: int | None = None
    """Different people."""
    visits: int | None = None
    returns: int | None = None
    """Visits by someone who had come before."""
    mean_dwell_s: float | None = None
    unmatched: int | None = None
    """Visits, as at night, that could be given to nobody. They are in none of the above."""
    crossed_in: int | None = None
    crossed_out: int | None = None
    """Only for a line: the crossings in that time, by anyone."""


@dataclass(frozen=True)
class VisitReport:
    """One row for each hour or day, and the whole period."""

    rows: list[VisitCounts]
    total: VisitCounts
    is_of_line: bool = False

    def as_rows(self, zone: tzinfo | None) -> list[dict[str, Any]]:
        """The rows and then the total, with the keys of `--json` and `--csv`."""
        return [
            {"start": None if row.start_s is None else iso_time(row.start_s, zone)}
            | {"visitors": row.visitors, "visits": row.visits, "returns": row.returns}
            | {"mean_dwell_s": row.mean_dwell_s and round(row.mean_dwell_s, 1)}
            | {"unmatched": row.unmatched}
            | ({"in": row.crossed_in, "out": row.crossed_out} if self.is_of_line else {})
            for row in (*self.rows, self.total)
        ]


def report(
    tallies: list[Tally],
    since_s: float,
    by: Granularity,
    zone: tzinfo | None,
    *,
    filled_s: tuple[float, float] | None,
    is_line: bool,
) -> VisitReport:
    """Count by the hours or days of a time zone. Within `filled_s`, empty ones have rows too."""
    start_of = cache(partial(_period_start, by=by, zone=zone))
    groups: dict[float, list[Tally]] = defaultdict(list)
    for tally in tallies:
        groups[start_of(tally.start_s // SLOT_S * SLOT_S)].append(tally)
    if filled_s is not None:
        if (filled_s[1] - filled_s[0]) / _LONGEST_S[by] > MAX_EMPTY_ROWS:
            raise InputError(
                f"The period is past the limit of {MAX_EMPTY_ROWS:,} rows. Give a shorter one."
            )
        start_s = start_of(filled_s[0])
        while start_s < filled_s[1]:
            groups.setdefault(start_s, [])
            start_s = start_of(start_s + _LONGEST_S[by])
    count = partial(_count, is_line=is_line)
    rows = [count(groups[start_s], start_s, max(start_s, since_s)) for start_s in sorted(groups)]
    return VisitReport(rows, count(tallies, None, since_s), is_line)


def period_to_fill(
    tallies: list[Tally], since_s: float | None, until_s: float | None
) -> tuple[float, float] | None:
    """Where empty rows belong: in the period that was asked for, up to now, or between tallies."""
    times_s = [tally.start_s for tally in tallies] + ([] if since_s is None else [since_s])
    if not times_s:
        return None
    last_s = max(times_s) if since_s is None else max(*times_s, time.time())
    return min(times_s), last_s + 1 if until_s is None else until_s


def _period_start(time_s: float, by: Granularity, zone: tzinfo | None) -> float:
    clock = local_time(time_s // 60 * 60, zone)
    if by == "day":
        return midnight(clock.date(), zone)
    return clock.timestamp() - clock.minute * 60  # An hour that the clocks repeat gets two rows.


def _count(
    tallies: list[Tally], start_s: float | None, since_s: float, *, is_line: bool
) -> VisitCounts:
    if any(tally.pathless for tally in tallies):
        return VisitCounts(start_s)
    matched = [tally for tally in tallies if tally.kind != "unmatched"]
    visits = sum(tally.visits for tally in matched)
    # Visitors are counted without their numbers, which retention erases: they are all the visits,
    # less those whose previous visit also began in this period.
    repeats = sum(t.visits for t in matched if t.previous_s is not None and t.previous_s >= since_s)
    return VisitCounts(
        start_s,
        visitors=visits - repeats,
        visits=visits,
        returns=sum(tally.returns for tally in matched),
        mean_dwell_s=sum(tally.dwell_s for tally in matched) / visits if visits else None,
        unmatched=sum(tally.visits for tally in tallies) - visits,
        crossed_in=sum(tally.crossed_in for tally in tallies) if is_line else None,
        crossed_out=sum(tally.crossed_out for tally in tallies) if is_line else None,
    )
