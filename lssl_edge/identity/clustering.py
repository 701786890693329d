"""Average linkage with constraints, on the few pairs that have any chance."""

from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Chances:
    """For M pairs of rows, the probability that both show one person. Other pairs have none."""

    first: Ints
    second: Ints
    chance: Floats


def cluster(
    chances: Chances, weights: Floats, core: Bools, groups: Ints, apart: Ints, least: float
) -> Ints:
    """`[N]`: for each row the lowest row of its cluster's core, or −1 if it is in none.

    Each row begins in the group of the row that `groups` names. Groups with a `core` row join while
    the weighted mean chance of their pairs is over `least`, but never the `[M,2]` rows `apart`.
    Each other row then joins the best cluster that is left, and has no say in who else does.
    """
    size = len(weights)
    first, second = np.r_[chances.first, apart[:, 0]], np.r_[chances.second, apart[:, 1]]
    sums = np.r_[chances.chance, np.full(len(apart), -np.inf)] * weights[first] * weights[second]
    is_core = np.bincount(groups, core, size) > 0
    label = groups
    while True:
        first, second, sums = _summed(label[first], label[second], sums, size)
        totals = np.bincount(label, weights, size)
        means = sums / (totals[first] * totals[second])
        good = np.flatnonzero(means > least)
        good = good[np.argsort(-means[good], kind="stable")]
        pairs = np.c_[first[good], second[good]]
        joining = _mutual_best(pairs[is_core[pairs].all(axis=1)])
        if not len(joining):
            break
        renamed = np.arange(size)
        renamed[joining[:, 1]] = joining[:, 0]
        label = renamed[label]
    label = np.where(is_core[label], label, -1)
    rivals: dict[int, list[int]] = {}
    for one, other in np.r_[apart, apart[:, ::-1]].tolist():
        rivals.setdefault(one, []).append(other)
    for one, other in pairs[is_core[pairs].sum(axis=1) == 1].tolist():
        faint, chosen = (other, one) if is_core[one] else (one, other)
        if label[faint] < 0 and chosen not in label[rivals.get(faint, [])]:
            label[faint] = chosen
    return label


def _summed(first: Ints, second: Ints, values: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """One value for each pair of different groups, with the lower group first."""
    differ = first != second
    keys = np.minimum(first, second)[differ] * size + np.maximum(first, second)[differ]
    pairs, inverse = np.unique(keys, return_inverse=True)
    sums = np.bincount(inverse, values[differ], len(pairs)).astype(np.float64)
    return pairs // size, pairs % size, sums


def _mutual_best(pairs: Ints) -> Ints:
    """Of `[M,2]` pairs, best first, those that are the first of both their groups.

    Joining them all at once gives what joining the best pair again and again would.
    """
    is_first = np.zeros(pairs.size, bool)
    is_first[np.unique(pairs, return_index=True)[1]] = True
    best: Ints = pairs[is_first.reshape(-1, 2).all(axis=1)]
    return best
