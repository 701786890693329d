"""What held-out people say about a model: its correction, its calibration, and its worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.learn.bias import HeldPairs, Terms, fit_weights
from lssl_edge.learn.calibration import Line, ScoreNorm, assumed_line, body_line, fit_line
from lssl_edge.learn.folds import FOLDS, Fold, some_rows
from lssl_edge.learn.similarity import Similarity
from lssl_edge.learn.supervision import Supervision
from lssl_edge.model.parameters import Correction

ENOUGH_PEOPLE = 30  # with these, the promise of evidence 2 holds within a factor of two on average
_FEWEST_MEASURED = 25
_FEWEST_FROM_TRACKS = 50  # Among fewer, tracks of one person blur the impostors' scores.
_ENOUGH_PAIRS = 60  # of different people; 30 people in four folds give about 100
_NORM_ROWS = 1000


@dataclass(frozen=True)
class Calibration:
    line: Line
    correction: Correction | None
    trusted: bool
    figures: dict[str, Any]
    warnings: list[str]


class _Trained:
    """A similarity function, and how it scores the people that it was fitted on."""

    def __init__(
        self,
        similarity: Similarity,
        coordinates: Floats,
        supervision: Supervision,
        rng: np.random.Generator,
    ) -> None:
        rows = some_rows(np.arange(len(coordinates)), supervision.person, _NORM_ROWS, rng)
        some = supervision.take(rows)
        different = some.different()
        self._different = different if different.any() else some.person[:, None] != some.person
        self._similarity, self._all, self._some = similarity, coordinates, coordinates[rows]
        self._scores = similarity.scores(self._some)
        self._spread = ScoreNorm.of(self._scores[self._different]).spread

    @cached_property
    def _terms(self) -> Terms:
        return Terms.of(self._similarity, self._similarity.space(self._all), self._spread)

    def held_pairs(self, fold: Fold, scores: Floats) -> HeldPairs:
        terms = self._terms(self._similarity.space(fold.held))
        return HeldPairs(scores / self._spread, terms / self._spread, fold.same, fold.different)

    def correction(self, weights: Floats | None) -> Correction | None:
        return None if weights is None else self._terms.weighted(weights.astype(np.float32))

    def corrected(self, scores: Floats, coordinates: Floats, weights: Floats | None) -> Floats:
        if (correction := self.correction(weights)) is None:
            return scores
        bias = correction(self._similarity.space(coordinates))
        return scores - bias - bias[:, None]

    def different_scores(self, weights: Floats | None) -> Floats:
        return self.corrected(self._scores, self._some, weights)[self._different]


def calibrate(
    similarity: Similarity,
    coordinates: Floats,
    supervision: Supervision,
    people: int,
    cosine_line: Line,
    folds: Sequence[tuple[Fold, Similarity]],
    rng: np.random.Generator,
) -> Calibration:
    """The calibration of `similarity`, which was fitted on all of `coordinates`.

    `people` is how many they show, which may be far fewer than their tracks. If they are too
    few to measure a line, `cosine_line` is assumed.
    """
    fewest = _FEWEST_FROM_TRACKS if supervision.tracks_only else _FEWEST_MEASURED
    if people < fewest and (
        line := assumed_line(similarity, similarity.space(coordinates), cosine_line)
    ):
        return Calibration(line, None, False, {}, [_warning(people, max(fewest, ENOUGH_PEOPLE))])
    final = _Trained(similarity, coordinates, supervision, rng)
    held = [
        (fold, _Trained(own, fold.training, fold.supervision, rng), own.scores(fold.held))
        for fold, own in folds
    ]
    pairs = sum(_pairs_of_people(fold) for fold, _ in folds[:FOLDS])
    trusted = people >= ENOUGH_PEOPLE and pairs >= _ENOUGH_PAIRS
    weights = None
    if trusted:  # later folds hold the same people again, and could not judge the earlier ones
        weights = fit_weights([own.held_pairs(fold, scores) for fold, own, scores in held[:FOLDS]])

    same, different = [], []
    normalising = ScoreNorm.of_body if supervision.tracks_only else ScoreNorm.of
    for fold, trained, scores in held:
        norm = normalising(trained.different_scores(weights))
        normalised = norm(trained.corrected(scores, fold.held, weights))
        same.append(normalised[fold.same])
        different.append(normalised[fold.different])
    own_scores = final.different_scores(weights)
    norm = normalising(own_scores)
    different = different or [norm(own_scores)]
    by_tracks = supervision.tracks_only
    line = body_line(np.concatenate(different)) if by_tracks else fit_line(different, people)
    return Calibration(
        line.after(norm),
        final.correction(weights),
        trusted,
        _figures([line(scores) for scores in same if len(scores)]),
        [] if trusted else [_warning(people, ENOUGH_PEOPLE)],
    )


def _figures(evidence_of_matches: Sequence[Floats]) -> dict[str, Any]:
    if not evidence_of_matches:
        return {}
    evidence = np.concatenate(evidence_of_matches)
    return {
        f"matches_at_evidence_{level}": round(100 * float((evidence >= level).mean()), 1)
        for level in (2, 3)
    }


def _pairs_of_people(fold: Fold) -> int:
    people, person = np.unique(fold.held_supervision.person, return_inverse=True)
    first, second = np.nonzero(fold.different)
    met = np.zeros((len(people), len(people)), bool)
    met[person[first], person[second]] = True
    return int(met.sum()) // 2


def _warning(people: int, enough: int) -> str:
    return (
        f"With only {people} people to tell apart, the model learns little, and "
        f"evidence is poorly calibrated. It takes about {enough} people to set a "
        "threshold for 1% false matches, and 300 for 0.1%."
    )
