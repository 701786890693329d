"""Find someone in footage from one photo."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lssl_edge.core.arrays import Image
from lssl_edge.core.errors import InputError
from lssl_edge.core.files import PathLike
from lssl_edge.core.progress import Progress, silent
from lssl_edge.core.vectors import Vectors
from lssl_edge.features.crops import checked_crops
from lssl_edge.runtime.follower import Follower, about
from lssl_edge.runtime.footage import FootageOptions, read_footage
from lssl_edge.runtime.linker import Linker
from lssl_edge.runtime.matcher import Matcher
from lssl_edge.runtime.templates import likeness
from lssl_edge.runtime.visit import Visit
from lssl_edge.video.frames import Frame, Notify, ignore
from lssl_edge.video.sheet import Card, Tile, write_sheet

_MOST_ON_A_SHEET = 200


@dataclass(frozen=True)
class Hit:
    """One person's unbroken stay in one camera's view, and how well it matches a photo."""

    evidence: float
    """2 means that 1 in 100 strangers' tracks match this well."""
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
    box_xyxy: list[float]
    box_s: float
    """Where in the picture, and when, the first crop was taken."""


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
    """For each crop of `probes_bgr`, the `top` tracks in `sources` that match best, best first."""
    if top < 1:
        raise InputError(f"--top is {top}. Give 1 or more.")
    probes = matcher.embed(checked_crops(probes_bgr))
    follower = Follower()
    cameras: dict[str, _Camera] = {}
    views = read_footage(sources, options, notify=notify, progress=progress, stop=stop)
    with closing(views):
        for view in views:
            frame, name = view.frame, view.frame.camera
            if name not in cameras:
                cameras[name] = _Camera(Linker(name, matcher, follower.cut), probes, top)
            cameras[name].note_file(frame)
            seen = follower.update(frame.image_bgr, view.boxes_xyxy, None, **about(view))
            cameras[name].rank(cameras[name].linker.update(seen).ended)
    for name, ended in follower.end().items():
        cameras[name].rank(cameras[name].linker.finish(ended).ended)
    found = [[hit for c in cameras.values() for hit in c.hits(row)] for row in range(len(probes))]
    return [sorted(hits, key=lambda hit: -hit.evidence)[:top] for hits in found]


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
    """Keeps only each probe's best visits, so that memory does not grow with the footage."""

    def __init__(self, linker: Linker, probes: Vectors, top: int) -> None:
        self.linker = linker
        self._probes, self._top = probes, top
        self._best: dict[int, list[tuple[float, Visit]]] = defaultdict(list)
        self._files: list[_File] = []

    def note_file(self, frame: Frame) -> None:
        if not self._files or frame.file != self._files[-1].path:
            self._files.append(_File(frame.file, frame.time_s, frame.offset_s))

    def rank(self, visits: list[Visit]) -> None:
        for visit in visits:
            if visit.confirmed and visit.template:
                scores = likeness(self._probes, visit.template.vectors)[:, 0].tolist()
                for row, score in enumerate(scores):
                    ranked = sorted([*self._best[row], (score, visit)], key=lambda pair: -pair[0])
                    self._best[row] = ranked[: self._top]

    def hits(self, row: int) -> list[Hit]:
        """Evidence is worked out last, when the camera's calibration has seen all the footage."""
        hits = []
        for _, visit in self._best[row]:
            evidence = self.linker.strangers.evidence(self._probes, visit.template.vectors)[row, 0]
            begun = (file for file in self._files if file.time_s <= visit.start_s)
            first = max(begun, key=lambda file: file.time_s, default=self._files[0])
            offset_s = first.offset_s + visit.start_s - first.time_s
            place = visit.camera, first.path, offset_s, visit.start_s, visit.end_s
            best = visit.template.shots[0]
            pictures = visit.template.crops, best.box_xyxy, best.time_s
            hits.append(Hit(float(evidence), *place, *pictures))
        return hits
