"""A foreground mask to blobs: its connected parts, joined where they are pieces of one person."""

from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.perspective import Perspective

Box = tuple[int, int, int, int]
"""Left, top, right, bottom, in the detector's small picture."""

LEAST_HEIGHT = 0.06
"""Of the picture; a smaller blob has no shape."""
WIDEST_STRIDE = 0.7
"""Of a person's height."""
SQUARE = np.ones((3, 3), np.uint8)

_LEAST_AREA = 12
_SPECK_SHARE = 0.12  # of the larger piece's pixels
_MOST_BLOBS = 200  # rain or noise must not cost quadratic time
_BRIDGE = np.ones((5, 3), np.uint8)


@dataclass(frozen=True)
class Blob:
    """Foreground pixels that belong together."""

    box: Box
    mask: Image
    """The size of `box`; 0 and 255."""

    @property
    def width(self) -> int:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> int:
        return self.box[3] - self.box[1]

    @property
    def fill(self) -> float:
        return cv2.countNonZero(self.mask) / self.mask.size

    def is_one_person(self, image: Image) -> bool:
        """Whether it is wholly in view, and as slim and as solid as someone who is alone."""
        (left, top, right, bottom), (rows, columns) = self.box, image.shape[:2]
        is_whole = min(left, top, columns - right, rows - bottom) > 0
        is_slim = 0.18 < self.width / self.height < 0.5 and self.height > LEAST_HEIGHT * rows
        return is_whole and is_slim and self.fill > 0.45

    def on(self, box: Box) -> Image:
        """The mask on a larger box."""
        left, top, right, bottom = (abs(a - b) for a, b in zip(self.box, box, strict=True))
        return cv2.copyMakeBorder(self.mask, top, bottom, left, right, cv2.BORDER_CONSTANT)

    def joined(self, other: "Blob") -> "Blob":
        box = union(self.box, other.box)
        return Blob(box, self.on(box) | other.on(box))

    def trimmed(self) -> "Blob":
        """Without the low columns at its sides: a shadow on the ground, a lead, a swinging foot."""
        (columns,) = (
            cv2.reduce(self.mask, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S).reshape(1, -1).tolist()
        )
        least = 0.15 * max(columns)
        tall = [index for index, column in enumerate(columns) if column >= least]
        return self.keeping(self.mask[:, tall[0] : tall[-1] + 1], tall[0])

    def keeping(self, mask: Image, from_column: int = 0) -> "Blob":
        """The blob of a part of the mask, which must not be empty."""
        x, y, width, height = cv2.boundingRect(mask)
        left, top = self.box[0] + from_column + x, self.box[1] + y
        return Blob((left, top, left + width, top + height), mask[y : y + height, x : x + width])


def region_of(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])


def grown(box: Box, image: Image, by: int = 3) -> Box:
    rows, columns = image.shape[:2]
    left, top, right, bottom = box
    return max(left - by, 0), max(top - by, 0), min(right + by, columns), min(bottom + by, rows)


def overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def cleaned(mask: Image) -> Image:
    """Without specks, and with small gaps bridged."""
    return cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, _BRIDGE)


def find_blobs(mask: Image, least_area: int = _LEAST_AREA) -> list[Blob]:
    """The connected parts of a mask, largest first."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [(cv2.boundingRect(outline), outline) for outline in outlines]
    boxes.sort(key=lambda pair: -pair[0][2] * pair[0][3])
    blobs = []
    for (x, y, width, height), outline in boxes[:_MOST_BLOBS]:
        if width * height >= least_area:
            inside = np.zeros((height, width), np.uint8)
            cv2.drawContours(inside, [outline], 0, (255,), cv2.FILLED, offset=(-x, -y))
            box = (x, y, x + width, y + height)
            blobs.append(Blob(box, inside & mask[region_of(box)]))
    return blobs


def join_pieces(blobs: list[Blob], perspective: Perspective) -> list[Blob]:
    """Join the pieces into which a sign, or clothes the colour of the ground, cut a person."""
    joined: list[Blob] = []
    for blob in blobs:
        whole = blob
        for index in reversed(range(len(joined))):
            if _are_pieces(joined[index], whole, perspective):
                whole = joined.pop(index).joined(whole)
        joined.append(whole)
    return joined


def _are_pieces(a: Blob, b: Blob, perspective: Perspective) -> bool:
    if max(a.box[0] - b.box[2], b.box[0] - a.box[2]) > max(len(a.mask), len(b.mask)):
        return False
    left, top, right, bottom = union(a.box, b.box)
    gap_x, gap_y = right - left - a.width - b.width, bottom - top - a.height - b.height
    taller = max(a.height, b.height)
    if max(gap_x, gap_y) > min(a.height, b.height):
        return False
    fewer, more = sorted(cv2.countNonZero(blob.mask) for blob in (a, b))
    if fewer < _SPECK_SHARE * more:  # a shoe or a head, or a pigeon that would stretch the box
        return gap_x < 0 and -0.5 * min(a.height, b.height) < gap_y < 0.05 * taller
    in_line = gap_x < -0.5 * min(a.width, b.width)
    if perspective.knows(bottom) and taller < 2 * (height := perspective.height(bottom)):
        if bottom - top <= 1.15 * height and right - left <= 0.55 * height:
            return True
        return min(a.height, b.height) < 0.6 * height and in_line and gap_y < 0.2 * height
    return in_line and gap_y < 0.2 * taller
