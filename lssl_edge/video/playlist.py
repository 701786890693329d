"""One camera's recordings, one after another, placed in time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lssl_edge.core.errors import InputError
from lssl_edge.video.capture import SameSize
from lssl_edge.video.frames import Frame, Health, Notify, Thinner
from lssl_edge.video.recordings import Recording, open_recording
from lssl_edge.video.sources import Recorded


@dataclass(frozen=True)
class Clip:
    """A recording, and when it began."""

    recording: Recording
    start_s: float | None = None
    """UTC. None: when the clip before it ends."""
    skip_s: float = 0.0
    """Frames before this offset are left out."""


@dataclass(frozen=True)
class Playlist:
    """One camera's clips."""

    camera: str
    clips: tuple[Clip, ...]
    default_start_s: float
    """When the first clip began, unless it says so itself."""

    def frames(self, fps: float | None, notify: Notify) -> Iterator[Frame]:
        """Every frame, or at most `fps` a second."""
        thinner, same_size = Thinner(fps), SameSize()
        number, time_s, next_start_s = 0, self.default_start_s, self.default_start_s

        def report(kind: str, message: str) -> None:
            notify(Health(kind, self.camera, time_s, message))

        for clip in self.clips:
            recording = clip.recording
            start_s = next_start_s if clip.start_s is None else clip.start_s
            if clip.skip_s == float("inf"):
                number, next_start_s = number + recording.frames, start_s + recording.duration_s
                continue
            for offset_s, decode in recording.shots(report):
                number, time_s = number + 1, start_s + offset_s
                wanted = thinner.wants(time_s) and offset_s >= clip.skip_s
                if wanted and (image := decode()) is not None:
                    yield Frame(
                        self.camera, same_size(image), number, time_s, recording.path, offset_s
                    )
            next_start_s = time_s + 1 / recording.fps
        report("ended", f"the recording ended after {number} frames.")


def plan_playlists(
    sources: Sequence[Recorded], start_times: Sequence[str] = (), fps: float | None = None
) -> list[Playlist]:
    """Check every file. Cameras without a start time begin together, and end by now."""
    starts = _starts_by_clip(sources, start_times)
    clips = {
        source.camera: tuple(
            Clip(open_recording(path, fps), starts.get((source.camera, index)))
            for index, path in enumerate(source.paths)
        )
        for source in sources
    }
    lengths_s = [sum(clip.recording.duration_s for clip in row) for row in clips.values()]
    default_start_s = min(starts.values(), default=int(time.time() - max(lengths_s, default=0)))
    return [Playlist(camera, row, default_start_s) for camera, row in clips.items()]


def parse_time(text: str) -> float:
    """ISO 8601 to seconds since 1970. Without an offset it is the machine's local time."""
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
        time_s, other_s = moment.timestamp(), moment.replace(fold=1).timestamp()
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(
            f"--start-time {text}: is not a date and time. Write it as 2025-03-01T09:30:00, "
            "with Z or +01:00 after it unless it is local time."
        ) from error
    if time_s != other_s:
        raise InputError(
            f"--start-time {text}: the clocks changed in that hour, so it is ambiguous. "
            "Add the offset from UTC, such as +01:00."
        )
    return time_s


def _starts_by_clip(
    sources: Sequence[Recorded], texts: Sequence[str]
) -> dict[tuple[str, int], float]:
    """`TIME` once for all cameras or once for each file; `CAMERA=TIME`; or `FILE=TIME`."""
    clips = {(s.camera, index): path for s in sources for index, path in enumerate(s.paths)}
    if texts and not clips:
        raise InputError("--start-time is for recordings, and every source is live. Leave it out.")
    bare = [parse_time(text) for text in texts if "=" not in text]
    if len(bare) == 1:
        starts = {(source.camera, 0): bare[0] for source in sources}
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
        starts[named[0]] = parse_time(text)
    return starts
