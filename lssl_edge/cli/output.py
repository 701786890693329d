"""Results go to stdout; progress and remarks go to stderr. Users' text is never markup."""

import io
import json
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from lssl_edge.base.credentials import without_credentials
from lssl_edge.base.progress import Progress, silent
from lssl_edge.base.text import csv_text


class _WithoutCredentials:
    """Stands for stderr, to which Typer's usage errors and Python's tracebacks go directly."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(without_credentials(text) if isinstance(text, str) else text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def prepare_streams() -> None:
    """Write UTF-8, which holds every name; keep passwords off stderr; show warnings as notes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stderr is not None:
        sys.stderr = _WithoutCredentials(sys.stderr)
    warnings.showwarning = lambda message, *_, **__: note(str(message))


def plain(text: object) -> str:
    """Remove passwords, and escape control characters, which could command the terminal."""
    shown = without_credentials(str(text))
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in shown)


def say(text: str) -> None:
    """Print a line of a result."""
    print(plain(text), flush=True)


def remark(text: str) -> None:
    """Print a line that is not part of the result."""
    print(plain(text), file=sys.stderr, flush=True)


def note(text: str) -> None:
    """Print something that the user should know, while the work goes on."""
    remark(f"note: {text}")


def report_skipped(skipped: tuple[str, str]) -> None:
    """Print a file that was left out, and why."""
    remark("  skipped {}: {}".format(*skipped))


def print_json(value: Any) -> None:
    """Print one JSON value on one line."""
    print(json.dumps(_public(value), allow_nan=False), flush=True)


def report(json: bool, text: str, **fields: object) -> None:
    """Print what a command did: as a sentence, or with `json` as its fields."""
    if json:
        print_json(fields)
    else:
        say(text)


def _public(value: Any) -> Any:
    if isinstance(value, dict):
        return {_public(key): _public(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_public(item) for item in value]
    return without_credentials(value) if isinstance(value, str) else value


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    """Print a table for a spreadsheet."""
    text = csv_text(rows)
    print(plain(text) if sys.stdout.isatty() else text, end="", flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is wrapped or cut, so a path can be copied."""
    lines = [[plain(cell) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A `Progress` that draws one bar for each stage, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = display.add_task(plain(stage), total=total)
        display.update(tasks[stage], completed=done, total=total)

    with display:
        yield report
