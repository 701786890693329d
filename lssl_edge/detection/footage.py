"""Sources and a choice of detector to one stream of frames with their boxes."""

import math
import os
import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from lssl_edge.base.arrays import Floats
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.progress import Progress, silent
from lssl_edge.base.runtime import usable_cores
from lssl_edge.detection.classes import parse_classes
from lssl_edge.detection.detector import Detector
from lssl_edge.detection.light import LightMeter
from lssl_edge.detection.listed import ListedDetections, parse_box_frames, parse_box_size
from lssl_edge.detection.motion.detector import MotionDetector
from lssl_edge.detection.motion.stillness import HOLD_S
from lssl_edge.detection.network.download import MOTION, NETWORKS, is_fetched, name_of
from lssl_edge.detection.parallel import map_frames
from lssl_edge.detection.static_objects import PREVIEW_FPS, READ_AHEAD_S, StaticObjectFilter
from lssl_edge.detection.zones import Areas, Polygons, Zone
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.sources.connection import Access, parse_proxy, parse_trusted
from lssl_edge.sources.feed import Feed
from lssl_edge.sources.frame import Frame, Health, Notify, ignore
from lssl_edge.sources.names import Live, Recorded, parse_sources, split_name
from lssl_edge.sources.per_camera import for_cameras, one_for_each
from lssl_edge.sources.playlist import plan_playlists
from lssl_edge.sources.shape import Shape, parse_aspect, parse_rotation

_NIGHT_AFTER_S = 2.0  # a flicker between grey and colour is not worth an event
_LISTS = (
    *("detections", "box_frames", "box_size", "start_time", "zone", "exclude", "rotate", "aspect"),
    *("trust_cert", "proxy"),
)
# At one frame a second, half as many people again are counted on PETS09; at two the count holds.
_SLOW_STEP_S, _SLOW_STEPS = 0.6, 3
_TOO_SLOW = (
    "frames come {:.1f} s apart, too far to follow anyone, so people are miscounted. Give at least "
    "2 frames a second; if this rate is not the true one, add --source-fps."
)


@dataclass(frozen=True, kw_only=True)
class FootageOptions:
    """How to read video. Each field is the command-line option of the same name."""

    detections: Sequence[PathLike] = ()
    box_frames: Sequence[str] | int = ()
    box_size: Sequence[str] = ()
    detector: PathLike | None = None
    min_score: float | None = None
    fps: float | None = None
    source_fps: float | None = None
    seconds: float | None = None
    start_time: Sequence[str] = ()
    file_times: str | None = None
    zone: Sequence[str] = ()
    threads: int | None = None
    provider: str | None = None
    classes: Sequence[str | int] = ()
    rotate: Sequence[str] | int = ()
    aspect: Sequence[str] | float = ()
    exclude: Sequence[str] = ()
    trust_cert: Sequence[PathLike] = ()
    proxy: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", parse_classes(self.classes))
        for name in _LISTS:
            object.__setattr__(self, name, _texts(getattr(self, name)))
        for option, texts in (("--zone", self.zone), ("--exclude", self.exclude)):
            for text in texts:
                Zone.parse(split_name(text)[1], option)
        for name in ("fps", "source_fps", "seconds"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} is {value}. Give a number above 0.")
        if self.min_score is not None and math.isnan(self.min_score):
            raise InputError("--min-score is not a number. Give one, such as 0.5.")


def _texts(given: Sequence[PathLike] | PathLike | float) -> tuple[str, ...]:
    """One value stands for a list of one."""
    values = [given] if isinstance(given, str | os.PathLike | float | int) else given
    return tuple(map(str, values))


@dataclass(frozen=True)
class View:
    """A frame and the people in it."""

    frame: Frame
    boxes_xyxy: Floats
    """`[N,4]`, inside the frame and the camera's zones."""
    scores: Floats
    """`[N]`: from 0 to 1. The built-in detector gives 1 to a lone person in full view."""
    usable: bool
    """False if the frame is monochrome or damaged, or its light has just changed."""
    zones: Sequence[Floats] = ()
    """The camera's zones, each `[corners,2]` in pixels."""
    excluded: Sequence[Floats] = ()
    """Its excluded areas, likewise."""


def read_footage(
    sources: Sequence[PathLike],
    options: FootageOptions | None = None,
    *,
    notify: Notify = ignore,
    progress: Progress = silent,
    stop: threading.Event | None = None,
) -> Generator[View, None, None]:
    """Frames with boxes, until the sources end, `options.seconds` pass or `stop` is set.

    Sources and options are checked at once. `notify` is told of lost cameras and truncated files.
    """
    options = options or FootageOptions()
    return read_feed(plan_feed(sources, options), options, notify, progress, stop)


