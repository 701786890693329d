"""Decisions by evidence: which candidates are best, and whether the best is good enough."""

import math

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError

MATCH_FALSE_ACCEPT = 0.01
"""What `match` and the page's search allow by default, and so what `evaluate` measures."""
USUAL_MEDIAN = -2.0
"""About the evidence of the median pair of strangers."""


def acceptance_threshold(candidates: int, false_accept: float) -> float:
    """log10(G / α): the evidence that a stranger reaches with chance α among G candidates."""
    if not 0 < false_accept < 1:
        raise InputError(f"the false-accept rate is {false_accept}. Give one between 0 and 1.")
    return math.log10(max(candidates, 1) / false_accept)


def best_columns(scores: Floats, top: int) -> Ints:
    """`[P,min(top,G)]`: the columns of each row's highest scores, best first; ties by column."""
    top = min(top, scores.shape[1])
    best = np.empty((len(scores), top), np.intp)
    for index, row in enumerate(scores if top else ()):
        # argpartition would choose freely among the scores that tie for the last place.
        columns = np.flatnonzero(row >= np.partition(row, -top)[-top])
        best[index] = columns[np.argsort(-row[columns], kind="stable")[:top]]
    return best
