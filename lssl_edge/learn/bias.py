"""Correct each sample's bias, so that one threshold fits every probe, without anyone's template.

Someone in common clothes scores high against many impostors. How common a sample is can be read
from a few quadratic forms of it, made of the model's matrices and the training covariance.
Held-out pairs decide, by logistic regression, how much of each form to subtract.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lssl_edge.base.arrays import Bools, Floats
from lssl_edge.learn.metrics import roc
from lssl_edge.learn.similarity import Similarity
from lssl_edge.model.parameters import Correction

_HARD_SHARE = 0.05  # only pairs that score like this share of impostors' are near any threshold
_RATES = np.geomspace(1e-3, 3e-2, 7)  # the false-match rates at which a correction must help
_SHRINKAGE = 1.0  # the l2 penalty on each term's weight
_ROWS_FOR_SCALE = 1000  # these give a term's deviation to a few per cent


@dataclass(frozen=True)
class Terms:
    """T candidate corrections of one model, in units of its score."""

    quadratic: Floats
    """`[Q,d,d]`"""
    linear: Floats
    """`[T−Q,d]`"""

    @classmethod
    def of(cls, similarity: Similarity, x: Floats, spread: float) -> "Terms":
        """From `[N,d]` training samples, and the spread of their scores."""
        gain = similarity.cross
        mean = x.mean(axis=0)
        covariance = (x - mean).T @ (x - mean) / len(x)
        variance, axes = np.linalg.eigh(covariance.astype(np.float64))
        powers = [(axes * np.maximum(variance, 0) ** power) @ axes.T for power in (0.5, 1, 2)]
        forms = np.array(
            [similarity.mahalanobis, gain, gain @ covariance @ gain, *powers], np.float32
        )
        linear = np.array([gain @ mean, mean], np.float32)
        deviations = cls(forms, linear)(x[:_ROWS_FOR_SCALE]).std(axis=0)
        factors = (spread / np.maximum(deviations, 1e-20)).astype(np.float32)
        factors[:2] = 1  # the model's own two are in its units already
        count = len(forms)
        return cls(forms * factors[:count, None, None], linear * factors[count:, None])

    def __call__(self, x: Floats) -> Floats:
        """`[N,T]`"""
        return np.hstack([((x @ self.quadratic) * x).sum(axis=2).T, x @ self.linear.T])

    def weighted(self, weights: Floats) -> Correction:
        """Their sum under `[T]` weights."""
        count = len(self.quadratic)
        return Correction(
            np.tensordot(weights[:count], self.quadratic, 1), weights[count:] @ self.linear
        )


@dataclass(frozen=True)
class HeldPairs:
    """One fold's held-out pairs, all in units of its model's spread."""

    scores: Floats
    """`[N,N]`"""
    terms: Floats
    """`[N,T]`"""
    same: Bools
    different: Bools

    def hard_pairs(self) -> tuple[Floats, Bools]:
        """`[M,1+T]` scores and summed terms, about their mean, and which pairs match."""
        floor = np.quantile(self.scores[self.different], 1 - _HARD_SHARE)
        first, second = np.nonzero(np.triu((self.same | self.different) & (self.scores >= floor)))
        table = np.column_stack(
            [self.scores[first, second], self.terms[first] + self.terms[second]]
        )
        return table - table.mean(axis=0), self.same[first, second]

    def matches_found(self, weights: Floats) -> float:
        """The mean share of matches that are accepted at strict thresholds."""
        bias = self.terms @ weights
        known = np.triu(self.same | self.different)
        curve = roc((self.scores - bias - bias[:, None])[known], self.same[known])
        return float(curve.true_match_rate_at(_RATES).mean())


def fit_weights(folds: Sequence[HeldPairs]) -> Floats | None:
    """`[T]` weights of the terms; None unless they help folds that they were not fitted on."""
    folds = [fold for fold in folds if fold.same.any()]
    if len(folds) < 3:
        return None
    pairs = [fold.hard_pairs() for fold in folds]
    gain = 0.0
    for index, fold in enumerate(folds):
        weights = _regress(pairs[:index] + pairs[index + 1 :])
        gain += fold.matches_found(weights) - fold.matches_found(0 * weights)
    return _regress(pairs) if gain > 0 else None


def _regress(pairs: Sequence[tuple[Floats, Bools]]) -> Floats:
    """Logistic regression by Newton's method, with the weights drawn towards no correction."""
    table = np.vstack([part for part, _ in pairs]).astype(np.float64)
    same = np.concatenate([part for _, part in pairs])
    design = np.column_stack([np.ones(len(table)), table])
    penalty = np.diag([1e-3, 1e-3] + [_SHRINKAGE] * (table.shape[1] - 1))
    weights = np.zeros(design.shape[1])
    for _ in range(10):
        chance = expit(design @ weights)
        curvature = (design.T * (chance * (1 - chance))) @ design + penalty
        weights += np.linalg.solve(curvature, design.T @ (same - chance) - penalty @ weights)
    return -weights[2:] / weights[1] if weights[1] > 0 else 0 * weights[2:]
