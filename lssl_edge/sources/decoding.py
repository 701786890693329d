"""FFmpeg's demuxers and decoders, through PyAV: pictures, their timestamps and their faults."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from heapq import heappop, heappush
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.ffmpeg import ANY_TAGS, av
from lssl_edge.base.limits import MAX_FRAME_PIXELS
from lssl_edge.base.runtime import usable_cores
from lssl_edge.sources.frame import Tags

if TYPE_CHECKING:
    from av.video.stream import VideoStream

_MOST_THREADS = 4  # Each one holds back a frame, and costs its memory.
_MOST_FAILED_READS = 100  # In a row. A demuxer may find its place again after a few.
_TS_PACKET_BYTES = (188, 192, 204)  # plain, with Blu-ray's timecode, with error correction
_JOINED_IMAGES = ("mjpeg", "mpjpeg", "jpeg_pipe")  # FFmpeg makes up their timestamps.
_UNSPECIFIED = 2
_MATRICES = (1, 4, 5, 6, 7, 9)  # H.273's numbers for BT.709, FCC, BT.601, SMPTE 240M and BT.2020


class UnusableVideoError(LsslEdgeError):
    """FFmpeg opened it, but it holds no video that can be used. The caller adds its name."""


@dataclass(frozen=True)
class Picture:
    """A decoded frame, whose conversion to BGR waits until it is known to be wanted."""

    frame: av.VideoFrame
    stamp_s: float | None
    damaged: bool
    """It had errors, or is predicted from a frame that had."""
    follows_loss: bool = False
    """Something just before it could not be decoded at all."""


class Video:
    """The video stream of an open file or address."""

    def __init__(self, source: Any, options: Mapping[str, str] | None = None, **how: Any) -> None:
        """`source` is a `Path`, an address or a file object. `how` is passed to `av.open`."""
        limit = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self.container: av.container.InputContainer = av.open(
            # The prefix keeps FFmpeg from taking a file's name for an address.
            f"file:{source.absolute()}" if isinstance(source, Path) else source,
            "r",
            options=limit,
            # PyAV would have missing timestamps invented, for which FFmpeg reads far ahead.
            container_options={"fflags": "-genpts", **(options or {})},
            **ANY_TAGS,
            **how,
        )
        try:
            self.stream = self._video_stream()
        except UnusableVideoError:
            self.container.close()
            raise
        self.format = self.container.format.name.split(",")[0]
        decoder = self._decoder = self.stream.codec_context
        decoder.options = limit
        decoder.thread_type = av.codec.context.ThreadType.FRAME
        decoder.thread_count = min(usable_cores(), _MOST_THREADS)
        self._converter: tuple[tuple[int, int, str], av.filter.Graph] | None = None
        self._packets, self._last_tick, self._step_ticks, self._end_s = 0, 0, 1, 0.0
        self._broke_off = False

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *_: object) -> None:
        self.container.close()

    @property
    def fps(self) -> float:
        """As stated, or 0."""
        # A bare stream's average is the demuxer's default of 25; its own headers know better.
        is_bare = self.format in ("h264", "hevc", "m4v", "mpegvideo")
        stated = self._decoder.framerate if is_bare else None
        return float(stated or self.stream.average_rate or self.stream.guessed_rate or 0)

    @property
    def frames(self) -> int:
        """As stated, or as follows from the duration; or 0."""
        return self.stream.frames or max(round(self.duration_s * self.fps), 0)

    @property
    def clock_may_jump(self) -> bool:
        """Whether its timestamps are a device's clock, which may be set, as in MPEG-TS and -PS."""
        return av.format.Flags.ts_discont in av.format.Flags(self.container.format.flags)

    @property
    def duration_s(self) -> float:
        return (self.container.duration or 0) / av.time_base

    @property
    def size_bytes(self) -> int:
        """As stated, or 0."""
        return max(self.container.size or 0, 0)

    def pictures(self) -> Iterator[Picture]:
        """Every frame that can be decoded. Errors end it only if nothing more can be read."""
        tick_s = float(self.stream.time_base or 0)
        is_stamped = self.format not in _JOINED_IMAGES
        corrupt_ticks: list[float] = []  # A heap: frames come out later, and in another order.
        damaged = failed = suspect = begun = False
        for packet in self._packets_then_flush():
            if packet is not None:
                if packet.is_corrupt or suspect:
                    heappush(corrupt_ticks, -math.inf if packet.pts is None else packet.pts)
                # A loss is often marked one packet early, and only H.264's decoder then finds it.
                suspect = packet.is_corrupt and self._decoder.name != "h264"
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError:
                failed = True
                continue
            for frame in frames:
                tick = frame.dts if frame.pts is None else frame.pts
                damaged = frame.is_corrupt or ((damaged or failed) and not frame.key_frame)
                while corrupt_ticks and (tick is None or corrupt_ticks[0] <= tick):
                    heappop(corrupt_ticks)
                    damaged = True
                stamp_s = tick * tick_s if is_stamped and tick is not None else None
                yield Picture(frame, stamp_s, damaged, failed and begun)
                failed, begun = False, True  # A stream may begin between two key frames.

    def to_bgr(self, picture: Picture) -> Image:
        """`[H,W,3]`, as stored: neither turned nor stretched."""
        frame = picture.frame
        # Cameras write reserved values here, which FFmpeg's converter would refuse.
        frame.color_trc = frame.color_primaries = _UNSPECIFIED
        if frame.colorspace not in _MATRICES and not frame.format.is_rgb:
            frame.colorspace = _UNSPECIFIED
        layout = frame.width, frame.height, frame.format.name
        if self._converter is None or self._converter[0] != layout:
            self._converter = layout, _bgr_converter(frame)
        self._converter[1].vpush(frame)
        return np.ascontiguousarray(self._converter[1].vpull().to_ndarray())

    def tags(self, picture: Picture) -> Tags:
        """How a player would turn and stretch it."""
        clockwise_deg = -90 * round(picture.frame.rotation / 90) % 360
        pixel_aspect = self.stream.sample_aspect_ratio or self._decoder.sample_aspect_ratio
        return Tags(clockwise_deg, float(pixel_aspect or 1))

    def was_cut_short(self) -> bool:
        """After the last picture of a file: whether its container promised more."""
        if self._broke_off:
            return True
        if self.format == "mov":
            return self._packets < len(self.stream.index_entries)
        if self.format == "avi":  # It states ticks, or 2**30 if it was written to a pipe.
            return self._last_tick + self._step_ticks < self.stream.frames < 2**30
        if self.format == "mpegts":
            return all(self.size_bytes % size for size in _TS_PACKET_BYTES)
        states_its_end = self.format in ("matroska", "flv")
        return states_its_end and self.duration_s - self._end_s > 1.5 / (self.fps or 1)

    def _video_stream(self) -> "VideoStream":
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self.container.streams.video if not s.disposition & cover]
        if not streams or self.container.format.name == "tty":  # FFmpeg renders text as a film.
            raise UnusableVideoError("is not a video")
        decoder = streams[0].codec_context
        if decoder is None:
            raise UnusableVideoError("is encrypted, or in a codec that FFmpeg lacks")
        if decoder.width * decoder.height > MAX_FRAME_PIXELS:
            raise UnusableVideoError(
                f"{decoder.width}x{decoder.height} pixels is past the limit of "
                f"{MAX_FRAME_PIXELS:,} a frame"
            )
        return streams[0]

    def _packets_then_flush(self) -> Iterator["av.Packet[VideoStream] | None"]:
        failures = 0
        while failures < _MOST_FAILED_READS:
            try:
                for packet in self.container.demux(tuple(self.container.streams)):
                    if not packet.size:  # PyAV ends with an empty packet for each stream.
                        continue
                    failures, self._broke_off = 0, packet.is_corrupt
                    if packet.pts is not None and packet.time_base:
                        end_s = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                        self._end_s = max(self._end_s, end_s)
                    if packet.stream_index == self.stream.index:
                        self._step_ticks = max((packet.dts or 0) - self._last_tick, 1)
                        self._packets, self._last_tick = self._packets + 1, packet.dts or 0
                        yield cast("av.Packet[VideoStream]", packet)
                break
            except av.FFmpegError as error:
                self._broke_off = True
                failures += 1 if isinstance(error, av.InvalidDataError) else _MOST_FAILED_READS
        yield None


def _bgr_converter(like: av.VideoFrame) -> av.filter.Graph:
    """A filter graph reuses its buffers, and so takes a third of the time of `reformat`."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=like.width, height=like.height, format=like.format, time_base=Fraction(1)
    )
    steps = graph.add("scale", "flags=bicubic"), graph.add("format", "bgr24")
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph
