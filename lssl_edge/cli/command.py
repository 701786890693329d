"""How a subcommand explains itself: its help, its usage, and a line for the user to run next."""

import shlex
import shutil
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

from typer.core import TyperCommand

from lssl_edge.cli.listener_options import ListenerOptions
from lssl_edge.cli.train_options import BackboneOptions, TrainOptions
from lssl_edge.cli.video_options import VideoOptions

# Some releases of Typer use Click and others their own copy, so these types have no common name.
Context: TypeAlias = Any
Parameter: TypeAlias = Any

_SECTIONS = {
    "The page and events": ListenerOptions,
    "Video": VideoOptions,
    "A backbone": BackboneOptions,
    "The model": TrainOptions,
}


class Command(TyperCommand):
    """A command whose epilog is an example."""

    def get_usage(self, ctx: Context) -> str:
        """What a mistyped command prints. The example shows the order of the arguments best."""
        return f"{super().get_usage(ctx)}\n{self.epilog}"

    def format_options(self, ctx: Context, formatter: Any) -> None:
        """List the command's own options first, and each shared group under a heading."""
        rows: dict[str, list[Any]] = {title: [] for title in ("Arguments", "Options", *_SECTIONS)}
        for each in self.get_params(ctx):
            if row := each.get_help_record(ctx):
                rows[_section_of(each)].append(row)
        for title, listed in rows.items():
            if listed:
                with formatter.section(title):
                    formatter.write_dl(listed)


def _section_of(each: Parameter) -> str:
    if each.param_type_name == "argument":
        return "Arguments"
    for title, group in _SECTIONS.items():
        if any(field.name == each.name for field in fields(group)):
            return title
    return "Options"


def line_to_paste(*arguments: object) -> str:
    """A command for the user's shell. After the README's first line, it is not on the PATH."""
    on_path = Path(sys.argv[0]).name != "lssl-edge" or shutil.which("lssl-edge") == sys.argv[0]
    return shlex.join(map(str, ("lssl-edge" if on_path else sys.argv[0], *arguments)))
