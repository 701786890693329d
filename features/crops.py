"""From frames to crops, and from crops to descriptors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.given_boxes import as_boxes
from lssl_edge.base.images import as_bgr8
from lssl_edge.features.descriptor import Descriptor

_BATCH = 16  # larger batches fall out of the cache and are slower for each crop
_PIXELS_IN_A_BATCH = 2**21


def describe(crops_bgr: Iterable[Image], descriptor: Descriptor | None = None) -> Floats:
    """float32 `[N,D]` descriptors of N crops of any sizes: grey, BGR or BGRA, 8 or 16 bits."""
    return describe_checked(checked_crops(crops_bgr), descriptor or Descriptor.named())


def describe_checked(crops_bgr: Sequence[Image], descriptor: Descriptor) -> Floats:
    """`describe`, for what `checked_crops` gave."""
    if 0 < len(crops_bgr) <= _BATCH:
        return descriptor._compute(crops_bgr)
    features = np.empty((len(crops_bgr), descriptor.dim), np.float32)
    for start in range(0, len(crops_bgr), _BATCH):
        features[start : start + _BATCH] = descriptor._compute(crops_bgr[start : start + _BATCH])
    return features


def checked_crops(crops_bgr: Iterable[Image]) -> list[Image]:
    """Each crop as `[H,W,3]` uint8."""
    if isinstance(crops_bgr, np.ndarray) and crops_bgr.size:
        shape = crops_bgr.shape
        if len(shape) < 3 or (len(shape) == 3 and shape[2] in (1, 3, 4)):
            raise InputError(f"an array of shape {shape} is not a list of crops. Pass [crop].")
    if isinstance(crops_bgr, str) or not isinstance(crops_bgr, Iterable):
        raise InputError(f"the crops are {type(crops_bgr).__name__}. Give a list of images.")
    return [as_bgr8(crop, f"crop {index}") for index, crop in enumerate(crops_bgr)]


def crop_boxes(frame_bgr: Image, boxes_xyxy: Any) -> list[Image]:
    """The crop of each of `[N,4]` boxes in pixels, clipped to the frame. Crops are views of it.

    Raises `InputError` for a box that is empty, inverted, not finite or outside the frame.
    """
    frame = as_bgr8(frame_bgr, "the frame")
    height, width = frame.shape[:2]
    crops = []
    for index, box in enumerate(as_boxes(boxes_xyxy).tolist()):
        left, top, right, bottom = box
        left, right = (round(min(max(x, 0), width)) for x in (left, right))
        top, bottom = (round(min(max(y, 0), height)) for y in (top, bottom))
        if right == left or bottom == top:
            raise InputError(
                f"box {index}, {box}, covers no pixel of the {width}x{height} frame. "
                "Give x1, y1, x2, y2 in pixels, or leave the box out."
            )
        crops.append(frame[top:bottom, left:right])
    return crops


def rgb_batches(crops_bgr: Sequence[Image]) -> Iterator[tuple[list[int] | slice, Image]]:
    """Checked crops as `[N,H,W,3]` RGB batches of one size each, with their places in the list."""
    if len(crops_bgr) == 1:
        yield slice(1), _as_rgb(crops_bgr)
        return
    by_shape = defaultdict(list)
    for row, crop in enumerate(crops_bgr):
        by_shape[crop.shape].append(row)
    for shape, rows in by_shape.items():
        step = min(max(_PIXELS_IN_A_BATCH // (shape[0] * shape[1]), 1), _BATCH)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            yield part, _as_rgb([crops_bgr[row] for row in part])


def _as_rgb(crops_bgr: Sequence[Image]) -> Image:
    import cv2

    rgb = np.empty((len(crops_bgr), *crops_bgr[0].shape), np.uint8)
    for row, crop in enumerate(crops_bgr):
        cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, dst=rgb[row])
    return rgb
