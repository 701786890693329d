"""Find someone in footage from one photo."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.progress import Progress, silent
from lssl_edge.detection.footage import FootageOptions, plan_feed, read_feed, with_detector
from lssl_edge.drawing.sheet import Card, Tile, write_sheet
from lssl_edge.features.crops import checked_crops
from lssl_edge.identity.linking import Sightings, link, seen_together
from lssl_edge.identity.sighting import OpenSighting
from lssl_edge.identity.stitching import Stitcher
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.vectors import Vectors
from lssl_edge.sources.frame import Frame, Notify, ignore
from lssl_edge.tracking.cameras import CameraTrackers, update_arguments

_MOST_ON_A_SHEET = 200
_EXPANSION_CANDIDATES = 30  # beyond those asked for, among which the best hit's person is sought


@dataclass(frozen=True)
class Hit:
    """One sighting, and how well it matches a photo."""

    evidence: float
    """2 means that 1 in 100 strangers' sightings match this well."""
    camera: str
    file: Path | None
    """The recording in which it begins; None for a live source."""
    offset_s: float
    """Seconds into `file` at which it begins."""
    start_s: float
    end_s: float
    """Both in seconds since 1970."""
    crops: Sequence[Image]
    """Up to three, best first."""
    boxes_xyxy: Sequence[list[float]]
    times_s: Sequence[float]
    """Where in the picture, and when, each crop was taken."""


def search_footage(
    matcher: Matcher,
    probes_bgr: Sequence[Image],
    sources: Sequence[PathLike],
    options: FootageOptions | None = None,
    *,
    top: int = 10,
    progress: Progress = silent,
    notify: Notify = ignore,
    stop: threading.Event | None = None,
) -> list[list[Hit]]:
    """For each crop of `probes_bgr`, the `top` sightings in `sources`, best match first."""
    if top < 1:
        raise InputError(f"--top is {top}. Give 1 or more.")
    probes = matcher.embed(checked_crops(probes_bgr))
    trackers = CameraTrackers()
    cameras: dict[str, _Camera] = {}
    options = options or FootageOptions()
    feed = plan_feed(sources, options)
    options = with_detector(options, feed.cameras, matcher.info)
    views = read_feed(feed, options, notify, progress, stop)
    with closing(views):
        for view in views:
            frame, name = view.frame, view.frame.camera
            if name not in cameras:
                stitcher = Stitcher(matcher, trackers.numbers)
                cameras[name] = _Camera(stitcher, probes, top + _EXPANSION_CANDIDATES)
            cameras[name].note_file(frame)
            seen = trackers.update(frame.image_bgr, view.boxes_xyxy, None, **update_arguments(view))
            cameras[name].rank(cameras[name].stitcher.update(seen).ended)
    for camera in cameras.values():
        camera.rank(camera.stitcher.finish().ended)
    negative_dims = matcher.info.negative_dims
    return [_best_hits(cameras, negative_dims, row)[:top] for row in range(len(probes))]


def write_hits(path: PathLike, probes_bgr: Sequence[Image], hits: Sequence[Sequence[Hit]]) -> None:
    """Save a sheet of thumbnails: each photo, followed by its hits."""
    cards = []
    for probe, found in zip(checked_crops(probes_bgr), hits, strict=True):
        cards.append(Card("Photo", [Tile(probe, ("", ""))], (120, 200, 255)))
        for rank, hit in enumerate(found, 1):
            lines = hit.file.name if hit.file else hit.camera, f"at {clock(hit.offset_s)}"
            tiles = [Tile(hit.crops[0], lines), *map(Tile, hit.crops[1:])]
            cards.append(Card(f"{rank}. evidence {hit.evidence:.1f}", tiles))
    write_sheet(path, "Best matches in the footage", cards[:_MOST_ON_A_SHEET])


def clock(offset_s: float) -> str:
    """As a video player shows it: 1:02:03."""
    minutes, seconds = divmod(int(offset_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


@dataclass(frozen=True)
class _File:
    """A recording, with the time and the offset of the first frame that was read of it."""

    path: Path | None
    time_s: float
    offset_s: float


class _Camera:
    """Keeps only each probe's best sightings, so that memory does not grow with the footage."""

    def __init__(self, stitcher: Stitcher, probes: Vectors, top: int) -> None:
        self.stitcher = stitcher
        self._probes, self._top = probes, top
        self.best: dict[int, list[tuple[float, OpenSighting]]] = defaultdict(list)
        self._files: list[_File] = []

    def note_file(self, frame: Frame) -> None:
        if not self._files or frame.file != self._files[-1].path:
            self._files.append(_File(frame.file, frame.time_s, frame.offset_s))

    def rank(self, sightings: list[OpenSighting]) -> None:
        for sighting in sightings:
            if sighting.confirmed and sighting.appearance:
                scores = (self._probes.probe @ sighting.appearance.mean[1]).tolist()
                for row, score in enumerate(scores):
                    ranked = sorted([*self.best[row], (score, sighting)], key=lambda pair: -pair[0])
                    self.best[row] = ranked[: self._top]

    def hit(self, evidence: float, sighting: OpenSighting) -> Hit:
        begun = (file for file in self._files if file.time_s <= sighting.start_s)
        first = max(begun, key=lambda file: file.time_s, default=self._files[0])
        offset_s, shots = (
            first.offset_s + sighting.start_s - first.time_s,
            sighting.appearance.shots,
        )
        place = sighting.camera, first.path, offset_s, sighting.start_s, sighting.end_s
        boxes, times_s = [shot.box_xyxy for shot in shots], [shot.time_s for shot in shots]
        return Hit(evidence, *place, sighting.appearance.crops, boxes, times_s)


def _best_hits(cameras: dict[str, _Camera], negative_dims: int, row: int) -> list[Hit]:
    """Query expansion: the sightings that show the best hit's person come next after it.

    The best hit's many crops recognise other views of that person better than one photo can.
    """
    ranked = [pair for camera in cameras.values() for pair in camera.best[row]]
    if not ranked:
        return []
    own, found = np.array([evidence for evidence, _ in ranked]), [each for _, each in ranked]
    camera = np.array([list(cameras).index(each.camera) for each in found])
    vectors = np.array([each.appearance.mean[1] for each in found])
    times_s = np.array([(each.start_s, each.end_s) for each in found])
    clarity = np.array([each.clarity for each in found])
    sightings, rows = (
        Sightings(vectors, negative_dims, camera, times_s, clarity),
        np.arange(len(own)),
    )
    spans_s = [each.distinct_spans for each in found]
    person = link(sightings, rows, seen_together(camera, spans_s, np.eye(len(cameras), dtype=bool)))
    same = (rows == own.argmax()) | ((person == person[own.argmax()]) & (person >= 0))
    return [
        cameras[found[at].camera].hit(float(own[at]), found[at]) for at in np.lexsort((-own, ~same))
    ]
