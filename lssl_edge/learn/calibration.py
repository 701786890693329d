"""The line from scores to evidence, found on held-out people and carried to the final model.

A model fitted on all people scores impostors on another scale than one fitted on three quarters.
So each model's scores are first normalised by the impostor scores of its training people.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from lssl_edge.base.arrays import Floats
from lssl_edge.learn.similarity import Similarity
from lssl_edge.model.evidence import USUAL_MEDIAN

_FALSE_MATCHES_NEEDED = 30  # a rate is read off the data only if that many pairs lie beyond it
_ANCHORS = (2.0, 4.0)  # the line is exact at these two values of evidence
# The evidence of the median impostor and of the 90th percentile. With these, 1% of strangers'
# sightings reach about 2 on Market-1501's training people.
_BODY_EVIDENCE = (USUAL_MEDIAN, 0.3)


@dataclass(frozen=True)
class ScoreNorm:
    """Score normalisation: a shift and a scale, from the impostor scores of the training people."""

    high: float
    spread: float

    @classmethod
    def of(cls, different: Floats) -> "ScoreNorm":
        """From the scores of pairs of different people."""
        high = float(np.quantile(different, 0.99))
        # Two people's pairs may all score the same.
        return cls(high, max(float(different.std()), 0.05 * float(np.abs(different).max())) or 1.0)

    @classmethod
    def of_body(cls, different: Floats) -> "ScoreNorm":
        """From the scores of pairs of different tracks, of which some show one person."""
        line = body_line(different)
        return cls(-line.offset / line.scale, 1 / line.scale)

    def __call__(self, scores: Floats) -> Floats:
        return (scores - self.high) / self.spread


@dataclass(frozen=True)
class Line:
    """evidence = scale · score + offset"""

    scale: float
    offset: float

    def __call__(self, scores: Floats) -> Floats:
        return self.scale * scores + self.offset

    def after(self, norm: ScoreNorm) -> "Line":
        """The line for raw scores, where this one takes those that `norm` has normalised."""
        scale = self.scale / norm.spread
        return Line(scale, self.offset - scale * norm.high)


def usual_cosine_line(people: int) -> Line:
    """From cosines to evidence, for axes that were fitted to so few people.

    Impostors' cosines vary much less between WARD, VIPeR and Market-1501 than an estimate from a
    dozen people does, so theirs are assumed.
    """
    one_in_100, scale = 0.25 + 0.45 / people, 2 / 0.17
    return Line(scale, 2 - scale * one_in_100)


def assumed_line(similarity: Similarity, x: Floats, cosine_line: Line) -> Line | None:
    """The line of a model that is nearly a cosine, from its `[N,d]` training samples."""
    square = float((x * x).sum(axis=1).mean()) / x.shape[1]
    at_right_angles = -2 * square * float(np.trace(similarity.mahalanobis))
    spread = square * float(np.trace(similarity.bilinear)) - at_right_angles
    if spread <= 1e-3 * abs(at_right_angles):
        return None
    return cosine_line.after(ScoreNorm(at_right_angles, spread))


def fit_line(different: Sequence[Floats], people: int) -> Line:
    """From the normalised scores of different people in each fold, `people` in all."""
    scores = np.concatenate(different)
    # Crops of the same two people score alike, so they count as only a few pairs.
    pairs = min(len(scores), 2.5 * people**2)
    rarest = min(_FALSE_MATCHES_NEEDED / pairs, 0.1)
    low, high = (_threshold(scores, 10**-evidence, rarest) for evidence in _ANCHORS)
    scale = (_ANCHORS[1] - _ANCHORS[0]) / max(high - low, 0.3 * float(scores.std()), 1e-2)
    return Line(scale, _ANCHORS[0] - scale * low)


def body_line(scores: Floats) -> Line:
    """From the scores of pairs of different tracks, whose highest are true matches.

    So only the body of the distribution is read, and its tail is taken to be the usual one.
    """
    middle, high = np.quantile(scores, [0.5, 0.9]).tolist()
    scale = (_BODY_EVIDENCE[1] - _BODY_EVIDENCE[0]) / (max(high - middle, 0.05 * abs(high)) or 1.0)
    return Line(scale, _BODY_EVIDENCE[0] - scale * middle)


def _threshold(scores: Floats, rate: float, rarest: float) -> float:
    """The score that `rate` of pairs exceed. Past `rarest`, the tail is taken as normal."""
    if rate >= rarest:
        return float(np.quantile(scores, 1 - rate))
    commoner = min(30 * rarest, 0.5)
    near, far = np.quantile(scores, [1 - commoner, 1 - rarest])
    slope = (far - near) / (ndtri(commoner) - ndtri(rarest))
    return float(far + slope * (ndtri(rarest) - ndtri(rate)))
