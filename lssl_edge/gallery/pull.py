"""Read what has changed in a period since the last time. It runs on the database's thread."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.records import Role, role_of
from lssl_edge.gallery.storage import codec, places
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.writes import current_id, writing

_COUNTERS = (
    "SELECT name, value FROM lssl_meta "
    "WHERE name IN ('revision', 'edited_revision', 'expired_revision', 'expired_s')"
)
_TEMPLATES = (
    "SELECT l.id, l.person, time_s, s.camera, COALESCE(s.start_s, time_s), "
    "COALESCE(s.end_s, time_s), weight, enrolled + COALESCE(certain, 0), t.spans FROM lssl_looks l "
    "JOIN lssl_people p ON p.id = l.person LEFT JOIN lssl_sightings s ON s.id = l.id "
    "LEFT JOIN lssl_corrections c ON c.id = l.id LEFT JOIN lssl_paths t ON t.id = l.id "
    "WHERE (time_s >= ? AND COALESCE(s.start_s, time_s) <= ? "
    "OR enrolled = 1 OR certain = 1 AND name IS NOT NULL "
    "OR l.person IN (SELECT person FROM lssl_dismissed))"
)
_PEOPLE_IN_PERIOD = (
    "SELECT id FROM lssl_people WHERE last_s >= ? AND first_s <= ? UNION SELECT id FROM "
    "lssl_people WHERE name > '' UNION SELECT person FROM lssl_dismissed"
)
_KEYS_BETWEEN = (
    "SELECT id FROM lssl_looks WHERE time_s BETWEEN ? AND ? "
    "UNION ALL SELECT id FROM lssl_sightings WHERE start_s BETWEEN ? AND ?"
)


@dataclass(frozen=True)
class Profile:
    """What users have said of a person."""

    name: str | None = None
    dismissed: frozenset[str] = frozenset()
    """The cameras on which it is no person. An empty name stands for all."""
    apart: frozenset[int] = frozenset()
    """The people who differ from them."""
    first_s: float = math.inf
    role: Role | None = None
    """If a user has given one."""

    @property
    def stated_role(self) -> Role | None:
        """The role that a user has given, outright or by a name."""
        return role_of(self.name, self.role) if self.name else self.role


@dataclass(frozen=True)
class StoredTemplate:
    """A stored template, without its crops. A photo has no camera."""

    key: int
    person: int
    camera: str | None
    start_s: float
    end_s: float
    weight: float
    certain: bool
    spans_s: Floats | None
    """`[N,2]`. None for a photo, and for a sighting from before format 3."""
    vector: Floats
    """`[K]`, in the gallery's role."""


@dataclass
class Update:
    """All that has changed."""

    former: dict[int, int | None] = field(default_factory=dict)
    """Numbers that went out of use: to the number that replaced each, or None if erased."""
    people: dict[int, Profile] = field(default_factory=dict)
    left: list[int] = field(default_factory=list)
    """Those of `people` who have no name, and no template in the period."""
    held: list[StoredTemplate] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    places: list[Place] | None = None
    """All of them, if they may have changed."""


@dataclass
class Changed:
    """Templates, and people with all theirs."""

    keys: set[int] = field(default_factory=set)
    people: set[int] = field(default_factory=set)


