"""What a source gives: frames, and news about its own health."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import LsslEdgeError


@dataclass(frozen=True)
class Frame:
    """One picture of one camera. All of a camera's frames have the size of its first."""

    camera: str
    image_bgr: Image
    number: int
    """From 1 within the camera, as in MOT files. Frames that were left out keep their numbers."""
    time_s: float
    """UTC, in seconds since 1970."""
    file: Path | None = None
    """The video or image folder that it comes from; None if it is live."""
    offset_s: float = 0.0
    """Seconds into `file`, or since a live source was started."""
    damaged: bool = False
    """The decoder had to make up a part of it."""
    stretch_xy: tuple[float, float] = (1.0, 1.0)
    """Its size over the stored one, where a file's own tag says that pixels are not square."""


@dataclass(frozen=True)
class Health:
    """Something that happened to a camera. docs/events.md lists the kinds."""

    kind: str
    camera: str | None
    time_s: float
    message: str
    figures: Mapping[str, float] = field(default_factory=dict)


class CameraError(LsslEdgeError):
    """Why a live source gives no frames: the end of a sentence that begins with its name."""


class RefusedError(CameraError):
    """The camera refused the password. Asking again soon would get us locked out."""


class UntrustedError(CameraError):
    """The camera's certificate is not trusted."""


Notify = Callable[[Health], None]


def ignore(news: object) -> None:
    """The `Notify` that does nothing."""


class RateLimiter:
    """Picks frames so that at most `fps` a second remain; all of them if that is None."""

    def __init__(self, fps: float | None) -> None:
        self._interval_s = 1 / fps if fps else 0.0
        self._due_s = -float("inf")

    def wants(self, time_s: float) -> bool:
        """Whether to keep the frame at this time."""
        early_s = self._due_s - time_s
        if 0.01 * self._interval_s < early_s <= 2 * self._interval_s:  # further: the clock jumped
            return False
        on_schedule = abs(early_s) < self._interval_s
        self._due_s = (self._due_s if on_schedule else time_s) + self._interval_s
        return True


class DamageNotices:
    """Says when damage begins, at most once a minute, since a poor link damages every second."""

    _INTERVAL_S = 60.0
    MEANING = "Nobody is matched in them. If it recurs, check the camera's link."

    def __init__(self) -> None:
        self._limiter = RateLimiter(1 / self._INTERVAL_S)

    def due(self, damaged: bool, time_s: float) -> bool:
        return damaged and self._limiter.wants(time_s)
