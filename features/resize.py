"""Area averaging in float32, which a graph can match: rounding to bytes would part the two."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Image

_ROWS_AT_ONCE = 256  # so that a large photo is never held whole in float32


def rgb_planes(crops_bgr: Sequence[Image], height: int, width: int) -> Floats:
    """`[N,3,height,width]` float32 in RGB order, from 0 to 255."""
    planes = np.empty((len(crops_bgr), 3, height, width), np.float32)
    for row, crop in enumerate(crops_bgr):
        if not (height <= len(crop) <= _ROWS_AT_ONCE and crop.shape[1] >= width):
            # One axis at a time: a single call is wrong when one grows and the other shrinks.
            parts = np.split(crop, range(_ROWS_AT_ONCE, len(crop), _ROWS_AT_ONCE))
            crop = np.concatenate([_area(part, len(part), width) for part in parts])
        planes[row, ::-1] = _area(crop, height, width).transpose(2, 0, 1)
    return planes


def _area(image: Image | Floats, height: int, width: int) -> Any:
    import cv2

    return cv2.resize(image.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
