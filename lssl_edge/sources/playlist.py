"""One camera's recordings, one after another, placed in time."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Protocol

from lssl_edge.base.errors import InputError, warn
from lssl_edge.base.ffmpeg import av
from lssl_edge.base.times import LAST_TIME_S, clock_text, duration_text, parse_time
from lssl_edge.sources.file_times import pattern_to_try
from lssl_edge.sources.frame import Frame, Health, Notify, RateLimiter
from lssl_edge.sources.names import Recorded
from lssl_edge.sources.recording import Recording, open_recording
from lssl_edge.sources.shape import Shape, Straightener

_ROUNDING_S = 1.0  # of the time in a name
_LEAST_GAP_S = 2 * _ROUNDING_S
_MOST_CHECKED = 20  # A day in ten-second files is 8,640 of them: too many to open before starting.


class Processed(Protocol):
    """What a gallery knows of the footage that it has been given."""

    def recording_start(self, fingerprint: str, start_s: float) -> float:
        """The start that a recording was first given, which is `start_s` if it is new."""

    def free_from(self, cameras: Sequence[str], start_s: float, seconds: float) -> float:
        """The first time from `start_s` on at which these cameras have no footage for so long."""

    def begin(self, camera: str, fingerprint: str, start_s: float, seconds: float) -> None:
        """Note the recording from which a camera's next frames come."""


@dataclass(frozen=True)
class Clip:
    """A file or an image folder, and when it began. With no time, it follows the clip before."""

    path: Path
    recording: Recording | None
    """None if it has not been opened, or could not be."""
    start_s: float | None = None
    """UTC, as the user says."""
    named_s: float | None = None
    """UTC, as its path says."""

    @property
    def own_s(self) -> float | None:
        """When its path, or else its container, says that it began."""
        return self.named_s or (self.recording.created_s if self.recording else None)


@dataclass(frozen=True)
class Playlist:
    """One camera's clips."""

    camera: str
    clips: tuple[Clip, ...]
    default_start_s: float
    """When the first clip began, unless it says so itself."""
    source_fps: float | None = None

    @property
    def is_undated(self) -> bool:
        """Whether nothing tells when it began."""
        return self.clips[0].start_s is None and self.clips[0].own_s is None

    @property
    def duration_s(self) -> float:
        return sum(clip.recording.duration_s for clip in self.clips if clip.recording)

    def recordings(self) -> Iterator[Recording]:
        """Those that can be read."""
        for clip in self.clips:
            with suppress(InputError):
                yield clip.recording or open_recording(clip.path, self.source_fps)


def placed(playlists: Sequence[Playlist], processed: Processed | None) -> Sequence[Playlist]:
    """Move the cameras that have no time, all together, past the footage that they have."""
    if processed is None or not (undated := [p for p in playlists if p.is_undated]):
        return playlists
    cameras, seconds = [p.camera for p in undated], max(p.duration_s for p in undated)
    start_s = processed.free_from(cameras, undated[0].default_start_s, seconds)
    return [replace(p, default_start_s=start_s) if p.is_undated else p for p in playlists]


