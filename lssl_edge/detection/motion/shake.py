"""How a camera that should be fixed has shaken or drifted since an earlier picture."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image

LEAST_AGREEMENT = 0.15
"""Of a fixed camera. A crowd leaves a quarter of the landmarks, and a camera on foot 6%."""

_CELLS = 8  # across and down, each with one landmark, so that no one object holds most of them
_LEAST_CORNER = 4e-4  # Shi and Tomasi's measure; the noise of a plain wall stays well below it
_LEAST_LANDMARKS = 8
_PATCH_OFFSETS = np.arange(-2, 3)
_UNMOVED_SHARE = 0.3  # of the landmarks: more than a logo has, and fewer than a crowd leaves
_UNMOVED_RATIO = 0.2  # of a patch's contrast, which a shift of a quarter of a pixel changes
_AGREED_PIXELS = 0.6
_LEAST_SPAN = 0.6  # of the landmarks' width, or it is one near person who moved
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


@dataclass(frozen=True)
class Shake:
    """Where the earlier picture lies in a new one."""

    affine: Floats | None = None
    """`[2,3]`, from the earlier picture's pixels; None if it has not moved."""
    agreement: float = 1.0
    """The share of landmarks that are where this says. It is low when the camera travels."""

    def undo(self, image: Image) -> Image:
        """A new picture as the camera would have taken it before."""
        if self.affine is None:
            return image
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = image.shape[1], image.shape[0]
        return cv2.warpAffine(image, self.affine, size, None, flags, cv2.BORDER_REPLICATE)

    def moved(self, boxes_xyxy: Floats) -> Floats:
        """Boxes `[N,4]` of the earlier picture, in the new one."""
        if self.affine is None:
            return boxes_xyxy
        centres = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2
        steps = centres @ self.affine[:, :2].T + self.affine[:, 2] - centres
        return boxes_xyxy + np.tile(steps, 2).astype(np.float32)

    def reach(self, image: Image) -> float:
        """The furthest that any part of the picture has moved, in pixels."""
        rows, columns = image.shape[:2]
        corners = np.array([(x, y, x, y) for x in (0, columns) for y in (0, rows)], np.float32)
        return float(np.abs(self.moved(corners) - corners).max())


class Landmarks:
    """Corners all over a grey picture, which are looked for in later ones."""

    def __init__(self, grey: Image) -> None:
        self._grey = grey
        self._points_xy = _corners(grey)
        x, y = self._points_xy.astype(np.intp).T[..., None, None]
        self._places = (y + _PATCH_OFFSETS[:, None]) * grey.shape[1] + x + _PATCH_OFFSETS
        self._patches = self._patches_in(grey)
        self._contrasts = np.abs(self._patches).sum(axis=(1, 2))

    def shake(self, grey: Image) -> Shake:
        """How a later picture has moved. A fixed camera costs only a look at each landmark."""
        count = len(self._points_xy)
        if count < _LEAST_LANDMARKS:
            return Shake()
        changes = np.abs(self._patches_in(grey) - self._patches).sum(axis=(1, 2))
        if np.count_nonzero(changes < _UNMOVED_RATIO * self._contrasts) > _UNMOVED_SHARE * count:
            return Shake()
        before = self._points_xy
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            _exposed_like(grey, self._grey),
            before,
            before.copy(),
            winSize=(11, 11),
            maxLevel=2,
            criteria=_STOP,
        )
        before, after = before[found.ravel() > 0], after[found.ravel() > 0]
        if len(before) < _LEAST_LANDMARKS:
            return Shake(None, 0.0)
        affine, agreed = cv2.estimateAffinePartial2D(
            before, after, ransacReprojThreshold=_AGREED_PIXELS, maxIters=100
        )
        agreeing = before[agreed.ravel() > 0]
        shake = Shake(cast("Floats | None", affine), len(agreeing) / count)
        least_width_px = _LEAST_SPAN * np.ptp(self._points_xy[:, 0])
        is_wide = len(agreeing) >= _LEAST_LANDMARKS and np.ptp(agreeing[:, 0]) > least_width_px
        return shake if is_wide and shake.reach(grey) > 0.25 else Shake(None, shake.agreement)

    def _patches_in(self, grey: Image) -> Floats:
        patches = grey.take(self._places).astype(np.float32)
        return np.asarray(patches - patches.mean(axis=(1, 2), keepdims=True))


def _corners(grey: Image) -> Floats:
    """`[N,2]`: the best corner of each cell that has one."""
    margin = 8
    down, across = ((side - 2 * margin) // _CELLS for side in grey.shape)
    if min(down, across) < 1:
        return np.empty((0, 2), np.float32)
    strengths = cv2.cornerMinEigenVal(grey, 5)[margin:, margin:][: down * _CELLS, : across * _CELLS]
    cells = strengths.reshape(_CELLS, down, _CELLS, across).swapaxes(1, 2).reshape(_CELLS**2, -1)
    row, column = np.divmod(np.arange(_CELLS**2), _CELLS)
    y, x = np.divmod(cells.argmax(axis=1), across)
    points_xy = np.stack([column * across + x, row * down + y], axis=1) + margin
    return np.asarray(points_xy[cells.max(axis=1) > _LEAST_CORNER], np.float32)


def _exposed_like(grey: Image, other_grey: Image) -> Image:
    """Optical flow takes brightness to be constant."""
    ratios = (other_grey[::12, ::12] + np.float32(1)) / (grey[::12, ::12] + np.float32(1))
    return cv2.convertScaleAbs(grey, alpha=float(np.sort(ratios, axis=None)[ratios.size // 2]))
