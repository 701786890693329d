"""What a source gives: frames, and news about its own health."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import LsslEdgeError

DAMAGE_NOTICES_A_SECOND = 1 / 60  # A poor link damages frames every second.
DAMAGE_MEANS = "Nobody is matched in them. If it recurs, check the camera's link."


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
class Tags:
    """How a file or stream says that its pictures are to be turned and stretched."""

    clockwise_deg: int = 0
    pixel_aspect: float = 1.0


@dataclass(frozen=True)
class LazyFrame:
    """A frame whose pixels are fetched only if it is wanted, and before the next is asked for."""

    image_bgr: Callable[[], Image | None]
    offset_s: float = 0.0
    """Seconds into its file."""
    tags: Tags = field(default_factory=Tags)
    damaged: bool = False
    is_live: bool = False
    """It may be skipped for a newer one, and its time is that of its arrival."""
    lag_s: float = 0.0
    """How far decoding is behind the camera, where the stream's timestamps tell."""
    pause_s: float = 0.0
    """How long a healthy stream may then be silent."""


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
