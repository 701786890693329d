import numpy as np
import pytest

from lssl_edge.detection.mot import MotBoxes
from lssl_edge.evaluation.idf1 import score_cameras


def boxes(rows):
    """From rows of frame, identity and left edge."""
    frame, track, left = np.array(rows, np.int64).reshape(-1, 3).T
    corners = np.stack([left, 0 * left, left + 30, 0 * left + 80], axis=1).astype(float)
    return MotBoxes(frame, track, corners, np.ones(len(frame)))


TWO_PEOPLE = boxes([(frame, person, 100 * person) for frame in range(1, 11) for person in (1, 2)])


@pytest.mark.parametrize(
    ("identity", "idf1"),
    [
        (lambda frame, person: person + 50, 1),
        (lambda frame, person: person if frame <= 7 else 3 - person, 14 / 20),  # swapped
        (lambda frame, person: 9 if person == 1 and frame > 6 else person, 16 / 20),  # broken
        (lambda frame, person: person if person == 1 else None, 2 * 10 / 30),  # one missed
        (lambda frame, person: None, 0),
    ],
)
def test_idf1_of_worked_cases(identity, idf1):
    rows = [(f, identity(f, p), 100 * p) for f in range(1, 11) for p in (1, 2) if identity(f, p)]
    assert score_cameras([TWO_PEOPLE], [boxes(rows)]).idf1 == pytest.approx(idf1)


def test_nothing_to_find_and_nothing_given_is_perfect():
    assert score_cameras([boxes([])], [boxes([])]).idf1 == 1


@pytest.mark.parametrize("seed", range(4))
def test_idf1_equals_motmetrics(seed):
    motmetrics = pytest.importorskip("motmetrics")
    rng = np.random.default_rng(seed)

    def crowd(identities):
        return boxes(
            [
                (frame, identity, 12 * (identity % 5) + rng.integers(14))
                for frame in range(1, 30)
                for identity in rng.permutation(identities)[: rng.integers(6)]
            ]
        )

    def distance(a, b):  # all boxes are 30 wide and equally high
        shared = max(30 - abs(a[0] - b[0]), 0)
        return 0.0 if shared / (60 - shared) >= 0.5 else np.nan

    truth, given = crowd(5), crowd(8)
    events = motmetrics.MOTAccumulator()
    for frame in range(1, 30):
        true, found = truth.take(truth.frame == frame), given.take(given.frame == frame)
        distances = [[distance(a, b) for b in found.boxes_xyxy] for a in true.boxes_xyxy]
        events.update(true.track, found.track, distances, frameid=frame)
    expected = motmetrics.metrics.create().compute(events, metrics=["idf1"])["idf1"].item()
    assert 0.1 < expected < 0.9
    assert score_cameras([truth], [given]).idf1 == pytest.approx(expected)
