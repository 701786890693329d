"""The table of subcommands."""

import typer

from lssl_edge.cli import (
    check,
    demo,
    evaluate,
    export,
    extract,
    gallery,
    inspect,
    link,
    match,
    train,
    watch,
)
from lssl_edge.cli.command import Commands
from lssl_edge.cli.site_command import SiteCommand

app = Commands(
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


app.command(cls=SiteCommand, epilog=demo.EXAMPLE)(demo.demo)
app.command(cls=SiteCommand, epilog=train.EXAMPLE)(train.train)
app.command(epilog=evaluate.EXAMPLE)(evaluate.evaluate)
app.command(cls=SiteCommand, epilog=match.EXAMPLE)(match.match)
app.command(epilog=link.EXAMPLE)(link.link)
app.command(epilog=extract.EXAMPLE)(extract.extract)
app.command(epilog=export.EXAMPLE)(export.export)
app.command(epilog=check.EXAMPLE)(check.check)
app.command(epilog=inspect.EXAMPLE)(inspect.inspect)
app.command(cls=SiteCommand, epilog=watch.EXAMPLE)(watch.watch)
app.add_typer(gallery.app, name="gallery")
