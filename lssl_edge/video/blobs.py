"""A foreground mask to connected blobs, and blobs to the boxes of the people in them."""

from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.core.arrays import Floats, Image
from lssl_edge.video.perspective import Perspective

Box = tuple[int, int, int, int]
"""Left, top, right, bottom, in the detector's small picture."""

_LEAST_AREA = 12
_MOST_BLOBS = 200  # rain or noise must not cost quadratic time

# A standing figure as (width, top, bottom), in shares of its own width and height.
_FIGURE = np.array([(0.45, 0.0, 0.15), (0.9, 0.15, 0.55), (0.7, 0.55, 1.0)])
_EMPTY_COST = 0.7  # under 1, since clothes that match the ground leave holes in a real person
_LEAST_GAIN, _LEAST_GAIN_AGAIN = 0.3, 0.15  # share of a figure that only it explains
_MOST_IN_A_BLOB = 12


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

    def on(self, box: Box) -> Image:
        """The mask on a larger box."""
        left, top, right, bottom = (abs(a - b) for a, b in zip(self.box, box, strict=True))
        return cv2.copyMakeBorder(self.mask, top, bottom, left, right, cv2.BORDER_CONSTANT)

    def joined(self, other: "Blob") -> "Blob":
        box = union(self.box, other.box)
        return Blob(box, self.on(box) | other.on(box))

    def trimmed(self) -> "Blob":
        """Without the low columns at its sides: a shadow on the ground, a lead, a swinging foot."""
        columns = self.mask.sum(axis=0, dtype=np.int32)
        tall = np.flatnonzero(columns >= 0.15 * columns.max())
        return self.keeping(self.mask[:, tall[0] : tall[-1] + 1], int(tall[0]))

    def keeping(self, mask: Image, from_column: int = 0) -> "Blob":
        """The blob of a part of the mask, which must not be empty."""
        x, y, width, height = cv2.boundingRect(mask)
        left, top = self.box[0] + from_column + x, self.box[1] + y
        return Blob((left, top, left + width, top + height), mask[y : y + height, x : x + width])


def region_of(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])


def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def find_blobs(mask: Image) -> list[Blob]:
    """The connected parts of a mask, largest first."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [(cv2.boundingRect(outline), outline) for outline in outlines]
    boxes.sort(key=lambda pair: -pair[0][2] * pair[0][3])
    blobs = []
    for (x, y, width, height), outline in boxes[:_MOST_BLOBS]:
        if width * height >= _LEAST_AREA:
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
    left, top, right, bottom = union(a.box, b.box)
    gap_x, gap_y = right - left - a.width - b.width, bottom - top - a.height - b.height
    taller = max(a.height, b.height)
    if gap_x > taller or gap_y > taller:
        return False
    if perspective.knows(bottom) and taller < 2 * (height := float(perspective.height(bottom))):
        if bottom - top <= 1.15 * height and right - left <= 0.55 * height:
            return True
        return min(a.height, b.height) < 0.6 * height and gap_x < 0 and gap_y < 0.2 * height
    return gap_x < -0.5 * min(a.width, b.width) and gap_y < 0.2 * taller


def split_group(blob: Blob, perspective: Perspective, earlier: list[Box]) -> list[Box]:
    """Cover a blob with as few figures of the expected size as explain it."""
    grid = _Figures(blob, perspective, earlier)
    chosen: list[int] = []
    while len(chosen) < _MOST_IN_A_BLOB and (best := grid.best(chosen)) is not None:
        chosen.append(best)
    if len(chosen) > 1:  # the first one tends to sit between two people; let each move again
        for _ in range(len(chosen)):
            chosen.pop(0)
            if (best := grid.best(chosen)) is not None:
                chosen.append(best)
    return [grid.box(index) for index in chosen]


class _Figures:
    """Every place where a figure could stand in a blob, scored from one integral image."""

    def __init__(self, blob: Blob, perspective: Perspective, earlier: list[Box]) -> None:
        tallest = float(perspective.height(blob.box[3]))
        pad, step = round(0.3 * tallest), max(1, round(tallest / 30))
        self._origin = np.array(blob.box[:2] * 2) - pad
        mask = cv2.copyMakeBorder(blob.mask, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
        self._worth = np.where(mask > 0, np.float32(1), np.float32(-_EMPTY_COST))
        highest = min(0.8 * float(perspective.height(blob.box[1] + 0.7 * tallest)), blob.height)
        rows = np.arange(pad + highest, pad + blob.height + 0.15 * tallest, step)
        x, y = (a.ravel() for a in np.meshgrid(np.arange(pad, pad + blob.width, step), rows))
        height = perspective.height(y + self._origin[1])
        half = perspective.aspect * height / 2
        self._boxes = np.stack([x - half, y - height, x + half, y], axis=1)
        reach, top = _FIGURE[:, :1] * half, y - height
        sides = np.stack([x - reach, x + reach]).round().clip(0, mask.shape[1])
        ends = (top + _FIGURE.T[1:, :, None] * height).round().clip(0, mask.shape[0])
        self._sides, self._ends = sides.astype(np.intp), ends.astype(np.intp)  # [2, parts, N]
        self._corners = self._ends[:, None] * (mask.shape[1] + 1) + self._sides[None]
        self._area = np.maximum((np.diff(sides, axis=0) * np.diff(ends, axis=0)).sum((0, 1)), 1)
        self._least = self._least_gain(earlier, height)

    def best(self, others: list[int]) -> int | None:
        """The figure that adds most to `others`, if any adds enough."""
        worth = self._worth.copy()
        for index in others:
            parts = zip(self._sides[..., index].T, self._ends[..., index].T, strict=True)
            for (left, right), (top, bottom) in parts:
                part = worth[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
                np.minimum(part, 0, out=part)
        sums = cv2.integral(worth, sdepth=cv2.CV_32F).take(self._corners)
        gain = (sums[1, 1] - sums[1, 0] - sums[0, 1] + sums[0, 0]).sum(axis=0) / self._area
        index = int(np.argmax(gain - self._least))
        return index if gain[index] > self._least[index] else None

    def box(self, index: int) -> Box:
        left, top, right, bottom = (self._boxes[index] + self._origin).round().astype(int).tolist()
        return left, top, right, bottom

    def _least_gain(self, earlier: list[Box], height: Floats) -> Floats:
        """Less is asked of a figure near to where someone just was."""
        boxes = np.array(earlier, float).reshape(-1, 4) - self._origin
        inside = (boxes[:, 2:] > 0).all(axis=1) & (boxes[:, :2] < self._worth.shape[::-1]).all(
            axis=1
        )
        boxes = boxes[inside, None]
        across = (boxes[..., 0] + boxes[..., 2] - self._boxes[:, 0] - self._boxes[:, 2]) / 2
        away = np.hypot(across, boxes[..., 3] - self._boxes[:, 3]).min(axis=0, initial=np.inf)
        nearness = np.exp(-np.square(away / (0.2 * height)))
        least: Floats = _LEAST_GAIN - (_LEAST_GAIN - _LEAST_GAIN_AGAIN) * nearness
        return least
