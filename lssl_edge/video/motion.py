"""The built-in detector: what differs from a fixed camera's background and could be a person."""

import math

import cv2
import numpy as np

from lssl_edge.core.arrays import Image
from lssl_edge.video.background import Background, Foreground, difference
from lssl_edge.video.blobs import Blob, Box, find_blobs, join_pieces, region_of
from lssl_edge.video.boxes import NO_BOXES, Boxes
from lssl_edge.video.frames import Frame
from lssl_edge.video.groups import split_group
from lssl_edge.video.perspective import Perspective

HOLD_S = 180.0
"""Whatever does not stir at all for this long is furniture."""

_WORKING_PIXELS = 110_000  # 384x288: a person a tenth of the picture high keeps 29 rows
_LEAST_HEIGHT = 0.06  # of the picture; smaller people have too few pixels to be told apart
_MOST_CHANGED = 0.85  # more of the picture than this, and the camera was moved
_STIR_LEVELS, _STIR_SHARE = 24, 0.03
_BRIDGE = np.ones((5, 3), np.uint8)


class MotionDetector:
    """People who stop are kept, and those in the first frame are found as they move."""

    def __init__(self) -> None:
        self._background: Background | None = None
        self._perspective: Perspective | None = None
        self._previous: Image = np.empty(0, np.uint8)
        self._stirred_s: Image = np.empty(0)
        self._people: list[Box] = []

    def restart(self) -> None:
        """Take the next frame as the background. What is known of the perspective stays."""
        self._background = None

    def detect(self, frame: Frame) -> Boxes:
        image, factor = _shrink(frame.image_bgr)
        if self._perspective is None:
            self._perspective = Perspective(len(image))
        foreground = self._background.subtract(image) if self._background else None
        if foreground is None or cv2.mean(foreground.changed)[0] > 255 * _MOST_CHANGED:
            self._background, self._previous = Background(image, frame.time_s), image
            self._stirred_s, self._people = np.full(image.shape[:2], frame.time_s), []
            return NO_BOXES
        assert self._background is not None
        blobs = [
            _without_shadow(blob, foreground)
            for blob in find_blobs(_clean(foreground.changed))
            if self._is_alive(blob, image, frame.time_s, self._background)
        ]
        people: list[Box] = []
        occupied = []
        for blob in join_pieces(blobs, self._perspective):
            if found := self._people_in(blob.trimmed(), image, self._perspective):
                people += found
                occupied.append(region_of(_grown(blob.box, image)))
        self._background.learn(image, occupied, frame.time_s)
        self._previous, self._people = image, people
        boxes = np.array(people, np.float32).reshape(-1, 4) * factor
        return Boxes(boxes, np.ones(len(boxes), np.float32))

    def _is_alive(self, blob: Blob, image: Image, time_s: float, background: Background) -> bool:
        """False for a ghost or for furniture, which becomes background."""
        region = region_of(blob.box)
        moved = difference(image[region], self._previous[region]) > _STIR_LEVELS
        stirring = np.count_nonzero(moved) / moved.size
        if stirring > _STIR_SHARE:
            self._stirred_s[region] = time_s
        if stirring > 0.25:
            return True
        around = _grown(blob.box, image)
        mask = blob.on(around)
        stale = abs(time_s - self._stirred_s[region].max()) > HOLD_S
        if stale or background.is_ghost(image, region_of(around), mask):
            background.absorb(image, region_of(around), mask)
            return False
        return True

    def _people_in(self, blob: Blob, image: Image, perspective: Perspective) -> list[Box]:
        rows, columns = image.shape[:2]
        left, top, right, bottom = blob.box
        if blob.height < _LEAST_HEIGHT * rows:
            return []
        cut = top == 0 or bottom == rows
        if not cut and left > 0 and right < columns and _looks_like_one_person(blob):
            perspective.observe(bottom, blob.height, blob.width)
        if perspective.knows(bottom) and bottom < rows:
            height = perspective.height(bottom)
            if blob.height < 0.5 * height or blob.width < 0.12 * height:
                return []
            too_large = blob.height > 1.2 * height or blob.width > 0.7 * height
            if too_large or blob.width > 1.5 * perspective.aspect * height:
                people = split_group(blob, perspective, self._people)
                if len(people) > 1 or (people and too_large):
                    return people
        widest = 2.5 if bottom == rows else 1.2  # head and shoulders at a laptop are wide
        upright = 0.12 * blob.height < blob.width < widest * blob.height
        return [blob.box] if upright and blob.fill > 0.2 else []


def _shrink(frame_bgr: Image) -> tuple[Image, int]:
    """By a whole factor, for which OpenCV's area averaging is several times faster."""
    rows, columns = frame_bgr.shape[:2]
    factor = min(max(1, round(math.sqrt(rows * columns / _WORKING_PIXELS))), rows, columns)
    size = columns // factor, rows // factor
    whole = frame_bgr[: size[1] * factor, : size[0] * factor]
    small = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb), factor


def _clean(mask: Image) -> Image:
    return cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, _BRIDGE)


def _without_shadow(blob: Blob, foreground: Foreground) -> Blob:
    """Grey clothes look like shadow too, so only what lies beside or below the body goes."""
    solid = cv2.medianBlur(foreground.solid[region_of(blob.box)] & blob.mask, 3)
    if cv2.countNonZero(solid) < 0.3 * cv2.countNonZero(blob.mask):
        return blob
    above_solid = np.maximum.accumulate(solid[::-1], axis=0)[::-1]
    body = blob.mask & above_solid
    return blob.keeping(body) if cv2.countNonZero(body) else blob


def _looks_like_one_person(blob: Blob) -> bool:
    return 0.22 < blob.width / blob.height < 0.5 and blob.fill > 0.45


def _grown(box: Box, image: Image, by: int = 3) -> Box:
    rows, columns = image.shape[:2]
    left, top, right, bottom = box
    return max(left - by, 0), max(top - by, 0), min(right + by, columns), min(bottom + by, rows)
