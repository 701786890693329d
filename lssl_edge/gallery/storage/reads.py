"""Questions about people and their sightings."""

import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from operator import itemgetter
from typing import Any

from lssl_edge.base.credentials import without_credentials
from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_NAME_LENGTH
from lssl_edge.gallery.records import Person, Role, Sighting, Template, role_of
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.schema import LONG_SIGHTING_S
from lssl_edge.gallery.storage.writes import current_id

SIGHTING_COUNT = "(SELECT COUNT(*) FROM lssl_sightings s WHERE s.person = p.id)"
PEOPLE = (
    f"SELECT id, name, first_s, last_s, {SIGHTING_COUNT}, role FROM lssl_people p "
    "LEFT JOIN lssl_roles r ON r.person = p.id"
)
_SIGHTINGS = "SELECT id, person, camera, start_s, end_s FROM lssl_sightings"
_MAX_DIGITS = 18  # a 64-bit column


def clean_name(name: str) -> str:
    """A name as it is stored, so that the same name typed on another system is found."""
    if "://" in name or without_credentials(name) != name:
        raise InputError(f"{name.strip()} is an address. Give the gallery, then the name.")
    name = unicodedata.normalize("NFC", name).strip()
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unprintable or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            f"{name[:40]!r} cannot be a name. Give one line of 1 to {MAX_NAME_LENGTH} characters."
        )
    return name


def named(db: Database, name: str) -> int | None:
    """Who has this name."""
    rows = db.run("SELECT id FROM lssl_people WHERE name = ?", name)
    return int(rows[0][0]) if rows else None


def find(db: Database, who: int | str) -> int:
    """The person with this number or name. `#7` is a number, whatever people are called."""
    text = clean_name(who) if isinstance(who, str) else f"#{who}"
    digits = text.removeprefix("#")
    is_number = digits.isdecimal() and len(digits) <= _MAX_DIGITS
    by_number = current_id(db, int(digits)) if is_number else None
    by_name = None if is_number and text != digits else named(db, text)
    found = {by_number, by_name} - {None}
    if len(found) > 1 and str(int(digits)) == digits:
        raise InputError(
            f"{db.name}: {text} is one person's number and another's name. "
            f"Write '#{by_number}' for the first or '#{by_name}' for the second."
        )
    person = by_number if by_name is None else by_name
    if person is None:
        raise InputError(f"{db.name}: has no person {who!r}. {_suggestion(db, text)}")
    return person


def _suggestion(db: Database, typed: str) -> str:
    """Names are matched exactly, since `forget` must never act on a guess."""
    known = {name.casefold(): name for name in names(db).values()}
    likely = get_close_matches(typed.casefold(), known, 1)
    return f"Did you mean {known[likely[0]]!r}?" if likely else "`gallery list` shows who is there."


def name_of(db: Database, person: int) -> str | None:
    """The name that goes with a present number."""
    return next((n for (n,) in db.run("SELECT name FROM lssl_people WHERE id = ?", person)), None)


def names(db: Database) -> dict[int | None, str]:
    """The name of each enrolled person. The condition lets the database use its index."""
    return dict(db.run("SELECT id, name FROM lssl_people WHERE name > ''"))


def roles(db: Database) -> dict[int | None, Role]:
    """The role of everyone who has a name, or has been given a role."""
    given = dict(db.run("SELECT person, role FROM lssl_roles"))
    return {person: role_of(name, None) for person, name in names(db).items()} | given


def last_seen(db: Database) -> list[tuple[str, Role, float | None]]:
    """The name and role of each enrolled person, and when they were last seen."""
    rows = db.run(
        "SELECT name, role, last_s FROM lssl_people LEFT JOIN lssl_roles ON person = id "
        "WHERE name > ''"
    )
    return [(name, role_of(name, role), last_s) for name, role, last_s in rows]


def dismissed(db: Database) -> set[int]:
    """What users have said is no person."""
    return {person for (person,) in db.run("SELECT DISTINCT person FROM lssl_dismissed")}


def numbers(db: Database) -> list[int]:
    """Everyone's number, in order."""
    hidden = dismissed(db)
    return [p for (p,) in db.run("SELECT id FROM lssl_people ORDER BY id") if p not in hidden]


def people(db: Database, *, are_dismissed: bool = False) -> list[Person]:
    """Everyone, or else all that is dismissed, by number."""
    hidden = dismissed(db)
    rows = db.run(f"{PEOPLE} ORDER BY id")
    return [as_person(row) for row in rows if (row[0] in hidden) == are_dismissed]


def as_person(row: Sequence[Any]) -> Person:
    """From a row of `PEOPLE`."""
    number, name, first_s, last_s, count, role = row
    return Person(number, name, first_s, last_s, count, role_of(name, role))


def jpegs(db: Database, person: int, limit: int = 2**31) -> list[bytes]:
    """A person's crops: the best of each template, then the second best, and so on."""
    order = "c.place, enrolled DESC, weight DESC, time_s, id"
    rows = db.run(
        "SELECT jpeg FROM (SELECT id, place, enrolled, weight, time_s FROM lssl_crops c "
        f"JOIN lssl_looks ON id = look WHERE person = ? ORDER BY {order} LIMIT ?) AS best "
        f"JOIN lssl_crops c ON look = id AND c.place = best.place ORDER BY {order}",
        *(person, limit),
    )
    return [jpeg for (jpeg,) in rows]


