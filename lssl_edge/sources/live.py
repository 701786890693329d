"""The frames of one connection to a webcam, a stream, a snapshot address or a web server's file."""

import math
import sys
import time
from collections.abc import Generator
from functools import partial

import cv2

from lssl_edge.base.limits import MAX_FRAME_PIXELS
from lssl_edge.sources.connection import Connector
from lssl_edge.sources.decoding import Video
from lssl_edge.sources.frame import CameraError, LazyFrame
from lssl_edge.sources.timing import ASSUMED_FPS, Lag, Pacer, Timeline, credible_fps

SNAPSHOT_FPS = 10.0  # Tracks need about 7 frames a second.
_MOST_MISSED_SNAPSHOTS = 3  # in a row; a camera that is busy for a moment is not lost
_MOST_LAG_S = 5.0
_FRAGMENTED = ("mov", "hls", "flv", "mpegts", "matroska")
_FRAGMENT_S = 10.0  # the longest that servers commonly make
_FAKE_LENGTH_BYTES = 2**30  # Some cameras announce an endless stream as a very long file.
_ALLOW_ON_MACOS = (
    ", or this terminal may not use it yet. Allow that in System Settings, under Privacy & "
    "Security and Camera, and run this again"
)


Arrivals = Generator[LazyFrame, None, bool]
"""Raises `CameraError` when a live source fails. A file ends, and returns whether it was whole."""


def open_webcam(device: int | str) -> cv2.VideoCapture:
    """Open a webcam by its number or its device file."""
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # Each failed attempt would print lines.
    if isinstance(device, int):
        return cv2.VideoCapture(device)
    return cv2.VideoCapture(device, cv2.CAP_V4L2)


def ask_for_webcam(device: int | str) -> None:
    """OpenCV can show macOS's request for permission only from the main thread."""
    if sys.platform == "darwin":
        open_webcam(device).release()


def webcam_arrivals(device: int | str) -> Arrivals:
    """A webcam's frames, through OpenCV."""
    capture = open_webcam(device)
    try:
        if not capture.isOpened():
            remedy = _ALLOW_ON_MACOS if sys.platform == "darwin" else ""
            raise CameraError(f"cannot be opened: it is absent or in use{remedy}")
        width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > MAX_FRAME_PIXELS:
            raise CameraError(f"is refused: it is past the limit of {MAX_FRAME_PIXELS:,} pixels")
        while capture.grab():
            yield LazyFrame(lambda: capture.retrieve()[1], is_live=True)
        raise CameraError("stopped sending")
    finally:
        capture.release()


def stream_arrivals(connector: Connector, fps: float | None) -> Arrivals:
    """An address's frames. One that gives a single image is asked again, `fps` times a second."""
    interval_s, excuses = 1 / (fps or SNAPSHOT_FPS), 0
    while True:
        due_s, count = time.monotonic() + interval_s, 0
        try:
            with connector.open() as video:
                is_image = video.format.endswith("_pipe")
                is_file = not is_image and _has_an_end(video)
                pause_s = interval_s if is_image else _FRAGMENT_S * (video.format in _FRAGMENTED)
                for arrival in _arrivals(video, is_file, pause_s):
                    count += 1
                    yield arrival
                if count and (is_file or count <= video.stream.frames > 1):
                    return not video.was_cut_short()
            if count != 1 or not (is_image or video.format in ("mjpeg", "mpjpeg")):
                raise CameraError("stopped sending" if count else "sent no frame that decodes")
            excuses = _MOST_MISSED_SNAPSHOTS
        except CameraError as error:
            if not excuses or type(error) is not CameraError:
                raise
            excuses -= 1
        time.sleep(max(due_s - time.monotonic(), 0))


def _has_an_end(video: Video) -> bool:
    if video.format == "hls":
        return video.duration_s > 0
    if video.format in ("rtsp", "mpjpeg", "mjpeg"):
        return False
    return video.size_bytes > 0 and (
        video.size_bytes < _FAKE_LENGTH_BYTES or video.stream.frames > 1
    )


def _arrivals(video: Video, is_file: bool, pause_s: float) -> Generator[LazyFrame, None, None]:
    timeline, lag, pacer = Timeline(1 / (credible_fps(video.fps) or ASSUMED_FPS)), Lag(), Pacer()
    # Sent without a length, a file looks like live MP4 until that passes its first fragment.
    stated = video.stream.frames if video.stream.frames > 1 else 0
    for index, picture in enumerate(video.pictures()):
        offset_s, lag_s = timeline.advance(picture.stamp_s), 0.0
        in_file = is_file or index < stated
        if video.format == "rtsp" and picture.stamp_s is not None:
            if (lag_s := lag.update(picture.stamp_s, time.monotonic())) > _MOST_LAG_S:
                raise CameraError("is decoded too slowly to keep up: use its smaller substream")
        elif video.format in _FRAGMENTED and not in_file:
            time.sleep(pacer.wait_s(offset_s, time.monotonic()))
        image, tags = partial(video.to_bgr, picture), video.tags(picture)
        # To connect to a file again would repeat it, so only FFmpeg's timeout may end it.
        silence_s = math.inf if in_file else pause_s
        yield LazyFrame(image, offset_s, tags, picture.damaged, not in_file, lag_s, silence_s)
