"""The built-in detector: what differs from a fixed camera's background and could be a person."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.captions import Captions
from lssl_edge.detection.detector import NO_DETECTIONS, Detections
from lssl_edge.detection.motion.background import Background
from lssl_edge.detection.motion.blobs import (
    LEAST_HEIGHT,
    WIDEST_STRIDE,
    Blob,
    Box,
    cleaned,
    find_blobs,
    grown,
    join_pieces,
    overlap,
    region_of,
)
from lssl_edge.detection.motion.ghosts import has_new_outline
from lssl_edge.detection.motion.groups import split_group
from lssl_edge.detection.motion.opening import read_ahead
from lssl_edge.detection.motion.perspective import Perspective
from lssl_edge.detection.motion.scene_warnings import SceneWarnings
from lssl_edge.detection.motion.shading import without_shading
from lssl_edge.detection.motion.shake import LEAST_AGREEMENT
from lssl_edge.detection.motion.stillness import Stillness
from lssl_edge.detection.motion.swaying import SwayingPerson
from lssl_edge.detection.thumbnails import shrink
from lssl_edge.sources.frame import Frame, Notify, ignore

_LEAST_ROWS = 4  # in a picture that is only a sliver
_LEAST_PIXELS = 48  # smaller people cannot be told apart: descriptors look at 64 rows
_LEAST_IF_SMALL = 0.08  # of a picture so small that few people reach that many pixels
_TRUNK_FILL = 0.9  # of the middle of a box, by a person in full view
_LOST_CHANGED, _LOST_S = 0.08, 0.5  # with this much foreground for this long, it has moved
_FURTHEST_SHAKE = 0.05  # of the picture's longer side; beyond it the camera is turning
_NARROWEST_BOX = 0.3  # of the height, so that crops keep their framing between two steps
_SOLID_FILL = 0.7  # of its box: a car or a door, since people leave gaps
_SMALLEST_IN_GROUP = 0.5  # of the nearest one's height


class MotionDetector:
    """People who stop are kept.

    `preview` gives a recording's first frames again. A live camera has none, so the people in its
    first frame are found only as they move.
    """

    def __init__(self, notify: Notify = ignore, preview: Iterable[Frame] | None = None) -> None:
        self._preview = preview or ()
        self._warnings, self._captions = SceneWarnings(notify), Captions()
        self._background: Background | None = None
        self._perspective: Perspective
        self._stillness: Stillness
        self._swaying: SwayingPerson
        self._people: list[Box] = []
        self._light_changed = False
        self._steady_s = 0.0

    def restart(self) -> None:
        """Take the next frame as the background, but for what known people hide."""
        self._light_changed = True

    def detect(self, frame: Frame) -> Detections:
        (image, factor), background = _working_copy(frame), self._background
        if background is None:
            later, self._preview = (_working_copy(each)[0] for each in self._preview), ()
            self._perspective = Perspective(len(image))
            return self._begin(read_ahead(image, later, self._perspective), frame.time_s)
        shake = background.shake(image)
        steady = shake.undo(image)
        if self._light_changed:
            background, self._light_changed = self._relight(steady, background, frame.time_s), False
        changed = background.subtract(steady)
        changed_share = cv2.countNonZero(changed) / changed.size
        is_lost = shake.agreement < LEAST_AGREEMENT and changed_share > _LOST_CHANGED
        if not is_lost:
            self._steady_s = frame.time_s
        has_turned = shake.reach(image) > _FURTHEST_SHAKE * max(image.shape)
        if has_turned or abs(frame.time_s - self._steady_s) > _LOST_S:
            self._warnings.camera_moved(frame)
            return self._begin(image, frame.time_s)
        if is_lost or self._warnings.is_travelling(frame.time_s):
            return NO_DETECTIONS
        people = self._find(frame, steady, background, changed, factor)
        self._people = list(people)
        boxes = shake.moved(np.array(self._people, np.float32).reshape(-1, 4)) * factor
        return Detections(boxes, np.array(list(people.values()), np.float32))

    def _begin(self, image: Image, time_s: float) -> Detections:
        """Take this image as the background. The perspective stays."""
        self._background, self._people, self._steady_s = Background(image, time_s), [], time_s
        self._stillness = Stillness(image, time_s)
        self._swaying = SwayingPerson(image, time_s)
        return NO_DETECTIONS

    def _relight(self, image: Image, old: Background, time_s: float) -> Background:
        old.subtract(image)  # which gives it the new exposure
        scenery = image.copy()
        for box in self._people:
            region = region_of(grown(box, image))
            scenery[region] = old.image[region]
        self._background, self._stillness = Background(scenery, time_s), Stillness(image, time_s)
        return self._background

    def _find(
        self, frame: Frame, image: Image, background: Background, changed: Image, factor: int
    ) -> dict[Box, float]:
        """Each person's box and score. The background then learns from the rest."""
        rows, columns = image.shape[:2]
        perspective = self._perspective
        mask = cleaned(changed)
        self._stillness.sweep(image, mask, background, frame.time_s)
        blobs = self._solid(join_pieces(find_blobs(mask), perspective), image, background, mask)
        people, occupied, people_in = {}, [], []
        if swaying := self._swaying.follow(image, mask, background, frame.time_s):
            people[swaying], occupied = 1.0, [region_of(swaying)]
            blobs = [blob for blob in blobs if not overlap(blob.box, swaying)]
            self._stillness.expect_ghosts(frame.time_s)
        recognisable = min(_LEAST_PIXELS / factor, _LEAST_IF_SMALL * rows)
        least_height = max(LEAST_HEIGHT * rows, recognisable, _LEAST_ROWS)
        for blob in blobs:
            is_large = blob.height >= LEAST_HEIGHT * rows
            found = self._people_in(blob.trimmed(), image, perspective) if is_large else []
            people_in.append((blob, len(found)))
            if found:
                occupied.append(region_of(grown(blob.box, image)))
            for box in found:
                if box[3] - box[1] >= least_height:
                    people[box] = _score(box, changed, perspective)
        background.learn(image, occupied, frame.time_s)
        self._warnings.observe(frame, people_in, (columns, rows))
        return {box: score for box, score in people.items() if not _is_part(box, people)}

    def _solid(
        self, blobs: list[Blob], image: Image, background: Background, mask: Image
    ) -> list[Blob]:
        """Those that are neither specks, writing, ghosts nor light. Light also leaves `mask`."""
        (rows, columns), solid = mask.shape, []
        written = self._captions.among([blob.box for blob in blobs], rows)
        for blob, is_text in zip(blobs, written, strict=True):
            is_lying = blob.width >= LEAST_HEIGHT * columns and 4 * blob.height > blob.width
            if is_text or not (blob.height >= LEAST_HEIGHT * rows or is_lying):
                continue
            is_walker = blob.is_one_person(image) and self._stillness.is_moving(blob)
            if not (is_walker or has_new_outline(blob, image, background.image)):
                continue
            if kept := without_shading(blob, image, background.image):
                solid.append(kept)
            else:
                mask[region_of(blob.box)] &= ~blob.mask
        return solid

    def _people_in(self, blob: Blob, image: Image, perspective: Perspective) -> list[Box]:
        rows = len(image)
        left, top, right, bottom = blob.box
        if blob.is_one_person(image) and self._stillness.is_moving(blob):
            perspective.observe(bottom, blob.height, blob.width)
        height = perspective.height(bottom)
        # Someone whose feet are below the picture may be any amount nearer and larger. And a
        # perspective that makes a tower of people of one upright figure is wrong.
        most = 1.2 if bottom == rows else 2.5 if 2 * blob.width < blob.height else math.inf
        if perspective.knows(bottom) and blob.height < most * height:
            if blob.width > height and blob.fill > _SOLID_FILL:
                return []
            too_large = blob.height > 1.2 * height or blob.width > WIDEST_STRIDE * height
            wide = blob.width > 1.5 * perspective.aspect * height
            if too_large or wide:
                group = split_group(blob, perspective, self._people)
                people = [box for box in group if box[3] - box[1] > _SMALLEST_IN_GROUP * height]
                if len(people) > 1 or (people and too_large):
                    return people
        elif bottom < rows and blob.width > WIDEST_STRIDE * blob.height:
            abreast = split_group(blob, Perspective.flat(blob.height), self._people)
            if len(abreast) > 1 and blob.fill < _SOLID_FILL:
                return abreast
        widest = 2.5 if bottom == rows else 1.2  # head and shoulders at a laptop are wide
        if not (0.1 * blob.height < blob.width < widest * blob.height and blob.fill > 0.2):
            return []
        margin = max(round((_NARROWEST_BOX * blob.height - blob.width) / 2), 0)
        return [(left - margin, top, right + margin, bottom)]


