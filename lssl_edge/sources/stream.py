"""Webcams and streams. Each is read by its own thread, and only its newest frame is kept."""

import math
import threading
import time
from collections import deque
from contextlib import closing

import cv2

from lssl_edge.base.ffmpeg import av
from lssl_edge.base.times import duration_text
from lssl_edge.sources.addresses import Address
from lssl_edge.sources.connection import OPEN_TIMEOUT_S, Access, Connector
from lssl_edge.sources.frame import (
    DAMAGE_MEANS,
    DAMAGE_NOTICES_A_SECOND,
    CameraError,
    Frame,
    Health,
    LazyFrame,
    RateLimiter,
    RefusedError,
)
from lssl_edge.sources.live import Arrivals, ask_for_webcam, stream_arrivals, webcam_arrivals
from lssl_edge.sources.names import Live
from lssl_edge.sources.shape import Shape, Straightener
from lssl_edge.sources.timing import Clock

READ_TIMEOUT_S = 5.0
REFUSED_WAITS_S = (60.0, 1800.0)
"""After the first refusal, which may be a camera that is starting, and after each later one.
Cameras commonly lock an account after five refusals in half an hour."""

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 4.0  # so a restarted camera is back within ten seconds
_STEADY_S = 10.0  # A connection that lasted this long resets the wait.


class LiveReader:
    """Reads one live source, and reconnects until it is closed."""

    def __init__(
        self,
        source: Live,
        fps: float | None,
        shape: Shape,
        access: Access,
        arrived: threading.Event,
    ) -> None:
        self.source = source
        self.received = 0
        """Frames that the camera has sent."""
        self.lag_s = 0.0
        """How far decoding is behind the camera, where the stream's timestamps tell."""
        self.finished = False
        """Only an HTTP address of an ordinary file ever finishes."""
        self.fault: CameraError | None = None
        """Why it is not sending."""
        self._fps, self._access, self._arrived = fps, access, arrived
        self._limiter, self._straighten = RateLimiter(fps), Straightener(shape)
        self._clock, self._damage = Clock(), RateLimiter(DAMAGE_NOTICES_A_SECOND)
        self._newest: deque[Frame] = deque(maxlen=1)
        self._news: deque[Health] = deque()
        self._was_up = False
        if not isinstance(source.device, Address):
            ask_for_webcam(source.device)
        self._start_thread()

    def take(self) -> tuple[Frame | None, list[Health]]:
        """The newest frame, if there is one that was not taken yet, and the news since."""
        if time.monotonic() > self._overdue_s:
            # FFmpeg cannot be interrupted, and waits for as long as a camera sends anything at
            # all. So its thread is left to end by itself, and a new one connects again.
            self._dismissed.set()
            self._lose(CameraError(f"sent no frame for {self._timeout_s:.0f} seconds"))
            self._start_thread()
        news = [self._news.popleft() for _ in range(len(self._news))]
        return (self._newest.pop() if self._newest else None), news

    def age_s(self, frame: Frame) -> float:
        """How long ago a frame was decoded."""
        return self._clock.elapsed_s() - frame.offset_s

    def close(self) -> None:
        """Ask the thread to stop."""
        self._dismissed.set()
        self._overdue_s = math.inf

    def join(self) -> None:
        """Wait briefly for a stream, whose thread may be waiting for a dead camera."""
        # A thread that returns from OpenCV while Python shuts down aborts the process.
        self._thread.join(0.5 if isinstance(self.source.device, Address) else OPEN_TIMEOUT_S)

    def _start_thread(self) -> None:
        self._expect_frame(math.inf)
        self._dismissed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[self._dismissed], daemon=True)
        self._thread.start()

    def _expect_frame(self, within_s: float) -> None:
        # A webcam's driver has its own timeout, and holds the device until then.
        self._timeout_s = within_s if isinstance(self.source.device, Address) else math.inf
        self._overdue_s = time.monotonic() + self._timeout_s

    def _run(self, dismissed: threading.Event) -> None:
        device, wait_s, refusals = self.source.device, _FIRST_WAIT_S, 0
        place = Connector(device, self._access) if isinstance(device, Address) else device
        while not dismissed.is_set():
            began_s, received = time.monotonic(), self.received
            self._expect_frame(2 * OPEN_TIMEOUT_S)
            try:
                if isinstance(place, Connector):
                    return self._read(stream_arrivals(place, self._fps), dismissed)
                return self._read(webcam_arrivals(place), dismissed)
            except CameraError as error:
                fault = error
            except (cv2.error, av.FFmpegError):  # Their texts may quote the address.
                fault = CameraError("sent something that cannot be decoded")
            if dismissed.is_set():
                break
            self._expect_frame(math.inf)
            if self.received > received:
                refusals = 0
                wait_s = _FIRST_WAIT_S if time.monotonic() - began_s > _STEADY_S else wait_s
            if isinstance(fault, RefusedError):
                pause_s, refusals = REFUSED_WAITS_S[min(refusals, 1)], refusals + 1
                self._lose(fault, f" in {duration_text(pause_s)}, so as not to be locked out")
            else:
                pause_s, wait_s = wait_s, min(2 * wait_s, _LONGEST_WAIT_S)
                self._lose(fault)
            dismissed.wait(pause_s)
        return None

    def _read(self, arrivals: Arrivals, dismissed: threading.Event) -> None:
        start_s = None
        with closing(arrivals):
            while True:
                try:
                    arrival = next(arrivals)
                except StopIteration as end:
                    return self._finish(whole=end.value)
                if dismissed.is_set():
                    return None
                self._expect_frame(math.inf)
                start_s = start_s or self._clock.now_s()
                if arrival.is_live:
                    self._publish(arrival, self._clock.now_s())
                else:
                    self._publish(arrival, start_s + arrival.offset_s)
                    while self._newest and not dismissed.wait(0.001):
                        pass
                self._expect_frame(READ_TIMEOUT_S + arrival.pause_s)

    def _publish(self, arrival: LazyFrame, time_s: float) -> None:
        self.received, self.lag_s = self.received + 1, arrival.lag_s
        if not self._limiter.wants(time_s) or (image := arrival.image_bgr()) is None:
            return
        image = self._straighten(image, arrival.tags)
        if self.fault or not self._was_up:
            kind = "camera_back" if self.fault else "camera_up"
            self.fault, self._was_up = None, True
            self._tell(kind, f"is sending {image.shape[1]}x{image.shape[0]} frames.")
        if arrival.damaged and self._damage.wants(time_s):
            self._tell("damaged", f"sends damaged frames. {DAMAGE_MEANS}")
        frame = Frame(
            self.source.camera,
            image,
            self.received,
            time_s,
            offset_s=self._clock.elapsed_s(),
            damaged=arrival.damaged,
            stretch_xy=self._straighten.stretch_xy,
        )
        self._newest.append(frame)
        self._arrived.set()

    def _finish(self, whole: bool) -> None:
        self._expect_frame(math.inf)
        if not whole:
            self._tell("truncated", f"is truncated after frame {self.received}.")
        self._tell("ended", f"ended after {self.received} frames.")
        self.finished = True

    def _lose(self, fault: CameraError, when: str = "") -> None:
        """Announce a loss once, and again only if it turns out to need the user."""
        if self.fault is None or type(fault) not in (CameraError, type(self.fault)):
            self._tell("camera_lost", f"{fault}. Trying again{when}.")
        self.fault = fault

    def _tell(self, kind: str, what: str) -> None:
        message = f"{self.source.label} {what}"
        self._news.append(Health(kind, self.source.camera, self._clock.now_s(), message))
        self._arrived.set()
