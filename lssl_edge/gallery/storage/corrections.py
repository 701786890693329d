"""What users say about people and sightings. Each goes into the history, and binds revision."""

from collections.abc import Iterable, Sequence

from lssl_edge.base.errors import InputError
from lssl_edge.gallery.records import Sighting
from lssl_edge.gallery.storage import history, reads
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.writes import Writer

_KEYS = range(-(2**63), 2**63)


def rename(writer: Writer, person: int, name: str | None) -> None:
    """Give a person a name that nobody else has, or take theirs away."""
    if name not in (None, reads.name_of(writer.db, person)):
        check_name_is_free(writer.db, name or "", person)
    with history.undoable(writer, "rename", [person]):
        writer.set_name(person, name)


def check_name_is_free(db: Database, name: str, person: int | None = None) -> None:
    """Refuse another person's name, even in other capitals: nobody could tell the two apart."""
    for holder, held in reads.names(db).items():
        if holder != person and held.casefold() == name.casefold():
            raise InputError(
                f"{db.name}: person {holder} is already called {held!r}. "
                "Choose another name, or join the two with `gallery merge`."
            )


def merge(writer: Writer, kept: int, gone: int, certain: Iterable[int] | None = None) -> None:
    """Make two people one, and these of their sightings certain: by default, all."""
    with history.undoable(writer, "merge", [kept, gone]):
        writer.merge(kept, gone)
        own = _keys(writer.db, kept)
        for key in own if certain is None else own.intersection(certain):
            writer.set_certain(key, True)


def check_mergeable(db: Database, first: int, second: int) -> None:
    """Refuse a merge by which a person would vanish into something dismissed."""
    if reads.is_dismissed(db, first) != reads.is_dismissed(db, second):
        raise InputError(
            f"{db.name}: only one of {first} and {second} is dismissed. Dismiss the other too, "
            "or undo the dismissal."
        )


def split(writer: Writer, person: int, keys: Sequence[int], to: int | None) -> int:
    """Give some of a person's sightings to another or to a new one, and return who has them."""
    db = writer.db
    for sighting in _sightings(db, keys):
        if sighting.person != person:
            raise InputError(
                f"{db.name}: sighting {sighting.key} is not person {person}'s. "
                f"`gallery sightings FILE {person}` lists theirs."
            )
    if to == person:
        raise InputError(f"{db.name}: person {person} has these sightings already. Name another.")
    if _keys(db, person) == set(keys) and reads.name_of(db, person) is None:
        if to is None:
            raise InputError(
                f"{db.name}: person {person} would have no sighting left. Leave them at least one."
            )
        check_mergeable(db, to, person)
        merge(writer, to, person)
        return to
    with history.undoable(writer, "split", [person] if to is None else [person, to]) as people:
        if to is None:
            people.append(to := writer.new_person())
        for key in keys:
            writer.give(key, to)
            writer.set_certain(key, True)
        writer.set_apart(person, to)
        writer.mend_times(person)
        writer.mend_times(to)
    return to


def confirm(writer: Writer, keys: Sequence[int]) -> None:
    """Make sightings certain where they are."""
    people = {sighting.person or 0 for sighting in _sightings(writer.db, keys)}
    with history.undoable(writer, "confirm", sorted(people)):
        for key in keys:
            writer.set_certain(key, True)


def differ(writer: Writer, first: int, second: int) -> None:
    """Keep two people apart."""
    if first == second:
        raise InputError(
            f"{writer.db.name}: both are person {first}. Give two people, or split this one."
        )
    with history.undoable(writer, "differ", [first, second]):
        writer.set_apart(first, second)


def dismiss(writer: Writer, people: list[int]) -> None:
    """Mark things as no person, on the cameras that have seen them."""
    query = "SELECT DISTINCT camera FROM lssl_sightings WHERE person = ?"
    with history.undoable(writer, "dismiss", people):
        for person in people:
            # With no sighting left to name a camera, the empty name stands for all.
            for (camera,) in writer.db.run(query, person) or [("",)]:
                writer.dismiss(person, camera)


def restore(writer: Writer, person: int) -> None:
    """Take a dismissal back, whatever has been corrected since."""
    with history.undoable(writer, "restore", [person]):
        writer.db.run("DELETE FROM lssl_dismissed WHERE person = ?", person)


def remove_crop(writer: Writer, key: int, place: int | None) -> None:
    """Erase one crop of a template, or all. Its sighting is given no other."""
    db = writer.db
    rows = key in _KEYS and db.run(
        "SELECT person, place FROM lssl_looks JOIN lssl_crops ON look = id WHERE id = ?", key
    )
    if not rows or place not in (None, *(row[1] for row in rows)):
        raise InputError(f"{db.name}: has no such crop. `gallery crops` lists a person's.")
    person = rows[0][0]
    if place is None or len(rows) == 1:
        writer.drop_templates([key])
    else:
        db.run("DELETE FROM lssl_crops WHERE look = ? AND place = ?", key, place)
        db.run("DELETE FROM lssl_vectors WHERE look = ?", key)
    db.run(
        "INSERT INTO lssl_corrections SELECT id, 0, 1, 0 FROM lssl_sightings WHERE id = ? "
        "ON CONFLICT (id) DO UPDATE SET frozen = 1",
        key,
    )
    writer.announce(key)
    writer.touch(person)
    history.note(writer, "remove_crop", [person])


def _keys(db: Database, person: int) -> set[int]:
    return {key for (key,) in db.run("SELECT id FROM lssl_sightings WHERE person = ?", person)}


def _sightings(db: Database, keys: Sequence[int]) -> list[Sighting]:
    if not keys:
        raise InputError("There is no sighting. Give at least one id from `gallery sightings`.")
    found = []
    for key in keys:
        sighting = reads.recorded(db, key) if key in _KEYS else None
        if sighting is None or sighting.person is None:
            raise InputError(
                f"{db.name}: nobody has a sighting {key}. Copy all the digits of an id from "
                "`gallery sightings`."
            )
        found.append(sighting)
    return found
