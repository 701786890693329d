"""Checks another tool's boxes against the pictures: a box that moves must hold movement."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path

import cv2
import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Image, Ints
from lssl_edge.base.errors import InputError, warn
from lssl_edge.detection.alignment import (
    USUAL_FPS,
    USUAL_WIDTHS,
    Alignment,
    Scaling,
    align,
    mean_fit,
    nudged,
)
from lssl_edge.detection.mot import MotBoxes
from lssl_edge.detection.thumbnails import CHANGED_LEVELS, shrink
from lssl_edge.sources.frame import Frame

APART_S = 0.5  # in which a walker leaves the place where they were

_PIXELS = 40_000  # few enough for their count to fit 16 bits
_LEAST_FRAMES, _MOST_FRAMES = 250, 1000  # with movement; the most take 80 MB
_LEAST_MOVING_PIXELS = 10
_LEAST_MOVEMENT_S = 2.0  # In less, only counting from 0 can be told from chance.
_SURROUNDINGS = np.array([1 / 2, 1 / 6])  # of a box's width and height, on each side
# To refuse boxes: in the benchmarks' scenes, at least 30% of a walker's box changes.
_EMPTY_SHARE, _LEAST_BOXES, _LEAST_WIDTH = 0.15, 25, 3
_MILLISECONDS = 1000
_OTHER_SHAPES = (
    *((320, 240), (352, 288), (640, 360), (640, 480), (704, 576), (800, 600), (1020, 500)),
    *((1280, 720), (1920, 1080)),
)
_NETWORK_SIDES = (320, 416, 512, 608, 640, 1280)


class Movement:
    """The pixels of some frames that differ both from a moment before and from a moment after.

    A box's fit is the share of them in it, less that around it. Its middle half counts twice, so
    that a loose box has a best place too. It works for a camera that moves, though more weakly.
    """

    sure = 0.2

    def __init__(self, size_xy: tuple[float, float]) -> None:
        """`size_xy` is that of the picture in the boxes' pixels."""
        self._factor = min((_PIXELS / (size_xy[0] * size_xy[1])) ** 0.5, 1)
        self._size = max(int(size_xy[0] * self._factor), 1), max(int(size_xy[1] * self._factor), 1)
        # Integral images, of which the first stands for every frame without movement.
        self._sums = np.zeros((_MOST_FRAMES + 1, self._size[1] + 1, self._size[0] + 1), np.uint16)
        self._sums_of: dict[int, int] = {}
        self._table: Ints | None = None
        self.count = 0
        """The frames with movement."""

    def reading(self, frames: Iterable[Frame], apart_frames: int) -> Iterator[None]:
        """Take in frames until there is no more room, with a pause after each that has movement."""
        recent: deque[tuple[int, Image]] = deque(maxlen=2 * apart_frames + 1)
        for frame in frames:
            small = cv2.resize(shrink(frame.image_bgr)[0], self._size, interpolation=cv2.INTER_AREA)
            recent.append((frame.number, small))
            if len(recent) < 2 * apart_frames + 1:
                continue
            number, now = recent[apart_frames]
            changes = (cv2.absdiff(now, recent[end][1]) for end in (0, -1))
            least = reduce(cv2.min, (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in changes))
            sums = cv2.integral((least > CHANGED_LEVELS).view(np.uint8))
            self._sums_of[number], self._table = 0, None
            if sums[-1, -1] >= _LEAST_MOVING_PIXELS:
                self.count = self._sums_of[number] = self.count + 1
                self._sums[self.count] = sums
                yield
            if self.count == _MOST_FRAMES:
                return

    def knows(self, frames: Ints) -> Bools:
        return self._index(frames) >= 0

    def fit(self, frames: Ints, boxes_xyxy: Floats) -> Floats:
        margins = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) * _SURROUNDINGS
        inner, inner_area = self._moving(frames, boxes_xyxy)
        outer, outer_area = self._moving(frames, boxes_xyxy + np.hstack([-margins, margins]))
        around = (outer - inner) / np.maximum(outer_area - inner_area, 1)
        core, core_area = self._moving(frames, boxes_xyxy + margins[:, :1] * (0.5, 0, -0.5, 0))
        return np.asarray((inner + core) / np.maximum(inner_area + core_area, 1) - around)

    def doubts(self, boxes: MotBoxes) -> bool:
        """Whether boxes hold little more movement than their surroundings, as in a crowd too."""
        is_enough = self.count > 0 and self.knows(boxes.frame).sum() >= _LEAST_BOXES
        return bool(is_enough) and mean_fit(boxes, self, Alignment()) < self.sure / 5

    def misses(self, boxes: MotBoxes) -> bool:
        """Whether boxes that move are nearly still inside, while there is movement elsewhere."""
        boxes = boxes.take(self.knows(boxes.frame))
        widths = (boxes.boxes_xyxy[:, 2] - boxes.boxes_xyxy[:, 0]) * self._factor
        if len(boxes) < _LEAST_BOXES or np.median(widths) < _LEAST_WIDTH:
            return False
        moving, areas = self._moving(boxes.frame, boxes.boxes_xyxy)
        anywhere = self._sums[list(self._sums_of.values()), -1, -1].mean() / np.prod(self._size)
        return bool(np.mean(moving / np.maximum(areas, 1)) < min(_EMPTY_SHARE, 4 * anywhere))

    def _index(self, frames: Ints) -> Ints:
        if self._table is None:
            self._table = np.full(max(self._sums_of, default=0) + 2, -1)
            self._table[list(self._sums_of)] = list(self._sums_of.values())
        return self._table.take(frames, mode="clip")

    def _moving(self, frames: Ints, boxes_xyxy: Floats) -> tuple[Ints, Ints]:
        """The pixels that move in each box, and all its pixels that lie in the picture."""
        corners = np.clip(boxes_xyxy * self._factor + 0.5, 0, 2 * self._size).astype(int)
        sums = self._sums[
            self._index(frames)[:, None], corners[:, [1, 1, 3, 3]], corners[:, [0, 2, 0, 2]]
        ]
        return sums @ (1, -1, -1, 1), (corners[:, 2:] - corners[:, :2]).prod(axis=1)


