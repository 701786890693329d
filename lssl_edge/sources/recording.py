"""Video files and image folders: every frame, each with its time within the recording."""

import hashlib
import time
from collections.abc import Callable, Iterator
from configparser import ConfigParser, Error
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.ffmpeg import av
from lssl_edge.base.images import IMAGE_SUFFIXES, read_image
from lssl_edge.base.kinds import refuse_other_kind
from lssl_edge.base.text import text_encoding
from lssl_edge.base.times import DAY_S, duration_text, parse_time
from lssl_edge.sources.decoding import UnusableVideoError, Video
from lssl_edge.sources.frame import DAMAGE_MEANS, DAMAGE_NOTICES_A_SECOND, LazyFrame, RateLimiter
from lssl_edge.sources.names import files_in, is_sequence
from lssl_edge.sources.timing import ASSUMED_FPS, Timeline, credible_fps, without_stray_stamps

_SAMPLES, _SAMPLE_BYTES = 16, 2**16  # Galleries store fingerprints, so these may never change.
_JUMP_S = 10.0  # FFmpeg's own threshold for a discontinuity
_EARLIEST_SET_CLOCK_S = 1e9  # 2001: a clock that was never set begins in 1904, 1970 or 2000
_UNREADABLE = (
    "no frame can be read: it is empty, truncated, still being recorded, encrypted or not a video. "
    "Copy or export it again."
)

Report = Callable[[str, str], None]
"""Takes the kind of a fault and a message."""


