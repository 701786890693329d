"""`lssl-edge demo`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lssl_edge.base.times import duration_text
from lssl_edge.cli import options as shared
from lssl_edge.cli import video_options as video
from lssl_edge.cli.command import line_to_paste
from lssl_edge.cli.option_groups import with_option_groups
from lssl_edge.cli.output import note, print_json, print_table, progress_bars, remark, say
from lssl_edge.cli.watch import print_summary

if TYPE_CHECKING:
    from lssl_edge.apps.demo import Demo, Truth


_VIDEO = "Footage from a fixed camera. Without any, a synthetic site is drawn."
_FILES = {
    "people.png": "each person and their sightings",
    "watched*.mp4": "the footage, with boxes and identities",
    "matches.png": "how the look-alikes were told apart",
    "site.svg": "a map of the cameras and the walks between them",
    "model.onnx": "the model, for watch, match and export",
    "tracks*.txt": "the boxes and final identities, in MOT format",
    "*.db": "the gallery",
    "*.avi": "the footage that was drawn",
}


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
    from lssl_edge.apps.demo import demo_on_scene, demo_on_video

    with progress_bars() as progress:
        if sources:
            options = footage.for_library()
            made = demo_on_video(
                sources, output, options, progress=progress, notify=video.report_health
            )
        else:
            footage.refuse_without_video()
            remark(
                "Drawing three cameras' footage, training on it without labels, and watching it."
            )
            made = demo_on_scene(output, progress=progress)
    if json:
        summary = {key: value for key, value in made.summary.as_json().items() if key != "event"}
        truth = made.truth and _as_json(made.truth)
        return print_json({"synthetic": truth is not None, "truth": truth, **summary})
    print_summary(made.summary)
    _print_walks(made)
    if made.truth is not None:
        _print_truth(made.truth)
    _print_files(made)
    if sources:
        for warning in made.model.warnings:
            note(warning)
        gallery = made.model_file.with_name("people.db")
        watch = "watch", made.model_file, *sources, *footage.as_flags(), "--gallery", gallery
        say("\nTo keep the people, and see them on a page:")
        say(f"  {line_to_paste(*watch)}")
        return say(f"  {line_to_paste('gallery', 'serve', gallery, '--model', made.model_file)}")
    return say(
        "\nTo see the people and the map on a page:\n"
        f"  {line_to_paste('gallery', 'serve', made.gallery, '--model', made.model_file)}\n"
        f"To try your own footage:\n  {line_to_paste('demo', 'VIDEO', '-o', 'DIR')}"
    )


def _print_truth(truth: "Truth") -> None:
    score = truth.score
    say(
        f"\nAgainst what was drawn: {score.given_people} people found of {score.true_people}, "
        f"and IDF1 {100 * score.idf1:.0f} of 100 across the cameras.\n"
        f"Of {truth.look_alikes} look-alikes, whom only walking times tell apart, "
        f"{truth.look_alikes_found} were followed correctly.\n"
        "These people are synthetic, far easier than real ones, and the same that it trained on."
    )


def _print_files(made: "Demo") -> None:
    """One row for each kind of file, where several cameras have one each."""
    say(f"\nWrote to {made.model_file.parent}:")
    rows = []
    for pattern, content in _FILES.items():
        if names := [path.name for path in made.summary.files if path.match(pattern)]:
            rows.append((f"  {names[0] if len(names) == 1 else pattern}", content))
    print_table((), rows)


def _as_json(truth: "Truth") -> dict[str, float]:
    return asdict(truth.score) | {
        "idf1": round(100 * truth.score.idf1, 1),
        "look_alikes": truth.look_alikes,
        "look_alikes_found": truth.look_alikes_found,
    }


def _print_walks(made: "Demo") -> None:
    from lssl_edge.drawing.site_links import main_links
    from lssl_edge.model.site import Site

    if links := main_links(Site(made.model.site).summary()):
        say("\nThe walks that it learned:")
    for route in (route for link in links for route in link.routes):
        usual = "the views overlap" if route["overlap"] else duration_text(route["median_s"])
        say(f"  {route['from']} to {route['to']}: {usual}")
