"""A camera's `time_s`, mended where it repeats or steps back, and doubted where it looks wrong."""

from collections import deque
from statistics import median

from lssl_edge.base.errors import warn

LONGEST_STEP_S = 2.5  # between frames; after that a walker could be anywhere in a room

_ASSUMED_STEP_S = 0.1  # until the clock has shown its own
_STEPS_KEPT = 15  # so many steps, all too long, are no pause but the camera's rate
_FASTEST_FPS, _BURST = 125, 100  # No camera is faster for more frames than a buffer holds.
_JITTER_S = 1.0  # a clock that goes back further has been set


class Clock:
    """Gives each frame of one camera a later time than the last, unless its clock was set back."""

    def __init__(self, camera: str) -> None:
        self.step_s = _ASSUMED_STEP_S
        """The usual time from one frame to the next."""
        self._camera = camera
        self._steps_s: deque[float] = deque(maxlen=_STEPS_KEPT)
        self._given_s: float | None = None
        self._mended_s = 0.0
        self._frames = 1  # since the given time last advanced
        self._faults = self._hurried = 0
        self._told = False

    def mend(self, time_s: float) -> float:
        """The time at which to place the next frame."""
        if self._given_s is None or time_s < self._given_s - _JITTER_S:
            if self._given_s is not None:
                self._note_fault("goes back again and again")
            self._given_s = self._mended_s = time_s
            self._frames = 1
            return time_s
        if time_s > self._given_s:
            self._steps_s.append((time_s - self._given_s) / self._frames)
            self.step_s, self._given_s, self._frames = median(self._steps_s), time_s, 1
            self._mended_s = max(time_s, self._mended_s + self.step_s / 10)
            if len(self._steps_s) == _STEPS_KEPT and min(self._steps_s) > LONGEST_STEP_S:
                self._tell(
                    f"advances by {self.step_s:g} for each frame, too much to follow anyone. If "
                    "that is milliseconds, divide by 1000; if not, give at least a frame a second."
                )
            self._hurried = self._hurried + 1 if self.step_s < 1 / _FASTEST_FPS else 0
            if self._hurried > _BURST:
                self._tell(
                    "advances faster than a camera's frames, so nobody stays long enough to count. "
                    "For a file, give frame number / frame rate, and not time.time()."
                )
            return self._mended_s
        self._note_fault("is constant or rounded" if time_s == self._given_s else "is out of order")
        self._frames += 1
        self._mended_s += self.step_s
        return self._mended_s

    def _note_fault(self, fault: str) -> None:
        self._faults += 1
        if self._faults >= _STEPS_KEPT:
            self._tell(
                f"{fault}, so times are estimated. Give each frame's own time in seconds, with its "
                "fraction, in order, and each camera its own name."
            )

    def _tell(self, cause: str) -> None:
        if not self._told:
            self._told = True
            warn(f"camera {self._camera}: time_s {cause}")
