"""What held-out people say about a model: its calibration, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lssl_edge.core.arrays import Floats
from lssl_edge.learn.calibration import Line, Yardstick, fit_line
from lssl_edge.learn.folds import Fold, some_rows
from lssl_edge.learn.head import Head
from lssl_edge.learn.supervision import Supervision

ENOUGH_PEOPLE = 30  # with these, the promise of evidence 2 holds within a factor of two on average
_ENOUGH_PAIRS = 60  # of different people; 30 people in four folds give about 100
_YARDSTICK_ROWS = 1000


@dataclass(frozen=True)
class Calibration:
    line: Line
    trusted: bool
    figures: dict[str, Any]
    warnings: list[str]


def calibrate(
    head: Head,
    coordinates: Floats,
    supervision: Supervision,
    folds: Sequence[tuple[Fold, Head]],
    rng: np.random.Generator,
) -> Calibration:
    """The calibration of `head`, which was fitted on all of `coordinates`."""
    own = _training_scores(head, coordinates, supervision, rng)
    yardstick = Yardstick.of(own)
    same, different, pairs = [], [], 0
    for fold, fold_head in folds:
        measure = Yardstick.of(_training_scores(fold_head, fold.training, fold.supervision, rng))
        scores = measure(fold_head.scores(fold.held))
        same.append(scores[fold.same])
        different.append(scores[fold.different])
        pairs += _pairs_of_people(fold)
    people = supervision.people
    line = fit_line(different or [yardstick(own)], people)
    figures: dict[str, Any] = {}
    if sum(map(len, same)):
        evidence = line(np.concatenate(same))
        figures = {"people": people, "folds": len(folds)} | {
            f"matches_at_evidence_{level}": round(100 * float((evidence >= level).mean()), 1)
            for level in (2, 3)
        }
    trusted = people >= ENOUGH_PEOPLE and pairs >= _ENOUGH_PAIRS
    return Calibration(line.after(yardstick), trusted, figures, [] if trusted else [_warn(people)])


def _training_scores(
    head: Head, coordinates: Floats, supervision: Supervision, rng: np.random.Generator
) -> Floats:
    rows = some_rows(np.arange(len(coordinates)), supervision.person, _YARDSTICK_ROWS, rng)
    some = supervision.take(rows)
    different = some.different()
    if not different.any():
        different = ~np.eye(len(rows), dtype=bool) & ~some.same()
    return head.scores(coordinates[rows])[different]


def _pairs_of_people(fold: Fold) -> int:
    person = fold.held_supervision.person
    first, second = np.nonzero(np.triu(fold.different))
    low, high = np.minimum(person[first], person[second]), np.maximum(person[first], person[second])
    return len(np.unique(low * (int(person.max()) + 1) + high))


def _warn(people: int) -> str:
    if people >= ENOUGH_PEOPLE:
        return (
            "Few tracks were seen at the same time, so evidence is poorly calibrated. "
            f"Footage in which about {ENOUGH_PEOPLE} people pass in groups would do."
        )
    return (
        f"With only {people} people the model stays close to a plain cosine, and evidence is "
        f"poorly calibrated. About {ENOUGH_PEOPLE} people would do for evidence 2, and 300 for 3."
    )
