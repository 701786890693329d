"""The site model: how often and where people appear, and how long they take between cameras.

It is a set of counts, so that what training found and what `watch` finds simply add up. Every
estimate is drawn towards a vague default, so an unknown camera needs no case of its own.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.times import DAY_S

CELLS = 6, 8  # the rows and columns into which a picture is divided
UNKNOWN_CELL = CELLS[0] * CELLS[1]  # where the crops of a data set were
SHORT_GAP_S = 3.0  # someone who is hidden for no longer has not left

_LONGEST_PAUSE_S = 600.0  # a camera that shows nobody for longer may not have been watching
_RETURNING = 0.3  # the share of sightings that is expected to lead to another within a day
_PRIOR_COUNT = 2.0  # what an expectation weighs, in observations

# Bin 0 holds walks that end while the person is still in view. Bins then widen as the square root
# of the gap, as the spread of a walking time does: 1 s wide at 4 s, and 25 s at 40 minutes.
_BINS_PER_ROOT_S = 4
_EDGES_S = np.square(np.arange(int(_BINS_PER_ROOT_S * DAY_S**0.5) + 2) / _BINS_PER_ROOT_S)
BINS = len(_EDGES_S)
_BINS = np.arange(BINS)
GAPS_S = np.r_[0, (_EDGES_S[1:] + _EDGES_S[:-1]) / 2]
# With no knowledge, a gap is as likely to be seconds as minutes or hours.
_DEFAULT_RATES = _RETURNING / np.log1p(DAY_S) / (1 + GAPS_S)
# In bins, from coarse to fine.
_REACHES: list[Ints | int] = [BINS, 2 + _BINS // 3, 1 + _BINS // 30, 1]


def gap_bins(gaps_s: ArrayLike) -> Ints:
    """The bin of each gap from the end of one sighting to the start of a later one."""
    bins = np.ceil(_BINS_PER_ROOT_S * np.sqrt(np.clip(np.asarray(gaps_s), 0, DAY_S)))
    return np.asarray(bins, np.int64)


def cell_of(box_xyxy: Floats, frame_size: tuple[int, int]) -> int:
    """The cell of the picture that holds a box's centre. `frame_size` is (width, height)."""
    shares = (box_xyxy[:2] + box_xyxy[2:]) / 2 / frame_size
    row, column = np.clip(shares[::-1] * CELLS, 0, np.subtract(CELLS, 1)).astype(int)
    return int(row * CELLS[1] + column)


@dataclass
class CameraCounts:
    """What one camera has seen."""

    watched_s: float = 0.0
    dwell_s: float = 0.0
    """The summed length of its sightings."""
    cells: Floats = field(default_factory=lambda: np.zeros((2, UNKNOWN_CELL + 1)))
    """`[2,cells]`: where sightings began, of people who came back and of new people."""
    walks: dict[str, Floats] = field(default_factory=lambda: defaultdict(lambda: np.zeros(BINS)))
    """For each camera, a histogram of the gaps after which people last seen there appeared here."""

    @property
    def sightings(self) -> float:
        return float(self.cells.sum())


