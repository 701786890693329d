"""Pass each frame to the re-identifier, and its results to the caller and the output files."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.notices import Notice, event_notice, health_notice
from lssl_edge.apps.watching.outputs import Outputs, Writers, check_outputs
from lssl_edge.apps.watching.summary import Summary, SummaryBuilder
from lssl_edge.base.files import PathLike, keeping_earlier_outputs
from lssl_edge.base.progress import Progress, silent
from lssl_edge.detection.footage import (
    FootageOptions,
    View,
    detector_name,
    plan_feed,
    read_feed,
    with_detector,
)
from lssl_edge.detection.zones import Polygons
from lssl_edge.gallery.places import Place
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.identity.results import Results
from lssl_edge.sources.feed import Feed
from lssl_edge.sources.frame import Frame, Health, ignore
from lssl_edge.tracking.cameras import update_arguments


def watch(
    reidentifier: Reidentifier,
    sources: Sequence[PathLike],
    options: FootageOptions | None = None,
    outputs: Outputs | None = None,
    *,
    notify: Callable[[Notice], None] = ignore,
    progress: Progress = silent,
    stop: threading.Event | None = None,
) -> Summary:
    """Identify everyone in the sources, until they end or `stop` is set.

    `notify` is called with each event as it happens. However the run ends, by an exception too, its
    tracks are ended and its files completed. If it failed, or stopped short of a recording's end,
    an earlier `out.txt` is kept and `out.partial.txt` written. The re-identifier stays open.
    """
    options, outputs = options or FootageOptions(), outputs or Outputs()
    feed = plan_feed(sources, options)
    check_outputs(outputs, feed, options, reidentifier.gallery.location)
    return watch_feed(
        reidentifier, feed, options, outputs, notify=notify, progress=progress, stop=stop
    )


def watch_feed(
    reidentifier: Reidentifier,
    feed: Feed,
    options: FootageOptions,
    outputs: Outputs,
    *,
    notify: Callable[[Notice], None] = ignore,
    progress: Progress = silent,
    stop: threading.Event | None = None,
    listeners: Sequence[Listener] = (),
    places: Sequence[Place] = (),
) -> Summary:
    """`watch`, for a caller that has planned the feed and checked the outputs.

    `places` are put in the gallery when their cameras begin.
    """
    run = _Run(reidentifier, feed, outputs, notify, listeners, places)
    feed = replace(feed, processed=run)
    options = with_detector(options, feed.cameras, reidentifier.matcher.info)
    with closing(read_feed(feed, options, run.on_health, progress, stop, run.drawn)) as views:
        whole = False
        try:
            for view in views:
                run.on_view(view)
                if run.writers.user_has_quit():
                    break
            # Being stopped is the only way in which a live camera ends.
            whole = bool(feed.live) or not (run.writers.user_has_quit() or (stop and stop.is_set()))
        finally:
            with ExitStack() as ending:
                diverted = {} if whole else ending.enter_context(keeping_earlier_outputs())
                summary = run.finish()
    files = tuple(diverted.get(path, path) for path in summary.files)
    return replace(summary, files=files, detector=detector_name(options))


class _Run:
    def __init__(
        self,
        reidentifier: Reidentifier,
        feed: Feed,
        outputs: Outputs,
        notify: Callable[[Notice], None],
        listeners: Sequence[Listener],
        places: Sequence[Place],
    ) -> None:
        self.writers = Writers(outputs, feed, self._final_person, self._places)
        self._reidentifier, self._gallery = reidentifier, reidentifier.gallery
        self._tell_caller, self._listeners, self._declared = notify, listeners, places
        self._summary = SummaryBuilder(self._final_person)
        self._newest: dict[str | None, Frame] = {}
        self._frames = 0
        self._gallery_away = False
        for listener in listeners:
            listener.start(self._gallery, feed.cameras)

    def recording_start(self, fingerprint: str, start_s: float) -> float:
        return self._gallery.footage.recording_start(fingerprint, start_s)

    def free_from(self, cameras: Sequence[str], start_s: float, seconds: float) -> float:
        return self._gallery.footage.free_from(cameras, start_s, seconds)

    def begin(self, camera: str, fingerprint: str, start_s: float, seconds: float) -> None:
        self._gallery.footage.begin(camera, fingerprint, start_s, seconds)

    def on_view(self, view: View) -> None:
        if view.frame.camera not in self._newest:
            self._draw_declared(view.frame)
        frame = self._newest[view.frame.camera] = view.frame
        results = self._reidentifier.update(
            frame.image_bgr, view.boxes_xyxy, **update_arguments(view)
        )
        self._frames += 1
        self._take(view, results)

    def on_health(self, health: Health) -> None:
        # Ending a silent camera's tracks also syncs the gallery, which no frame would do.
        if health.kind in ("camera_lost", "gap", "ended") or health.figures.get("camera_fps") == 0:
            self._take(None, self._reidentifier.end(health.camera))
        self._notify(health_notice(health))

    def drawn(self, camera: str) -> Polygons:
        own = self._places(camera)
        zones, excluded = ([p.text for p in own if p.kind == kind] for kind in ("zone", "exclude"))
        return zones, excluded

    def finish(self) -> Summary:
        try:
            self._take(None, self._reidentifier.end())
        finally:
            summary = self._summary.summary(self._frames)
            files = self.writers.finish(summary)
            for listener in self._listeners:
                listener.finish()
        self._pass_on_news()
        return replace(summary, files=files)

    def _places(self, camera: str) -> list[Place]:
        return [place for place in self._gallery.followed_places if place.camera == camera]

    def _draw_declared(self, first: Frame) -> None:
        """Corners are given in a file's stored pixels, whose number the first frame shows."""
        (height, width), (across, down) = first.image_bgr.shape[:2], first.stretch_xy
        self._gallery.pictures.stretches_xy[first.camera] = across, down
        for place in self._declared:
            sized = replace(place, size=(width / across, height / down))
            if place.camera == first.camera and sized not in self._places(first.camera):
                self._gallery.draw(sized)

    def _notify(self, notice: Notice) -> None:
        for listener in self._listeners:
            listener.on_notice(notice)
        self._tell_caller(notice)

    def _pass_on_news(self) -> None:
        for listener in self._listeners:
            for notice in listener.take_news():
                self._tell_caller(notice)

    def _take(self, view: View | None, results: Results) -> None:
        for event in results.events:
            self._summary.add(event)
        self.writers.add(view, results)
        for listener in self._listeners:
            listener.on_results(view, results)
        self._pass_on_news()
        for event in results.events:
            self._notify(event_notice(event, self._newest.get(event.camera)))
        outage = self._gallery.outage
        if self._gallery_away != (outage is not None):
            self._gallery_away = outage is not None
            if outage is None:
                self._notify(Notice("gallery_back", time.time(), None, "the gallery is back."))
            else:
                self._notify(Notice("gallery_lost", time.time(), None, outage))

    def _final_person(self, person: int) -> int | None:
        """A person's number after all merges, or None if they have been forgotten."""
        person = self._gallery.resolve(person)
        return person if person in self._gallery else None