class Puller:
    """Holds named and dismissed people at any time. With `sheds` it deletes the templates that
    have left the period, which bounds a gallery in memory.

    A camera's change costs one row. Only after a user's edit are a person's templates all read.
    """

    def __init__(self, embedder: Embedder, *, sheds: bool) -> None:
        self.period_s = math.inf, -math.inf
        self._embedder, self._sheds, self._revision = embedder, sheds, -1
        self._rows: dict[int, tuple[int, float, int]] = {}  # a template's person, time and hash
        self._keys: dict[int, set[int]] = defaultdict(set)  # by person
        self._last_s: dict[int, float] = {}  # of everyone who has been reported

    def pull(self, db: Database, period_s: tuple[float, float], own: Changed) -> Update:
        """What a device has changed itself is reported even if the database has refused it."""
        if self._sheds and period_s != self.period_s:
            _shed(db, period_s[0])
        with db.snapshot():
            counters = defaultdict(float, {name: float(n) for name, n in db.run(_COUNTERS)})
            if (counters["revision"], period_s, own) == (self._revision, self.period_s, Changed()):
                return Update()
            people, stale, renewed = self._changes(db, counters, period_s)
            drawn = places.places(db) if counters["edited_revision"] > self._revision else None
            renewed |= own.keys
            keys, whole = stale.keys | renewed, stale.people | own.people
            rows = _templates(db, "l.id", keys, period_s)
            rows |= _templates(db, "l.person", whole, period_s)
            people |= whole | {row[1] for row in rows.values()}
            people |= {self._rows[key][0] for key in keys & self._rows.keys()}
            profiles, last_s = _profiles(db, sorted(people))
            former = {n: current_id(db, n) for n in sorted(people - profiles.keys())}
        keys |= {key for person in (*whole, *former) for key in self._keys.get(person, ())}
        fresh = [
            row
            for key, row in rows.items()
            if key in renewed or row[1] in own.people or self._rows.get(key) != _digest(row)
        ]
        vectors = {
            key: both[1].copy() for key, both in self._embedder.read(db, [r[0] for r in fresh])
        }
        held = [_held(row, vectors[row[0]]) for row in fresh if row[0] in vectors]
        gone = sorted(key for key in keys - rows.keys() if key in self._rows or key in own.keys)
        self._note(fresh, gone)
        self._last_s |= last_s
        for number in former:
            self._last_s.pop(number, None)
        self._revision, self.period_s = int(counters["revision"]), period_s
        left = [p for p, profile in profiles.items() if p not in self._keys and not profile.name]
        return Update(former, profiles, left, held, gone, drawn)

    def _changes(
        self, db: Database, counters: dict[str, float], period_s: tuple[float, float]
    ) -> tuple[set[int], Changed, set[int]]:
        """Whose profiles, and which templates, may have changed; and which surely have."""
        since, was_s = self._revision, self.period_s
        has_jumped = period_s != was_s and (period_s[0] > was_s[1] or period_s[1] < was_s[0])
        if not 0 <= since <= counters["revision"]:  # A lower one is that of a restored copy.
            whole = _ids(db, _PEOPLE_IN_PERIOD, *period_s) | self._last_s.keys()
            return set(), Changed(people=whole), set()
        people = _ids(db, "SELECT id FROM lssl_people WHERE revision > ?", since)
        stale = Changed(people=set(people) if counters["edited_revision"] > since else set())
        former = _ids(db, "SELECT id FROM lssl_former WHERE revision > ?", since)
        stale.people |= former & self._last_s.keys()
        if has_jumped:
            stale.people |= _ids(db, _PEOPLE_IN_PERIOD, *period_s) | self._keys.keys()
        elif period_s != was_s:
            for edge_s in zip(was_s, period_s, strict=True):
                stale.keys |= _ids(db, _KEYS_BETWEEN, *2 * sorted(edge_s))
        if counters["expired_revision"] > since:
            cutoff_s = counters["expired_s"]
            people |= {person for person, last_s in self._last_s.items() if last_s < cutoff_s}
            stale.keys |= {key for key, row in self._rows.items() if row[1] < cutoff_s}
        return people, stale, _ids(db, "SELECT id FROM lssl_corrections WHERE revision > ?", since)

    def _note(self, fresh: list[Any], gone: list[int]) -> None:
        for key in (*gone, *(row[0] for row in fresh)):
            if before := self._rows.pop(key, None):
                self._keys[before[0]].remove(key)
                if not self._keys[before[0]]:
                    del self._keys[before[0]]
        for row in fresh:
            self._rows[row[0]] = _digest(row)
            self._keys[row[1]].add(row[0])


def _ids(db: Database, query: str, *values: object) -> set[int]:
    return {number for (number,) in db.run(query, *values)}


def _digest(row: Any) -> tuple[int, float, int]:
    return row[1], row[2], hash(row)


def _templates(
    db: Database, column: str, among: Collection[int], period_s: tuple[float, float]
) -> dict[int, Any]:
    query = f"{_TEMPLATES} AND {column} IN ({{}})"
    return {row[0]: row for row in rows_among(db, query, sorted(among), *period_s)}


def _profiles(db: Database, people: list[int]) -> tuple[dict[int, Profile], dict[int, float]]:
    """Those who are still there, and when they were last seen."""
    found, lasts_s = {}, {}
    query = (
        "SELECT id, name, first_s, last_s, role FROM lssl_people "
        "LEFT JOIN lssl_roles ON person = id WHERE id IN ({})"
    )
    for person, name, first_s, last_s, role in rows_among(db, query, people):
        found[person] = Profile(name, first_s=math.inf if first_s is None else first_s, role=role)
        lasts_s[person] = last_s or 0.0
    query = "SELECT person, camera FROM lssl_dismissed WHERE person IN ({})"
    for person, camera in rows_among(db, query, people):
        found[person] = replace(found[person], dismissed=found[person].dismissed | {camera})
    query = "SELECT person, other FROM lssl_apart WHERE person IN ({})"
    for person, other in rows_among(db, query, people):
        found[person] = replace(found[person], apart=found[person].apart | {other})
    return found, lasts_s


def _held(row: Any, vector: Floats) -> StoredTemplate:
    key, person, _, camera, start_s, end_s, weight, certain, spans = row
    spans_s = None if spans is None else codec.decode_spans(spans, start_s)
    return StoredTemplate(key, person, camera, start_s, end_s, weight, certain > 0, spans_s, vector)


def _shed(db: Database, since_s: float) -> None:
    if old := db.run(
        "SELECT l.id, person FROM lssl_looks l LEFT JOIN lssl_corrections c ON c.id = l.id "
        "WHERE time_s < ? AND enrolled = 0 AND COALESCE(certain, 0) = 0 "
        "AND person NOT IN (SELECT person FROM lssl_dismissed)",
        since_s,
    ):
        with writing(db, by_user=False) as writer:
            for key, person in old:
                writer.drop_templates([key])
                writer.announce(key)
                writer.touch(person)
