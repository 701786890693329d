"""A blob is either someone who has come, or a ghost: the place that someone has left."""

import cv2

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.background import LEAST_DIFFERENCE, levels
from lssl_edge.detection.motion.blobs import SQUARE, Blob, grown, region_of

_FAINTER = 0.7  # Nearer to 1, a plain coat before a busy wall would be a ghost.
_LEAST_OUTLINE = 0.4  # A smaller share of an outline decides nothing.


def is_ghost(blob: Blob, image: Image, earlier: Image, foreground: Image) -> bool:
    """Whether a blob's outline is fainter in a YCrCb picture than in an earlier one.

    Where the blob borders on the rest of the `foreground`, its outline tells nothing.
    """
    around = grown(blob.box, image)
    region, mask = region_of(around), blob.on(around)
    whole = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, SQUARE)
    outline = cv2.subtract(whole, cv2.erode(cv2.bitwise_or(foreground[region], mask), SQUARE))
    if cv2.countNonZero(outline) < _LEAST_OUTLINE * cv2.countNonZero(whole):
        return False
    now, before = (cv2.mean(_edges(each[region]), outline)[0] for each in (image, earlier))
    return now < _FAINTER * before


def has_new_outline(blob: Blob, image: Image, background: Image) -> bool:
    """Whether much of a blob's outline is an edge that the background lacks.

    That holds for 98% of people, and for neither a ghost nor a soft shadow.
    """
    around = grown(blob.box, image)
    region, mask = region_of(around), blob.on(around)
    outline = cv2.subtract(mask, cv2.erode(mask, SQUARE))
    gained = cv2.dilate(cv2.subtract(_edges(image[region]), _edges(background[region])), SQUARE)
    is_new = cv2.threshold(gained, LEAST_DIFFERENCE, 1, cv2.THRESH_BINARY)[1]
    return cv2.mean(is_new, outline)[0] >= _LEAST_OUTLINE


def _edges(image: Image) -> Image:
    return levels(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, SQUARE))
