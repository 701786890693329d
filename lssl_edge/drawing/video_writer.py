"""Frames to a video file that plays at their true speed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, cast

import cv2

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.ffmpeg import av
from lssl_edge.base.files import PathLike, atomic_output, check_output

if TYPE_CHECKING:
    from av.video.stream import VideoStream

# Each is an encoder, its pixel format and its options, chosen to cost little beside watching.
_H264 = "libx264", "yuv420p", {"preset": "superfast", "crf": "23"}
_VP8 = "libvpx", "yuv420p", {"deadline": "realtime", "cpu-used": "8", "crf": "10", "b": "4M"}
_JPEG = "mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"}
_CODECS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".avi": _JPEG, ".webm": _VP8}
_BT601 = 6  # Without this tag, players take large pictures for BT.709 and shift their colours.
_FPS_RANGE = (0.001, 240.0)  # Above it, frames are left out: no screen would show them.
_LONGEST_GAP_S = 2.0  # A longer gap, as when a camera is lost, is cut out of the video.


class VideoWriter:
    """An open video file. Frames are repeated or left out so that each is shown at its time."""

    def __init__(self, path: Path, partial: Path, fps: float) -> None:
        self.written = 0
        self._path = path
        self._rate = Fraction(min(max(fps, _FPS_RANGE[0]), _FPS_RANGE[1])).limit_denominator(1001)
        # With the index first, a browser starts to play before it has the whole file.
        options = {"movflags": "+faststart"} if path.suffix.lower() in (".mp4", ".mov") else {}
        self._container = av.open(f"file:{partial}", "w", container_options=options)
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._stream: VideoStream | None = None
        self._last: Image | None = None
        self._due_s = 0.0
        self._failure: LsslEdgeError | None = None

    def write(self, image_bgr: Image, time_s: float) -> None:
        """Add a frame. All have one size."""
        if self._last is None or abs(time_s - self._due_s) > _LONGEST_GAP_S:
            self._last, self._due_s = image_bgr, time_s
        places = round((time_s - self._due_s) * self._rate) + 1
        with self._explained():
            for place in range(1, places + 1):
                self._encode(image_bgr if place == places else self._last)
                self._due_s += 1 / self._rate
        self._last = image_bgr

    def finish(self) -> None:
        """Write what the encoder still holds, and the index."""
        with self._explained():
            if self._stream is not None:
                self._container.mux(self._stream.encode(None))
            self._container.close()

    def abandon(self) -> None:
        with suppress(av.FFmpegError):
            self._container.close()

    def _encode(self, image_bgr: Image) -> None:
        rows, columns = image_bgr.shape[:2]
        if rows % 2 or columns % 2:  # Browsers play only 4:2:0, whose sides are even.
            image_bgr = cv2.copyMakeBorder(
                image_bgr, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE
            )
        frame = av.VideoFrame.from_ndarray(image_bgr, format="bgr24")
        stream = self._stream = self._stream or self._add_stream(frame.width, frame.height)
        frame = self._reformatter.reformat(
            frame,
            format=stream.codec_context.pix_fmt,
            dst_colorspace=av.video.reformatter.Colorspace.ITU601,
            threads=1,
        )
        frame.pts, frame.time_base = self.written, 1 / self._rate
        self._container.mux(stream.encode(frame))
        self.written += 1

    def _add_stream(self, width: int, height: int) -> "VideoStream":
        codec, pixel_format, options = _CODECS[self._path.suffix.lower()]
        stream = cast("VideoStream", self._container.add_stream(codec, self._rate, options))
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, pixel_format
        encoder.colorspace = _BT601
        return stream

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self._failure:  # The file has a hole, and must not replace an earlier one.
            raise self._failure
        try:
            yield
        except (av.FFmpegError, av.codec.codec.UnknownCodecError) as error:
            cause = getattr(error, "strerror", f"this FFmpeg lacks {error}")
            remedy = "Free some space" if isinstance(error, OSError) else "End its name in .avi"
            self._failure = LsslEdgeError(f"{self._path}: cannot be written: {cause}. {remedy}.")
            raise self._failure from None


def check_video_path(path: PathLike) -> Path:
    """Refuse a video that could not be written, before the work that fills it."""
    if Path(path).suffix.lower() not in _CODECS:
        raise InputError(f"{path}: is not a video's name. End it in {', '.join(_CODECS)}.")
    return check_output(path)


@contextmanager
def open_video_writer(path: PathLike, fps: float) -> Iterator[VideoWriter]:
    """Open a video, which appears at `path` only when it is complete. Write at least one frame."""
    path = check_video_path(path)
    with atomic_output(path) as partial:
        video = VideoWriter(path, partial, fps)
        try:
            yield video
            video.finish()
        finally:
            video.abandon()
