"""Someone who sat at the laptop before it started, and so is part of the background.

Subtraction shows only the edges of such a person as they sway: a large, hollow outline that rises
from the bottom of the picture, in colours that the background has close by.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.background import Background, difference
from lssl_edge.detection.motion.blobs import Box

_LOOK_EVERY_S = 0.1
_SEARCH_S = 60.0
_PROVEN_S = 3.0  # people who were walking in the first frame have moved on by then
_HOLD_S = 90.0  # without swaying
_TRACE_STEP = 12  # of 255 at each look, so that an outline has two seconds to close
_SWAY = 0.07  # of the picture's height
_LEAST_HEIGHT = 0.4  # of the picture's
_LEAST_WALKER = 0.005  # of the picture
_NOVEL_LEVELS, _MOST_NOVEL = 8, 0.15
_MOST_COVERED = 0.7  # of the picture; an outline around more is noise or a change of light
_CHANGED_LEVELS, _GONE_SHARE = 24, 0.5


@dataclass(frozen=True)
class _Seat:
    box: Box
    hull: Image
    image: Image
    time_s: float


class SeatedPersonDetector:
    """Follows at most one such person, until they leave and the true background shows."""

    def __init__(self, image: Image, time_s: float) -> None:
        self._trace: Image = np.zeros(image.shape[:2], np.uint8)
        self._looked_s = self._began_s = time_s
        self._seat: _Seat | None = None
        self._sat_s = 0.0
        self._over = False

    def follow(
        self, image: Image, mask: Image, background: Background, time_s: float
    ) -> Box | None:
        """Their box. `mask` is where `image` differs from `background`."""
        if background.was_reexposed and self._seat is None:  # That too leaves hollow outlines.
            self._trace.fill(0)
        elif not self._over and (step_s := abs(time_s - self._looked_s)) > _LOOK_EVERY_S - 1e-3:
            self._looked_s = time_s
            self._sat_s += step_s if self._seat else 0
            self._look(image, mask, background.image, time_s)
        return self._seat.box if self._seat and not self._over else None

    def _look(self, image: Image, mask: Image, background: Image, time_s: float) -> None:
        self._trace = np.maximum(np.maximum(self._trace, _TRACE_STEP) - _TRACE_STEP, mask)
        if self._sat_s < _PROVEN_S and _someone_walks(image, mask, background):
            self._over = True
        elif self._seat is None:
            self._seat = _find(self._trace, image, mask, time_s)
            self._over = abs(time_s - self._began_s) > _SEARCH_S
        elif _has_left(self._seat, image, time_s):
            self._seat, self._sat_s, self._began_s = None, 0.0, time_s
        else:
            self._seat = _find(self._trace, image, mask, time_s) or self._seat


def _someone_walks(image: Image, mask: Image, background: Image) -> bool:
    """Whether much of the foreground has colours that the background lacks nearby."""
    if (changed := cv2.countNonZero(mask)) < _LEAST_WALKER * mask.size:
        return False
    around = np.ones((2 * round(_SWAY * len(mask)) + 1,) * 2, np.uint8)
    nearest = cv2.min(cv2.max(image, cv2.erode(background, around)), cv2.dilate(background, around))
    novel = cv2.threshold(difference(image, nearest), _NOVEL_LEVELS, 255, cv2.THRESH_BINARY)[1]
    return cv2.countNonZero(cv2.bitwise_and(novel, mask)) > _MOST_NOVEL * changed


def _has_left(seat: _Seat, image: Image, time_s: float) -> bool:
    size = (2 * round(_SWAY * len(image)) + 1,) * 2  # so that a shifted pattern is no change
    levels = difference(cv2.blur(image, size), cv2.blur(seat.image, size))
    changed = cv2.threshold(levels, _CHANGED_LEVELS, 1, cv2.THRESH_BINARY)[1]
    return abs(time_s - seat.time_s) > _HOLD_S or cv2.mean(changed, seat.hull)[0] > _GONE_SHARE


def _find(trace: Image, image: Image, mask: Image, time_s: float) -> _Seat | None:
    rows = len(trace)
    reach = round(_SWAY * rows) | 1
    if not cv2.countNonZero(trace[-2 * reach :]):
        return None
    traced = cv2.threshold(trace, 0, 255, cv2.THRESH_BINARY)[1]
    square = np.ones((reach, reach), np.uint8)
    outlines, _ = cv2.findContours(
        cv2.dilate(traced, square), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    hull: Image = np.zeros_like(trace)
    cv2.fillConvexPoly(hull, cv2.convexHull(max(outlines, key=len)), (255,))
    hull = cv2.erode(hull, square)
    left, top, width, height = cv2.boundingRect(hull)
    is_seated = top + height > rows - 2 * reach and height > _LEAST_HEIGHT * rows
    has_moved = cv2.countNonZero(cv2.bitwise_and(mask, hull)) >= height
    if not (is_seated and has_moved) or cv2.countNonZero(hull) > _MOST_COVERED * hull.size:
        return None
    return _Seat((left, top, left + width, rows), hull, image, time_s)