def plan_feed(sources: Sequence[PathLike], options: FootageOptions) -> Feed:
    """Name the cameras, check the files and place them in time."""
    parsed = parse_sources(_texts(sources), options.file_times)
    recorded = [source for source in parsed if isinstance(source, Recorded)]
    playlists = plan_playlists(recorded, options.start_time, options.source_fps)
    live = [source for source in parsed if isinstance(source, Live)]
    cameras = [source.camera for source in parsed]
    turns = one_for_each(_texts(options.rotate), cameras, "--rotate", parse_rotation)
    aspects = one_for_each(_texts(options.aspect), cameras, "--aspect", parse_aspect)
    trusted = one_for_each(_texts(options.trust_cert), cameras, "--trust-cert", parse_trusted)
    proxies = one_for_each(options.proxy, cameras, "--proxy", parse_proxy)
    shapes = {name: Shape(turns.get(name, 0), aspects.get(name)) for name in cameras}
    access = {name: Access(trusted.get(name), proxies.get(name)) for name in cameras}
    return Feed(playlists, live, options.fps, options.seconds, shapes, access)


def with_detector(
    options: FootageOptions, cameras: Collection[str], model: ModelInfo | None = None
) -> FootageOptions:
    """The options with a detector, if a camera needs one and none is named. Nothing is fetched.

    A model knows people as its own detector frames them, so that comes first if it is at hand.
    """
    if options.detector is not None or len(options.detections) >= len(cameras):
        return options
    trained_with = model.detector if model else None
    if trained_with == MOTION and not options.classes:
        return replace(options, detector=MOTION)
    networks = sorted(NETWORKS, key=lambda name: name != trained_with)
    return replace(options, detector=next(filter(is_fetched, networks), MOTION))


def detector_name(options: FootageOptions) -> str | None:
    """What to call the options' detector: its name, or that of its file without the folder."""
    detector = options.detector
    return None if detector is None else name_of(detector) or Path(detector).name


def input_files(feed: Feed, options: FootageOptions) -> Iterator[PathLike]:
    """Every file that reading the feed opens, none of which an output may replace."""
    for playlist in feed.playlists:
        for clip in playlist.clips:
            yield from (clip.path, *(clip.recording.images if clip.recording else ()))
    if options.detector is not None:
        yield options.detector
    for text in options.detections:
        path = Path(split_name(text)[1])
        yield from path.rglob("*.txt") if path.is_dir() else [path]


def read_feed(
    feed: Feed,
    options: FootageOptions,
    notify: Notify,
    progress: Progress,
    stop: threading.Event | None,
    drawn: Callable[[str], Polygons] = lambda camera: ((), ()),
) -> Generator[View, None, None]:
    """`read_footage` for a feed that is already planned. `drawn` adds to a camera's polygons."""
    zones = for_cameras(options.zone, feed.cameras, "--zone")
    excluded = for_cameras(options.exclude, feed.cameras, "--exclude", bare_is_all=True)
    listed = _listed(feed, options, stop or threading.Event())
    feed = replace(feed, wanted={name: boxes.wants for name, boxes in listed.items()})
    options = with_detector(options, feed.cameras)
    # A camera's news is held until its frame is given, since it may come from another thread.
    news: dict[str | None, list[Health]] = {name: [] for name in feed.cameras}

    def hold(health: Health) -> None:
        news[health.camera].append(health)

    cameras = {
        name: _Camera(detector, zones.get(name, ()), excluded.get(name, ()), hold)
        for name, detector in _detectors(feed, options, listed, hold).items()
    }
    polygons: dict[str, Polygons] = {}

    def look(frame: Frame) -> tuple[View, list[Health]]:
        view = cameras[frame.camera].view(frame, polygons[frame.camera])
        said, news[frame.camera] = news[frame.camera], []
        return view, said

    def views() -> Generator[View, None, None]:
        total = feed.expected_frames()
        polygons.update((name, drawn(name)) for name in feed.cameras)
        threads = options.threads or usable_cores()
        with closing(map_frames(look, feed, notify, stop or threading.Event(), threads)) as looks:
            for done, (view, said) in enumerate(looks, 1):
                for health in said:
                    notify(health)
                yield view
                polygons[view.frame.camera] = drawn(view.frame.camera)
                progress("Reading frames", done, total and max(total, done))

    return views()


