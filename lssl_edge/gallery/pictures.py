"""A picture of each camera's view with nobody in it, on which users draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.images import sorted_by_pixel
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.storage import places
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.writes import writing
from lssl_edge.model.site import SHORT_GAP_S

_LONGEST_SIDE = 480
_SAMPLES = 12  # When there are so many, every second one goes and the interval doubles.
_FIRST_INTERVAL_S, _LONGEST_INTERVAL_S = 0.5, 512.0
_LEAST_VIEWS = 3  # Fewer have no median that would leave out someone who was not detected.
_MARGIN = 0.15  # of a box's height, for the hands, hair and bags that it leaves out
_COVERED, _GREY = 256, 128


@dataclass
class _Camera:
    shape: tuple[int, ...]
    size: tuple[float, float]
    samples: list[np.ndarray] = field(default_factory=list)
    """Small frames, in which pixels near people are `_COVERED`."""
    boxes_xyxy: dict[int, tuple[float, Floats]] = field(default_factory=dict)
    """Each track's latest time and box. Whoever was just lost is probably still there."""
    picture: np.ndarray | int = _GREY
    sampled_s: float = -math.inf
    interval_s: float = _FIRST_INTERVAL_S
    has_colour: bool = False


class Pictures:
    """Each pixel is the median of the frames in which no box was near it.

    One that is always covered stays as it last was, or grey.
    """

    def __init__(self, queue: DeliveryQueue) -> None:
        self.stretches_xy: dict[str, tuple[float, float]] = {}
        """By camera: its frames' size over that of the pixels in which users give corners."""
        self._queue = queue
        self._cameras: dict[str, _Camera] = {}

    def note_frame(
        self,
        camera: str,
        time_s: float,
        frame_bgr: Image,
        boxes_xyxy: dict[int, Floats],
        *,
        usable: bool,
    ) -> None:
        """Take a frame, and the box of each track in it."""
        if (own := self._cameras.get(camera)) is None or own.shape != frame_bgr.shape:
            across, down = self.stretches_xy.get(camera, (1, 1))
            size = frame_bgr.shape[1] / across, frame_bgr.shape[0] / down
            own = self._cameras[camera] = _Camera(frame_bgr.shape, size)
            self.save(camera)
        if self._queue.in_memory:  # Its page shows the live picture.
            return
        own.boxes_xyxy |= {track: (time_s, box) for track, box in boxes_xyxy.items()}
        if abs(time_s - own.sampled_s) < own.interval_s:
            return
        latest = own.boxes_xyxy.items()
        own.boxes_xyxy = {t: last for t, last in latest if abs(time_s - last[0]) <= SHORT_GAP_S}
        own.sampled_s, own.has_colour = time_s, own.has_colour or usable
        if usable or not own.has_colour:  # The night's picture does not replace the day's.
            own.samples.append(_sample(frame_bgr, [box for _, box in own.boxes_xyxy.values()]))
        if len(own.samples) == _SAMPLES:
            self.save(camera)
            own.samples = own.samples[1::2]
            own.interval_s = min(2 * own.interval_s, _LONGEST_INTERVAL_S)

    def save(self, camera: str) -> None:
        """Store a camera's size and picture, without waiting. During an outage it is left out."""
        if (own := self._cameras.get(camera)) and self._queue.writable and not self._queue.outage:
            jpeg = None
            if len(own.samples) >= _LEAST_VIEWS:
                own.picture = _median(own.samples, own.picture)
                jpeg = cv2.imencode(".jpg", own.picture.astype(np.uint8))[1].tobytes()
            self._queue.submit(partial(_store, camera=camera, size=own.size, jpeg=jpeg))


def _sample(frame_bgr: Image, boxes_xyxy: Sequence[Floats]) -> np.ndarray:
    scale = min(_LONGEST_SIDE / max(frame_bgr.shape), 1)
    size = [math.ceil(side * scale) for side in frame_bgr.shape[1::-1]]
    small = cv2.resize(frame_bgr, size).astype(np.uint16)
    for box in boxes_xyxy:
        grown = scale * (box + _MARGIN * (box[3] - box[1]) * np.array([-1, -1, 1, 1]))
        left, top, right, bottom = grown.clip(0, _LONGEST_SIDE).round().astype(int)
        small[top:bottom, left:right] = _COVERED
    return small


def _median(samples: list[np.ndarray], otherwise: np.ndarray | int) -> np.ndarray:
    ordered = sorted_by_pixel(samples)
    median = np.full(ordered[0].shape, otherwise, np.uint16)
    for views in range(_LEAST_VIEWS, len(ordered) + 1):
        np.copyto(median, ordered[views // 2], where=ordered[views - 1] < _COVERED)
    return median


def _store(db: Database, camera: str, size: tuple[float, float], jpeg: bytes | None) -> None:
    with writing(db, by_user=False) as writer:
        if places.put_camera(db, camera, size, jpeg):
            writer.note_edit()
