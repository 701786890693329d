"""Someone who stood or sat there before the first frame, and so is part of the background.

Subtraction shows only the edges of such a person as they sway: pieces of a large, hollow outline,
in colours that the background has close by.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.background import LEAST_DIFFERENCE, MOMENT_S, Background, difference
from lssl_edge.detection.motion.blobs import Box
from lssl_edge.detection.motion.stillness import HOLD_S, START_S

_TRACE_STEP = 24  # of 255 at each look, so that an outline has two seconds to close
_SWAY = 0.07  # of the picture's height
_LEAST_HEIGHT = 0.4  # of the picture's
_LEAST_WALKER = 0.005  # of the picture
_NOVEL_LEVELS, _MOST_NOVEL = 8, 0.15
_MOST_COVERED = 0.7  # of the picture; an outline around more is noise or a change of light


@dataclass(frozen=True)
class _Outline:
    box: Box
    hull: Image
    image: Image
    time_s: float


class SwayingPerson:
    """Follows at most one such person, until they leave and the true background shows."""

    def __init__(self, image: Image, time_s: float) -> None:
        self._trace: Image = np.zeros(image.shape[:2], np.uint8)
        self._looked_s = self._began_s = time_s
        self._outline: _Outline | None = None
        self._stayed_s = 0.0
        self._over = False

    def follow(
        self, image: Image, mask: Image, background: Background, time_s: float
    ) -> Box | None:
        """Their box. `mask` is where `image` differs from `background`."""
        if background.was_reexposed and not self._outline:  # That too leaves hollow outlines.
            self._trace.fill(0)
        elif not self._over and (step_s := abs(time_s - self._looked_s)) > MOMENT_S:
            self._looked_s = time_s
            self._stayed_s += step_s if self._outline else 0
            self._look(image, mask, background.image, time_s)
        return self._outline.box if self._outline and not self._over else None

    def _look(self, image: Image, mask: Image, background: Image, time_s: float) -> None:
        if self._outline and _has_left(self._outline, image, time_s):
            self._over = True
        elif _someone_walks(image, mask, background):
            self._over = self._stayed_s < START_S
        else:
            self._trace = np.maximum(np.maximum(self._trace, _TRACE_STEP) - _TRACE_STEP, mask)
            self._outline = _find(self._trace, image, mask, time_s) or self._outline
            self._over = not self._outline and abs(time_s - self._began_s) > HOLD_S


def _someone_walks(image: Image, mask: Image, background: Image) -> bool:
    """Whether much of the foreground has colours that the background lacks nearby."""
    if (changed := cv2.countNonZero(mask)) < _LEAST_WALKER * mask.size:
        return False
    around = np.ones((2 * round(_SWAY * len(mask)) + 1,) * 2, np.uint8)
    nearest = cv2.min(cv2.max(image, cv2.erode(background, around)), cv2.dilate(background, around))
    novel = cv2.threshold(difference(image, nearest), _NOVEL_LEVELS, 255, cv2.THRESH_BINARY)[1]
    return cv2.countNonZero(cv2.bitwise_and(novel, mask)) > _MOST_NOVEL * changed


def _has_left(outline: _Outline, image: Image, time_s: float) -> bool:
    """Whether most of what was inside the outline has changed, or nothing has swayed for long."""
    size = (2 * round(_SWAY * len(image)) + 1,) * 2  # so that a shifted pattern is no change
    levels = difference(cv2.blur(image, size), cv2.blur(outline.image, size))
    changed = cv2.threshold(levels, LEAST_DIFFERENCE, 1, cv2.THRESH_BINARY)[1]
    return abs(time_s - outline.time_s) > HOLD_S or cv2.mean(changed, outline.hull)[0] > 1 / 2


def _find(trace: Image, image: Image, mask: Image, time_s: float) -> _Outline | None:
    rows = len(trace)
    if not cv2.countNonZero(trace):
        return None
    reach = round(_SWAY * rows) | 1
    traced = cv2.threshold(trace, 0, 255, cv2.THRESH_BINARY)[1]
    upright = np.ones((3 * reach, reach), np.uint8)  # A head and legs may be all that sways.
    outlines, _ = cv2.findContours(
        cv2.dilate(traced, upright), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    hull: Image = np.zeros_like(trace)
    pieces = cv2.bitwise_and(cv2.fillPoly(hull.copy(), [max(outlines, key=len)], (255,)), traced)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(pieces)), (255,))
    left, top, width, height = cv2.boundingRect(hull)
    is_seated = top + height > rows - 2 * reach
    has_moved = cv2.countNonZero(cv2.bitwise_and(mask, hull)) >= height
    is_person = height > _LEAST_HEIGHT * rows and (is_seated or 1 / 6 < width / height < 0.6)
    if not (is_person and has_moved) or cv2.countNonZero(hull) > _MOST_COVERED * hull.size:
        return None
    return _Outline((left, top, left + width, top + height), hull, image, time_s)
