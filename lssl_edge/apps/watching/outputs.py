"""The files and windows of a run."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lssl_edge.apps.watching.contact_sheet import ContactSheet
from lssl_edge.apps.watching.summary import Summary
from lssl_edge.apps.watching.tracks_file import TracksFile, open_tracks
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike, check_output
from lssl_edge.base.times import clock_text
from lssl_edge.detection.footage import FootageOptions, View, input_files
from lssl_edge.drawing.annotate import Mark, annotate, colour_of
from lssl_edge.drawing.sheet import check_sheet_path
from lssl_edge.drawing.video_writer import VideoWriter, check_video_path, open_video_writer
from lssl_edge.drawing.window import Windows, check_screen
from lssl_edge.gallery.places import Place
from lssl_edge.identity.results import Result, Results
from lssl_edge.sources.feed import Feed

_LIVE_FPS = 15.0  # A live source's video is written at this rate, since its own is not known.


@dataclass(frozen=True)
class Outputs:
    """What to write. Each of several cameras has its own tracks and video: `out-CAMERA.mp4`."""

    tracks: PathLike | None = None
    video: PathLike | None = None
    sheet: PathLike | None = None
    show: bool = False


def check_outputs(
    outputs: Outputs, feed: Feed, options: FootageOptions, *inputs: PathLike | None
) -> None:
    """Refuse a file that cannot be written, or that is also an input or another output."""
    inputs += tuple(input_files(feed, options))
    taken = {os.path.realpath(path) for path in inputs if path is not None}
    paths = [] if outputs.sheet is None else [check_sheet_path(outputs.sheet)]
    paths += _for_cameras(outputs.tracks, feed.cameras, check_output).values()
    paths += _for_cameras(outputs.video, feed.cameras, check_video_path).values()
    for path in paths:
        if os.path.realpath(path) in taken:
            raise InputError(f"{path}: is used for something else too. Write to another file.")
        taken.add(os.path.realpath(path))
    if outputs.show:
        check_screen()


class Writers:
    """Opens a camera's files at its first frame, so that a run without one replaces nothing."""

    def __init__(
        self,
        outputs: Outputs,
        feed: Feed,
        resolve: Callable[[int], int | None],
        places: Callable[[str], list[Place]],
    ) -> None:
        self._track_paths = _for_cameras(outputs.tracks, feed.cameras)
        self._video_paths = _for_cameras(outputs.video, feed.cameras)
        self._sheet_path = None if outputs.sheet is None else Path(outputs.sheet)
        self._windows = Windows() if outputs.show else None
        self._feed, self._resolve, self._places = feed, resolve, places
        self._sheet = ContactSheet()
        self._people: dict[int, int] = {}
        self._tracks: dict[str, TracksFile] = {}
        self._videos: dict[str, VideoWriter] = {}
        self._open: dict[Path, ExitStack] = {}

    def add(self, view: View | None, results: Results) -> None:
        """Take a frame's results or, with None, those of tracks that were ended."""
        if self._track_paths:
            for track, person in results.finished.items():
                self._people.pop(track, None)  # Revision may have taken its person away.
                if person is not None:
                    self._people[track] = person
        if self._sheet_path:
            self._sheet.add(view, results)
        if view is not None and self._track_paths:
            self._write_tracks(view, results)
        if view is not None and (self._video_paths or self._windows):
            self._draw(view, results)

    def user_has_quit(self) -> bool:
        """Whether the user has closed a window, or pressed a key to quit."""
        return self._windows is not None and self._windows.user_has_quit()

    def finish(self, summary: Summary) -> tuple[Path, ...]:
        """Complete every file, even if one of them fails."""
        with ExitStack() as stack:
            for file in self._open.values():
                stack.callback(file.close)
            if self._windows:
                self._windows.close()
            if not (self._sheet_path and summary.frames):
                return tuple(self._open)
            self._sheet.write(self._sheet_path, summary)
        return (*self._open, self._sheet_path)

    def _write_tracks(self, view: View, results: Results) -> None:
        camera = view.frame.camera
        path = self._track_paths[camera]
        if camera not in self._tracks:
            tracks = open_tracks(path, self._people, self._resolve)
            self._tracks[camera] = self._open.setdefault(path, ExitStack()).enter_context(tracks)
        try:
            self._tracks[camera].add(view, results)
        except OSError as error:
            raise LsslEdgeError(f"{path}: {error.strerror}. Free some space.") from error

    def _draw(self, view: View, results: Results) -> None:
        frame = view.frame
        marks = [_mark(*pair) for pair in zip(view.boxes_xyxy.tolist(), results, strict=True)]
        caption = f"{frame.camera}  {clock_text(frame.time_s)}"
        caption += "" if view.usable else "  damaged" if frame.damaged else "  no true colour"
        asked = [
            (place.name, place.shares_xy * frame.image_bgr.shape[1::-1])
            for place in self._places(frame.camera)
            if place.kind in ("line", "area") and place.shares_xy is not None
        ]
        image = annotate(frame.image_bgr, marks, caption, view.zones, view.excluded, asked)
        if path := self._video_paths.get(frame.camera):
            if frame.camera not in self._videos:
                video = open_video_writer(path, self._feed.frame_rate(frame.camera) or _LIVE_FPS)
                stack = self._open.setdefault(path, ExitStack())
                self._videos[frame.camera] = stack.enter_context(video)
            self._videos[frame.camera].write(image, frame.time_s)
        if self._windows:
            self._windows.show(frame.camera, image, None if self._feed.live else frame.time_s)


def _mark(box_xyxy: list[float], result: Result) -> Mark:
    if result.person is not None:
        return Mark(box_xyxy, result.name or str(result.person), colour_of(result.person))
    return Mark(box_xyxy, "" if result.state == "undecided" else result.state)


def _for_cameras(
    path: PathLike | None, cameras: Sequence[str], check: Callable[[PathLike], Path] = Path
) -> dict[str, Path]:
    if path is None:
        return {}
    path = check(path)
    if len(cameras) == 1:
        return {cameras[0]: path}
    labels = {camera: re.sub(r"[^\w.-]+", "_", camera)[:100] for camera in cameras}
    return {
        camera: check(path.parent / f"{path.stem}-{label}{path.suffix}")
        for camera, label in labels.items()
    }
