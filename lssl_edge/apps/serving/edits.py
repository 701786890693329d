"""The corrections that the page can ask for, each as one call on the gallery."""

from collections.abc import Callable

from lssl_edge.apps.serving.fields import Fields
from lssl_edge.gallery import Gallery
from lssl_edge.identity import doubts


def _answer(gallery: Gallery, given: Fields) -> None:
    sighting = given.whole("sighting") if given.has("sighting") else None
    other = given.whole("other") if sighting is None else None
    question = doubts.Question(given.whole("person"), other, sighting)
    doubts.answer(gallery, question, same=given.flag("same"))


def _rename(gallery: Gallery, given: Fields) -> None:
    gallery.rename(given.whole("person"), given.text("name") if given.has("name") else None)


def _split(gallery: Gallery, given: Fields) -> None:
    to = given.whole("other") if given.has("other") else None
    gallery.split(given.whole("person"), given.wholes("sightings"), to=to)


EDITS: dict[str, Callable[[Gallery, Fields], object]] = {
    "answer": _answer,
    "rename": _rename,
    "split": _split,
    "merge": lambda gallery, f: doubts.join(gallery, f.whole("person"), f.whole("other")),
    "confirm": lambda gallery, f: gallery.confirm(*f.wholes("sightings")),
    "dismiss": lambda gallery, f: gallery.dismiss(f.whole("person")),
    "forget": lambda gallery, f: gallery.forget(f.whole("person")),
    "remove_crop": lambda gallery, f: gallery.remove_crop(f.whole("key"), f.whole("place")),
    "undo": lambda gallery, f: gallery.undo(f.whole("edit")),
}


def make_edit(gallery: Gallery, kind: str, given: Fields) -> int | None:
    """Make one of `EDITS`, and return the number by which it can be undone, if it can."""
    before = {edit.id for edit in gallery.history()}
    EDITS[kind](gallery, given)
    made = [edit for edit in gallery.history() if edit.id not in before]
    # Two would mean that someone else has edited too, and theirs is not ours to undo.
    return made[0].id if len(made) == 1 and made[0].undoable else None