def checked_alignment(
    path: Path,
    sample: MotBoxes,
    given: Alignment,
    frames: Iterable[Frame],
    size_xy: tuple[float, float],
    fps: float,
) -> Alignment:
    """How a `moving_sample` of boxes fits the frames. No more are read than it takes."""
    movement = Movement(size_xy)
    for _ in movement.reading(frames, apart_frames(fps)):
        is_due = movement.count % _LEAST_FRAMES == 0
        if is_due and mean_fit(sample, movement, given) >= movement.sure:
            break
    if movement.count < _LEAST_MOVEMENT_S * fps:
        near = nudged(sample, movement, given, from_zero=1)
        return near if near.first == given.first + 1 else given
    steps = [fps / other for other in (*USUAL_FPS, _MILLISECONDS)]
    scalings = [] if given.scaling.source else _scalings(sample.boxes_xyxy, *size_xy)
    found = align(sample, movement, given, steps, scalings)
    if found == given and movement.misses(given.applied(sample)):
        raise InputError(
            f"{path}: its boxes do not fit the video: nothing moves where they do. Check that they "
            "are of this video, and that their columns are named. If they were found at another "
            "size, give --box-size WxH; if on other frames, --box-frames FIRST,STEP. "
            "--box-frames 1 takes them as they are."
        )
    if found == given and movement.doubts(given.applied(sample)):
        warn(
            f"{path}: its boxes hardly fit the movement in the pictures. Check them with --video; "
            "--box-size and --box-frames say at which size and on which frames they were found."
        )
    return found


def apart_frames(fps: float) -> int:
    return max(round(APART_S * fps), 1)


def stretch_of(size_xy: tuple[float, float], width: float, height: float) -> Scaling:
    """For boxes that were found on a copy of another size."""
    source = f"a {size_xy[0]:.0f}x{size_xy[1]:.0f} picture"
    return Scaling(source, (width / size_xy[0], height / size_xy[1]))


def _scalings(boxes_xyxy: Floats, width: float, height: float) -> list[Scaling]:
    """From the usual sizes of a video's copy, and of a network's input, that hold the boxes."""
    widths = {*USUAL_WIDTHS, *(width * by for by in (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1.5, 2, 3))}
    sizes = {(other, round(other * height / width)) for other in widths}
    sizes |= {*_OTHER_SHAPES, *((side, side) for side in _NETWORK_SIDES)}
    others = (size for size in sorted(sizes) if not np.allclose(size, (width, height), rtol=0.04))
    scalings = [stretch_of(size, width, height) for size in others]
    for side in _NETWORK_SIDES:
        by = max(width, height) / side
        margins = (side - width / by) / 2, (side - height / by) / 2
        scalings.append(Scaling(f"a {side}x{side} letterbox", (by, by), margins))
    centre = np.percentile((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, 90, axis=0)
    return [each for each in scalings if (each(np.tile(centre, 2))[:2] < (width, height)).all()]
