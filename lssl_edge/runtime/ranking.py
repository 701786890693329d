"""The few best of many scores, in one pass over them."""

import numpy as np

from lssl_edge.core.arrays import Floats, Ints

_BLOCKS = 256


def best_columns(scores: Floats, top: int) -> Ints:
    """`[P,min(top,G)]`: the columns of each row's highest scores, best first; ties by column."""
    probes, columns = scores.shape
    if columns < 8 * _BLOCKS or not 0 < 4 * top <= _BLOCKS:
        return np.argsort(-scores, axis=1, kind="stable")[:, :top]
    # `top` blocks each hold a score as high as the top-th block maximum: none below it counts.
    maxima = np.maximum.reduceat(scores, np.arange(_BLOCKS) * columns // _BLOCKS, axis=1)
    best = np.empty((probes, top), np.intp)
    for row, floor in enumerate(np.sort(maxima, axis=1)[:, -top]):
        candidates = np.flatnonzero(scores[row] >= floor)
        best[row] = candidates[np.argsort(-scores[row, candidates], kind="stable")[:top]]
    return best
