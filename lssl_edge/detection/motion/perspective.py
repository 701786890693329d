"""How tall a person is in each row of a fixed camera's picture, learned from those who pass."""

from collections import deque

import numpy as np

from lssl_edge.base.arrays import Floats

_BANDS = 16
_KEPT_IN_A_BAND = 40  # so that the busiest part of the ground does not outvote the rest
_LEAST_SAMPLES = 10


class Perspective:
    """On flat ground, height is a linear function of the row of the feet."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._bands: list[deque[tuple[float, float, float]]] = [
            deque(maxlen=_KEPT_IN_A_BAND) for _ in range(_BANDS)
        ]
        self._seen, self._refit_at = 0, _LEAST_SAMPLES
        self._line, self._known_rows = (0.0, 0.0), (0.0, 0.0)
        self.aspect = 0.35
        """A lone person's usual width, as a share of their height."""

    @classmethod
    def flat(cls, height: float) -> "Perspective":
        """One in which everyone has the same height."""
        perspective = cls(1)
        perspective._line = (0.0, height)
        return perspective

    def observe(self, foot_row: float, height: float, width: float) -> None:
        """Note a blob that looks like one whole person."""
        band = min(int(foot_row / self._rows * _BANDS), _BANDS - 1)
        self._bands[band].append((foot_row, height, width))
        self._seen += 1
        if self._seen >= self._refit_at:
            self._refit_at = self._seen + min(self._seen // 4, 100)
            self._fit(np.array([sample for band in self._bands for sample in band]))

    def knows(self, foot_row: float) -> bool:
        """Whether enough people have been seen near this row."""
        return self._known_rows[0] <= foot_row < self._known_rows[1]

    def height(self, foot_row: float) -> float:
        """The height of someone who stands in this row."""
        slope, intercept = self._line
        return max(slope * foot_row + intercept, 8.0)

    def _fit(self, samples: Floats) -> None:
        """Theil and Sen's line. Each sample weighs by its area, since fragments can be many."""
        rows, heights, widths = samples.T
        areas, some = heights * widths, np.s_[:: 1 + len(samples) // 100]
        apart, taller = (np.subtract.outer(each[some], each[some]) for each in (rows, heights))
        margin = 0.3 * _median(heights, areas)
        far, weights = apart > margin, np.outer(areas[some], areas[some])
        slope = max(_median(taller[far] / apart[far], weights[far]), 0.0) if far.any() else 0.0
        self._line = slope, _median(heights - slope * rows, areas)
        self.aspect = _median(widths / heights, np.ones_like(areas))
        reach = max(margin, float(np.ptp(rows)))
        self._known_rows = rows.min() - reach, rows.max() + reach


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])
