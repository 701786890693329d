"""Light, shadow and reflection scale the scene's brightness, where a person hides the scene.

So under them the ratio of the picture to the background is moderate, smooth, and alike in all
three colours.
"""

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.blobs import SQUARE, Blob, region_of

# A hundred times the logarithm, so that a small difference is a ratio in per cent. The offset keeps
# the noise of dark pixels small.
_LOGARITHMS = np.rint(100 * np.log1p(np.arange(256) / 24)).astype(np.uint8)
_MOST_RATIO = 80  # a factor of 2.2; black clothes darken a floor far more
_MOST_STEP = 12  # between neighbours; the noise of compression stays below it
_MOST_TINT = 25  # between colours; daylight is about this much bluer than a lamp
_LEAST_INSIDE = 0.04  # of a blob; so little is a plain spot on someone, and moves no box
_LEAST_SOLID = 0.4  # of what is kept; a patch of light leaves only specks, and what lies between


def without_shading(blob: Blob, image: Image, background: Image) -> Blob | None:
    """What is left of a blob, if anything. The pictures are YCrCb."""
    shading = _shading(blob.mask, image[region_of(blob.box)], background[region_of(blob.box)])
    if shading is None:
        return blob
    solid = cv2.medianBlur(cv2.subtract(blob.mask, shading), 5)
    # Plain clothes and bare legs can look like shading too. But clothes lie between head and feet,
    # and legs are narrow and just below the trunk.
    upright = np.ones((blob.height // 2 | 1, 1), np.uint8)
    between = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, upright, borderValue=(0,))
    leg = np.ones((1, max(blob.height // 8, 9) | 1), np.uint8)
    narrow = cv2.subtract(
        blob.mask, cv2.morphologyEx(shading, cv2.MORPH_OPEN, leg, borderValue=(0,))
    )
    limbs = cv2.bitwise_and(narrow, cv2.dilate(cv2.dilate(solid, upright, iterations=2), SQUARE))
    kept = cv2.bitwise_and(blob.mask, cv2.bitwise_or(cv2.bitwise_or(solid, between), limbs))
    is_solid = cv2.countNonZero(solid) > _LEAST_SOLID * cv2.countNonZero(kept) > 0
    return blob.keeping(kept) if is_solid else None


def _shading(mask: Image, now: Image, before: Image) -> Image | None:
    """The part of a mask that is a patch of light or shadow."""
    ratios = _log_ratios(now[..., 0], before[..., 0])
    possible = cv2.bitwise_and(mask, _between(ratios, 128 - _MOST_RATIO, 128 + _MOST_RATIO))
    smooth = _at_most(cv2.morphologyEx(ratios, cv2.MORPH_GRADIENT, SQUARE), _MOST_STEP)
    smooth = cv2.erode(cv2.bitwise_and(possible, smooth), SQUARE)
    least = _LEAST_INSIDE * cv2.countNonZero(mask)
    if cv2.countNonZero(smooth) <= least:
        return None
    now_bgr, before_bgr = (cv2.cvtColor(each, cv2.COLOR_YCrCb2BGR) for each in (now, before))
    blue, green, red = cv2.split(_log_ratios(now_bgr, before_bgr))
    tints = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green))
    possible = cv2.bitwise_and(possible, _at_most(tints, _MOST_TINT))
    inside = cv2.bitwise_and(cv2.erode(possible, SQUARE), smooth)
    if cv2.countNonZero(inside) <= least:
        return None
    # The rim of a patch is not smooth, so it is taken with the inside.
    return cv2.bitwise_and(cv2.dilate(inside, SQUARE, iterations=4), possible)


def _between(values: Image, least: int, most: int) -> Image:
    return cv2.subtract(_at_most(values, most), _at_most(values, least))


def _at_most(values: Image, most: int) -> Image:
    return cv2.threshold(values, most, 255, cv2.THRESH_BINARY_INV)[1]


def _log_ratios(now: Image, before: Image) -> Image:
    """About 128."""
    return cv2.addWeighted(cv2.LUT(now, _LOGARITHMS), 1, cv2.LUT(before, _LOGARITHMS), -1, 128)
