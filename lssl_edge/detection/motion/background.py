"""What a fixed camera sees when nobody is there, and which pixels differ from it."""

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.blobs import SQUARE, Blob, grown, region_of
from lssl_edge.detection.motion.exposure import exposed_like, has_changed, sample_places
from lssl_edge.detection.motion.shake import Landmarks, Shake

LEAST_DIFFERENCE = 24.0
"""Levels; about five times the noise of compressed video."""
MOMENT_S = 0.19
"""How often stillness is looked at: five times a second, though frames' times are rounded."""

_NOISE_FACTOR = 4.0  # where leaves or a screen flicker, this many of their mean differences
_MOST_GRAIN = 96  # levels; a picture that differs by more all over is another picture
_MEMORY_S = 8.0
_LEARN_EVERY_S = 0.25


class Background:
    """A running mean of small YCrCb frames, which learns only where it is told that nobody is."""

    def __init__(self, image: Image, time_s: float) -> None:
        self._mean = image.astype(np.float32)
        self.image = image.copy()
        """The mean, in whole levels."""
        self._noise = np.zeros(image.shape[:2], np.float32)
        self._threshold: Image = np.full(image.shape[:2], LEAST_DIFFERENCE, np.uint8)
        self._difference: Image = np.zeros(image.shape[:2], np.uint8)
        self._free = np.full(image.shape[:2], 255, np.uint8)
        self._learned_s = self._marked_s = time_s
        self._landmarks = Landmarks(cv2.extractChannel(image, 0))
        self.was_reexposed = False
        """Whether the last image that was subtracted had another exposure."""
        self._samples = sample_places(image)

    def shake(self, image: Image) -> Shake:
        """How the camera has moved. Undo that before the image is subtracted."""
        return self._landmarks.shake(cv2.extractChannel(image, 0))

    def subtract(self, image: Image) -> Image:
        """`[H,W]` of 0 and 255: what differs, once exposure is allowed for."""
        self._follow_exposure(image)
        self._difference = difference(image, self.image)
        quietest = np.sort(self._difference.take(self._samples))[len(self._samples) // 5]
        if (grain := _NOISE_FACTOR * float(quietest)) > LEAST_DIFFERENCE:
            self._threshold = np.maximum(self._threshold, np.uint8(min(grain, _MOST_GRAIN)))
        return cv2.compare(self._difference, self._threshold, cv2.CMP_GT)

    def learn(self, image: Image, occupied: list[tuple[slice, slice]], time_s: float) -> None:
        """Move towards the image that was last subtracted, except where people are."""
        self._free.fill(255)
        for region in occupied:
            self._free[region] = 0
        elapsed_s = abs(time_s - self._learned_s)
        if elapsed_s < _LEARN_EVERY_S:
            return
        self._learned_s = time_s
        rate = min(elapsed_s / _MEMORY_S, 0.25)
        # What shows around a person, such as the sign that they stand behind, must not go stale.
        unchanged = cv2.compare(self._difference, self._threshold, cv2.CMP_LE)
        scenery = cv2.bitwise_or(self._free, cv2.erode(unchanged, SQUARE))
        cv2.accumulateWeighted(image, self._mean, rate, scenery)
        # Capped, so that someone who was missed once does not blind the spot.
        capped = cv2.min(self._difference, self._threshold)
        cv2.accumulateWeighted(capped, self._noise, rate, self._free)
        self.image = cv2.convertScaleAbs(self._mean)
        noise = cv2.convertScaleAbs(self._noise, alpha=_NOISE_FACTOR)
        self._threshold = np.maximum(noise, np.uint8(LEAST_DIFFERENCE))
        if abs(time_s - self._marked_s) > _MEMORY_S:
            self._landmarks, self._marked_s = Landmarks(cv2.extractChannel(self.image, 0)), time_s

    def absorb(self, image: Image, blob: Blob) -> None:
        """Make a blob part of the background at once."""
        around = grown(blob.box, image)
        region, where = region_of(around), cv2.dilate(blob.on(around), SQUARE, iterations=2) > 0
        self._mean[region][where] = self.image[region][where] = image[region][where]

    def _follow_exposure(self, image: Image) -> None:
        samples = self._samples[self._free.take(self._samples) > 0]
        is_seen = len(samples) >= len(self._samples) / 10
        self.was_reexposed = is_seen and has_changed(self.image, image, samples)
        if self.was_reexposed:
            self.image = exposed_like(self.image, image, samples)
            self._mean = self.image.astype(np.float32)
            self._marked_s = min(self._marked_s, self._learned_s - _MEMORY_S)


def difference(first: Image, second: Image) -> Image:
    """`[H,W]` levels by which two YCrCb images differ."""
    return levels(cv2.absdiff(first, second))


def levels(changes: Image) -> Image:
    """Cr and Cb span half the range of Y, so they count twice."""
    luma, red, blue = cv2.split(changes)  # several times as fast as `cv2.transform`
    colour = cv2.add(red, blue)
    return cv2.add(luma, cv2.add(colour, colour))