class Site:
    """Counts for each camera, by its name."""

    def __init__(self, *stored: Mapping[str, Any] | None) -> None:
        """The sum of some results of `to_dict`."""
        self.cameras: dict[str, CameraCounts] = defaultdict(CameraCounts)
        for cameras in stored:
            for name, entry in (cameras or {}).items():
                counts = self.cameras[name]
                counts.watched_s += float(entry["watched_s"])
                counts.dwell_s += float(entry["dwell_s"])
                counts.cells += np.array(entry["places"], np.float64)
                for origin, (bins, walks) in entry["walks"].items():
                    counts.walks[origin][np.array(bins, np.int64)] += walks

    def to_dict(self) -> dict[str, Any]:
        """For JSON, with an entry for each camera. docs/model-format.md describes it."""
        return {
            name: {
                "watched_s": round(counts.watched_s, 1),
                "dwell_s": round(counts.dwell_s, 1),
                "places": counts.cells.round().astype(int).tolist(),
                "walks": {
                    origin: [np.flatnonzero(walks).tolist(), walks[walks != 0].astype(int).tolist()]
                    for origin, walks in sorted(counts.walks.items())
                    if walks.any()
                },
            }
            for name, counts in sorted(self.cameras.items())
            if counts.sightings
        }

    def rates(self, origin: str, camera: str) -> Floats:
        """For each bin, the chance per second that someone who left `origin` appears at `camera`.

        At each scale the estimate so far is multiplied by observed ÷ expected walks, so a peak is
        as sharp as the counts can bear.
        """
        rates: Floats = _DEFAULT_RATES
        walks = self.cameras[camera].walks[origin]
        exposure_s = self._exposure_s(origin, GAPS_S[walks > 0].max(initial=0))
        for reach in _REACHES:
            observed, expected = within(walks, reach), within(rates * exposure_s, reach)
            rates = rates * (observed + _PRIOR_COUNT) / (expected + _PRIOR_COUNT)
        return rates

    def time_log_ratios(self, first: str, second: str, after_s: ArrayLike) -> Floats:
        """How much likelier two crops are to show one person than at an unrelated time.

        The crop from `second` was taken `after_s` later, which may be below 0.
        """
        after_s = np.asarray(after_s)
        forth, back = self.rates(first, second), self.rates(second, first)
        bins = gap_bins(np.abs(after_s))
        watched_s = max(self.cameras[first].watched_s, self.cameras[second].watched_s, 1.0)
        ratios: Floats = np.log(np.where(after_s >= 0, forth[bins], back[bins]) * watched_s)
        return ratios

    def summary(self) -> dict[str, Any]:
        """The cameras, and the routes between them with the quartiles of their walking times."""
        seen = {name: counts for name, counts in sorted(self.cameras.items()) if counts.sightings}
        cameras = [
            {
                "camera": name,
                "sightings": round(counts.sightings),
                "new_per_hour": round(3600 * counts.cells[1].sum() / max(counts.watched_s, 1), 1),
                "returning_share": round(counts.cells[0].sum() / counts.sightings, 3),
                "entrances": counts.cells[1, :-1].reshape(CELLS).round().astype(int).tolist(),
            }
            for name, counts in seen.items()
        ]
        routes = [
            _route(origin, name, walks)
            for name, counts in seen.items()
            for origin, walks in sorted(counts.walks.items())
            if origin in seen and walks.any()
        ]
        return {"cameras": cameras, "routes": routes}

    def _exposure_s(self, origin: str, longest_s: float) -> Floats:
        """For each bin, the summed time in which a walk from `origin` could have been seen.

        The longest walk can exceed the time watched, after a pause or where a clock is off.
        """
        counts = self.cameras[origin]
        old_enough = np.maximum(1 - GAPS_S[1:] / max(counts.watched_s, 2 * longest_s, 1), 0)
        return np.append(counts.dwell_s, counts.sightings * old_enough * np.diff(_EDGES_S))


def count_site(
    cameras: Sequence[str], times_s: Floats, people: Ints, cells: Ints | None = None
) -> Site:
    """The site of N sightings, from their `[N,2]` starts and ends, and their `[N]` people."""
    site = Site()
    ends_s: dict[int, dict[str, float]] = defaultdict(dict)  # each person's latest on each camera
    watched_until_s: dict[str, float] = {}
    for row in np.argsort(times_s[:, 0], kind="stable").tolist():
        camera, (start_s, end_s), own = cameras[row], times_s[row].tolist(), ends_s[people[row]]
        counts, until_s = site.cameras[camera], watched_until_s.get(camera, start_s)
        counts.watched_s += min(max(end_s - until_s, 0), end_s - start_s + _LONGEST_PAUSE_S)
        watched_until_s[camera] = max(end_s, until_s)
        if start_s - own.get(camera, -np.inf) > SHORT_GAP_S:
            counts.cells[int(not own), UNKNOWN_CELL if cells is None else cells[row]] += 1
            counts.dwell_s += max(end_s - start_s, 1)
            for origin, left_s in own.items():
                counts.walks[origin][gap_bins(start_s - left_s)] += 1
        own[camera] = max(end_s, own.get(camera, 0))
    return site


def within(values: Floats, reach: Ints | int) -> Floats:
    """For each bin of `[...,BINS]` values, the sum of those within `reach` bins of it."""
    sums = np.cumsum(np.concatenate([np.zeros_like(values[..., :1]), values], axis=-1), axis=-1)
    ends, starts = np.minimum(_BINS + reach + 1, BINS), np.maximum(_BINS - reach, 0)
    total: Floats = sums.take(ends, axis=-1) - sums.take(starts, axis=-1)
    return total


def _route(origin: str, camera: str, walks: Floats) -> dict[str, Any]:
    quartiles = np.searchsorted(np.cumsum(walks), walks.sum() * np.array([0.25, 0.5, 0.75]))
    low_s, median_s, high_s = GAPS_S[quartiles].round(1).tolist()
    return {
        "from": origin,
        "to": camera,
        "walks": round(walks.sum()),
        "low_s": low_s,
        "median_s": median_s,
        "high_s": high_s,
        "overlap": bool(origin != camera and walks[0] >= walks.sum() / 2),
    }
