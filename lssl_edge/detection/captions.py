"""Tells a burnt-in clock's changing digits from people, among the changes in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

Box = Sequence[float]

_BAND = 0.2  # Cameras write their clock and name within this share of the top or the bottom.
_LIKE_SIZE = 0.6  # A walker's box changes less than this between frames, and digits' boxes more.


@dataclass(frozen=True)
class _Followed:
    box: Box
    origin: Box | None
    """Where it appeared. None once it is known not to be writing."""


class Captions:
    """What appears wholly within the top or bottom band is writing, until it has moved along."""

    def __init__(self) -> None:
        self._followed: list[_Followed] = []

    def among(self, boxes_xyxy: Sequence[Box], rows: int) -> list[bool]:
        """Whether each of a frame's changes is writing. `rows` is the picture's height."""
        self._followed = [_Followed(box, self._origin(box, rows)) for box in boxes_xyxy]
        return [each.origin is not None for each in self._followed]

    def _origin(self, box: Box, rows: int) -> Box | None:
        _, top, _, bottom = box
        if bottom > _BAND * rows and top < (1 - _BAND) * rows:
            return None
        origin = next((each.origin for each in self._followed if _continues(each.box, box)), box)
        if origin is None:
            return None
        # Both sides of a walker's box move the same way; a box of digits only grows and shrinks.
        steps = [(box[axis] - origin[axis], box[axis + 2] - origin[axis + 2]) for axis in (0, 1)]
        moved = max(max(min(sides), -max(sides)) for sides in steps)
        return None if moved > (bottom - top) / 2 else origin


def _continues(earlier: Box, box: Box) -> bool:
    """Whether two boxes overlap, and are alike in width and in height."""
    for axis in (0, 1):
        sides = earlier[axis + 2] - earlier[axis], box[axis + 2] - box[axis]
        shared = min(earlier[axis + 2], box[axis + 2]) - max(earlier[axis], box[axis])
        if shared <= 0 or min(sides) < _LIKE_SIZE * max(sides):
            return False
    return True
