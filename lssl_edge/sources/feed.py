"""Several cameras as one stream of frames."""

import heapq
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import takewhile

from lssl_edge.base.errors import InputError
from lssl_edge.sources.addresses import Address
from lssl_edge.sources.connection import OPEN_TIMEOUT_S, Access
from lssl_edge.sources.frame import Frame, Health, Notify, RefusedError, UntrustedError, ignore
from lssl_edge.sources.names import Live
from lssl_edge.sources.playlist import Player, Playlist, Processed, placed
from lssl_edge.sources.shape import Shape
from lssl_edge.sources.stream import LiveReader

HEALTH_INTERVAL_S = 10.0
_LEAST_PREVIEW_S = 60.0  # however few seconds are watched
_POLL_S = 0.1  # how soon a request to stop is noticed while no camera sends


@dataclass(frozen=True)
class Feed:
    """Recordings give every frame, in time order; live sources take turns with their newest."""

    playlists: Sequence[Playlist] = ()
    live: Sequence[Live] = ()
    fps: float | None = None
    """Keep at most this many frames a second of each camera."""
    seconds: float | None = None
    """Stop after this much of each camera, counted from its first frame."""
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    access: Mapping[str, Access] = field(default_factory=dict)
    processed: Processed | None = None
    """The gallery's footage, by which a recording that has no start time is placed."""
    wanted: Mapping[str, Callable[[int], bool]] = field(default_factory=dict)
    """For some recorded cameras, whether to use the frame with a number."""

    @property
    def cameras(self) -> list[str]:
        """The cameras' names."""
        return [p.camera for p in self.playlists] + [source.camera for source in self.live]

    def frame_rate(self, camera: str) -> float | None:
        """How many frames a second a camera gives, if that is known beforehand."""
        clips = (clip for p in self.playlists if p.camera == camera for clip in p.clips)
        rates = [clip.recording.fps for clip in clips if clip.recording][:1]
        return min([*rates, self.fps] if self.fps else rates, default=None)

    def expected_frames(self) -> int | None:
        """About how many frames will come, if that can be known."""
        total = 0.0
        for playlist in self.playlists:
            left_s = self.seconds or float("inf")
            for clip in playlist.clips:
                if not (clip.recording and clip.recording.frames):
                    return None
                used_s = min(clip.recording.duration_s, left_s)
                total += used_s * min(clip.recording.fps, self.fps or float("inf"))
                left_s -= used_s
        return None if self.live else round(total)

    def frames(self, notify: Notify, stop: threading.Event) -> Generator[Frame, None, None]:
        """All frames until `stop` is set. `notify` is called in the caller's thread."""
        streams, played = [], set[str]()
        for playlist in placed(self.playlists, self.processed):
            shape = self.shapes.get(playlist.camera, Shape())
            player = Player(playlist, self.fps, shape, notify, self.processed, played)
            streams.append(self._limited(player.frames(self.wanted.get(playlist.camera))))
        recorded = heapq.merge(*streams, key=lambda frame: frame.time_s)
        if self.live:
            yield from self._with_live(recorded, notify, stop)
        for frame in recorded:
            if stop.is_set():
                return
            yield frame

    def preview(self, camera: str, stop: threading.Event, first: int) -> Iterator[Frame]:
        """A recorded camera's frames from number `first` on, as far as the run needs to look."""
        playlists = [playlist for playlist in self.playlists if playlist.camera == camera]
        again = Feed(playlists, shapes=self.shapes, wanted={camera: lambda n: n >= first})
        last = max(self.seconds or math.inf, _LEAST_PREVIEW_S) * (again.frame_rate(camera) or 1)
        frames = again.frames(ignore, stop) if first < last else ()
        return takewhile(lambda frame: frame.number < last, frames)

    def _limited(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        end_s = None
        for frame in frames:
            if end_s is None:
                end_s = frame.time_s + (self.seconds or float("inf")) - 1e-4
            if frame.time_s >= end_s:
                return
            yield frame

    def _with_live(
        self, recorded: Iterator[Frame], notify: Notify, stop: threading.Event
    ) -> Iterator[Frame]:
        arrived = threading.Event()
        cameras = []
        for source in self.live:
            shape = self.shapes.get(source.camera, Shape())
            access = self.access.get(source.camera, Access())
            reader = LiveReader(source, self.fps, shape, access, arrived)
            cameras.append(_Camera(reader, notify, self.seconds or math.inf))
        with ExitStack() as stack:
            for camera in cameras:
                stack.callback(camera.reader.join)
            for camera in cameras:
                stack.callback(camera.reader.close)
            while not stop.is_set():
                arrived.clear()
                for camera in cameras:
                    yield from camera.turn()
                if all(c.done or (c.is_absent_webcam and not self.playlists) for c in cameras):
                    break
                if (frame := next(recorded, None)) is not None:
                    yield frame
                else:
                    arrived.wait(_POLL_S)
        if not (stop.is_set() or self.playlists or any(c.reader.received for c in cameras)):
            raise InputError(" ".join(camera.failure for camera in cameras))


class _Camera:
    """A live reader as the consumer sees it: its frames, its news and its running figures."""

    def __init__(self, reader: LiveReader, notify: Notify, seconds: float) -> None:
        self.reader = reader
        self.done = False
        self._notify, self._seconds = notify, seconds
        self._made_s = time.monotonic()
        self._first_s: float | None = None
        self._deadline_s = math.inf
        self._begin_interval()

    @property
    def is_absent_webcam(self) -> bool:
        reader = self.reader
        is_webcam = not isinstance(reader.source.device, Address)
        return is_webcam and reader.fault is not None and not reader.received

    @property
    def failure(self) -> str:
        return f"{self.reader.source.label}: no frame came. It {self.reader.fault}."

    def turn(self) -> Iterator[Frame]:
        if self.done:
            return
        ended = self.reader.finished or self._has_had_its_chance()
        frame, news = self.reader.take()
        for health in news:
            self._notify(health)
        if frame is not None and self._first_s is None:
            self._first_s, self._deadline_s = frame.time_s, time.monotonic() + self._seconds
        if frame is not None and frame.time_s - (self._first_s or 0) >= self._seconds - 1e-4:
            ended = True
        elif frame is not None and not (news and news[-1].kind == "camera_lost"):
            taken_s, waited_s = time.monotonic(), self.reader.age_s(frame)
            yield frame
            self._processed += 1
            self._delay_s += self.reader.lag_s + waited_s + time.monotonic() - taken_s
        if ended:
            self.done = True
            self.reader.close()
        elif time.monotonic() - self._began_s >= HEALTH_INTERVAL_S:
            self._notify(self._health())
            self._begin_interval()

    def _has_had_its_chance(self) -> bool:
        """Whether a camera that is not sending has used up a run's `seconds`."""
        if self.reader.fault is None or self._seconds == math.inf:
            return False
        if self._first_s is not None:
            return time.monotonic() >= self._deadline_s
        hopeless = isinstance(self.reader.fault, RefusedError | UntrustedError)
        return hopeless or time.monotonic() - self._made_s >= max(self._seconds, OPEN_TIMEOUT_S)

    def _begin_interval(self) -> None:
        self._began_s, self._received_before = time.monotonic(), self.reader.received
        self._processed, self._delay_s = 0, 0.0

    def _health(self) -> Health:
        elapsed_s = time.monotonic() - self._began_s
        figures = {
            "camera_fps": round((self.reader.received - self._received_before) / elapsed_s, 1),
            "processed_fps": round(self._processed / elapsed_s, 1),
            "delay_s": round(self._delay_s / max(self._processed, 1), 3),
        }
        message = "{processed_fps} of {camera_fps} frames a second, {delay_s} s behind."
        camera = self.reader.source.camera
        return Health("health", camera, time.time(), message.format(**figures), figures)
