"""Arguments and options that several subcommands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lssl_edge.base.errors import InputError


class Takes(Enum):
    """Marks an option's annotation with what a site's file must know about its values."""

    PATH = "which is relative to the file"
    CAMERA = "whose name and = may come first"
    NAMES = "which is a table of names and values, each given as NAME=VALUE"


def option(metavar: str, text: str, *flags: str, default: str | bool = False) -> Any:
    """`default` is what the help shows. Without one, `text` says what leaving it out means."""
    return Option(*flags, metavar=metavar, help=text, show_default=default)


Model = Annotated[
    str,
    Argument(metavar="MODEL", help="A model file, or the word 'starter' for an untrained one."),
    Takes.PATH,
]
Json = Annotated[bool, Option("--json", help="Print JSON alone on stdout.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, max=1024, help="Threads to compute on.")]
Provider = Annotated[
    str | None, option("NAME", "An ONNX Runtime execution provider, such as CUDA. Default: CPU.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Fixes every random choice.")]
Output = Annotated[Path, option("FILE", "The file to write.", "--output", "-o"), Takes.PATH]
Labels = Annotated[Path | None, option("FILE", "A label for each row of DATA."), Takes.PATH]
Pairs = Annotated[Path | None, option("FILE", "A pair list, or LFW's pairs.txt."), Takes.PATH]
Box = Annotated[str | None, option("X1,Y1,X2,Y2", "The person's box in the photo.")]

PERSON_HELP = "A number from `gallery list`, or a name."
File = Annotated[str, Argument(metavar="FILE", help="A gallery file, or a postgresql:// URL.")]
Who = Annotated[str, Argument(metavar="PERSON", help=PERSON_HELP)]
People = Annotated[list[str], Argument(metavar="PERSON...", help=PERSON_HELP)]
TimeZone = Annotated[
    str | None, option("NAME", "Such as Europe/Paris or UTC.", default="this machine's")
]


def parse_size(flag: str, text: str) -> tuple[int, int]:
    """The height and the width that `WxH` gives."""
    width, _, height = (part.strip() for part in text.lower().replace("×", "x").partition("x"))
    if not (width.isdecimal() and height.isdecimal()):
        raise InputError(f"{flag} is {text!r}. Give a width and a height, as 128x256.")
    return int(height), int(width)


def parse_box(text: str | None) -> list[float] | None:
    """The corners that `--box` gives, in pixels."""
    if text is None:
        return None
    try:
        left, top, right, bottom = map(float, text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"--box is {text!r}. Give four numbers, as 120,40,180,200.") from None
    return [left, top, right, bottom]
