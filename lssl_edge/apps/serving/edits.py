"""The corrections that the page can ask for, each as one call on the gallery."""

from collections.abc import Callable
from functools import partial

from lssl_edge.apps.serving.fields import Fields
from lssl_edge.base.errors import InputError
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.records import Role
from lssl_edge.gallery.storage import browsing, history, reads
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.writes import current_id
from lssl_edge.identity import doubts

ROLES: tuple[Role, ...] = "staff", "visitor"


def _answer(gallery: Gallery, given: Fields) -> None:
    sighting = given.wholes("sightings")[0] if given.wholes("sightings") else None
    other = given.whole("other") if sighting is None else None
    question = doubts.Question(given.whole("person"), other, sighting)
    doubts.answer(gallery, question, same=given.flag("same"))


def _rename(gallery: Gallery, given: Fields) -> None:
    gallery.rename(given.whole("person"), given.text("name") if given.has("name") else None)


def _split(gallery: Gallery, given: Fields) -> None:
    to = given.whole("other") if given.has("other") else None
    gallery.split(given.whole("person"), given.wholes("sightings"), to=to)


def _remove_crop(gallery: Gallery, given: Fields) -> None:
    key, place = given.whole("key"), given.whole("place", most=99)
    if gallery.ask(partial(browsing.jpeg, key=key, place=place)) is None:
        raise InputError("That crop is gone already.")
    gallery.remove_crop(key, place)


def _undo(gallery: Gallery, given: Fields) -> None:
    """The library's refusals cite numbers and commands, which the page does not show."""
    number = given.whole("edit")
    if not (edit := next((each for each in gallery.history() if each.id == number), None)):
        raise InputError("That has been undone already, or one of its people is forgotten.")
    if later := gallery.ask(partial(history.in_the_way, edit=edit)):
        person = gallery.resolve(later.people[0])
        raise InputError(
            f"{_title(person, gallery.name(person))} has been corrected again since. Undo that "
            "first, at the foot of their page."
        )
    gallery.undo(number)


EDITS: dict[str, Callable[[Gallery, Fields], object]] = {
    "answer": _answer,
    "rename": _rename,
    "role": lambda gallery, f: gallery.role(f.whole("person"), f.choice("role", ROLES)),
    "split": _split,
    "merge": lambda gallery, f: doubts.join(gallery, f.whole("person"), f.whole("other")),
    "confirm": lambda gallery, f: gallery.confirm(*f.wholes("sightings")),
    "dismiss": lambda gallery, f: gallery.dismiss(f.whole("person")),
    "restore": lambda gallery, f: gallery.restore(f.whole("person")),
    "forget": lambda gallery, f: gallery.forget(f.whole("person")),
    "remove_crop": _remove_crop,
    "undo": _undo,
}


def make_edit(gallery: Gallery, kind: str, given: Fields) -> int | None:
    """Make one of `EDITS`, and return the number by which it can be undone, if it can."""
    gallery.ask(partial(_refuse_if_stale, given=given))
    before = {edit.id for edit in gallery.history()}
    EDITS[kind](gallery, given)
    made = [edit for edit in gallery.history() if edit.id not in before]
    # Two would mean that someone else has edited too, and theirs is not ours to undo.
    return made[0].id if len(made) == 1 and made[0].undoable else None


def _refuse_if_stale(db: Database, given: Fields) -> None:
    """An edit is meant for people as the page has `shown` them, each with a number and a name."""
    for shown in map(Fields, given.items("shown")):
        number, name = shown.whole("id"), shown.text("name") if shown.has("name") else None
        if (now := current_id(db, number)) is None:
            raise InputError(f"Nothing was changed: {_title(number, name)} has been forgotten.")
        if (present := (now, reads.name_of(db, now))) != (number, name):
            raise InputError(
                f"Nothing was changed: {_title(number, name)} has become {_title(*present)}."
            )
    for key in given.wholes("sightings"):
        if not (seen := reads.recorded(db, key)) or seen.person != given.whole("person"):
            raise InputError("Nothing was changed: a sighting has since gone to someone else.")


def _title(person: int, name: str | None) -> str:
    return name or f"Person {person}"
