"""An ONNX detector of the YOLO families, or FastestDet: one picture in, its people's boxes out."""

import copy
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.limits import MAX_BOXES_PER_FRAME, MAX_FRAME_PIXELS
from lssl_edge.detection.classes import choose_classes
from lssl_edge.detection.detector import Detections
from lssl_edge.detection.network.coco import COCO_CLASSES
from lssl_edge.detection.network.download import detector_file, name_of
from lssl_edge.detection.network.outputs import (
    FastestDet,
    Grid,
    OutputFormat,
    UnknownOutputError,
    recognise,
)
from lssl_edge.detection.network.pixels import Pixels, ScalingSearch
from lssl_edge.detection.network.widescreen import widescreen_height, with_height
from lssl_edge.model.session import open_session, runtime_cause

_MIN_SCORE = 0.4
_FASTESTDET_MIN_SCORE = 0.55  # Its score is a geometric mean, where the others' is a product.
_USUAL_SIDE = 640  # for a model that takes any size
_PADDING = 114  # the grey that all families are trained with
_SAME_PERSON_IOU = 0.5
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_TASKS = ("detect", "pose", "segment")
# An entry of Ultralytics' `names`, which is a Python dictionary, or of the same in JSON.
_CLASS_NAME = re.compile(r"""(\d{1,6})['"]?:\s*(['"])(.*?)\2""")


class Yolo:
    """Finds people in single pictures."""

    def __init__(
        self,
        detector: PathLike,
        min_score: float | None = None,
        threads: int | None = None,
        provider: str | None = None,
        classes: Sequence[str | int] = (),
    ) -> None:
        self.name = str(detector)
        self._path = detector_file(detector)
        self._open = partial(open_session, name=self.name, threads=threads, provider=provider)
        self._session = self._open(self._path)
        metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._check_interface(metadata.get("task", "detect"))
        given = self._session.get_inputs()[0]
        self._input, self._type = given.name, _INPUT_TYPES[given.type]
        height, width = (side if isinstance(side, int) else _USUAL_SIDE for side in given.shape[2:])
        self.size: tuple[int, int] = width, height
        if width * height > MAX_FRAME_PIXELS:
            raise self._refusal(f"it takes more than {MAX_FRAME_PIXELS:,} pixels")
        finished = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
        try:
            blank = self._run(self._session, np.zeros((1, 3, height, width), np.float32))
            self._format = recognise(blank, width, height, end_to_end=finished)
        except UnknownOutputError as error:
            raise self._refusal(str(error)) from None
        self._classes = self._choose(metadata.get("names", ""), classes)
        self._is_fastestdet = isinstance(self._format, FastestDet)
        usual_score = _FASTESTDET_MIN_SCORE if self._is_fastestdet else _MIN_SCORE
        self._min_score = usual_score if min_score is None else min_score
        self._is_known = self._is_fastestdet or name_of(detector) is not None
        self._scaling = ScalingSearch(self._format.pixels, self._find, is_known=self._is_known)

    def for_camera(self) -> "Yolo":
        """One that shares the loaded network and nothing that changes, so a thread can have it."""
        own = copy.copy(self)
        own._scaling = ScalingSearch(self._format.pixels, self._find, is_known=self._is_known)
        return own

    def find(self, image_bgr: Image) -> Detections:
        """The people in a picture of any size, surest first."""
        rows, columns = image_bgr.shape[:2]
        scale = min(self.size[0] / columns, self.size[1] / rows)
        size = max(round(columns * scale), 1), max(round(rows * scale), 1)
        if self._is_fastestdet:  # It was trained on stretched pictures, and the others on padded.
            size = self.size
        found = self._scaling.find(cv2.resize(image_bgr, size))
        return found.stretched((columns / size[0], rows / size[1]))

    def _find(self, image_bgr: Image, pixels: Pixels) -> Detections:
        session, output_format, (width, height) = self._session, self._format, self.size
        if len(image_bgr) <= widescreen_height(width) < height and self._widescreen:
            (session, output_format), height = self._widescreen, widescreen_height(width)
        canvas = np.full((height, width, 3), _PADDING, np.uint8)
        canvas[: image_bgr.shape[0], : image_bgr.shape[1]] = image_bgr
        try:
            output = self._run(session, pixels.planes(canvas))
            found = output_format.read(output, self._classes, self._min_score)
        except UnknownOutputError as error:
            raise self._refusal(str(error)) from None
        return without_doubles(found.take(np.flatnonzero(np.isfinite(found.xyxy).all(axis=1))))

    @cached_property
    def _widescreen(self) -> tuple[Any, OutputFormat] | None:
        """The network for wide pictures, which costs a third less; None if its size is built in."""
        if not isinstance(self._format, Grid) or self._format.cells is None:
            return None
        width, height = self.size[0], widescreen_height(self.size[0])
        with suppress(InputError, UnknownOutputError):
            if model := with_height(self._path.read_bytes(), self.size, height):
                session = self._open(model)
                blank = self._run(session, np.zeros((1, 3, height, width), np.float32))
                return session, recognise(blank, width, height)
        return None

    def _run(self, session: Any, planes: Floats) -> Floats:
        try:
            outputs = session.run(None, {self._input: planes.astype(self._type, copy=False)})
            return np.asarray(outputs[0], np.float32)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise self._refusal(f"it does not run ({runtime_cause(error)})") from error

    def _check_interface(self, task: str) -> None:
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if task not in _TASKS:
            raise self._refusal(f"its task is {task[:20]!r}")
        if len(inputs) != 1 or len(outputs) != 1 + (task == "segment"):  # masks come second
            raise self._refusal(f"it has {len(inputs)} inputs and {len(outputs)} outputs")
        shape = [side if isinstance(side, int) else None for side in inputs[0].shape]
        if len(shape) != 4 or shape[0] not in (1, None) or shape[1] not in (3, None):
            raise self._refusal(f"it takes {inputs[0].shape}, not [1, 3, height, width]")
        if inputs[0].type not in _INPUT_TYPES:
            raise self._refusal(f"it takes {inputs[0].type}, not floats")

    def _choose(self, stated_names: str, wanted: Sequence[str | int]) -> list[int]:
        count = self._format.classes
        names = {int(number): name for number, _, name in _CLASS_NAME.findall(stated_names)}
        names = {number: name for number, name in names.items() if not count or number < count}
        if not names and count in (None, len(COCO_CLASSES)):
            names = COCO_CLASSES
        try:
            return choose_classes(names, max(names) + 1 if names else count, [*map(str, wanted)])
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.name}: is not a YOLO detector: {cause}. Give one whose output is [1, boxes, "
            "5 + classes], [1, 4 + classes, boxes] or [1, boxes, 6]; or give yolox-nano."
        )


def without_doubles(found: Detections) -> Detections:
    """Non-maximum suppression: the surest box of each person, whatever its class."""
    found = found.take(np.argsort(-found.scores, kind="stable")[:MAX_BOXES_PER_FRAME])
    boxes_xywh = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
    kept = cv2.dnn.NMSBoxes(boxes_xywh.tolist(), found.scores.tolist(), 0, _SAME_PERSON_IOU)
    return found.take(np.array(kept, np.intp).reshape(-1))
