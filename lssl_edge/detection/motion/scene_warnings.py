"""Tell the user, once, when background subtraction is out of its depth, and what would help."""

import math

from lssl_edge.detection.motion.blobs import WIDEST_STRIDE, Blob
from lssl_edge.sources.frame import Frame, Health, Notify

_NETWORK = "--detector yolox-nano"
_MOVING = f"the camera moves, and the built-in detector needs a fixed one. Add {_NETWORK}."
_CROWDED = f"people hide each other, and the built-in detector cannot part a crowd. Add {_NETWORK}."
_NOT_UPRIGHT = (
    "what moves is not shaped like an upright person, so the built-in detector misses it. If the "
    "camera is on its side, add --rotate 90 or 270; if it looks straight down or at traffic, "
    f"add {_NETWORK} or a detector trained for that view."
)

_MOVES_MEMORY_S = 20.0
_MOVING_MOVES = 1.5  # so one knock, or one turn to another preset, is not a moving camera
_ENOUGH_S = 2.0  # of evidence, so that one car or one group says nothing
_LONGEST_STEP_S = 0.5
_FEW_UPRIGHT = 0.2  # of the time for which wide things were seen
_CROWD_PEOPLE, _CROWD_SHARE = 3, 0.05  # in groups, and of the picture; PETS09 stays below that


class SceneWarnings:
    """Weighs what one camera shows."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._has_spoken = False
        self._time_s: float | None = None
        self._moves, self._moved_s = 0.0, 0.0
        self._upright_s = self._wide_s = self._crowded_s = 0.0

    def camera_moved(self, frame: Frame) -> None:
        """Note that the view has changed too far for the background to be kept."""
        if frame.damaged:  # A smeared picture says nothing about the camera.
            return
        self._moves, self._moved_s = self._recent_moves(frame.time_s) + 1, frame.time_s
        if self._moves > _MOVING_MOVES:
            self._say(frame, _MOVING)

    def is_travelling(self, time_s: float) -> bool:
        """Whether the view changes again and again, so that no foreground can be trusted."""
        return self._moves > _MOVING_MOVES and abs(time_s - self._moved_s) < _ENOUGH_S

    def observe(
        self, frame: Frame, people_in: list[tuple[Blob, int]], size: tuple[int, int]
    ) -> None:
        """Note a frame's blobs, each with its number of people, in a picture of this size."""
        before_s, self._time_s = self._time_s, frame.time_s
        if self._has_spoken or before_s is None or frame.damaged:
            return
        step_s, (width, height) = min(abs(frame.time_s - before_s), _LONGEST_STEP_S), size
        for blob, _ in people_in:
            left, top, right, bottom = blob.box
            if min(left, top, width - right, height - bottom) > 0:
                self._wide_s += step_s * (blob.width > WIDEST_STRIDE * blob.height)
                self._upright_s += step_s * (blob.width < WIDEST_STRIDE * blob.height)
        groups = [(blob, people) for blob, people in people_in if people > 1]
        share = sum(blob.fill * blob.mask.size for blob, _ in groups) / (width * height)
        if share > _CROWD_SHARE and sum(people for _, people in groups) >= _CROWD_PEOPLE:
            self._crowded_s += step_s
        if self._wide_s > _ENOUGH_S and self._upright_s < _FEW_UPRIGHT * self._wide_s:
            self._say(frame, _NOT_UPRIGHT)
        elif self._crowded_s > _ENOUGH_S:
            self._say(frame, _CROWDED)

    def _recent_moves(self, time_s: float) -> float:
        return self._moves * math.exp(-abs(time_s - self._moved_s) / _MOVES_MEMORY_S)

    def _say(self, frame: Frame, message: str) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            self._notify(Health("detector", frame.camera, frame.time_s, message))
