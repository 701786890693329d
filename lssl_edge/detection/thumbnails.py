"""Small copies of frames, on which movement is measured."""

import math

import cv2

from lssl_edge.base.arrays import Image

CHANGED_LEVELS = 16
"""About four times the noise of compressed video in a thumbnail."""

_WORKING_PIXELS = 110_000  # 384x288: a person a tenth of the picture high keeps 29 rows


def shrink(frame_bgr: Image) -> tuple[Image, int]:
    """A copy smaller by a whole factor, for which OpenCV's averaging is several times faster."""
    rows, columns = frame_bgr.shape[:2]
    factor = min(max(1, round(math.sqrt(rows * columns / _WORKING_PIXELS))), rows, columns)
    size = columns // factor, rows // factor
    whole = frame_bgr[: size[1] * factor, : size[0] * factor]
    if factor > 2:  # halving has a faster path still, and 16 samples of each block are enough
        whole = cv2.resize(whole, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA), factor


def grey_thumbnail(frame_bgr: Image) -> tuple[Image, int]:
    """`shrink`, in grey."""
    small, factor = shrink(frame_bgr)
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), factor
