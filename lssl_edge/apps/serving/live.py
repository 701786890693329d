"""The cameras as the page shows them. The loop only leaves each one's newest frame here."""

import json
import re
import secrets
import shlex
import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.notices import Notice
from lssl_edge.apps.watching.status import Status
from lssl_edge.base.errors import InputError
from lssl_edge.detection.footage import View
from lssl_edge.detection.zones import Areas
from lssl_edge.drawing.annotate import colour_of
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.places import Place
from lssl_edge.identity.results import Results

# However many cameras and viewers there are, this bounds the page's share of a core.
_PICTURES_PER_S, _SHORTEST_INTERVAL_S = 12, 0.125
_LONGEST_SIDE, _JPEG_QUALITY = 960, 75
_ARRIVALS_SHOWN = 8


@dataclass(frozen=True)
class _Newest:
    serial: int
    view: View
    results: Results


class Live(Listener):
    """Pictures are scaled and encoded in the page's threads, and only when they are asked for."""

    def __init__(self, cameras: Sequence[str]) -> None:
        self._status = Status(cameras)
        self._interval_s = max(len(cameras) / _PICTURES_PER_S, _SHORTEST_INTERVAL_S)
        self._serial = 0
        self._newest: dict[str, _Newest] = {}
        self._arrivals: deque[Notice] = deque(maxlen=_ARRIVALS_SHOWN)
        self._encoding, self._encoded_s = threading.Lock(), 0.0
        self._encoded: dict[str, tuple[int, dict[str, Any]]] = {}

    def start(self, gallery: Gallery, cameras: Sequence[str]) -> None:
        self._gallery = gallery

    def on_results(self, view: View | None, results: Results) -> None:
        if view is not None:
            self._serial += 1
            self._newest[view.frame.camera] = _Newest(self._serial, view, results)
            self._status.on_view(view, results)

    def on_notice(self, notice: Notice) -> None:
        self._status.on_notice(notice)
        if notice.kind in ("new", "returned"):
            self._arrivals.appendleft(notice)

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
        after = after if after <= serial else 0  # The viewer's serial is from an earlier run.
        views = {camera: view for camera, (own, view) in encoded.items() if own > after}
        cameras = [
            {"name": name, "view": views.get(name), "figures": dict(status.figures)}
            | {"state": status.state, "message": status.message, "night": status.night}
            for name, status in self._status.cameras.items()
        ]
        return {
            "serial": serial,
            "interval_s": self._interval_s,
            "occupancy": self._status.occupancy,
            "cameras": cameras,
            "arrivals": [
                {"id": person, "name": self._gallery.name(person)}
                | {"kind": notice.kind, "camera": notice.camera, "time_s": notice.time_s}
                for notice in self._arrivals.copy()
                if (person := self._gallery.resolve(notice.details["person"])) in self._gallery
            ],
        }

    def redraw(self, camera: str, zones: list[str], excluded: list[str]) -> dict[str, str]:
        """Replace a camera's areas, and return the flags and the TOML that would keep them."""
        if camera not in self._newest:
            raise InputError(f"{camera} has sent no picture yet. Wait for one.")
        Areas(self._newest[camera].view.frame, zones, excluded)
        for old in self._gallery.places():
            if old.camera == camera and old.kind in ("zone", "exclude"):
                self._gallery.remove_place(old.kind, old.name)
        for text in zones:
            self._gallery.draw(Place.parse("zone", secrets.token_hex(4), camera, text))
        for text in excluded:
            self._gallery.draw(Place.parse("exclude", secrets.token_hex(4), camera, text))
        options = {"zone": zones, "exclude": excluded}
        flags = [
            f"--{key} {shlex.quote(f'{camera}={text}')}" for key in options for text in options[key]
        ]
        table = camera if re.fullmatch(r"[\w-]+", camera, re.ASCII) else _toml(camera)
        entries = [f"{key} = {_toml(texts)}" for key, texts in options.items() if texts]
        return {"flags": " ".join(flags), "toml": "\n".join([f"[cameras.{table}]", *entries])}


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _view_json(newest: _Newest) -> dict[str, Any]:
    """Places are in shares of the picture's width and height."""
    view, image = newest.view, newest.view.frame.image_bgr
    size = np.array(image.shape[1::-1], np.float64)
    if (scale := _LONGEST_SIDE / size.max()) < 1:
        image = cv2.resize(image, np.ceil(size * scale).astype(int).tolist())
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    boxes = (view.boxes_xyxy / np.tile(size, 2)).round(4).tolist()
    return {
        "picture": f"data:image/jpeg;base64,{b64encode(jpeg.tobytes()).decode()}",
        "aspect": float(size[0] / size[1]),
        "boxes": [
            {"box": box, "person": result.person, "name": result.name, "state": result.state}
            | {"colour": f"#{bytes(colour_of(result.person or 0)[::-1]).hex()}"}
            for box, result in zip(boxes, newest.results, strict=True)
        ],
        "areas": [
            {"kind": kind, "corners": np.clip(corners / size, 0, 1).round(4).tolist()}
            for kind, polygons in (("zone", view.zones), ("exclude", view.excluded))
            for corners in polygons
        ],
    }
