"""A first run: train on footage and watch it, on a user's video or on a synthetic site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lssl_edge.apps.demo_truth import Drawn, look_alikes_found, write_look_alikes
from lssl_edge.apps.watching import Outputs, Summary
from lssl_edge.apps.watching.loop import watch_feed
from lssl_edge.apps.watching.outputs import check_outputs
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output, write_atomically
from lssl_edge.base.progress import Progress, silent
from lssl_edge.detection.footage import FootageOptions, plan_feed
from lssl_edge.detection.mot import read_mot
from lssl_edge.drawing.site_map import site_map_svg
from lssl_edge.evaluation.idf1 import IdentityScore, score_cameras
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.model.site import Site
from lssl_edge.sources.frame import Notify, ignore
from lssl_edge.synthetic.building import CAMERAS, Building
from lssl_edge.training.footage import train_from_feed


@dataclass(frozen=True)
class Truth:
    """The identities on the synthetic site, against those that were drawn."""

    score: IdentityScore
    look_alikes_found: int
    look_alikes: int


@dataclass(frozen=True)
class Demo:
    """What a demo made. `summary.files` lists all of its files."""

    model: ModelInfo
    summary: Summary
    truth: Truth | None = None
    gallery: Path | None = None
    """Only synthetic people are kept in one, since nobody asked for real ones to be."""

    @property
    def model_file(self) -> Path:
        return next(path for path in self.summary.files if path.suffix == ".onnx")


def demo_on_video(
    sources: Sequence[PathLike],
    folder: PathLike,
    options: FootageOptions | None = None,
    *,
    gallery: PathLike | None = None,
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
    model = folder / "model.onnx"
    outputs = Outputs(folder / "tracks.txt", folder / "watched.mp4", folder / "people.png")
    check_outputs(outputs, feed, options, model)
    info = train_from_feed(feed, check_output(model), None, options, progress, notify)

    def watching(_: str, done: int, total: int | None) -> None:
        progress("Watching", done, total)

    with Reidentifier(model, gallery) as reidentifier:
        summary = watch_feed(reidentifier, feed, options, outputs, progress=watching)
    files = [model, *summary.files]
    if len(feed.cameras) > 1:
        files.append(folder / "site.svg")
        write_atomically(files[-1], site_map_svg(Site(info.site).summary()).encode())
    return Demo(info, replace(summary, files=tuple(files)))


def demo_on_scene(folder: PathLike, *, progress: Progress = silent) -> Demo:
    """Draw a building's footage of synthetic people, run the demo on it, and score the result."""
    folder, building = _made(folder), Building()
    videos = [folder / f"{camera}.avi" for camera in CAMERAS]
    drawn = [Drawn(camera) for camera in CAMERAS]
    for camera, video in enumerate(videos):
        progress("Drawing synthetic footage", camera, len(videos))
        building.write_video(camera, video, drawn[camera].add)
    progress("Drawing synthetic footage", len(videos), len(videos))
    gallery, picture = folder / "synthetic.db", folder / "matches.png"
    for suffix in ("", "-journal"):  # An earlier demo's gallery would recall its answers.
        check_output(f"{gallery}{suffix}").unlink(missing_ok=True)
    options = FootageOptions(start_time="10min")  # ago, so that it has ended by now
    demo = demo_on_video(videos, folder, options, gallery=gallery, progress=progress)
    given = [read_mot(folder / f"tracks-{camera}.txt") for camera in CAMERAS]
    seen = [each for own, boxes in zip(drawn, given, strict=True) for each in own.sightings(boxes)]
    write_look_alikes(picture, Matcher(folder / "model.onnx"), seen)
    truth = Truth(score_cameras([own.boxes() for own in drawn], given), *look_alikes_found(seen))
    files = (*videos, *demo.summary.files, picture, gallery)
    return Demo(demo.model, replace(demo.summary, files=files), truth, gallery)


def _made(folder: PathLike) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be made a folder: {error.strerror}. Give another with -o."
        ) from error
    return Path(folder)
