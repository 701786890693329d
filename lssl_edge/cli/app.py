"""The table of subcommands, each with the example that its help and its usage show."""

from collections.abc import Callable

import typer

from lssl_edge.cli import gallery, gallery_corrections, gallery_places, gallery_reports, serve
from lssl_edge.cli.check import check
from lssl_edge.cli.command import Command
from lssl_edge.cli.demo import demo
from lssl_edge.cli.evaluate import evaluate
from lssl_edge.cli.export import export
from lssl_edge.cli.extract import extract
from lssl_edge.cli.inspect import inspect
from lssl_edge.cli.link import link
from lssl_edge.cli.match import match
from lssl_edge.cli.site_command import SiteCommand
from lssl_edge.cli.train import train
from lssl_edge.cli.watch import watch

_Examples = dict[Callable[..., None], str]
"""An example begins with its command's name."""

_COMMANDS: _Examples = {
    demo: "demo shop.mp4 -o shop",
    train: "train crops/ -o model.onnx",
    evaluate: "evaluate crops/ --method lssl,kissme --report report/",
    match: "match model.onnx probe.png crops/ --top 5",
    link: "link model.onnx tracks.csv -o people.csv",
    extract: "extract model.onnx crops/ -o features.npy",
    export: "export model.onnx -o device.onnx --input pixels --int8",
    check: "check device.onnx --runtime openvino:GPU",
    inspect: "inspect model.onnx --map site.svg",
    watch: "watch starter video.avi --video out.mp4",
}
_GALLERY_COMMANDS: _Examples = {
    gallery.enroll: "enroll people.db Ann ann1.jpg ann2.jpg",
    gallery.rename: "rename people.db 7 Ann",
    gallery.role: "role people.db Ann visitor",
    gallery.merge: "merge people.db Ann 12",
    gallery.forget: "forget people.db Ann 12",
    gallery.retention: "retention people.db 7d",
    gallery_reports.people: "list people.db --sheet people.png",
    gallery_reports.sightings: "sightings people.db Ann --since yesterday",
    gallery_reports.visits: "visits people.db --by hour --since today --csv",
    gallery_places.line: "line people.db door entrance '320,480 320,100'",
    gallery_places.area: "area people.db till shop '400,300 600,300 600,470 380,470'",
    gallery_reports.crops: "crops people.db Ann --sheet ann.png",
    gallery_corrections.split: "split people.db 7 4811279650318820467 --to Ann",
    gallery_corrections.confirm: "confirm people.db 4811279650318820467",
    gallery_corrections.differ: "differ people.db 7 12",
    gallery_corrections.dismiss: "dismiss people.db 3",
    gallery_corrections.remove: "remove people.db 4811279650318820467-0",
    gallery_corrections.history: "history people.db",
    gallery_corrections.undo: "undo people.db",
    serve.serve: "serve people.db --model site.onnx",
    gallery_reports.export: "export people.db crops",
    gallery_reports.backup: "backup people.db copy.db",
}

app = typer.Typer(
    help="Person re-identification that a site trains by itself and runs as one ONNX file.",
    epilog="Start with: lssl-edge demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, and so passwords.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lssl-edge {version('lssl-edge')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def _add(group: typer.Typer, words: str, examples: _Examples) -> None:
    for run, example in examples.items():
        kind = SiteCommand if run in (demo, train, match, watch) else Command
        group.command(example.split()[0], cls=kind, epilog=f"Example: {words} {example}")(run)


_gallery = typer.Typer(
    help="Enrol, list, correct and forget people, and count their visits.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_add(app, "lssl-edge", _COMMANDS)
_add(_gallery, "lssl-edge gallery", _GALLERY_COMMANDS)
app.add_typer(_gallery, name="gallery")
