"""Foreground that does not move: a person who stands, the place that one has left, or furniture."""

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.background import Background, difference
from lssl_edge.detection.motion.blobs import Blob, find_blobs, grown, region_of

HOLD_S = 180.0
"""Whatever does not move at all for this long is furniture."""

_SWEEP_EVERY_S = 0.2
_START_S = 3.0  # by then, those who were walking in the first frame have left their places
_GHOST_S = 1.0
_MOTION_LEVELS = 24
_MOTION_SHARE = 0.03  # breathing, or a turn of the head
_MOVING_SHARE = 0.3
_LEAST_PIXELS = 40


class Stillness:
    """Compares frames a moment apart, whatever the frame rate."""

    def __init__(self, image: Image, time_s: float) -> None:
        self._image, self._swept_s, self._began_s = image, time_s, time_s
        self._moved: Image = np.zeros(image.shape[:2], np.uint8)
        self._moved_s = np.full(image.shape[:2], time_s)

    def is_moving(self, blob: Blob) -> bool:
        """Whether much of a blob's box changed a moment ago."""
        return cv2.mean(self._moved[region_of(blob.box)])[0] > 255 * _MOVING_SHARE

    def sweep(self, image: Image, mask: Image, background: Background, time_s: float) -> None:
        """Move ghosts and furniture from `mask` into the background, even if they touch someone."""
        if abs(time_s - self._swept_s) < _SWEEP_EVERY_S - 1e-3:
            return
        self._moved = cv2.threshold(
            difference(image, self._image), _MOTION_LEVELS, 255, cv2.THRESH_BINARY
        )[1]
        self._image, self._swept_s = image, time_s
        for blob in find_blobs(cv2.medianBlur(cv2.subtract(mask, self._moved), 3), _LEAST_PIXELS):
            around = grown(blob.box, image)
            region, still = region_of(around), blob.on(around)
            moved_s = self._moved_s[region]
            if cv2.mean(self._moved[region])[0] > 255 * _MOTION_SHARE:
                moved_s[:] = time_s
            still_s = abs(time_s - moved_s.max())
            # A plain coat before a busy wall looks like a ghost too, but it moves. Only just after
            # the start are ghosts so likely that they go at once.
            may_be_ghost = still_s > _GHOST_S or abs(time_s - self._began_s) < _START_S
            if still_s > HOLD_S or (
                may_be_ghost and background.is_ghost(image, region, still, mask[region])
            ):
                background.absorb(image, region, still)
                mask[region] &= ~still
