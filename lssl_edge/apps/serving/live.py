"""The cameras as the page shows them. The loop only leaves each one's newest frame here."""

import math
import threading
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.notices import Notice
from lssl_edge.apps.watching.status import CameraStatus, Status
from lssl_edge.base.arrays import Image
from lssl_edge.detection.footage import FootageOptions, View
from lssl_edge.detection.zones import Zone
from lssl_edge.drawing.annotate import colour_of
from lssl_edge.gallery.places import Place, PlaceKind
from lssl_edge.gallery.records import storable
from lssl_edge.identity.results import Results
from lssl_edge.sources.per_camera import for_cameras

# However many cameras and viewers there are, this bounds the page's share of a core.
_PICTURES_PER_S, _SHORTEST_INTERVAL_S = 12, 0.125
_LONGEST_SIDE, _JPEG_QUALITY = 960, 75
_RATE_FRAMES = 20  # the latest, over which a camera's rate is measured
_STALLED_S = 4.0  # past the time at which a camera's next frame was due
_FAREWELL_S = 2.0  # An open page asks for the state every second.


@dataclass(frozen=True)
class _Newest:
    serial: int
    view: View
    results: Results
    came_s: tuple[float, ...]
    """When the latest frames came, since the camera was last lost."""


class Live(Listener):
    """Pictures are scaled and encoded in the page's threads, and only when they are asked for."""

    def __init__(self, cameras: Sequence[str], options: FootageOptions) -> None:
        self._status, self._options = Status(cameras), options
        self._interval_s = max(len(cameras) / _PICTURES_PER_S, _SHORTEST_INTERVAL_S)
        self._serial = round(1000 * time.time())  # so that it is above any of an earlier run
        self._newest: dict[str, _Newest] = {}
        self._encoding, self._encoded_s = threading.Lock(), 0.0
        self._encoded: dict[str, tuple[int, dict[str, Any]]] = {}
        self._has_ended, self._asked_s = False, -math.inf

    def on_results(self, view: View | None, results: Results) -> None:
        if view is not None:
            camera = view.frame.camera
            is_up = self._status.cameras[camera].state == "up"
            came_s = self._newest[camera].came_s[-_RATE_FRAMES:] if is_up else ()
            self._serial += 1
            self._newest[camera] = _Newest(self._serial, view, results, (*came_s, time.monotonic()))
            self._status.on_view(view, results)

    def on_notice(self, notice: Notice) -> None:
        self._status.on_notice(notice)

    def has_ended(self) -> bool:
        """What an open page keeps asking."""
        self._asked_s = time.monotonic()
        return self._has_ended

    def say_farewell(self) -> None:
        """If a page is open, wait until it has heard that the run has ended, and not failed."""
        self._has_ended = True
        time.sleep(max(self._asked_s + _FAREWELL_S - time.monotonic(), 0))

    def snapshot(self, after: int) -> dict[str, Any]:
        """Every camera's health, and its picture if that is newer than the serial `after`."""
        with self._encoding:
            if time.monotonic() - self._encoded_s >= self._interval_s:
                self._encoded_s = time.monotonic()
                for camera, newest in self._newest.copy().items():
                    if self._encoded.get(camera, (0,))[0] != newest.serial:
                        self._encoded[camera] = newest.serial, _view_json(newest)
            encoded = self._encoded.copy()
        serial = max((serial for serial, _ in encoded.values()), default=0)
        after = after if after <= serial else 0  # The clock was set back between two runs.
        views = {camera: view for camera, (own, view) in encoded.items() if own > after}
        cameras = [
            {"name": storable(name), "view": views.get(name)} | self._health(name, status)
            for name, status in self._status.cameras.items()
        ]
        return {
            "serial": serial,
            "interval_s": self._interval_s,
            "occupancy": self._status.occupancy,
            "cameras": cameras,
        }

    def picture(self, camera: str) -> bytes | None:
        """A camera's newest frame, as a JPEG."""
        own = (new for name, new in self._newest.copy().items() if storable(name) == camera)
        return next((_jpeg(newest.view.frame.image_bgr) for newest in own), None)

    def fixed_places(self) -> Iterator[Place]:
        """The zones and excluded areas of the run's options, for cameras that have begun."""
        cameras, options = self._status.cameras, self._options
        given: dict[PlaceKind, dict[str, list[str]]] = {
            "zone": for_cameras(options.zone, cameras, "--zone"),
            "exclude": for_cameras(options.exclude, cameras, "--exclude", bare_is_all=True),
        }
        for camera, newest in self._newest.copy().items():
            frame = newest.view.frame
            for kind, texts in given.items():
                for text in texts.get(camera, ()):
                    shares = Zone.parse(text).placed(frame, kind) / frame.image_bgr.shape[1::-1]
                    corners = tuple(map(tuple, shares.clip(0, 1).tolist()))
                    yield Place(kind, text, storable(camera), corners)

    def _health(self, camera: str, status: CameraStatus) -> dict[str, Any]:
        """The rate is measured here, as the status's is of an interval that may hold an outage."""
        health = {"state": status.state, "message": status.message, "night": status.night}
        came_s = self._newest[camera].came_s if status.state == "up" else ()
        if len(came_s) < 2 or (interval_s := float(np.mean(np.diff(came_s)))) == 0:
            return health
        if time.monotonic() - came_s[-1] > interval_s + _STALLED_S:
            return health | {"state": "stalled", "message": "No new picture is coming."}
        return health | {**status.figures, "fps": round(1 / interval_s, 1)}


def _jpeg(image: Image) -> bytes:
    size = np.array(image.shape[1::-1])
    if (scale := _LONGEST_SIDE / size.max()) < 1:
        image = cv2.resize(image, np.ceil(size * scale).astype(int).tolist())
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _view_json(newest: _Newest) -> dict[str, Any]:
    """Boxes are in shares of the picture's width and height."""
    image = newest.view.frame.image_bgr
    boxes = (newest.view.boxes_xyxy / np.tile(image.shape[1::-1], 2)).round(4).tolist()
    return {
        "picture": f"data:image/jpeg;base64,{b64encode(_jpeg(image)).decode()}",
        "boxes": [
            {"box": box, "person": result.person, "name": result.name, "state": result.state}
            | {"colour": f"#{bytes(colour_of(result.person or 0)[::-1]).hex()}"}
            for box, result in zip(boxes, newest.results, strict=True)
        ],
    }