def _is_part(box: Box, people: Iterable[Box]) -> bool:
    """Whether it touches someone three times as tall: it is a hand, a bag or what they moved."""
    return any(3 * (box[3] - box[1]) < each[3] - each[1] and overlap(box, each) for each in people)


def _score(box: Box, mask: Image, perspective: Perspective) -> float:
    """1 for one whole person; less for one behind a sign, for half of one, or for two in a box."""
    left, top, right, bottom = box
    across, down = (right - left) // 4, (bottom - top) // 5
    trunk = (max(left + across, 0), max(top + down, 0), right - across, bottom - 2 * down)
    fill = cv2.countNonZero(part) / part.size if (part := mask[region_of(trunk)]).size else 0
    # A child is as slim as an adult, and half of an adult is not.
    ratio, slimness = 1.0, min(perspective.aspect * (bottom - top) / (right - left), 1)
    if perspective.knows(bottom) and bottom < len(mask):
        ratio = max((bottom - top) / perspective.height(bottom), slimness)
    return min(fill / _TRUNK_FILL, 1) ** 2 * min(1.1 * min(ratio, 1 / ratio), 1) ** 3


def _working_copy(frame: Frame) -> tuple[Image, int]:
    """A small YCrCb picture, and by how much it was shrunk."""
    small_bgr, factor = shrink(frame.image_bgr)
    return cv2.cvtColor(small_bgr, cv2.COLOR_BGR2YCrCb), factor
