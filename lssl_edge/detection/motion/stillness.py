"""Foreground that does not move: a person who stands, the place that one has left, or furniture."""

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.background import LEAST_DIFFERENCE, MOMENT_S, Background, difference
from lssl_edge.detection.motion.blobs import Blob, find_blobs, grown, region_of
from lssl_edge.detection.motion.ghosts import is_ghost

HOLD_S = 180.0
"""Whatever does not move at all for this long is furniture."""
START_S = 3.0
"""By then, those who were walking in the first frame have left their places."""

_GHOST_S = 1.0
_MOTION_SHARE = 0.03  # breathing, or a turn of the head
_MOVING_SHARE = 0.3
_LEAST_PIXELS = 40


class Stillness:
    """Compares frames a moment apart, whatever the frame rate."""

    def __init__(self, image: Image, time_s: float) -> None:
        self._image, self._swept_s, self._began_s = image, time_s, time_s
        self._moved: Image = np.zeros(image.shape[:2], np.uint8)
        self._moved_s = np.full(image.shape[:2], time_s)

    def expect_ghosts(self, time_s: float) -> None:
        """Someone is part of the background, as anyone may be in the first frame."""
        self._began_s = time_s

    def is_moving(self, blob: Blob) -> bool:
        """Whether much of a blob's box changed a moment ago."""
        return cv2.mean(self._moved[region_of(blob.box)])[0] > 255 * _MOVING_SHARE

    def compare(self, image: Image, time_s: float) -> None:
        """Note what has moved since the last comparison."""
        self._moved = cv2.threshold(
            difference(image, self._image), LEAST_DIFFERENCE, 255, cv2.THRESH_BINARY
        )[1]
        self._image, self._swept_s = image, time_s

    def sweep(self, image: Image, mask: Image, background: Background, time_s: float) -> None:
        """Move ghosts and furniture from `mask` into the background, even if they touch someone."""
        if abs(time_s - self._swept_s) < MOMENT_S:
            return
        self.compare(image, time_s)
        for blob in find_blobs(cv2.medianBlur(cv2.subtract(mask, self._moved), 3), _LEAST_PIXELS):
            region = region_of(grown(blob.box, image))
            moved_s = self._moved_s[region]
            if cv2.mean(self._moved[region])[0] > 255 * _MOTION_SHARE:
                moved_s[:] = time_s
            still_s = abs(time_s - moved_s.max())
            # A plain coat before a busy wall looks like a ghost too, but it moves. Only just after
            # the start are ghosts so likely that they go at once.
            may_be_ghost = still_s > _GHOST_S or abs(time_s - self._began_s) < START_S
            if still_s > HOLD_S or (may_be_ghost and is_ghost(blob, image, background.image, mask)):
                background.absorb(image, blob)
                mask[region_of(blob.box)] &= ~blob.mask
