"""`lssl-edge gallery`: the commands that correct what `watch` decided, and take edits back."""

import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.base.text import counted
from lssl_edge.base.times import clock_text, iso_time, parse_zone
from lssl_edge.cli.options import File, Json, People, TimeZone, Who, option
from lssl_edge.cli.output import print_json, print_table, report

if TYPE_CHECKING:
    from lssl_edge.gallery import Edit

Sightings = Annotated[
    list[str], Argument(metavar="SIGHTING...", help="Ids from `gallery sightings`.")
]


def split(
    file: File,
    person: Who,
    sightings: Sightings,
    to: Annotated[str | None, option("PERSON", "Who gets them.", default="a new person")] = None,
    json: Json = False,
) -> None:
    """Move sightings to a new person, or to another."""
    keys = _keys(sightings)
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        former = gallery.find(person)
        number = gallery.split(former, keys, to=to)
    text = f"Moved {counted(len(keys), 'sighting')} from person {former} to person {number}."
    report(json, text, person=number, former=former, sightings=list(map(str, keys)))


def confirm(file: File, sightings: Sightings, json: Json = False) -> None:
    """Say that sightings are with the right person. They then stay there."""
    keys = _keys(sightings)
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        gallery.confirm(*keys)
    report(json, f"Confirmed {counted(len(keys), 'sighting')}.", sightings=list(map(str, keys)))


def differ(
    file: File,
    person: Who,
    other: Annotated[str, Argument(metavar="OTHER", help="Someone who looks like them.")],
    json: Json = False,
) -> None:
    """Say that two people are not the same. `watch` then never merges them."""
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        pair = [gallery.find(person), gallery.find(other)]
        gallery.differ(*pair)
    report(json, "People {} and {} will be kept apart.".format(*pair), people=pair)


def dismiss(file: File, people: People, json: Json = False) -> None:
    """Say that something is no person, such as a coat rack. It is then not counted."""
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        numbers = gallery.dismiss(*people)
    text = "\n".join(f"Dismissed {number}, which is no longer counted." for number in numbers)
    report(json, text, dismissed=numbers)


def remove(
    file: File,
    crop: Annotated[
        str, Argument(metavar="CROP", help="An id from `gallery crops`, or a sighting's for all.")
    ],
    json: Json = False,
) -> None:
    """Erase a crop or a photo. This cannot be undone."""
    if not (found := re.fullmatch(r"s?(\d{1,19})(?:-(\d))?", crop.strip())):
        raise InputError(f"{crop!r} is not a crop's id. `gallery crops` lists a person's.")
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        gallery.remove_crop(int(found[1]), None if found[2] is None else int(found[2]))
    report(json, f"Erased {crop}.", removed=crop)


def history(file: File, timezone: TimeZone = None, json: Json = False) -> None:
    """List the edits, latest first."""
    zone = parse_zone(timezone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        edits = gallery.history()
    if json:
        rows = [
            _fields(e) | {"time": iso_time(e.time_s, zone), "undoable": e.undoable} for e in edits
        ]
        return print_json({"edits": rows})
    return print_table(
        ["edit", "time", "kind", "people", "can be undone"],
        [
            (e.id, clock_text(e.time_s, zone), e.kind, _people(e), "yes" if e.undoable else "no")
            for e in edits
        ],
    )


def undo(
    file: File,
    edit: Annotated[
        int | None,
        Argument(metavar="[EDIT]", help="From `gallery history`.", show_default="the latest"),
    ] = None,
    json: Json = False,
) -> None:
    """Take back a correction, a name or a role."""
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        undone = gallery.undo(edit)
    report(json, f"Undid edit {undone.id}: {undone.kind} {_people(undone)}.", **_fields(undone))


def _keys(ids: list[str]) -> list[int]:
    for text in ids:
        if not re.fullmatch(r"s?\d{1,19}", text.strip()):  # An export's manifest adds the s.
            raise InputError(
                f"{text!r} is not a sighting's id. Copy all its digits from `gallery sightings`; "
                "a spreadsheet rounds them."
            )
    return list(dict.fromkeys(int(text.strip().removeprefix("s")) for text in ids))


def _people(edit: "Edit") -> str:
    return ", ".join(map(str, edit.people))


def _fields(edit: "Edit") -> dict[str, Any]:
    return {"edit": edit.id, "kind": edit.kind, "people": list(edit.people)}
