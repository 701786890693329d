"""When each crop was taken, from a `time` column or from Market-1501's file names."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.errors import InputError
from lssl_edge.base.times import LAST_TIME_S, read_iso
from lssl_edge.datasets.numeric import MAYBE_THOUSANDS

_MARKET_NAME = re.compile(r"-?\d+_c(\d+)s(\d+)_(\d+)_")
_MARKET_FPS = 25
_SPREADSHEET_DAYS = 36_526, 54_789  # the years 2000 to 2049, as spreadsheets count them
# Numbers in that range which span less than this would show no walks if they were seconds.
_LEAST_SPAN_S = 100
_SECONDS = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d{1,2})?", re.I)
# What spreadsheets and cameras write beside ISO 8601.
_DATES = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y"),
    *("%b %d, %Y", "%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y:%m:%d"),
)
_CLOCKS = (" %H:%M:%S", " %H:%M:%S.%f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")


def read_times(cells: Sequence[str]) -> Floats:
    """`[N]` seconds, from cells that all hold seconds or all hold dates with times.

    Only differences are used, so a time without an offset is read as UTC.
    """
    if "" in cells:
        raise InputError("some samples have none; give every row one")
    distinct = list(dict.fromkeys(cells))
    try:
        parsed = {cell: _parse(cell) for cell in distinct}
    except InputError:
        if not (parsed := _in_another_layout(distinct)):
            raise
    examples = {form: cell for cell, (_, form) in parsed.items()}
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise InputError(f"{first!r} and {second!r} may be on different clocks; write all alike")
    commas = [cell for cell in parsed if "," in cell]
    if commas and all(map(MAYBE_THOUSANDS.fullmatch, commas)):
        raise InputError(f"{commas[0]!r} could be either of two numbers; use a decimal point")
    time_s = np.array([parsed[cell][0] for cell in cells])
    if np.abs(time_s).max() > LAST_TIME_S:
        raise InputError(f"{cells[np.abs(time_s).argmax()]} looks like milliseconds; give seconds")
    if np.ptp(time_s) == 0:
        raise InputError(f"they are all {cells[0]!r}; give each crop its own, to the second")
    first_day, last_day = _SPREADSHEET_DAYS
    if first_day <= time_s.min() < last_day and np.ptp(time_s) < _LEAST_SPAN_S:
        raise InputError(
            f"{cells[0]} looks like a spreadsheet's count of days; format the column as "
            "yyyy-mm-dd hh:mm:ss"
        )
    return time_s


def market_times(paths: Sequence[str]) -> list[str]:
    """A `time` column for names such as `0001_c1s2_001051_00.jpg`; '' for any other name.

    There, 2 is the sequence and 1051 the frame. A camera's sequences follow each other, each as
    long as its highest frame number, so give the paths of all folders at once.
    """
    names = (_MARKET_NAME.match(path.rpartition(os.sep)[2]) for path in paths)
    shots = [name and tuple(map(int, name.groups())) for name in names]
    lengths: dict[tuple[int, int], int] = defaultdict(int)
    for camera, sequence, frame in filter(None, shots):
        lengths[camera, sequence] = max(lengths[camera, sequence], frame)
    starts, ends = {}, defaultdict[int, int](int)
    for (camera, sequence), length in sorted(lengths.items()):
        starts[camera, sequence] = ends[camera]
        ends[camera] += length
    return [
        str((starts[shot[0], shot[1]] + shot[2]) / _MARKET_FPS) if shot else "" for shot in shots
    ]


def _parse(cell: str) -> tuple[float, str]:
    """A cell's seconds, and the form in which it gives them."""
    if _SECONDS.fullmatch(cell):
        return float(cell.replace(",", ".")), "seconds"
    try:
        moment = read_iso(cell)
    except ValueError:
        raise InputError(
            f"{cell!r} is not a time; write seconds, or ISO 8601 as in 2026-03-01T09:30:05"
        ) from None
    if moment.tzinfo:
        return moment.timestamp(), "zoned"
    return moment.replace(tzinfo=timezone.utc).timestamp(), "local"


def _in_another_layout(cells: Sequence[str]) -> dict[str, tuple[float, str]]:
    """Like `_parse` for all cells, by the layout that reads them all; empty if none does."""
    readings = []
    for layout in (date + clock for date in _DATES for clock in _CLOCKS):
        with suppress(ValueError):
            moments = (datetime.strptime(cell, layout) for cell in cells)
            readings.append([each.replace(tzinfo=timezone.utc).timestamp() for each in moments])
    if len({tuple(np.diff(reading).round(3)) for reading in readings}) > 1:
        raise InputError(f"in {cells[0]!r} the day or the month may be first; write the year first")
    return {cell: (s, "local") for r in readings[:1] for cell, s in zip(cells, r, strict=True)}
