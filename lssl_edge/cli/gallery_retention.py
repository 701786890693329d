"""Before a command erases people, it says how many, and at a terminal it asks."""

import re
import sys
import time
from typing import Annotated

from typer import Option, confirm

import lssl_edge
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.text import counted
from lssl_edge.base.times import duration_text, parse_duration
from lssl_edge.cli.output import note, plain, remark

Yes = Annotated[bool, Option("--yes", "-y", help="Erase without asking.")]

_BARE_M = re.compile(r"\s*([\d.,]+)\s*m\s*")


def parse_period(text: str) -> float | None:
    """Seconds, or None for `forever`."""
    seconds = None if text.strip().lower() == "forever" else parse_duration(text)
    if seconds == 0:
        raise InputError(f"{text} is no time at all. Give more, or 'forever'.")
    return seconds


def agree_to_period(gallery: "lssl_edge.Gallery", text: str, *, yes: bool) -> None:
    """Raise unless the user wants all that a new retention period would erase."""
    if (seconds := parse_period(text)) is None or seconds == gallery.retention_s:
        return
    people, sightings = gallery.older_than(time.time() - seconds)
    # Scripts may mean minutes by this, so it is refused only where a mistake would erase something.
    if found := _BARE_M.fullmatch(text):
        remedy = f"Write {found[1]}min for minutes, or {found[1]}mo for months."
        if people or sightings:
            raise InputError(f"{text!r} would erase {erased(people, sightings)}. {remedy}")
        note(f"{text!r} is taken as minutes. {remedy}")
    if people or sightings:
        remark(f"Keeping only {duration_text(seconds)} erases {erased(people, sightings)}.")
        agree("Erase them for good?", yes=yes)


def agree(question: str, *, yes: bool) -> None:
    """At a terminal, raise unless the user says yes."""
    at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    if at_terminal and not yes and not confirm(plain(question), err=True):
        raise LsslEdgeError("Nothing was changed.")


def erased(people: int, sightings: int) -> str:
    """Such as `1 person and 3 sightings`."""
    return f"{counted(people, 'person', 'people')} and {counted(sightings, 'sighting')}"
