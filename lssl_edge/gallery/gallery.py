"""The gallery, with the edits that people ask for."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.gallery import retention
from lssl_edge.gallery.places import Place, PlaceKind
from lssl_edge.gallery.reader import GalleryReader
from lssl_edge.gallery.records import Edit, Role, storable
from lssl_edge.gallery.storage import codec, corrections, history, places, reads, schema
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.outbox import deliver_left_behind
from lssl_edge.gallery.storage.ranking import PHOTOS_KEPT
from lssl_edge.gallery.storage.writes import Writer, writing

T = TypeVar("T")


class Gallery(GalleryReader):
    """People and their sightings: in a file, at a `postgresql://` URL, or with None in memory.

    `matcher` is needed only to compare people. Its vectors are never mixed with another model's:
    stored crops are embedded again. `mode` is "create", "edit" (it must exist) or "read".
    Threads may share a gallery, and any number of processes may each open it.
    Where a person is `int | str`, their number or their name will do. A sighting is given by
    its `key`. Automatic revision never overrules an edit.
    """

    def enroll(self, name: str, crops: Sequence[Image], role: Role | None = None) -> int:
        """Add a named person from BGR crops, or add the crops to whoever has that name."""
        name, role = reads.clean_name(name), role and _checked_role(role)
        if len(crops) == 0:
            raise InputError(f"There is no photo of {name}. Give at least one.")
        jpegs = [codec.encode_crop(crops[row]) for row in spread(len(crops))]

        def add(writer: Writer) -> int:
            if (person := reads.named(writer.db, name)) is None:
                corrections.check_name_is_free(writer.db, name)
                person = writer.new_person()
            writer.set_name(person, name)
            if role:
                writer.set_role(person, role)
            writer.add_photos(person, jpegs)
            history.note(writer, "enroll", [person])
            return person

        return self._edit(add)

    def rename(self, person: int | str, name: str | None) -> int:
        """Name a person, which enrols them, or with None take their name away."""
        name = None if name is None else reads.clean_name(name)

        def change(writer: Writer) -> int:
            corrections.rename(writer, number := reads.find(writer.db, person), name)
            return number

        return self._edit(change)

    def role(self, person: int | str, role: Role) -> int:
        """Say that a person is `staff` or a `visitor`, whether or not they have a name."""
        role = _checked_role(role)

        def change(writer: Writer) -> int:
            with history.undoable(writer, "role", [number := reads.find(writer.db, person)]):
                writer.set_role(number, role)
            return number

        return self._edit(change)

    def line(self, name: str, camera: str, corners: str) -> Place:
        """Add or move a line, `'X,Y X,Y'`. Seen from its first point, left to right is `in`."""
        return self.draw(Place.parse("line", name, camera, corners))

    def area(self, name: str, camera: str, corners: str) -> Place:
        """Add or move an area, `'X,Y X,Y X,Y ...'`. Two points are a rectangle's corners."""
        return self.draw(Place.parse("area", name, camera, corners))

    def draw(self, place: Place) -> Place:
        """Store a place. One without a size is of a camera that the gallery must know."""

        def put(writer: Writer) -> Place:
            size = place.size or places.find(writer.db, "camera", place.camera).size
            stored = replace(place, name=reads.clean_name(place.name), size=size)
            stored.check_in_picture()
            places.put(writer.db, replace(stored, camera=storable(stored.camera)))
            return stored

        return self._edit(put)

    def remove_place(self, kind: PlaceKind, name: str) -> None:
        """Take a `line` or an `area` away, with its totals."""
        self._edit(lambda writer: places.remove(writer.db, places.find(writer.db, kind, name)))

    def merge(
        self, keep: int | str, other: int | str, *, confirm: Iterable[int] | None = None
    ) -> int:
        """Give `keep` the templates and sightings of `other`, and the name if it has none.

        This confirms all their sightings, or only those in `confirm`.
        """

        def join(writer: Writer) -> int:
            kept, gone = reads.find(writer.db, keep), reads.find(writer.db, other)
            if kept != gone:
                corrections.check_mergeable(writer.db, kept, gone)
                corrections.merge(writer, kept, gone, confirm)
            return kept

        return self._edit(join)

    def split(
        self, person: int | str, sightings: Iterable[int], *, to: int | str | None = None
    ) -> int:
        """Move some of a person's sightings to another, or to a new person; return who that is."""
        keys = [int(key) for key in sightings]

        def move(writer: Writer) -> int:
            target = None if to is None else reads.find(writer.db, to)
            return corrections.split(writer, reads.find(writer.db, person), keys, target)

        return self._edit(move)

    def confirm(self, *sightings: int) -> None:
        """Say that sightings are with the right person."""
        keys = [int(key) for key in sightings]
        self._edit(lambda writer: corrections.confirm(writer, keys))

    def differ(self, first: int | str, second: int | str) -> None:
        """Say that two people are not the same."""

        def part(writer: Writer) -> None:
            corrections.differ(writer, reads.find(writer.db, first), reads.find(writer.db, second))

        self._edit(part)

    def dismiss(self, *people: int | str) -> list[int]:
        """Say that these are no people. They are still recognised, so that they are not counted."""

        def mark(writer: Writer) -> list[int]:
            corrections.dismiss(writer, numbers := _numbers(writer, people))
            return numbers

        return self._edit(mark)

    def restore(self, person: int | str) -> None:
        """Count someone again who was dismissed."""
        self._edit(lambda writer: corrections.restore(writer, reads.find(writer.db, person)))

    def undo(self, edit: int | None = None) -> Edit:
        """Take back the latest edit, or the one with this `id` in `history`, and return it."""
        return self._edit(lambda writer: history.undo(writer, edit))

    def remove_crop(self, key: int, place: int | None = None) -> None:
        """Erase one crop or photo, by its template's key and its place; or with None, all."""
        self._erase(lambda writer: corrections.remove_crop(writer, int(key), place))

    def forget(self, *people: int | str) -> list[int]:
        """Erase people, with their crops, vectors and sightings, from the storage itself."""

        def erase(writer: Writer) -> list[int]:
            for number in (numbers := _numbers(writer, people)):
                writer.erase(number)
            history.note(writer, "forget", numbers)
            return numbers

        return self._erase(erase)

    def set_retention(self, seconds: float | None) -> None:
        """Store the retention period for every device, and apply it now."""
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(
                f"A retention period of {seconds} s is not possible. Give more than 0."
            )
        if seconds == self.retention_s:
            return

        def store(writer: Writer) -> None:
            schema.set_setting(writer.db, "retention_s", seconds)
            schema.set_setting(writer.db, "scrubbed_s", None)  # This makes the daily scrub due now.

        self._edit(store)
        self.ask(lambda db: retention.expire(db, time.time()))
        self.queue.edits += 1
        self.ask(retention.scrub_if_due)

    def _edit(self, change: Callable[[Writer], T]) -> T:
        """Change the database in one transaction."""
        self.queue.check_writable()

        def commit(db: Database) -> T:
            with writing(db) as writer:
                return change(writer)

        result = self.ask(commit)
        self.queue.edits += 1
        return result

    def _erase(self, deletion: Callable[[Writer], T]) -> T:
        def delete(writer: Writer) -> T:
            retention.scrub_soon(writer.db)
            return deletion(writer)

        self.queue.check_writable()
        self.ask(deliver_left_behind)  # Nothing of them may stay in an outbox.
        result = self._edit(delete)
        self._scrub()
        return result

    def _scrub(self) -> None:
        try:
            self.ask(retention.scrub)
        except LsslEdgeError as error:
            raise LsslEdgeError(
                f"It is deleted, but traces remain on the disk until a later edit. {error}"
            ) from None


def spread(photos: int) -> list[int]:
    """Which of a person's photos enrolment keeps: all, or as many as it may, evenly spaced."""
    kept = min(photos, PHOTOS_KEPT)
    return [row * photos // kept for row in range(kept)]


def _checked_role(role: Role) -> Role:
    if role not in ("staff", "visitor"):
        raise InputError(f"{role!r} is not a role. Give 'staff' or 'visitor'.")
    return role


def _numbers(writer: Writer, people: Iterable[int | str]) -> list[int]:
    return sorted({reads.find(writer.db, person) for person in people})
