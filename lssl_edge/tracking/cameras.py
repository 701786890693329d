"""The first half of every `update` call: check its input, and follow each camera's boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import TYPE_CHECKING, Any

import cv2
from numpy.typing import ArrayLike

from lssl_edge.base.arrays import Bools, Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.given_boxes import checked_detections
from lssl_edge.base.images import as_bgr8
from lssl_edge.base.times import LAST_TIME_S
from lssl_edge.detection.light import LightMeter
from lssl_edge.features.crops import crop_boxes
from lssl_edge.features.shape import is_wide
from lssl_edge.tracking.clock import Clock
from lssl_edge.tracking.kalman import Motion
from lssl_edge.tracking.quality import QualityMeter
from lssl_edge.tracking.tracker import Tracker

if TYPE_CHECKING:
    from lssl_edge.detection.footage import View

_KEPT_WIDTH, _KEPT_HEIGHT = 96, 192  # more than descriptors look at; swapped for a wide crop
_LONGEST_FRAME_S = 1.0  # one picture, however rare, is worth no more view than this


@dataclass(frozen=True)
class TrackedFrame:
    """One checked frame with N sound boxes."""

    camera: str
    time_s: float
    step_s: float
    """The time that one frame of this camera stands for."""
    frame_bgr: Image
    usable: bool
    """Whether its colours are true."""
    boxes_xyxy: Floats
    quality: Floats
    """`[N]`: 1 for as clear a view as this camera usually has; 0 with no true colour or no crop."""
    scores: Floats
    """`[N]`: the detector's, as shares of the best that this camera usually has."""
    caller_ids: list[int]
    tracks: list[int]
    motions: list[Motion]
    ended: list[int]
    """The tracks that ended before this frame."""
    sound: Bools
    """For each box that was given, whether it is one of the N."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.frame_bgr.shape[1], self.frame_bgr.shape[0]

    def crops(self, rows: Sequence[int]) -> list[Image]:
        """Views of some boxes, whose quality must be above 0."""
        return crop_boxes(self.frame_bgr, self.boxes_xyxy[list(rows)])


class CameraTrackers:
    """A clock, a tracker and two meters for each camera. Track numbers are unique across them."""

    def __init__(self) -> None:
        self.numbers = count(1)
        self._cameras: dict[str, tuple[Clock, Tracker, LightMeter, QualityMeter]] = {}

    def update(
        self,
        frame_bgr: Image,
        boxes_xyxy: ArrayLike | None,
        track_ids: ArrayLike | None,
        *,
        camera: str | int,
        time_s: float,
        scores: ArrayLike | None,
        usable: bool | None,
    ) -> TrackedFrame:
        """Follow one frame. A call that is refused changes nothing."""
        frame = as_bgr8(frame_bgr, "frame_bgr")
        given = checked_detections(boxes_xyxy, track_ids, scores)
        if not (isinstance(time_s, Real) and 0 <= time_s < LAST_TIME_S):
            raise InputError(
                f"time_s is {time_s!r}. Give seconds, not milliseconds: time.time(), or frame "
                "number / frame rate."
            )
        if (name := str(camera)) not in self._cameras:
            self._cameras[name] = Clock(name), Tracker(self.numbers), LightMeter(), QualityMeter()
        clock, tracker, light, meter = self._cameras[name]
        now = clock.mend(float(time_s))
        if usable is None:
            usable = light.measure(frame, now).usable
        step = tracker.update(given.xyxy, given.ids, now)
        shares = meter.score_shares(given.scores)
        quality = meter.measure(given.xyxy, shares, (frame.shape[1], frame.shape[0]))
        return TrackedFrame(
            camera=name,
            time_s=now,
            step_s=min(clock.step_s, _LONGEST_FRAME_S),
            frame_bgr=frame,
            usable=bool(usable),
            boxes_xyxy=given.xyxy,
            quality=quality * bool(usable),
            scores=shares,
            caller_ids=given.ids.tolist(),
            tracks=step.tracks,
            motions=step.motions,
            ended=step.ended,
            sound=given.sound,
        )

    def end(self, camera: str | int | None = None) -> dict[str, list[int]]:
        """End the tracks of one camera, or of all, and return each camera's."""
        names = [name for name in self._cameras if camera is None or name == str(camera)]
        return {name: self._cameras.pop(name)[1].end() for name in names}


def update_arguments(view: "View") -> dict[str, Any]:
    """The keyword arguments of an `update` call for a view of footage."""
    return {
        "camera": view.frame.camera,
        "time_s": view.frame.time_s,
        "scores": view.scores,
        "usable": view.usable,
    }


def kept_copy(crop: Image) -> Image:
    """A small copy, which neither holds on to its frame nor changes when that is drawn on."""
    height, width = crop.shape[:2]
    short, long = (height, width) if is_wide(crop) else (width, height)
    shrink = min(_KEPT_WIDTH / short, _KEPT_HEIGHT / long)
    if shrink >= 1:
        return crop.copy()
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
