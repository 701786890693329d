"""The parts of a camera's picture in which people count, and those in which they do not."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_CORNERS
from lssl_edge.sources.frame import Frame

Polygons = tuple[Sequence[str], Sequence[str]]
"""A camera's zones and its excluded areas, as they are typed."""

_MOSTLY = 0.8  # of a box; one round a screen or a poster is a little larger than the thing itself


def parse_points(text: str, option: str, shape: str) -> list[tuple[float, float]]:
    """Read `x,y x,y ...`, which must be at least two points."""
    try:
        numbers = [float(part) for part in re.split(r"[\s,;:()\[\]]+", text) if part]
    except ValueError:
        numbers = []
    if len(numbers) < 4 or len(numbers) % 2 or not all(abs(n) < 1e6 for n in numbers):
        form = "ends as 'X,Y X,Y'" if shape == "line" else "corners as 'X,Y X,Y X,Y'"
        raise InputError(f"{option} {text}: is not a {shape}. Write its {form}, in pixels.")
    if 1 < max(numbers) < 2:
        raise InputError(f"{option} {text}: has a share above 1. Give at most 1, or give pixels.")
    if len(numbers) > 2 * MAX_CORNERS:
        raise InputError(f"{option}: is past the limit of {MAX_CORNERS} corners. Give fewer.")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


@dataclass(frozen=True)
class Zone:
    """A polygon, in pixels or, if no number is above 1, in shares of the width and height."""

    corners_xy: tuple[tuple[float, float], ...]

    @classmethod
    def parse(cls, text: str, option: str = "--zone") -> "Zone":
        """Read `x,y x,y x,y ...`. Two points are opposite corners of a rectangle."""
        numbers = [number for point in parse_points(text, option, "polygon") for number in point]
        if len(numbers) == 4:
            left, top, right, bottom = numbers
            numbers = [left, top, right, top, right, bottom, left, bottom]
        corners = tuple(zip(numbers[::2], numbers[1::2], strict=True))
        if math.isclose(cv2.contourArea(cv2.convexHull(np.array(corners, np.float32))), 0):
            raise InputError(f"{option} {text}: has no area. Give corners that are not in line.")
        return cls(corners)

    def placed(self, frame: Frame, option: str) -> Floats:
        """Its corners `[N,2]` in a camera's frames."""
        height, width = frame.image_bgr.shape[:2]
        corners: Floats = np.array(self.corners_xy, np.float32)
        corners *= np.array((width, height) if corners.max() <= 1 else frame.stretch_xy, np.float32)
        left, top, across, down = cv2.boundingRect(corners)
        if left >= width or top >= height or left + across <= 0 or top + down <= 0:
            raise InputError(
                f"{option}: lies outside the {width}x{height} picture of {frame.camera}. "
                "Give its corners in that picture's pixels."
            )
        return corners


class Areas:
    """One camera's zones and excluded areas, in the pixels of its frames."""

    def __init__(self, frame: Frame, zones: Sequence[str], excluded: Sequence[str]) -> None:
        self.zones = [Zone.parse(text).placed(frame, "--zone") for text in zones]
        self.excluded = [Zone.parse(text).placed(frame, "--exclude") for text in excluded]
        self.hidden: Image | None = None
        """`[H,W]`: 1 where the picture is excluded. None if nowhere."""
        if self.excluded:
            self.hidden = np.zeros(frame.image_bgr.shape[:2], np.uint8)
            for corners in self.excluded:  # One call for all would leave their overlaps out.
                cv2.fillPoly(self.hidden, [np.rint(corners).astype(np.int32)], [1])
            if self.hidden.all():
                raise InputError(f"--exclude: covers all that {frame.camera} sees. Exclude less.")

    def count(self, boxes_xyxy: Floats) -> Bools:
        """`[N]`: whether each box stands in a zone, and neither stands nor lies in an exclusion."""
        counts = np.ones(len(boxes_xyxy), bool)
        if self.zones:
            counts &= stand_inside(boxes_xyxy, self.zones)
        if self.hidden is not None:
            counts &= ~stand_inside(boxes_xyxy, self.excluded)
            for row, (left, top, right, bottom) in enumerate(boxes_xyxy.astype(int).tolist()):
                counts[row] &= self.hidden[top:bottom, left:right].mean() < _MOSTLY
        return counts


def stand_inside(boxes_xyxy: Floats, polygons: Sequence[Floats]) -> Bools:
    """`[N]`: whether the middle of each box's lower edge is in any of the polygons."""
    # Just above the edge, so that a zone drawn to the last row holds a box that ends there.
    feet = [((x1 + x2) / 2, y2 - 1) for x1, _, x2, y2 in boxes_xyxy.tolist()]
    inside = [any(cv2.pointPolygonTest(p, foot, False) >= 0 for p in polygons) for foot in feet]
    return np.array(inside, bool)
