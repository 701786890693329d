"""How someone looked over many crops."""

from dataclasses import dataclass, replace

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.model.vectors import stretched
from lssl_edge.tracking.cameras import kept_copy

_CROPS_KEPT = 3


@dataclass(frozen=True)
class Shot:
    """A crop, and when and where it was taken."""

    crop_bgr: Image
    time_s: float
    box_xyxy: list[float]
    quality: float

    @property
    def merit(self) -> float:
        """Of equally clear crops, the larger shows more."""
        return self.quality * (self.box_xyxy[3] - self.box_xyxy[1])


class Appearance:
    """A weighted mean of vectors, and the best few crops behind it."""

    def __init__(self) -> None:
        self.weight = 0.0
        """The seconds that its crops stand for, each times the square root of its quality."""
        self.clear_s = 0.0
        """Seconds of clear view: the same, times the quality itself."""
        self.shots: list[Shot] = []
        """Best first."""
        self._sum: Floats = np.zeros((2, 1), np.float32)
        self._squared_lengths = 0.0
        self._mean: Floats | None = None

    def __bool__(self) -> bool:
        return self.weight > 0

    def add(self, probe: Floats, gallery: Floats, seconds: float, shot: Shot) -> None:
        """Take in one crop and its two `[K]` vectors."""
        weight: float = seconds * shot.quality**0.5
        self.weight += weight
        self.clear_s += seconds * shot.quality
        self._sum, self._mean = self._sum + weight * np.stack([probe, gallery]), None
        self._squared_lengths += weight * float(gallery[:-2] @ gallery[:-2])
        if not self.shots or shot.merit > self.shots[0].merit:
            self.shots = [replace(shot, crop_bgr=kept_copy(shot.crop_bgr))]

    def absorb(self, other: "Appearance") -> None:
        """Take in a later stretch. Each gives one crop, so those kept are from different times."""
        self.weight += other.weight
        self.clear_s += other.clear_s
        self._sum, self._mean = self._sum + other._sum, None
        self._squared_lengths += other._squared_lengths
        self.shots = sorted(self.shots + other.shots, key=lambda shot: -shot.merit)[:_CROPS_KEPT]

    @property
    def crops(self) -> list[Image]:
        """Best first."""
        return [shot.crop_bgr for shot in self.shots]

    @property
    def mean(self) -> Floats:
        """`[2,K]`: the mean vector, as a probe and as a gallery item."""
        if self._mean is None:
            self._mean = stretched(self._sum / self.weight, self._squared_lengths / self.weight)
        return self._mean