@dataclass(frozen=True)
class Recording:
    """A video file or a folder of images that was found to be readable."""

    path: Path
    fps: float
    frames: int
    """As the file states it; 0 if it does not."""
    images: tuple[Path, ...] = ()
    fps_is_given: bool = False
    """The user's rate overrules the file's timestamps."""
    created_s: float | None = None
    """When its container says that it was made, in UTC."""

    @property
    def duration_s(self) -> float:
        return self.frames / self.fps

    def fingerprint(self) -> str:
        """The same for every copy of this recording, from a megabyte spread over each file."""
        files = self.images or (self.path,)
        digest = hashlib.sha256(str(len(files)).encode())
        for path in files[:: max(1, len(files) // _SAMPLES)]:
            size = path.stat().st_size
            digest.update(str(size).encode())
            with path.open("rb") as file:
                for offset in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                    file.seek(offset)
                    digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()[:32]

    def lazy_frames(self, report: Report) -> Iterator[LazyFrame]:
        """Every frame in order."""
        return self._image_lazy_frames(report) if self.images else self._video_lazy_frames(report)

    def _image_lazy_frames(self, report: Report) -> Iterator[LazyFrame]:
        def decode(path: Path) -> Image | None:
            try:
                return read_image(path)
            except InputError as error:
                report("damaged", f"skipped {error}")
                return None

        for index, path in enumerate(self.images):
            yield LazyFrame(partial(decode, path), index / self.fps)
        if len(self.images) < self.frames:
            report("truncated", self._cut_message(len(self.images)))

    def _video_lazy_frames(self, report: Report) -> Iterator[LazyFrame]:
        timeline, notices = Timeline(1 / self.fps), RateLimiter(DAMAGE_NOTICES_A_SECOND)
        count, before_s = 0, 0.0
        with _open_video(self.path) as video:
            may_jump = video.clock_may_jump and not self.fps_is_given
            for picture in without_stray_stamps(video.pictures()):
                stamp_s = picture.stamp_s
                offset_s = count / self.fps if self.fps_is_given else timeline.advance(stamp_s)
                count += 1
                if may_jump and offset_s - before_s > _JUMP_S + 1 / self.fps:
                    report(
                        "frame_rate",
                        f"{self.path}: its timestamps jump by {duration_text(offset_s - before_s)} "
                        f"at frame {count}. Jumps are taken for pauses in recording; if they are "
                        f"not, give --source-fps {self.fps:g}.",
                    )
                    may_jump = False
                before_s = offset_s
                image = partial(video.to_bgr, picture)
                yield LazyFrame(image, offset_s, video.tags(picture), picture.damaged)
                if (picture.damaged or picture.follows_loss) and notices.wants(offset_s):
                    where = f"{self.path}: has damaged frames from frame {count}."
                    report("damaged", f"{where} {DAMAGE_MEANS}")
            cut_short = video.was_cut_short()
        if cut_short:
            report("truncated", self._cut_message(count))
        elif not self.fps_is_given and count > 2 and timeline.believed < (count - 1) / 2:
            report(
                "frame_rate",
                f"{self.path}: its timestamps are missing or not credible, so {self.fps:g} frames "
                "a second were assumed. Give --source-fps if that is wrong.",
            )

    def _cut_message(self, count: int) -> str:
        stated = f" of {self.frames}" if self.frames > count else ""
        return f"{self.path}: is truncated after frame {count}{stated}. Copy or export it again."


def open_recording(path: Path, fps: float | None = None) -> Recording:
    """Check a video file, an image folder or a MOTChallenge sequence. `fps` overrules its rate."""
    images: tuple[Path, ...] = ()
    created_s = None
    if path.is_dir():
        images, stated_fps, frames = _probe_folder(path)
    else:
        stated_fps, frames, created_s = _probe_video(path)
    if not credible_fps(stated_fps):
        # A container that has no frame count derives one from the rate.
        stated_fps, frames = ASSUMED_FPS, frames if images else 0
    return Recording(path, fps or stated_fps, frames, images, fps is not None, created_s)


def _open_video(path: Path) -> Video:
    try:
        return Video(path)
    except UnusableVideoError as error:
        raise InputError(f"{path}: {error}. Give a video such as H.264 in MP4.") from None
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"{path}: {error.strerror}. Check it and its permissions.") from None
    except av.FFmpegError:
        raise InputError(f"{path}: {_UNREADABLE}") from None


def _probe_video(path: Path) -> tuple[float, int, float | None]:
    if path.suffix.lower() in IMAGE_SUFFIXES - {".gif"}:
        raise InputError(f"{path}: is a single image. Give a video, or the folder of its frames.")
    if not path.is_file():
        raise InputError(f"{path}: is not a video file. Give one, such as an MP4.")
    # Before it is opened, because FFmpeg takes some galleries for H.263. An image may be animated.
    refuse_other_kind(path, "a video", or_else="an image")
    with _open_video(path) as video:
        if next(video.pictures(), None) is None:
            raise InputError(f"{path}: {_UNREADABLE}")
        return video.fps, video.frames, _created_s(video)


def _created_s(video: Video) -> float | None:
    """FFmpeg gives the time of every container that has one in ISO 8601."""
    try:
        created_s = parse_time(video.container.metadata.get("creation_time", ""))
    except InputError:
        return None
    return created_s if _EARLIEST_SET_CLOCK_S < created_s < time.time() + DAY_S else None


def _probe_folder(folder: Path) -> tuple[tuple[Path, ...], float, int]:
    info = ConfigParser(default_section="Sequence", interpolation=None)
    stated = info["Sequence"]
    try:
        if (file := folder / "seqinfo.ini").is_file():
            info.read(file, text_encoding(file))
        fps, frames = stated.getfloat("frameRate", 0), stated.getint("seqLength", 0)
    except (Error, ValueError):
        raise InputError(
            f"{file}: needs numbers for frameRate and seqLength, under [Sequence]. Correct it."
        ) from None
    inner = folder / Path(stated.get("imDir", "img1")).name if is_sequence(folder) else folder
    images = tuple(files_in(inner, IMAGE_SUFFIXES)) if inner.is_dir() else ()
    if not images:
        raise InputError(f"{inner}: holds no videos or images. Give the folder that does.")
    return images, fps, max(frames, len(images))
