"""The users' latest edits, each with what it takes to undo it."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lssl_edge.base.errors import InputError
from lssl_edge.gallery.records import Edit
from lssl_edge.gallery.storage import reads, schema
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.writes import Writer, current_id

_EDITS_KEPT = 1000  # This is more than anyone takes back.
# All that an edit can change about some people. The rows that it took away and added are stored.
_FACTS = {
    "people": "SELECT id, name, first_s, counted_s FROM lssl_people WHERE id IN ({})",
    "former": "SELECT id, person FROM lssl_former WHERE person IN ({})",
    "looks": "SELECT id, person, enrolled FROM lssl_looks WHERE person IN ({})",
    "sightings": "SELECT s.id, person, COALESCE(certain, 0) FROM lssl_sightings s "
    "LEFT JOIN lssl_corrections c ON c.id = s.id WHERE person IN ({})",
    "apart": "SELECT person, other FROM lssl_apart WHERE person IN ({})",
    "dismissed": "SELECT person, camera FROM lssl_dismissed WHERE person IN ({})",
    "roles": "SELECT person, role FROM lssl_roles WHERE person IN ({})",
}

Rows = dict[str, list[list[Any]]]


@contextmanager
def undoable(writer: Writer, kind: str, people: Sequence[int]) -> Iterator[list[int]]:
    """Put an edit to some people in the history. Add anyone whom it makes to the list."""
    involved = list(people)
    before = _facts(writer.db, involved)
    yield involved
    after = _facts(writer.db, involved)
    difference = {
        "removed": {fact: list(before[fact] - after[fact]) for fact in _FACTS},
        "added": {fact: list(after[fact] - before[fact]) for fact in _FACTS},
    }
    for person in involved:
        writer.touch(person)
    note(writer, kind, involved, json.dumps(difference, ensure_ascii=False))


def note(writer: Writer, kind: str, people: Sequence[int], undo: str | None = None) -> None:
    """Put an edit in the history. Without `undo` it cannot be taken back."""
    db, edit = writer.db, schema.advance(writer.db, "last_edit")
    db.run("INSERT INTO lssl_edits VALUES (?, ?, ?, ?)", edit, kind, time.time(), undo)
    for person in people:
        db.run("INSERT INTO lssl_edited VALUES (?, ?)", edit, person)
    oldest = "SELECT id FROM lssl_edits WHERE id <= ? AND kind != 'dismiss'"
    writer.drop_edits(old for (old,) in db.run(oldest, edit - _EDITS_KEPT))


def edits(db: Database) -> list[Edit]:
    """The history, latest first."""
    people = defaultdict(list)
    for edit, person in db.run("SELECT edit, person FROM lssl_edited ORDER BY edit, person"):
        people[edit].append(person)
    rows = db.run("SELECT id, kind, time_s, undo IS NOT NULL FROM lssl_edits ORDER BY id DESC")
    return [Edit(n, kind, time_s, tuple(people[n]), bool(can)) for n, kind, time_s, can in rows]


def undo(writer: Writer, number: int | None) -> Edit:
    """Take back an edit, by default the latest, and return it."""
    edit = _chosen(writer.db, number)
    [(stored,)] = writer.db.run("SELECT undo FROM lssl_edits WHERE id = ?", edit.id)
    difference = json.loads(stored)
    _restore_people(writer, difference["removed"], difference["added"])
    _restore_rows(writer, difference["removed"], difference["added"])
    was_there = {row[0] for row in difference["removed"]["people"]}
    for made in {row[0] for row in difference["added"]["people"]} - was_there:
        [source] = set(edit.people) - {made}
        # A person whom revision has since merged into a third is left alone.
        if current_id(writer.db, made) == made != (kept := _now(writer, source)):
            writer.merge(kept, made)
    for person in edit.people:
        writer.mend_times(_now(writer, person))
    writer.drop_edits([edit.id])
    return edit


def in_the_way(db: Database, edit: Edit) -> Edit | None:
    """The latest edit of the same people, if that has to be undone before this one."""
    people = {current_id(db, person) for person in edit.people}
    later = (each for each in edits(db) if each.id > edit.id and each.undoable)
    return next((e for e in later if any(current_id(db, p) in people for p in e.people)), None)


def _facts(db: Database, people: list[int]) -> dict[str, set[Any]]:
    return {fact: set(rows_among(db, query, people)) for fact, query in _FACTS.items()}


def _chosen(db: Database, number: int | None) -> Edit:
    edit = next((each for each in edits(db) if number in (None, each.id)), None)
    if edit is None:
        which = "edit" if number is None else f"edit {number}"
        raise InputError(f"{db.name}: has no {which} to undo. `gallery history` lists them.")
    if not edit.undoable:
        raise InputError(
            f"{db.name}: edit {edit.id} ({edit.kind}) cannot be undone. For an earlier one, give "
            "its number from `gallery history`."
        )
    if later := in_the_way(db, edit):
        raise InputError(
            f"{db.name}: edit {later.id} ({later.kind}) has changed the same people since. "
            "Undo that first."
        )
    return edit


def _now(writer: Writer, person: int) -> int:
    """Erasing someone erases their edits, so everyone in an edit still has a number."""
    return current_id(writer.db, person) or person


def _restore_people(writer: Writer, removed: Rows, added: Rows) -> None:
    db = writer.db
    old_names = {person: name for person, name, *_ in removed["people"]}
    new_names = {person: name for person, name, *_ in added["people"]}
    for person, name in new_names.items():
        if name != old_names.get(person) and reads.name_of(db, _now(writer, person)) == name:
            writer.set_name(_now(writer, person), None)
    for person, name, first_s, counted_s in removed["people"]:
        if person not in new_names:  # They were merged away, and get their number back.
            db.run("DELETE FROM lssl_former WHERE id = ?", person)
            db.run("INSERT INTO lssl_people (id, revision) VALUES (?, 0)", person)
        if person not in new_names or counted_s is not None:
            update = "UPDATE lssl_people SET first_s = ?, counted_s = ? WHERE id = ?"
            db.run(update, first_s, counted_s, person)
        if name is not None and name != new_names.get(person):
            if (holder := reads.named(db, name)) is not None:
                raise InputError(
                    f"{db.name}: person {holder} is now called {name!r}. Rename them first."
                )
            writer.set_name(_now(writer, person), name)
    for number, person in removed["former"]:
        update = "UPDATE lssl_former SET person = ?, revision = ? WHERE id = ?"
        db.run(update, _now(writer, person), writer.revision, number)


def _restore_rows(writer: Writer, removed: Rows, added: Rows) -> None:
    db = writer.db
    for key, person, certain in removed["sightings"]:
        writer.give(key, _now(writer, person))
        writer.set_certain(key, bool(certain))
    for key, person, enrolled in removed["looks"]:
        if (sighting := reads.recorded(db, key)) and sighting.person:
            person = sighting.person
        update = "UPDATE lssl_looks SET person = ?, enrolled = ? WHERE id = ?"
        db.run(update, _now(writer, person), enrolled, key)
    for pair in added["apart"]:
        first, second = (_now(writer, person) for person in pair)
        for row in ((first, second), (second, first)):
            db.run("DELETE FROM lssl_apart WHERE person = ? AND other = ?", *row)
    for person, other in removed["apart"]:
        if (other := current_id(db, other)) is not None:
            writer.set_apart(_now(writer, person), other)
    for person, camera in added["dismissed"]:
        delete = "DELETE FROM lssl_dismissed WHERE person = ? AND camera = ?"
        db.run(delete, _now(writer, person), camera)
    for person, camera in removed["dismissed"]:
        writer.dismiss(_now(writer, person), camera)
    for person, _ in added.get("roles", []):  # Edits from before format 4 have none.
        writer.set_role(_now(writer, person), None)
    for person, role in removed.get("roles", []):
        writer.set_role(_now(writer, person), role)
