"""A first run: train on footage and watch it, on a user's video or on a synthetic site."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import multimode

import numpy as np

from lssl_edge.apps.watching import Outputs, Summary
from lssl_edge.apps.watching.loop import watch_feed
from lssl_edge.apps.watching.outputs import check_outputs
from lssl_edge.base.arrays import Ints
from lssl_edge.base.boxes import iou
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output, write_atomically
from lssl_edge.base.progress import Progress, silent
from lssl_edge.detection.footage import FootageOptions, plan_feed
from lssl_edge.detection.mot import MotBoxes, read_mot
from lssl_edge.detection.network.download import MOTION
from lssl_edge.drawing.site_map import site_map_svg
from lssl_edge.evaluation.idf1 import MIN_IOU, score_cameras
from lssl_edge.gallery import Gallery, VisitCounts
from lssl_edge.gallery.places import Place
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.model.site import Site
from lssl_edge.sources.frame import Notify, ignore
from lssl_edge.synthetic.building import CAMERAS, LOOK_ALIKES, Building
from lssl_edge.training.footage import train_from_feed

GALLERY, MODEL = "synthetic.db", "model.onnx"
"""Files in a demo's folder. Nobody asked for real people to be kept, so they get no gallery."""
_PLACES = (
    Place.parse("line", "door", "entrance", "0.5,1 0.5,0.45"),
    Place.parse("area", "counter", "cafe", "0.25,0.6 0.65,1"),
)


@dataclass(frozen=True)
class Demo:
    """What a demo made. `summary.files` lists all of its files."""

    model: ModelInfo
    summary: Summary
    truth: dict[str, float] | None = None
    """On the synthetic site: the identities, against those that were drawn."""
    counts: tuple[tuple[Place, VisitCounts], ...] = ()
    """There too: the totals of its line and its area."""


def demo_on_video(
    sources: Sequence[PathLike],
    folder: PathLike,
    options: FootageOptions | None = None,
    *,
    gallery: PathLike | None = None,
    places: Sequence[Place] = (),
    progress: Progress = silent,
    notify: Notify = ignore,
) -> Demo:
    """Train on `sources`, watch them, and leave the model and the results in `folder`."""
    options = options or FootageOptions()
    feed = plan_feed(sources, options)
    if feed.live and options.seconds is None:
        raise InputError(
            "a live camera never ends. Add --seconds 60 to train, then watch, so long."
        )
    folder = _made(folder)
    model = folder / MODEL
    outputs = Outputs(folder / "tracks.txt", folder / "watched.mp4", folder / "people.png")
    check_outputs(outputs, feed, options, model)
    info = train_from_feed(feed, check_output(model), None, options, progress, notify)

    def watching(_: str, done: int, total: int | None) -> None:
        progress("Watching", done, total)

    with Reidentifier(model, gallery) as reidentifier:
        summary = watch_feed(reidentifier, feed, options, outputs, progress=watching, places=places)
    files = [model, *summary.files]
    if len(feed.cameras) > 1:
        files.append(folder / "site.svg")
        write_atomically(files[-1], site_map_svg(Site(info.site).summary()).encode())
    return Demo(info, replace(summary, files=tuple(files)))


def demo_on_scene(folder: PathLike, *, progress: Progress = silent) -> Demo:
    """Draw a building's footage of synthetic people, run the demo on it, and score the result."""
    folder, building = _made(folder), Building()
    videos, gallery = [folder / f"{camera}.avi" for camera in CAMERAS], folder / GALLERY
    drawn = []
    for camera, video in enumerate(videos):
        progress("Drawing synthetic footage", camera, len(videos))
        drawn.append(_as_mot(building.write_video(camera, video)))
    progress("Drawing synthetic footage", len(videos), len(videos))
    for suffix in ("", "-journal"):  # An earlier demo's gallery would recall its answers.
        check_output(f"{gallery}{suffix}").unlink(missing_ok=True)
    options = FootageOptions(detector=MOTION, start_time="10min")  # ago, so that it has ended
    demo = demo_on_video(
        videos, folder, options, gallery=gallery, places=_PLACES, progress=progress
    )
    given = [read_mot(folder / f"tracks-{camera}.txt") for camera in CAMERAS]
    score = score_cameras(drawn, given)
    truth = asdict(score) | {
        "idf1": round(100 * score.idf1, 1),
        "look_alikes": np.size(LOOK_ALIKES),
        "look_alikes_found": look_alikes_found(list(map(_taken_for, drawn, given))),
    }
    files = (*videos, *demo.summary.files, gallery)
    with Gallery(gallery, mode="read") as stored:
        reports = stored.visits(line=_PLACES[0].name), stored.visits(area=_PLACES[1].name)
    counts = tuple(zip(_PLACES, (report.total for report in reports), strict=True))
    return Demo(demo.model, replace(demo.summary, files=files), truth, counts)


def look_alikes_found(cameras: list[dict[int, int | None]]) -> int:
    """How many look-alikes have one identity that nobody else has. Each camera is `_taken_for`."""
    pairs, found = [pair for camera in cameras for pair in camera.items()], 0
    for look_alike in np.ravel(LOOK_ALIKES):
        own = {given for person, given in pairs if person == look_alike}
        others = {given for person, given in pairs if person != look_alike}
        found += len(own) == 1 and own.isdisjoint({None, *others})
    return found


def _taken_for(drawn: MotBoxes, given: MotBoxes) -> dict[int, int | None]:
    """Who `watch` mostly took each drawn person for. Nobody passes a camera twice."""
    same = (drawn.frame[:, None] == given.frame) & (
        iou(drawn.boxes_xyxy, given.boxes_xyxy) >= MIN_IOU
    )
    return {
        person: max(multimode(given.track[same[drawn.track == person].any(axis=0)]), default=None)
        for person in np.unique(drawn.track).tolist()
    }


def _as_mot(rows: Ints) -> MotBoxes:
    return MotBoxes(rows[:, 0], rows[:, 1], rows[:, 2:].astype(float), np.ones(len(rows)))


def _made(folder: PathLike) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be made a folder: {error.strerror}. Give another with -o."
        ) from error
    return Path(folder)
