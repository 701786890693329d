"""Give the background the exposure and white balance that the camera has now."""

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image, Ints

_GAIN_STEP, _TINT_STEP = 0.02, 1.5  # a smaller change is well inside the threshold of foreground
_CLIPPED = 248  # levels; compression leaves a white that is clipped a little below 255
_OUTLIER_LEVELS = (24.0, 12.0, 6.0)  # each fit trusts only the pixels that the last one explains
_STIFFNESS = 0.02  # keeps the curve a plain gain at levels that the picture lacks


def sample_places(image: Image) -> Ints:
    """A sparse grid of a picture's pixels, as flat indices."""
    rows, columns = image.shape[:2]
    return np.arange(rows * columns).reshape(rows, columns)[::12, ::12].ravel()


def has_changed(background: Image, image: Image, places: Ints) -> bool:
    """Whether most of these pixels of two YCrCb pictures differ in the same way."""
    now, before = _pixels_at(image, places), _pixels_at(background, places)
    change = now - before
    change[0] = (now[0] + 1) / (before[0] + 1)
    gain, red, blue = np.sort(change)[:, len(places) // 2].tolist()
    return bool(abs(gain - 1) > _GAIN_STEP or max(abs(red), abs(blue)) > _TINT_STEP)


def exposed_like(background: Image, image: Image, places: Ints) -> Image:
    """The background through a tone curve for each of B, G and R, fitted at these pixels."""
    before_bgr, now_bgr = (cv2.cvtColor(each, cv2.COLOR_YCrCb2BGR) for each in (background, image))
    curves = map(_tone_curve, _pixels_at(before_bgr, places), _pixels_at(now_bgr, places))
    table = np.clip(np.rint(np.stack(list(curves), axis=1)), 0, 255).astype(np.uint8)
    exposed = cv2.LUT(before_bgr, table[:, None])
    # What was clipped was at least that bright, and only the new picture can say how much more.
    clipped = cv2.threshold(before_bgr, _CLIPPED, 255, cv2.THRESH_BINARY)[1]
    return cv2.cvtColor(cv2.max(exposed, cv2.min(clipped, now_bgr)), cv2.COLOR_BGR2YCrCb)


def _pixels_at(image: Image, places: Ints) -> Floats:
    """`[3,N]`, since NumPy is slow along a short last axis."""
    return image.reshape(-1, 3).take(places, axis=0).T.astype(np.float32, order="C")


def _tone_curve(before: Floats, now: Floats) -> Floats:
    """`[256]`: a gain, plus a parabola for gamma and black level, that ignores passers-by."""
    unclipped = np.maximum(before, now) < _CLIPPED
    if unclipped.any():
        before, now = before[unclipped], now[unclipped]
    levels = np.arange(256.0)
    gain = float(np.sort((now + 1) / (before + 1))[len(now) // 2])
    powers = np.vander(levels / 255, 3)
    terms, left = powers[before.astype(np.intp)], now - gain * before
    bend = np.zeros(3)
    for outlier in _OUTLIER_LEVELS:
        weighted = terms.T / (1 + ((left - terms @ bend) / outlier) ** 2) ** 2
        bend = np.linalg.solve(weighted @ terms + _STIFFNESS * np.eye(3), weighted @ left)
    return np.asarray(gain * levels + powers @ bend)
