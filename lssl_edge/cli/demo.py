"""`lssl-edge demo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lssl_edge.cli import options as shared
from lssl_edge.cli import video_options as video
from lssl_edge.cli.command import line_to_paste
from lssl_edge.cli.inspect import print_routes
from lssl_edge.cli.option_groups import with_option_groups
from lssl_edge.cli.output import note, print_json, print_table, progress_bars, remark, say
from lssl_edge.cli.watch import print_summary

_VIDEO = "Footage from a fixed camera. Without any, a synthetic site is drawn."
_FILES = {
    "people.png": "each person and their sightings",
    "watched*.mp4": "the footage, with boxes and identities",
    "site.svg": "a map of the cameras and the walks between them",
    "model.onnx": "the model, for watch, match and export",
    "tracks*.txt": "the boxes and final identities, in MOT format",
    "*.db": "the gallery",
    "*.avi": "the footage that was drawn",
}
_TRUTH = (
    "\nAgainst what was drawn: {given_people} people found of {true_people}, and IDF1 {idf1:.0f} "
    "of 100 across the cameras.\nOf {look_alikes} look-alikes, whom only walking times tell apart, "
    "{look_alikes_found} were followed correctly.\n"
    "These people are synthetic, far easier than real ones, and the same that it trained on."
)


@with_option_groups
def demo(
    *,
    sources: Annotated[
        list[str] | None, Argument(metavar="[VIDEO]...", help=_VIDEO, show_default=False)
    ] = None,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="DIR", help="The folder for what it makes."),
        shared.Takes.PATH,
    ] = "lssl-edge-demo",
    footage: video.VideoOptions,
    json: shared.Json = False,
) -> None:
    """Train without labels and watch, in one go. It needs no data and no download."""
    from lssl_edge.apps.demo import GALLERY, MODEL, demo_on_scene, demo_on_video
    from lssl_edge.cli.detector_choice import settle_detector

    options = settle_detector(footage.for_library(), sources) if sources else None
    with progress_bars() as progress:
        if sources:
            made = demo_on_video(
                sources, output, options, progress=progress, notify=video.report_health
            )
        else:
            footage.refuse_without_video()
            remark(
                "Drawing three cameras' footage, training on it without labels, and watching it. "
                "Boxes come from the built-in motion detection."
            )
            made = demo_on_scene(output, progress=progress)
    if json:
        summary = {key: value for key, value in made.summary.as_json().items() if key != "event"}
        return print_json({"synthetic": not sources, "truth": made.truth, **summary})
    print_summary(made.summary)
    print_routes(made.model)
    if made.truth is not None:
        say(_TRUTH.format(**made.truth))
    for place, counts in made.counts:
        crossings = f"{counts.crossed_in} in and {counts.crossed_out} out"
        stays = f"{counts.visitors} people stayed {counts.mean_dwell_s or 0:.1f} s on average"
        figures = crossings if place.kind == "line" else stays
        say(f"The {place.kind} {place.name!r} on the camera {place.camera}: {figures}.")
    say(f"\nWrote to {Path(output)}:")
    _print_files(made.summary.files)
    model, gallery = Path(output, MODEL), Path(output, "people.db" if sources else GALLERY)
    serve = line_to_paste("gallery", "serve", gallery, "--model", model)
    if not sources:
        say(f"\nTo see the people and the map on a page:\n  {serve}")
        return say(f"To try your own footage:\n  {line_to_paste('demo', 'VIDEO', '-o', 'DIR')}")
    for warning in made.model.warnings:
        note(warning)
    watch = line_to_paste("watch", model, *sources, *footage.as_flags(), "--gallery", gallery)
    return say(f"\nTo keep the people, and see them on a page:\n  {watch}\n  {serve}")


def _print_files(files: Sequence[Path]) -> None:
    """One row for each kind of file, where several cameras have one each."""
    rows = []
    for pattern, content in _FILES.items():
        if names := [path.name for path in files if path.match(pattern)]:
            rows.append((f"  {names[0] if len(names) == 1 else pattern}", content))
    print_table((), rows)