class Player:
    """One pass through a playlist. `played` is shared by the cameras of a run."""

    def __init__(
        self,
        playlist: Playlist,
        fps: float | None,
        shape: Shape,
        notify: Notify,
        processed: Processed | None,
        played: set[str],
    ) -> None:
        self._playlist, self._camera, self._notify = playlist, playlist.camera, notify
        self._limiter, self._straighten = RateLimiter(fps), Straightener(shape)
        self._processed, self._played, self._plays = processed, played, Counter[str]()
        self._number = 0
        self._time_s = self._next_start_s = playlist.default_start_s
        self._shift_s = 0.0  # from the times in the names to the user's
        self._dated = self._overruled = False
        # Of the last clip: its stated start, how much later it was played, and whether its length
        # is known, and does not rest on an assumed rate.
        self._last_start_s: float | None = None
        self._delay_s, self._has_true_length = 0.0, False

    def frames(self, wanted: Callable[[int], bool] | None) -> Iterator[Frame]:
        """Every frame, or at most `fps` a second. A file that fails is reported and skipped."""
        for clip in self._playlist.clips:
            try:
                yield from self._frames_of(clip, wanted)
            except InputError as error:
                self._report("damaged", f"skipped {error}")
            except (OSError, av.FFmpegError) as error:
                self._report("damaged", f"skipped the rest of {clip.path}: {error.strerror}.")
        self._report("ended", f"the recording ended after {self._number} frames.")

    def _report(self, kind: str, message: str) -> None:
        self._has_true_length &= kind != "frame_rate"
        self._notify(Health(kind, self._camera, self._time_s, message))

    def _frames_of(self, clip: Clip, wanted: Callable[[int], bool] | None) -> Iterator[Frame]:
        start_s = self._planned_start_s(clip)
        recording = clip.recording or open_recording(clip.path, self._playlist.source_fps)
        if self._processed is not None:
            start_s = self._kept_start_s(self._processed, clip, recording, start_s)
        seen_until_s, stated_s = -math.inf, self._stated_start_s(clip)
        gap_s = start_s - self._next_start_s
        if self._number and gap_s > _LEAST_GAP_S:
            self._report("gap", f"nothing was recorded for {duration_text(gap_s)}.")
        elif start_s == stated_s and self._overlaps(start_s):
            seen_until_s = self._next_start_s - 0.5 / recording.fps
            overlap = duration_text(min(-gap_s, recording.duration_s or math.inf))
            self._report(
                "repeat", f"{clip.path}: overlaps earlier files by {overlap}, watched once."
            )
        self._time_s, self._has_true_length = (
            start_s,
            not recording.images or recording.fps_is_given,
        )
        self._last_start_s, self._delay_s = stated_s, start_s - (stated_s or start_s)
        for lazy in recording.lazy_frames(self._report):
            self._number, self._time_s = self._number + 1, start_s + lazy.offset_s
            if self._time_s < seen_until_s:
                continue
            self._next_start_s = self._time_s + 1 / recording.fps
            if wanted and not wanted(self._number):
                continue
            if self._limiter.wants(self._time_s) and (image := lazy.image_bgr()) is not None:
                yield Frame(
                    self._camera,
                    self._straighten(image, lazy.tags),
                    self._number,
                    self._time_s,
                    clip.path,
                    lazy.offset_s,
                    lazy.damaged,
                    self._straighten.stretch_xy,
                )

    def _stated_start_s(self, clip: Clip) -> float | None:
        """By the user, or by its name."""
        is_named = clip.start_s is None and clip.named_s is not None
        return (clip.named_s or 0) + self._shift_s if is_named else clip.start_s

    def _overlaps(self, stated_s: float) -> bool:
        """Whether a clip shows seconds again, as when a recorder saves one for each person.

        Two that begin together may as well be two cameras, which the user has been told.
        """
        if not self._has_true_length or self._last_start_s is None:
            return False
        overlap_s = self._next_start_s - self._delay_s - stated_s
        return overlap_s > _ROUNDING_S and stated_s > self._last_start_s

    def _planned_start_s(self, clip: Clip) -> float:
        if clip.start_s is not None:
            self._dated = True
            self._shift_s = 0.0 if clip.named_s is None else clip.start_s - clip.named_s
            return clip.start_s
        if (start_s := self._stated_start_s(clip)) is None:
            start_s = self._next_start_s if self._dated else clip.own_s or self._next_start_s
        elif self._overlaps(start_s):
            return start_s
        # A camera's time may not run backwards.
        return max(start_s, self._next_start_s if self._number else 0)

    def _kept_start_s(
        self, processed: Processed, clip: Clip, recording: Recording, planned_s: float
    ) -> float:
        """A file that was processed before keeps its time, unless the user gives it another."""
        is_assumed = not self._dated and clip.named_s is None
        is_named = clip.named_s is not None and clip.start_s is None
        if is_assumed:  # One camera cannot show two recordings at once.
            planned_s = processed.free_from([self._camera], planned_s, recording.duration_s)
        self._plays[fingerprint := recording.fingerprint()] += 1
        key, first_s = f"{fingerprint}/{self._plays[fingerprint]}", planned_s
        if not (is_named and key in self._played):  # Another camera's copy has its own time.
            first_s = processed.recording_start(key, planned_s)
        self._played.add(key)
        self._overruled |= clip.start_s is not None and first_s != planned_s
        start_s = planned_s if (self._overruled if is_named else self._dated) else first_s
        if start_s != planned_s:
            message = f"{clip.path}: was processed before, and keeps its time."
            self._notify(Health("repeat", self._camera, start_s, message))
        elif is_assumed and not (self._number and start_s == self._next_start_s):
            source = "its creation time" if start_s == recording.created_s else "a guess"
            warn(
                f"{clip.path}: is taken to begin at {clock_text(start_s)}, which is {source}. "
                "--start-time gives another."
            )
        processed.begin(self._camera, fingerprint, start_s, recording.duration_s)
        return start_s


