"""Crops, vectors and paths as the bytes that a gallery stores."""

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.images import as_bgr8
from lssl_edge.features.shape import is_wide

_MAX_WIDTH, _MAX_HEIGHT = 96, 192  # This is about 8 kB, and more than the descriptors use.
_JPEG_QUALITY = 95  # Colour keeps its full resolution. benchmarks/gallery.py measures the loss.
_POINT = np.dtype([("offset_s", "<f4"), ("feet", "<f2", 3)])
POINT_BYTES = _POINT.itemsize


def shrink(crop: Image) -> Image:
    """BGR pixels, no larger than a gallery keeps them."""
    crop_bgr = as_bgr8(crop)
    height, width = crop_bgr.shape[:2]
    size = min(width, _MAX_WIDTH), min(height, _MAX_HEIGHT)
    if is_wide(crop_bgr):  # It keeps its proportions, by which training chooses a shape.
        factor = min(_MAX_HEIGHT / width, _MAX_WIDTH / height, 1)
        size = round(width * factor), max(round(height * factor), 1)
    return cv2.resize(crop_bgr, size, interpolation=cv2.INTER_AREA)


def encode_crop(crop: Image) -> bytes:
    """A small JPEG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", shrink(crop), options)[1].tobytes()


def decode_crop(jpeg: bytes, gallery_name: str) -> Image:
    """BGR pixels."""
    crop_bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if crop_bgr is None:
        raise InputError(f"{gallery_name}: a stored crop is damaged. Restore it from a backup.")
    return crop_bgr


def encode_vector(vector: Floats) -> bytes:
    """`[2,K]` as little-endian float32."""
    return vector.astype("<f4").tobytes()


def decode_vector(content: bytes, gallery_name: str) -> Floats:
    """`[2,K]`."""
    if len(content) % 8:
        raise InputError(f"{gallery_name}: a stored vector is damaged. Restore it from a backup.")
    return np.frombuffer(content, "<f4").reshape(2, -1)


def encode_spans(spans_s: Floats, start_s: float) -> bytes:
    """`[N,2]` times, as little-endian float32 seconds since the sighting began."""
    return (spans_s - start_s).astype("<f4").tobytes()


def decode_spans(content: bytes, start_s: float) -> Floats:
    """`[N,2]`."""
    return np.frombuffer(content, "<f4").reshape(-1, 2).astype(np.float64) + start_s


def encode_path(path: Floats, start_s: float) -> bytes:
    """`[N,4]` rows of a time, the feet's x and y, and the height, as shares of the picture."""
    points = np.empty(len(path), _POINT)
    points["offset_s"], points["feet"] = path[:, 0] - start_s, path[:, 1:]
    return points.tobytes()


def decode_path(content: bytes, start_s: float | Floats) -> Floats:
    """`[N,4]`. For several paths end to end, `start_s` has one time for each point."""
    points = np.frombuffer(content, _POINT)
    return np.column_stack([points["offset_s"].astype(np.float64) + start_s, points["feet"]])
