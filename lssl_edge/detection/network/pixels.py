"""How a network wants its pixels scaled, which no ONNX file says, found by trying each way."""

from collections.abc import Callable
from enum import Enum

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.boxes import iou
from lssl_edge.detection.detector import Detections
from lssl_edge.model.metadata import SCALINGS

_ENOUGH = 3.0  # summed squared scores: about five sure boxes
_USUAL_ADVANTAGE = 1.25  # a network also finds people, less surely, in pixels that are nearly right
_TRY_EVERY = 4  # pictures, while nobody has been seen
_SAME_BOX_IOU = 0.7


class Pixels(Enum):
    """Whether channels are RGB, and each channel's mean and deviation in levels of 255."""

    RAW_BGR = False, *SCALINGS["raw"]
    UNIT_BGR = False, *SCALINGS["unit"]
    UNIT_RGB = True, *SCALINGS["unit"]
    IMAGENET_RGB = True, *SCALINGS["imagenet"]

    def planes(self, image_bgr: Image) -> Floats:
        """float32 `[1,3,H,W]`."""
        is_rgb, mean, deviation = self.value
        planes = image_bgr.transpose(2, 0, 1)[:: -1 if is_rgb else 1].astype(np.float32, "C")
        if self is not Pixels.RAW_BGR:
            planes -= np.array(mean, np.float32)[:, None, None]
            planes /= np.array(deviation, np.float32)[:, None, None]
        return planes[None]


_YOLO_PIXELS = Pixels.RAW_BGR, Pixels.UNIT_RGB, Pixels.IMAGENET_RGB

Find = Callable[[Image, Pixels], Detections]


class ScalingSearch:
    """Tries every scaling on the first pictures, until one has clearly found people.

    Wrong pixels give no boxes or arbitrary ones, so a box counts only if the mirrored picture
    has it too.
    """

    def __init__(self, usual: Pixels, find: Find, *, is_known: bool = False) -> None:
        self.best = self._usual = usual
        self._find = find
        self._merits = dict.fromkeys([usual, *_YOLO_PIXELS], 0.0)
        self._settled = is_known
        self._pictures = 0

    def find(self, image_bgr: Image) -> Detections:
        """The boxes under the best scaling so far."""
        found = self._find(image_bgr, self.best)
        self._pictures += 1
        if self._settled or not (len(found.scores) or self._pictures % _TRY_EVERY == 1):
            return found
        tried = {p: found if p is self.best else self._find(image_bgr, p) for p in self._merits}
        for pixels, boxes in tried.items():
            weight = _USUAL_ADVANTAGE if pixels is self._usual else 1
            self._merits[pixels] += weight * self._merit(image_bgr, pixels, boxes)
        self.best = max(self._merits, key=self._merits.__getitem__)
        self._settled = self._merits[self.best] >= _ENOUGH
        return tried[self.best]

    def _merit(self, image_bgr: Image, pixels: Pixels, boxes: Detections) -> float:
        if not len(boxes.scores):
            return 0.0
        mirrored = self._find(np.ascontiguousarray(image_bgr[:, ::-1]), pixels)
        back_xyxy = mirrored.xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1]
        back_xyxy[:, ::2] += image_bgr.shape[1]
        agreed = (iou(boxes.xyxy, back_xyxy) > _SAME_BOX_IOU) * mirrored.scores
        return float(boxes.scores @ agreed.max(axis=1, initial=0))
