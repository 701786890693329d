"""Apply a device's changes, but none that would overrule a user or bring back someone erased.

The sender reads again what it has sent, and so learns of any refusal.
"""

from collections.abc import Sequence

from lssl_edge.gallery.records import FIRST_PROVISIONAL, Sighting
from lssl_edge.gallery.storage import footage, ranking, reads, schema
from lssl_edge.gallery.storage.changes import Change, Footage, Look, Merge, Seen
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.writes import Writer, current_id, writing

_CHANGES_PER_COMMIT = 200  # Catching up must not keep other devices waiting.
_PERSON_BYTES = 64_000  # This is about twice a new person's crops and vector.


def deliver(db: Database, changes: Sequence[Change]) -> None:
    """Commit changes, in order."""
    for start in range(0, len(changes), _CHANGES_PER_COMMIT):
        with writing(db, by_user=False) as writer:
            for change in changes[start : start + _CHANGES_PER_COMMIT]:
                apply(writer, change)


def check_room(db: Database) -> None:
    """Raise unless a new person would fit."""
    with db.transaction():
        schema.set_setting(db, "trial", "x" * _PERSON_BYTES)
        schema.set_setting(db, "trial", None)


def apply(writer: Writer, change: Change) -> None:
    """Make one change."""
    if isinstance(change, Seen):
        _store(writer, change)
    elif isinstance(change, Merge):
        _merge(writer, change)
    elif isinstance(change, Footage):
        footage.extend(writer.db, change)
    else:
        insert = "INSERT INTO lssl_recordings VALUES (?, ?) ON CONFLICT DO NOTHING"
        writer.db.run(insert, change.key, change.start_s)


def is_unnumbered(db: Database, person: int) -> bool:
    """Whether a number is provisional, and has not been given a real one."""
    query = "SELECT 1 FROM lssl_former WHERE id = ?"
    return person >= FIRST_PROVISIONAL and not db.run(query, person)


def numbered(writer: Writer, person: int) -> int | None:
    """A person's present number, which a provisional one gets now. None if they are gone."""
    if is_unnumbered(writer.db, person):
        writer.retire(person, writer.new_person())
    return current_id(writer.db, person)


def store_look(writer: Writer, key: int, person: int, time_s: float, look: Look) -> None:
    """Store a sighting's template, unless a user has removed a crop from it."""
    if not writer.db.run("SELECT 1 FROM lssl_corrections WHERE id = ? AND frozen = 1", key):
        writer.add_template(key, person, time_s, look)


def move(writer: Writer, key: int, holder: int | None, wanted: int | None) -> int | None:
    """Give a stored sighting to another person or to nobody, and return who has it then."""
    db = writer.db
    if wanted == holder:
        return holder
    person = wanted and current_id(db, wanted)
    if holder is not None and (holder == person or _is_the_users(db, key, holder, person)):
        return holder
    if wanted is not None and (person := numbered(writer, wanted)) is None:
        return holder
    before = ranking.freshest(db, person) if person else set()
    writer.give(key, person)
    if person is not None:
        writer.trim(person, before | {key})
    for changed in filter(None, (holder, person)):
        writer.mend_times(changed)
    if holder is not None:
        writer.vacated[holder] = person
    return person


def _store(writer: Writer, seen: Seen) -> None:
    db, key = writer.db, seen.key
    if (stored := reads.recorded(db, key) or _add(writer, seen)) is None:
        return
    person, end_s = move(writer, key, stored.person, seen.person), max(seen.end_s, stored.end_s)
    if end_s > stored.end_s:
        db.run("UPDATE lssl_sightings SET end_s = ? WHERE id = ?", end_s, key)
        db.run("UPDATE lssl_looks SET time_s = ? WHERE id = ?", end_s, key)
    if seen.path and (seen.start_s, seen.end_s) == (stored.start_s, end_s):
        db.run("DELETE FROM lssl_paths WHERE id = ?", key)
        db.run("INSERT INTO lssl_paths VALUES (?, ?, ?)", key, seen.spans, seen.path)
    if person is not None:
        writer.seen(person, stored.start_s, end_s)
        if seen.look is not None:
            store_look(writer, key, person, end_s, seen.look)
    writer.announce(key)


def _add(writer: Writer, seen: Seen) -> Sighting | None:
    db = writer.db
    if (thing := _dismissed(db, seen)) is not None:  # It is not counted, and does not expire.
        writer.seen(thing, seen.start_s, seen.end_s)
        return None
    if not seen.is_new or footage.is_erased(db, seen.key, seen.camera, seen.start_s):
        return None
    if (person := seen.person and numbered(writer, seen.person)) is None and seen.person:
        return None
    row = seen.key, person, seen.camera, seen.start_s, seen.end_s
    db.run("INSERT INTO lssl_sightings VALUES (?, ?, ?, ?, ?)", *row)
    return Sighting(*row)


def _merge(writer: Writer, merge: Merge) -> None:
    db = writer.db
    if is_unnumbered(db, merge.keep):  # All its sightings have moved on while they waited.
        if (gone := current_id(db, merge.other)) is not None:
            writer.retire(merge.keep, gone)
        return
    kept, gone = current_id(db, merge.keep), current_id(db, merge.other)
    if kept and is_unnumbered(db, merge.other):
        writer.retire(merge.other, kept)
    elif kept and gone and kept != gone and reads.users_allow_merge(db, kept, gone):
        before = ranking.freshest(db, kept) | ranking.freshest(db, gone)
        writer.merge(kept, gone)
        writer.trim(kept, before)


def _dismissed(db: Database, seen: Seen) -> int | None:
    """The sighting's person, if that is no person on its camera."""
    person = seen.person and current_id(db, seen.person)
    query = "SELECT 1 FROM lssl_dismissed WHERE person = ? AND camera IN (?, '')"
    return person if person and db.run(query, person, seen.camera) else None


def _is_the_users(db: Database, key: int, holder: int, person: int | None) -> bool:
    """Whether moving a sighting from its holder to this person would overrule a user."""
    return reads.is_dismissed(db, holder) or bool(
        db.run(
            "SELECT 1 FROM lssl_corrections WHERE id = ? AND certain = 1 "
            "UNION ALL SELECT 1 FROM lssl_looks WHERE id = ? AND enrolled = 1 "
            "UNION ALL SELECT 1 FROM lssl_apart WHERE person = ? AND other = ?",
            *(key, key, holder, person or 0),
        )
    )
