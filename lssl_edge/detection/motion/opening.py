"""A recording can be read ahead, to see what the people in its first frame hide."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2

from lssl_edge.base.arrays import Image
from lssl_edge.base.images import sorted_by_pixel
from lssl_edge.detection.motion.background import Background
from lssl_edge.detection.motion.blobs import (
    LEAST_HEIGHT,
    Blob,
    cleaned,
    find_blobs,
    join_pieces,
    region_of,
)
from lssl_edge.detection.motion.exposure import exposed_like, has_changed, sample_places
from lssl_edge.detection.motion.ghosts import is_ghost
from lssl_edge.detection.motion.perspective import Perspective
from lssl_edge.detection.motion.shake import LEAST_AGREEMENT, Landmarks
from lssl_edge.detection.motion.stillness import Stillness

_PICTURES = 21  # in one median: ten seconds, in which a walker is outvoted even in a crowd


def read_ahead(first: Image, later: Iterable[Image], perspective: Perspective) -> Image:
    """The first YCrCb picture, with what later ones show wherever someone stood in it.

    `perspective` learns from the people in them.
    """
    pictures = _aligned(later, first)
    if not (earliest := list(islice(pictures, _PICTURES))):
        return first
    scenery, usual = first.copy(), _median(earliest)
    blobs, mask = _differences(first, usual)
    # The usual picture is right, but for whoever came soon and stayed.
    for blob in blobs:
        if not is_ghost(blob, first, usual, mask):
            scenery[region_of(blob.box)] = usual[region_of(blob.box)]
    if not all(is_ghost(blob, usual, first, mask) for blob in blobs):
        _await_leaving(scenery, earliest, pictures)
    _learn_heights(perspective, Background(scenery, 0), earliest)
    return scenery


def _learn_heights(perspective: Perspective, background: Background, pictures: list[Image]) -> None:
    stillness = Stillness(pictures[0], 0)
    for count, picture in enumerate(pictures[1:], 1):
        mask = cleaned(background.subtract(picture))
        stillness.compare(picture, count)
        for blob in map(Blob.trimmed, join_pieces(find_blobs(mask), perspective)):
            if blob.is_one_person(picture) and stillness.is_moving(blob):
                perspective.observe(blob.box[3], blob.height, blob.width)


def _await_leaving(scenery: Image, some: list[Image], pictures: Iterator[Image]) -> None:
    """Take out of `scenery` whoever stays for longer, reading on for as long as someone sways."""
    while some:
        last, some = some[-1], list(islice(pictures, _PICTURES))
        # A clip often ends as soon as its person has left.
        later = _median(some) if len(some) == _PICTURES else [last, *some][-1]
        blobs, mask = _differences(scenery, later)
        ghosts = [blob for blob in blobs if is_ghost(blob, later, scenery, mask)]
        for blob in ghosts:
            scenery[region_of(blob.box)] = later[region_of(blob.box)]
        if len(ghosts) == len(blobs):
            return


def _differences(earlier: Image, later: Image) -> tuple[list[Blob], Image]:
    """The blobs in which two pictures differ, without specks, and the whole mask."""
    mask = cleaned(Background(later, 0).subtract(earlier))
    return [blob for blob in find_blobs(mask) if blob.height > LEAST_HEIGHT * len(mask) / 2], mask


def _aligned(images: Iterable[Image], first: Image) -> Iterator[Image]:
    """Each with the place and exposure of the first, for as long as they show the same view."""
    landmarks, places = Landmarks(cv2.extractChannel(first, 0)), sample_places(first)
    for image in images:
        shake = landmarks.shake(cv2.extractChannel(image, 0))
        if shake.agreement < LEAST_AGREEMENT:
            return
        steady = shake.undo(image)
        yield exposed_like(steady, first, places) if has_changed(steady, first, places) else steady


def _median(images: list[Image]) -> Image:
    return sorted_by_pixel(images)[(len(images) - 1) // 2]