def template_keys(db: Database, of_people: list[int]) -> list[int]:
    """Some people's templates, by person and time."""
    query = (
        "SELECT l.id FROM lssl_looks l LEFT JOIN lssl_sightings s ON s.id = l.id "
        "WHERE l.person IN ({}) ORDER BY l.person, COALESCE(s.start_s, l.time_s), l.id"
    )
    return [key for (key,) in rows_among(db, query, of_people)]


def templates(db: Database, keys: list[int], model: str, *, crops: bool) -> list[Template]:
    """Those of some templates that are still there, in the order given."""
    query = (
        "SELECT l.id, l.person, p.name, s.camera, COALESCE(s.start_s, l.time_s), "
        "COALESCE(s.end_s, l.time_s), l.enrolled + COALESCE(c.certain, 0), v.vector "
        "FROM lssl_looks l JOIN lssl_people p ON p.id = l.person "
        "LEFT JOIN lssl_sightings s ON s.id = l.id LEFT JOIN lssl_corrections c ON c.id = l.id "
        "LEFT JOIN lssl_vectors v ON v.look = l.id AND v.model = ? WHERE l.id IN ({})"
    )
    with db.snapshot():
        found = {}
        for key, person, name, camera, start_s, end_s, certain, packed in rows_among(
            db, query, keys, model
        ):
            vector = codec.decode_vector(packed, db.name) if packed else None
            found[key] = Template(
                key, person, name, camera, start_s, end_s, certain > 0, {}, vector
            )
        query = "SELECT look, place, jpeg FROM lssl_crops WHERE look IN ({}) ORDER BY look, place"
        for key, place, jpeg in rows_among(db, query, list(found) if crops else []):
            found[key].jpegs[place] = jpeg
    return [found[key] for key in keys if key in found]


def sightings(db: Database, person: int | None, since_s: float, until_s: float) -> list[Sighting]:
    """One person's sightings, or those of all but the dismissed, that reach into a period."""
    if person is not None:
        query = f"{_SIGHTINGS} WHERE person = ? AND end_s >= ? AND start_s < ? ORDER BY start_s, id"
        return [Sighting(*row) for row in db.run(query, person, since_s, until_s)]
    # Each half reads an index over little more than the period. `+ 0` keeps the second to its own.
    margin_s = since_s - LONG_SIGHTING_S - 1
    rows = db.run(
        f"{_SIGHTINGS} WHERE end_s - start_s > {LONG_SIGHTING_S} AND end_s >= ? "
        f"AND start_s + 0 < ? UNION ALL {_SIGHTINGS} WHERE start_s >= ? AND start_s < ? "
        "AND end_s >= ?",
        *(since_s, margin_s, margin_s, until_s, since_s),
    )
    rows.sort(key=itemgetter(3, 0))
    hidden = dismissed(db)
    return [Sighting(*row) for row in rows if row[1] not in hidden]


def recorded(db: Database, key: int) -> Sighting | None:
    """The sighting with this key."""
    return next((Sighting(*row) for row in db.run(f"{_SIGHTINGS} WHERE id = ?", key)), None)


def recording_start(db: Database, key: int) -> float | None:
    """The start that a recording was first given."""
    return next(
        (s for (s,) in db.run("SELECT start_s FROM lssl_recordings WHERE id = ?", key)), None
    )


def are_apart(db: Database, first: int, second: int) -> bool:
    """Whether users have said that two people differ: outright, by a split, or by two names."""
    query = "SELECT 1 FROM lssl_apart WHERE person = ? AND other = ?"
    return bool(db.run(query, first, second) or (name_of(db, first) and name_of(db, second)))


def is_dismissed(db: Database, person: int) -> bool:
    """Whether a user has said that it is no person."""
    return bool(db.run("SELECT 1 FROM lssl_dismissed WHERE person = ?", person))


def is_counted(db: Database, person: int) -> bool:
    """Whether this is a person's present number, and they are not dismissed."""
    return current_id(db, person) == person and not is_dismissed(db, person)


def users_allow_merge(db: Database, first: int, second: int) -> bool:
    """Whether a merge would overrule nothing that a user has said."""
    if are_apart(db, first, second) or is_dismissed(db, first) or is_dismissed(db, second):
        return False
    stated = roles(db)
    return len({stated.get(first), stated.get(second)} - {None}) < 2


def count_seen(db: Database, since_s: float, until_s: float) -> int:
    """How many people were last seen since one time, and first seen by another."""
    [(count,)] = db.run(
        "SELECT COUNT(*) FROM lssl_people WHERE last_s >= ? AND first_s <= ? "
        "AND id NOT IN (SELECT person FROM lssl_dismissed)",
        *(since_s, until_s),
    )
    return int(count)


def confirmed(db: Database) -> set[int]:
    """The keys of the sightings that users have made certain."""
    return {key for (key,) in db.run("SELECT id FROM lssl_corrections WHERE certain = 1")}


def apart(db: Database) -> set[tuple[int, int]]:
    """The pairs of people who differ."""
    return set(db.run("SELECT person, other FROM lssl_apart WHERE person < other"))
