"""Arguments and options that several subcommands share."""

from typing import Annotated

from typer import Argument, Option

Model = Annotated[
    str, Argument(metavar="MODEL", help="A model file, or the word 'starter' for an untrained one.")
]
Json = Annotated[bool, Option("--json", help="Print JSON alone on stdout.")]
Threads = Annotated[
    int | None, Option(min=1, max=1024, help="ONNX Runtime's threads.", show_default=False)
]
Provider = Annotated[
    str | None,
    Option(help="An ONNX Runtime execution provider, such as CUDA.", show_default="CPU"),
]
Seed = Annotated[int, Option(min=0, help="Fixes every random choice.")]