def plan_playlists(
    sources: Sequence[Recorded], start_times: Sequence[str] = (), fps: float | None = None
) -> list[Playlist]:
    """Check the files. Cameras without any time begin together, and end by now."""
    starts = _starts_by_clip(sources, start_times)
    clips = {source.camera: tuple(_clips(source, starts, fps)) for source in sources}
    for row in clips.values():
        _warn_of_doubtful_names(row)
    rows = [[clip.recording for clip in row if clip.recording] for row in clips.values()]
    if sources and not any(rows):
        open_recording(sources[0].paths[0], fps)  # This raises, and names the cause.
    longest_s = max((sum(recording.duration_s for recording in row) for row in rows), default=0)
    known_s = list(starts.values()) or [s for row in clips.values() if (s := row[0].own_s)]
    default_start_s = min(known_s, default=max(int(time.time() - longest_s), 0))
    return [Playlist(camera, row, default_start_s, fps) for camera, row in clips.items()]


def _clips(
    source: Recorded, starts: dict[tuple[str, int], float], fps: float | None
) -> Iterator[Clip]:
    """A bad file is an error only if it is all that the user gave for a camera."""
    readable = 0
    for index, file in enumerate(source.files):
        recording = None
        if len(source.files) == 1 and not source.in_folder:
            recording = open_recording(file.path, fps)
        elif file.start_s is None or readable < _MOST_CHECKED:
            with suppress(InputError):
                recording = open_recording(file.path, fps)
        readable += recording is not None
        yield Clip(file.path, recording, starts.get((source.camera, index)), file.start_s)


def _warn_of_doubtful_names(clips: Sequence[Clip]) -> None:
    undated = (c.path for c in clips if c.named_s is None and c.start_s is None)
    for path in islice(filter(Path.is_file, undated), _MOST_CHECKED):
        if pattern := pattern_to_try(path):
            warn(
                f"{path}: its name seems to hold a time, which is not read. Try --file-times "
                f"'{pattern}', after checking the order of day and month; or give --start-time."
            )
            break
    for first, second in pairwise(clips):
        if first.named_s is not None and first.named_s == second.named_s:
            warn(
                f"{second.path}: begins together with {first.path.name}, but is read after it, as "
                "the same camera. If they are two, give the part that is the time as --file-times."
            )
            break


def _start_time(text: str) -> float:
    try:
        start_s = parse_time(text)
    except InputError as error:
        raise InputError(f"--start-time: {error}") from None
    if not 0 <= start_s < LAST_TIME_S:
        raise InputError(f"--start-time {text}: is not between 1970 and 2999. Correct the year.")
    return start_s


def _starts_by_clip(
    sources: Sequence[Recorded], texts: Sequence[str]
) -> dict[tuple[str, int], float]:
    """`TIME` once for all cameras or once for each file; `CAMERA=TIME`; or `FILE=TIME`."""
    clips = {(s.camera, index): path for s in sources for index, path in enumerate(s.paths)}
    if texts and not clips:
        raise InputError("--start-time is for recordings, and every source is live. Leave it out.")
    bare = [_start_time(text) for text in texts if "=" not in text]
    if len(bare) == 1:  # Cameras whose names hold times stay as far apart as those say.
        firsts_s = {source.camera: source.files[0].start_s for source in sources}
        earliest_s = min(filter(None, firsts_s.values()), default=0.0)
        starts = {(c, 0): bare[0] + (s - earliest_s if s else 0) for c, s in firsts_s.items()}
    elif len(bare) in (0, len(clips)):
        starts = dict(zip(clips, bare, strict=False))
    else:
        raise InputError(
            f"--start-time is given {len(bare)} times for {len(clips)} files. "
            "Give one, or one for each file, or write CAMERA=TIME or FILE=TIME."
        )
    for name, _, text in (text.rpartition("=") for text in texts if "=" in text):
        named = [key for key in clips if key == (name, 0)] or [
            key for key, path in clips.items() if Path(name) in (path, Path(path.name))
        ]
        if len(named) != 1:
            raise InputError(
                f"--start-time {name}=...: does not name one recorded camera or file. "
                f"The cameras are {', '.join(source.camera for source in sources)}."
            )
        starts[named[0]] = _start_time(text)
    return starts
