"""What the gap between two sightings says: how much commoner it is within people than overall."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.model.site import BINS, GAPS_S, Site, gap_bins, within

_REACHES = (BINS, 20, 4, 1)  # in bins: a whole route, then ever finer
_PRIOR_LINKS = 8.0  # what the coarser estimate weighs at each scale
_SURPRISE = 0.02  # the share of returns that may come after any gap at all
# Someone who has just left a picture is this many times likelier than others to be back in it, and
# that fades with this power of the seconds. Both were chosen on the scenes.
_JUST_LOST, _FADING = 2000.0, 2.4
_MOST_KNOWN = (
    300.0  # links that a model's walks count for, so that another kind of day outweighs them
)
_MOST_OF_A_PERSON = 32  # sightings, so that staff do not outweigh all visitors
_MOST_STARTS, _OFFSET_GROWTH = 1024, 32  # These bound the sample of all pairs.


def gap_cells(camera: Ints, times_s: Floats, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """For pairs of rows: the earlier one's camera, the later one's, and the bin of their gap."""
    in_order = times_s[first, 0] <= times_s[second, 0]
    earlier, later = np.where(in_order, first, second), np.where(in_order, second, first)
    return camera[earlier], camera[later], gap_bins(times_s[later, 0] - times_s[earlier, 1])


def known_walks(counts: Mapping[str, Any], cameras: Sequence[str]) -> Floats:
    """`[C,C,BINS]`: the walks between these cameras that a model's site has counted."""
    site = Site(counts)
    walks = np.array([[site.cameras[to].walks[origin] for to in cameras] for origin in cameras])
    scaled: Floats = walks * _MOST_KNOWN / max(walks.sum(), _MOST_KNOWN)
    return scaled


def gap_log_ratios(camera: Ints, times_s: Floats, person: Ints, known: Floats) -> Floats:
    """`[C,C,BINS]` for N sightings in order of time. `known` are walks that were counted before.

    At each scale the estimate so far is multiplied by observed ÷ expected links, so a peak is as
    sharp as the counts can bear.
    """

    def histogram(first: Ints, second: Ints, weights: Floats | None = None) -> Floats:
        cells = np.ravel_multi_index(gap_cells(camera, times_s, first, second), known.shape)
        return np.bincount(cells, weights, known.size).reshape(known.shape).astype(np.float64)

    observed, expected = histogram(*_linked_pairs(person)) + known, histogram(*_pairs(len(person)))
    expected *= observed.sum() / max(expected.sum(), 1)
    ratios = np.ones(known.shape)
    for reach in _REACHES:
        ratios *= (within(observed, reach) + _PRIOR_LINKS) / (
            within(expected * ratios, reach) + _PRIOR_LINKS
        )
    log_ratios = np.log(_SURPRISE + (1 - _SURPRISE) * ratios)
    log_ratios[np.diag_indices(len(known))] += np.log1p(_JUST_LOST / (1 + GAPS_S) ** _FADING)
    return log_ratios


def _linked_pairs(person: Ints) -> tuple[Ints, Ints]:
    """All pairs among each person's latest rows."""
    rows = np.argsort(person, kind="stable")
    rows = rows[np.r_[person[rows], [-1] * _MOST_OF_A_PERSON][_MOST_OF_A_PERSON:] != person[rows]]
    first, second = [], []
    for offset in range(1, _MOST_OF_A_PERSON):
        same = person[rows[offset:]] == person[rows[:-offset]]
        first.append(rows[:-offset][same])
        second.append(rows[offset:][same])
        if not same.any():
            break
    return np.concatenate(first), np.concatenate(second)


def _pairs(size: int) -> tuple[Ints, Ints, Floats]:
    """A weighted sample of all pairs, which is dense among near rows, where bins are narrow."""
    offsets = [1]
    while offsets[-1] < size:
        offsets.append(offsets[-1] + 1 + offsets[-1] // _OFFSET_GROWTH)
    starts = np.arange(0, size, 1 + size // _MOST_STARTS)
    rows, columns = np.nonzero(starts[:, None] + np.array(offsets) < size)
    weights = np.diff(offsets).astype(np.float64)[columns]
    return starts[rows], starts[rows] + np.array(offsets)[columns], weights
