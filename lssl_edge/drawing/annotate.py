"""Boxes, labels and zones on a frame."""

import colorsys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image

Colour = tuple[int, int, int]
"""Blue, green, red."""

GREY: Colour = (190, 190, 190)
INK: Colour = (25, 25, 25)
WHITE: Colour = (255, 255, 255)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_DRAWS_UNICODE = hasattr(cv2, "FontFace")  # OpenCV 5
_GOLDEN = 0.618034  # Steps of the golden ratio keep consecutive hues far apart.
_ZONE: Colour = (0, 230, 255)
_PLACE: Colour = (255, 220, 90)


@dataclass(frozen=True)
class Mark:
    """A box to draw. Without a label it is thin and grey."""

    box_xyxy: Sequence[float]
    label: str = ""
    colour: Colour = GREY


def colour_of(person: int) -> Colour:
    """A person's own colour, light enough for dark text."""
    red, green, blue = colorsys.hls_to_rgb(person % 10_007 * _GOLDEN % 1, 0.7, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


def text_width(text: str, height: int) -> int:
    """In pixels, for capitals that are `height` pixels high."""
    return int(cv2.getTextSize(_drawable(text), _FONT, _scale(height), _weight(height))[0][0])


def put_text(
    image: Image,
    text: str,
    left_bottom: tuple[int, int],
    height: int,
    colour: Colour = INK,
    most_width: int | None = None,
) -> None:
    """Write one line, shortened if it is wider than `most_width`."""
    text = text[:200]
    while most_width is not None and len(text) > 3 and text_width(text, height) > most_width:
        text = text[:-3] + ".."
    cv2.putText(
        image,
        _drawable(text),
        left_bottom,
        _FONT,
        _scale(height),
        colour,
        _weight(height),
        cv2.LINE_AA,
    )


def annotate(
    frame_bgr: Image,
    marks: Sequence[Mark],
    caption: str,
    zones: Sequence[Floats] = (),
    excluded: Sequence[Floats] = (),
    places: Sequence[tuple[str, Floats]] = (),
) -> Image:
    """A copy of the frame with its marks, zones and caption, and with excluded areas dimmed.

    `places` are names and corners: two of a line, which gets an arrow inwards, or an area's.
    """
    image = frame_bgr.copy()
    if excluded:
        for corners in excluded:
            cv2.fillPoly(image, [np.rint(corners).astype(np.int32)], INK)
        image = cv2.addWeighted(image, 0.6, frame_bgr, 0.4, 0)
    size = max(round(min(image.shape[:2]) / 48), 9)
    line = max(size // 6, 2)
    outlines = [np.rint(zone).astype(np.int32) for zone in zones]
    cv2.polylines(image, outlines, True, _ZONE, line // 2, cv2.LINE_AA)
    for name, corners in places:
        _outline(image, name, corners, size)
    caption_width, tag_height = _tag_size(caption, size)
    for mark in sorted(marks, key=lambda mark: mark.box_xyxy[3]):  # nearer people on top
        left, top, right, bottom = (round(side) for side in mark.box_xyxy)
        # A dark shadow keeps the box visible on a pale background.
        cv2.rectangle(image, (left + 1, top + 1), (right + 1, bottom + 1), INK)
        cv2.rectangle(image, (left, top), (right, bottom), mark.colour, line if mark.label else 1)
        if mark.label:
            label = mark.label[:40]
            if min(left - line // 2, image.shape[1] - _tag_size(label, size)[0]) < caption_width:
                top = max(top, 2 * tag_height)  # The caption would hide it.
            _tag(image, label, (left - line // 2, top), size, mark.colour, INK)
    _tag(image, caption, (0, 0), size, INK, WHITE)
    return image


def _outline(image: Image, name: str, corners_xy: Floats, size: int) -> None:
    points, line = np.rint(corners_xy).astype(np.int32), max(size // 6, 2)
    cv2.polylines(image, [points], True, _PLACE, line, cv2.LINE_AA)
    if len(points) == 2:
        middle, (dx, dy) = corners_xy.mean(axis=0), corners_xy[1] - corners_xy[0]
        tip = middle + 2.5 * size * np.array([-dy, dx]) / np.hypot(dx, dy)
        ends = (np.rint(point).astype(int).tolist() for point in (middle, tip))
        cv2.arrowedLine(image, next(ends), next(ends), _PLACE, line, cv2.LINE_AA, tipLength=0.4)
    left, top = points[points[:, 1].argmin()].tolist()
    _tag(image, name[:40], (left, top), size, _PLACE, INK)


def _tag(
    image: Image, text: str, left_bottom: tuple[int, int], size: int, paper: Colour, ink: Colour
) -> None:
    """Text on a patch, moved as far as it must be to lie inside the picture."""
    width, height = _tag_size(text, size)
    margin = (height - size) // 2
    left, bottom = max(min(left_bottom[0], image.shape[1] - width), 0), max(left_bottom[1], height)
    cv2.rectangle(image, (left, bottom - height), (left + width, bottom), paper, cv2.FILLED)
    put_text(image, text, (left + margin, bottom - margin), size, ink)


def _tag_size(text: str, size: int) -> tuple[int, int]:
    margin = size // 3
    return text_width(text, size) + 2 * margin, size + 2 * margin


def _scale(height: int) -> float:
    return height / 22


def _weight(height: int) -> int:
    return max(height // 11, 1)


def _drawable(text: str) -> str:
    """OpenCV 4 has only ASCII, so there José becomes Jose."""
    text = "".join(c if c.isprintable() else "?" for c in text)
    if _DRAWS_UNICODE:
        return text
    bare = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(bare).encode("ascii", "replace").decode()