class _Camera:
    """One camera's light, detector and zones."""

    def __init__(
        self, detector: Detector, zones: Sequence[str], excluded: Sequence[str], notify: Notify
    ) -> None:
        self._detector, self._polygons, self._notify = detector, (zones, excluded), notify
        self._areas: Areas | None = None
        self._drawn: Polygons = (), ()
        self._meter: LightMeter
        self._night, self._monochrome, self._settled = False, False, True
        self._agreed_s: float | None = None
        self._time_s, self._slow_steps = math.nan, 0

    def view(self, frame: Frame, drawn: Polygons) -> View:
        height, width = frame.image_bgr.shape[:2]
        if self._areas is None or drawn != self._drawn:
            self._areas, self._drawn = self._with(drawn, frame), drawn
            self._meter = LightMeter(self._areas.hidden)
        light = self._meter.measure(frame.image_bgr, frame.time_s)
        if light.changed or light.monochrome != self._monochrome:
            self._detector.restart()
        if light.changed and self._settled:
            self._tell("light", frame, "the light changed suddenly.")
        self._settled, self._monochrome = light.settled, light.monochrome
        self._follow_night(light.monochrome, frame)
        boxes = self._detector.detect(frame).within(width, height)
        areas, usable = self._areas, light.usable and not frame.damaged
        boxes = boxes.take(areas.count(boxes.xyxy))
        self._follow_rate(frame, has_people=bool(len(boxes.scores)))
        return View(frame, boxes.xyxy, boxes.scores, usable, areas.zones, areas.excluded)

    def _with(self, drawn: Polygons, frame: Frame) -> Areas:
        """What was drawn must not stop a run: the page on which it is mended would go too."""
        (zones, excluded), given = self._polygons, Areas(frame, *self._polygons)
        try:
            return Areas(frame, [*zones, *drawn[0]], [*excluded, *drawn[1]])
        except InputError as error:
            self._tell("detector", frame, f"the zones drawn on the page are left out. {error}")
            return given

    def _follow_rate(self, frame: Frame, *, has_people: bool) -> None:
        """Only steps with people count, since a recorder may slow down while nothing moves."""
        step_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        if has_people and self._slow_steps < _SLOW_STEPS:
            self._slow_steps = self._slow_steps + 1 if step_s > _SLOW_STEP_S else 0
            if self._slow_steps == _SLOW_STEPS:
                self._tell("frame_rate", frame, _TOO_SLOW.format(step_s))

    def _follow_night(self, monochrome: bool, frame: Frame) -> None:
        if monochrome == self._night or self._agreed_s is None:
            self._agreed_s = frame.time_s
        elif abs(frame.time_s - self._agreed_s) >= _NIGHT_AFTER_S:
            self._night, self._agreed_s = monochrome, frame.time_s
            if monochrome:
                self._tell("night", frame, "the picture has no colour: sightings go unmatched.")
            else:
                self._tell("day", frame, "the picture has colour again.")

    def _tell(self, kind: str, frame: Frame, message: str) -> None:
        self._notify(Health(kind, frame.camera, frame.time_s, message))


def _detectors(
    feed: Feed, options: FootageOptions, listed: dict[str, ListedDetections], notify: Notify
) -> dict[str, Detector]:
    detectors: dict[str, Detector] = {
        name: MotionDetector(notify, _preview(feed, name, HOLD_S)) for name in feed.cameras
    }
    if options.detector is not None and name_of(options.detector) != MOTION:
        from lssl_edge.detection.network.detector import NetworkDetector
        from lssl_edge.detection.network.yolo import Yolo

        network = Yolo(
            options.detector, options.min_score, options.threads, options.provider, options.classes
        )
        detectors = {name: NetworkDetector(network.for_camera(), notify) for name in feed.cameras}
    elif options.classes and not listed:
        raise InputError(
            "--classes is for --detector yolox-nano, another network or --detections. Give one, "
            "or leave it out."
        )
    for name, detector in (detectors | listed).items():
        if not isinstance(detector, MotionDetector):  # which sees only what has moved
            tracked = listed[name].tracked if name in listed else None
            detectors[name] = StaticObjectFilter(detector, _preview(feed, name), notify, tracked)
    return detectors


def _preview(feed: Feed, camera: str, seconds: float = READ_AHEAD_S) -> Iterator[Frame] | None:
    """A second reading of a recorded camera's start, which opens nothing until it is used."""
    if not (playlists := [playlist for playlist in feed.playlists if playlist.camera == camera]):
        return None
    seconds = min(seconds + 2 / PREVIEW_FPS, feed.seconds or math.inf)
    start = Feed(playlists, fps=PREVIEW_FPS, seconds=seconds, shapes=feed.shapes)
    return start.frames(ignore, threading.Event())


def _listed(
    feed: Feed, options: FootageOptions, stop: threading.Event
) -> dict[str, ListedDetections]:
    """Other tools' boxes by camera, checked against its pictures."""
    texts = [os.fspath(path) for path in options.detections]
    if len(texts) == len(feed.cameras) and all(map(os.path.lexists, texts)):  # one each, in order
        given = {name: [text] for name, text in zip(feed.cameras, texts, strict=True)}
    else:
        given = for_cameras(texts, feed.cameras, "--detections")
    if options.detector is not None and len(given) == len(feed.cameras):
        raise InputError("--detections and --detector both give the boxes. Leave one out.")
    if not given and (options.box_frames or options.box_size):
        raise InputError("--box-frames and --box-size are for --detections. Leave them out.")
    timings = one_for_each(_texts(options.box_frames), [*given], "--box-frames", parse_box_frames)
    sizes = one_for_each(options.box_size, [*given], "--box-size", parse_box_size)
    listed, classes = {}, parse_classes(options.classes)
    for name, (path, *more) in given.items():
        if more:
            raise InputError(f"--detections: {name} is given {1 + len(more)} files. Give it one.")
        recordings = [each for p in feed.playlists if p.camera == name for each in p.recordings()]
        listed[name] = ListedDetections(
            Path(path), recordings, options.min_score, classes, timings.get(name), sizes.get(name)
        )
        listed[name].check(partial(feed.preview, name, stop))
    return listed
