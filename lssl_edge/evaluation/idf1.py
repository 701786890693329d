"""How well boxes in video are named: IDF1 (Ristani et al., 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from lssl_edge.base.boxes import RowsByFrame, iou
from lssl_edge.detection.mot import MotBoxes

MIN_IOU = 0.5  # MOTChallenge's


@dataclass(frozen=True)
class IdentityScore:
    """Boxes counted under the best one-to-one pairing of true and given identities."""

    correct: int
    true_boxes: int
    given_boxes: int
    true_people: int
    given_people: int

    @property
    def idf1(self) -> float:
        """From 0 to 1; 1 when there is nothing to find and nothing was given."""
        boxes = self.true_boxes + self.given_boxes
        return 2 * self.correct / boxes if boxes else 1.0


def score_cameras(truths: Sequence[MotBoxes], givens: Sequence[MotBoxes]) -> IdentityScore:
    """Score cameras that share their identities, each box's `track`, as one sequence."""
    true_ids, given_ids = (
        np.unique(np.concatenate([boxes.track for boxes in side])) for side in (truths, givens)
    )
    agreement = np.zeros((len(true_ids), len(given_ids)), np.int64)
    for truth, given in zip(truths, givens, strict=True):
        true_at, given_at = true_ids.searchsorted(truth.track), given_ids.searchsorted(given.track)
        true_in, given_in = RowsByFrame(truth.frame), RowsByFrame(given.frame)
        for frame in np.unique(truth.frame).tolist():
            rows, others = true_in[frame], given_in[frame]
            overlaps = iou(truth.boxes_xyxy[rows], given.boxes_xyxy[others])
            first, second = np.nonzero(overlaps >= MIN_IOU)
            np.add.at(agreement, (true_at[rows][first], given_at[others][second]), 1)
    correct = int(agreement[linear_sum_assignment(agreement, maximize=True)].sum())
    true_boxes, given_boxes = sum(map(len, truths)), sum(map(len, givens))
    return IdentityScore(correct, true_boxes, given_boxes, len(true_ids), len(given_ids))
