"""`lssl-edge gallery`: the commands that change a gallery. All work while `watch` runs."""

import time
from enum import Enum
from typing import Annotated

from typer import Argument, Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.base.text import counted
from lssl_edge.base.times import duration_text
from lssl_edge.cli.gallery_retention import Yes, agree, agree_to_period, erased, parse_period
from lssl_edge.cli.options import PERSON_HELP, Box, File, Json, People, Who, option, parse_box
from lssl_edge.cli.output import note, report


class Role(str, Enum):
    STAFF = "staff"
    VISITOR = "visitor"


def enroll(
    file: File,
    name: Annotated[str, Argument(metavar="NAME", help="A new name, or one to add photos to.")],
    photos: Annotated[
        list[str],
        Argument(metavar="PHOTO...", help="Images or folders, each of one whole person."),
    ],
    role: Annotated[
        Role | None, Option(case_sensitive=False, help="Someone with a name is staff by default.")
    ] = None,
    box: Box = None,
    detector: Annotated[
        str | None, option("ONNX", "Find the person in each photo: yolox-nano, or a YOLO file.")
    ] = None,
    json: Json = False,
) -> None:
    """Add a named person from photos. It needs no model, and makes FILE if need be."""
    from lssl_edge.apps.enrolment import read_photos
    from lssl_edge.detection.network.yolo import Yolo
    from lssl_edge.gallery.storage.reads import clean_name

    name = clean_name(name)
    find = None if detector is None else Yolo(detector).find
    crops = read_photos(photos, parse_box(box), find, note)
    with lssl_edge.Gallery(file) as gallery:
        person = gallery.enroll(name, crops, role.value if role else None)
    text = f"Enrolled {name} as person {person}, from {counted(len(crops), 'photo')}."
    report(json, text, person=person, name=name, photos=len(crops))


def rename(
    file: File,
    person: Who,
    name: Annotated[str, Argument(metavar="NAME", help="The new name, or '' for none.")],
    json: Json = False,
) -> None:
    """Name a person. That enrols them: they are matched and kept until they are forgotten."""
    from lssl_edge.gallery.storage.reads import clean_name

    new_name = clean_name(name) if name else None
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        number = gallery.rename(person, new_name)
    text = f"Person {number} " + (f"is now {new_name}." if new_name else "has no name now.")
    report(json, text, person=number, name=new_name)


def role(
    file: File,
    person: Who,
    role: Annotated[Role, Argument(metavar="staff|visitor", case_sensitive=False)],
    json: Json = False,
) -> None:
    """Say that someone is staff or a visitor. `visits --no-staff` goes by that."""
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        number = gallery.role(person, role.value)
    text = f"Person {number} is {'staff' if role is Role.STAFF else 'a visitor'}."
    report(json, text, person=number, role=role.value)


def merge(
    file: File,
    keep: Annotated[str, Argument(metavar="KEEP", help=f"Who remains. {PERSON_HELP}")],
    other: Annotated[str, Argument(metavar="OTHER", help="Their double.")],
    json: Json = False,
) -> None:
    """Join two entries that are one person."""
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        kept, gone = gallery.find(keep), gallery.find(other)
        if kept == gone:
            raise InputError(f"{keep} and {other} are both person {kept}. Give two people.")
        gallery.merge(kept, gone)
    report(json, f"Merged person {gone} into person {kept}.", person=kept, merged=gone)


def forget(file: File, people: People, yes: Yes = False, json: Json = False) -> None:
    """Erase people, with their crops and sightings, on every device. This cannot be undone."""
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        numbers = sorted({gallery.find(person) for person in people})
        loss = erased(len(numbers), sum(len(gallery.sightings(number)) for number in numbers))
        agree(f"Erase {loss} for good?", yes=yes)
        numbers = gallery.forget(*numbers)
    report(json, "\n".join(f"Erased person {number}." for number in numbers), forgotten=numbers)


def retention(
    file: File,
    period: Annotated[
        str | None, Argument(metavar="[PERIOD]", help="Such as 36h, 7d or 6mo, or 'forever'.")
    ] = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Show or set the retention period. Older sightings and unnamed people are erased."""
    seconds = None if period is None else parse_period(period)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        # Opening a gallery to edit it applies the stored period, so that counts too.
        periods_s = [each for each in (seconds, gallery.retention_s) if each is not None]
        people, sightings = gallery.older_than(time.time() - min(periods_s, default=time.time()))
        if period is not None:
            agree_to_period(gallery, period, yes=yes)
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        if period is not None:
            gallery.set_retention(seconds)
        seconds = gallery.retention_s
    span = "ever" if seconds is None else duration_text(seconds)
    text = f"Erased {erased(people, sightings)}.\n" if people or sightings else ""
    text += f"Sightings and people without a name are kept for {span}."
    report(json, text, retention_s=seconds)
