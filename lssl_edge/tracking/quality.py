"""How clear a view each box gives of its person."""

from collections import deque

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.boxes import edge_gaps, hidden_shares, in_view

_POOR = 0.25  # the weight of a crop, for each reason to distrust it
# As shares of a camera's usual best score: most false alarms lie below the first, and most whole
# people above the second.
_SCORES = (0.55, 0.9)
_LEAST = 0.01  # a doubtful box still shows something
_RECENT_FRAMES = 101  # of those with boxes, which show what is usual for a camera


class QualityMeter:
    """Weighs the boxes of one camera against the best that it usually has."""

    def __init__(self) -> None:
        self._scores: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._weights: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def score_shares(self, scores: Floats) -> Floats:
        """A frame's `[N]` scores, as shares of the usual best."""
        return _against_usual(scores, self._scores) if len(scores) else scores

    def measure(self, boxes_xyxy: Floats, shares: Floats, frame_size: tuple[int, int]) -> Floats:
        """`[N]`: 1 for a box that is sure, unhidden and whole, and 0 if it cannot be cropped."""
        if not len(boxes_xyxy):
            return np.zeros(0)
        weights = np.maximum(1 - 2 * hidden_shares(boxes_xyxy), _POOR**2)
        weights *= np.where(edge_gaps(boxes_xyxy, *frame_size) < 1, _POOR, 1)
        weights *= np.interp(shares, _SCORES, (_LEAST, 1))
        # At a laptop everyone is cut off, and that is as good as it gets.
        quality: Floats = _against_usual(weights, self._weights) * in_view(boxes_xyxy, *frame_size)
        return quality


def _against_usual(values: Floats, bests: deque[float]) -> Floats:
    """Note a frame's best value, and give each as a share, up to 1, of the best of a good frame."""
    bests.append(float(values.max()))
    usual = sorted(bests)[len(bests) * 9 // 10]
    return np.minimum(values / usual, 1) if usual > 0 else np.ones(len(values))
