"""Makes a camera's pictures upright, true in shape, and all of one size."""

import math
import re
from dataclasses import dataclass

import cv2

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_FRAME_PIXELS
from lssl_edge.sources.frame import Tags

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_NEARLY_SQUARE = 0.02  # Scaling to an even width leaves pixels such as 1280:1281.
_MOST_STRETCH = 4.0  # Half-width and single-field recordings need 2.


@dataclass(frozen=True)
class Shape:
    """What the user says of a camera."""

    clockwise_deg: int = 0
    aspect: float | None = None
    """Width over height of the upright picture."""


def parse_rotation(text: str) -> int:
    """Degrees clockwise: 0, 90, 180 or 270."""
    found = re.fullmatch(r"\s*([+-]?(?:0|90|180|270|360))(?:\.0)?\s*°?\s*", text)
    if not found:
        raise InputError(f"--rotate {text}: is not a quarter turn. Give 90, 180 or 270, clockwise.")
    return int(found[1]) % 360


def parse_aspect(text: str) -> float:
    """Width over height, from `16:9`, `16/9`, `1920x1080` or `1.78`."""
    try:
        width, *heights = map(float, re.split("[:/xX×]", text.replace(",", "."), maxsplit=1))
        aspect = width / math.prod(heights)
    except (ValueError, ZeroDivisionError):
        aspect = 0.0
    if not 0.1 <= aspect <= 10:
        raise InputError(f"--aspect {text}: is not a picture's shape. Give WIDTH:HEIGHT, as 16:9.")
    return aspect


class Straightener:
    """One camera's. The first picture sets the size, so that boxes and zones keep their meaning."""

    def __init__(self, shape: Shape) -> None:
        self.stretch_xy = (1.0, 1.0)
        """By which the tags alone enlarged the first picture."""
        self._shape = shape
        self._size: tuple[int, int] | None = None

    def __call__(self, image_bgr: Image, tags: Tags) -> Image:
        turn_deg = (tags.clockwise_deg + self._shape.clockwise_deg) % 360
        if turn_deg in _TURNS:
            image_bgr = cv2.rotate(image_bgr, _TURNS[turn_deg])
        height, width = image_bgr.shape[:2]
        if self._size is None:
            pixel_aspect = 1 / tags.pixel_aspect if turn_deg in (90, 270) else tags.pixel_aspect
            self._size = self._true_size(width, height, pixel_aspect)
            if self._shape == Shape():
                self.stretch_xy = self._size[0] / width, self._size[1] / height
        if (width, height) == self._size:
            return image_bgr
        method = cv2.INTER_AREA if height > self._size[1] else cv2.INTER_LINEAR
        return cv2.resize(image_bgr, self._size, interpolation=method)

    def _true_size(self, width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
        """One side grows, so that no detail is lost."""
        if self._shape.aspect is not None:
            pixel_aspect = self._shape.aspect * height / width
        elif not 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH:
            pixel_aspect = 1.0
        if abs(pixel_aspect - 1) < _NEARLY_SQUARE:
            return width, height
        across, down = width * max(pixel_aspect, 1), height / min(pixel_aspect, 1)
        fit = min(math.sqrt(MAX_FRAME_PIXELS / (across * down)), 1)
        return round(across * fit), round(down * fit)
