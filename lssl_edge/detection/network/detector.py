"""A network on one camera at little cost: it runs only where and when the picture has changed."""

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.boxes import areas, heights, intersections, iou
from lssl_edge.detection.captions import Captions
from lssl_edge.detection.detector import NO_DETECTIONS, Detections
from lssl_edge.detection.network.flow import box_steps
from lssl_edge.detection.network.windows import Window, plan_windows
from lssl_edge.detection.network.yolo import Yolo, without_doubles
from lssl_edge.detection.thumbnails import CHANGED_LEVELS, grey_thumbnail
from lssl_edge.sources.frame import Frame, Health, Notify, ignore

_RUN_EVERY_S = 0.2  # a walker's box keeps its shape for about this long
_CALM_RUN_EVERY_S = 1.0  # while all that changes is people who stay where they are
_CALM_IOU = 0.85
_LEAST_ROWS = 5  # of the thumbnail; a smaller change has no shape
_MOST_CHANGES = 50
_NOBODY_FOR_S = 3.0  # of movement; a walker is in full view well before that
_PERSON_SHARE = 0.08  # of the picture's height; a burnt-in clock's digits are lower


class NetworkDetector:
    """Gives boxes for every frame. Between the network's runs, optical flow carries them."""

    def __init__(self, network: Yolo, notify: Notify = ignore) -> None:
        self._network, self._notify = network, notify
        self._captions = Captions()
        self._boxes = self._found = NO_DETECTIONS
        self._previous: Image | None = None
        self._seen: Image | None = None  # the thumbnail of the last run
        self._ran_s = self._looked_s = 0.0
        self._fruitless_s: float | None = 0.0  # None once someone was found, or that was said

    def restart(self) -> None:
        """Look at the whole of the next frame."""
        self._seen = None

    def detect(self, frame: Frame) -> Detections:
        grey, factor = grey_thumbnail(frame.image_bgr)
        previous, self._previous = self._previous, grey
        if previous is None or self._seen is None or self._seen.shape != grey.shape:
            self._run(frame, grey, NO_DETECTIONS.xyxy)
            return self._boxes
        if len(self._boxes.scores):
            steps = factor * box_steps(previous, grey, self._boxes.xyxy / factor)
            self._boxes = Detections(self._boxes.xyxy + np.tile(steps, 2), self._boxes.scores)
        if _is_due(frame.time_s - self._looked_s, _RUN_EVERY_S):
            self._look(frame, grey, _changed(grey, self._seen), factor)
        return self._boxes

    def _look(self, frame: Frame, grey: Image, changed: Image, factor: int) -> None:
        """Run the network, if what has changed since its last run calls for it."""
        waited_s, self._looked_s = abs(frame.time_s - self._looked_s), frame.time_s
        changes_xyxy = factor * _outlines(changed)
        written = np.array(self._captions.among(changes_xyxy.tolist(), len(frame.image_bgr)), bool)
        on_someone = intersections(changes_xyxy, self._found.xyxy).any(axis=1)
        changes_xyxy = changes_xyxy[~written | on_someone]
        if not len(changes_xyxy):
            self._boxes = self._found  # flow would creep with the noise
            return
        if self._is_calm(changes_xyxy) and not _is_due(
            frame.time_s - self._ran_s, _CALM_RUN_EVERY_S
        ):
            return
        self._run(frame, grey, np.vstack([changes_xyxy, self._boxes.xyxy]))
        if heights(changes_xyxy).max() > _PERSON_SHARE * len(frame.image_bgr):
            self._report_nobody(frame, waited_s)

    def _is_calm(self, changes_xyxy: Floats) -> bool:
        """Whether every change is within someone's box, and no box has moved far."""
        inside = intersections(changes_xyxy, self._found.xyxy).sum(axis=1) / areas(changes_xyxy)
        stayed = iou(self._boxes.xyxy, self._found.xyxy).diagonal() > _CALM_IOU
        return bool((inside > _CALM_IOU).all() and stayed.all())

    def _run(self, frame: Frame, grey: Image, active_xyxy: Floats) -> None:
        height, width = frame.image_bgr.shape[:2]
        windows = plan_windows(active_xyxy, (width, height), self._network.size)
        found = [self._find_in(frame.image_bgr, window) for window in windows]
        self._boxes = self._found = without_doubles(Detections.joined(found)).within(width, height)
        self._seen, self._ran_s, self._looked_s = grey, frame.time_s, frame.time_s
        if len(self._boxes.scores):
            self._fruitless_s = None

    def _find_in(self, frame_bgr: Image, window: Window) -> Detections:
        left, top, right, bottom = window
        found = self._network.find(frame_bgr[top:bottom, left:right])
        return Detections(found.xyxy + np.array([left, top] * 2, np.float32), found.scores)

    def _report_nobody(self, frame: Frame, moved_s: float) -> None:
        if self._fruitless_s is None:
            return
        self._fruitless_s += min(moved_s, _CALM_RUN_EVERY_S)
        if self._fruitless_s >= _NOBODY_FOR_S:
            self._fruitless_s = None
            message = (
                f"things move, but the detector {self._network.name} has found nobody yet. If "
                "people are in view, check --classes, --min-score and --rotate, or try another."
            )
            self._notify(Health("detector", frame.camera, frame.time_s, message))


def _is_due(elapsed_s: float, interval_s: float) -> bool:
    """Frames' times are rounded, and a clock may be set back."""
    return abs(elapsed_s) > 0.95 * interval_s


def _changed(grey: Image, earlier_grey: Image) -> Image:
    """`[H,W]` of 0 and 255, without lone pixels."""
    levels = cv2.absdiff(grey, earlier_grey)
    return cv2.medianBlur(cv2.threshold(levels, CHANGED_LEVELS, 255, cv2.THRESH_BINARY)[1], 3)


def _outlines(changed: Image) -> Floats:
    """`[N,4]`: the boxes of the largest changes."""
    outlines, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines], np.float32).reshape(-1, 4)
    boxes = boxes[np.argsort(-boxes[:, 3])[:_MOST_CHANGES]]
    boxes = boxes[boxes[:, 3] >= _LEAST_ROWS]
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
