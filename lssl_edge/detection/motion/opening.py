"""A recording can be read ahead, to see what the people in its first frame hide."""

from collections.abc import Iterable

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.detection.motion.background import Background
from lssl_edge.detection.motion.blobs import cleaned, find_blobs, region_of
from lssl_edge.detection.motion.exposure import exposed_like, has_changed, sample_places
from lssl_edge.detection.motion.shake import LEAST_AGREEMENT, Landmarks

_LEAST_PICTURES = 5  # for a median that outvotes a walker


def without_people(first: Image, later: Iterable[Image]) -> Image:
    """The first YCrCb picture, with the median of later ones wherever someone stood in it.

    It stays as it is if too few of them show the same view.
    """
    landmarks, places, pictures = Landmarks(cv2.extractChannel(first, 0)), sample_places(first), []
    for image in later:
        shake = landmarks.shake(cv2.extractChannel(image, 0))
        if shake.agreement < LEAST_AGREEMENT:
            break
        steady = shake.undo(image)
        is_same = not has_changed(steady, first, places)
        pictures.append(steady if is_same else exposed_like(steady, first, places))
    if len(pictures) < _LEAST_PICTURES:
        return first
    usual = np.sort(pictures, axis=0)[(len(pictures) - 1) // 2]
    as_usual, as_first, scenery = Background(usual, 0), Background(first, 0), first.copy()
    for blob in find_blobs(cleaned(as_usual.subtract(first))):
        # Whoever comes soon and stays is in the median, and has their outline there instead.
        if as_usual.new_outline(first, blob) > as_first.new_outline(usual, blob):
            region = region_of(blob.box)
            scenery[region] = usual[region]
    return scenery
