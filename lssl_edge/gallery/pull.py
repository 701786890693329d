"""Read what has changed in a period since the last time. It runs on the database's thread."""

import math
from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.storage import codec, schema
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.writes import current_id, writing

_TEMPLATES = (
    "SELECT l.id, l.person, s.camera, COALESCE(s.start_s, time_s), COALESCE(s.end_s, time_s), "
    "weight, enrolled + COALESCE(certain, 0), t.spans, "
    "(SELECT COUNT(*) FROM lssl_crops WHERE look = l.id) FROM lssl_looks l "
    "JOIN lssl_people p ON p.id = l.person LEFT JOIN lssl_sightings s ON s.id = l.id "
    "LEFT JOIN lssl_corrections c ON c.id = l.id LEFT JOIN lssl_paths t ON t.id = l.id "
    "WHERE (COALESCE(s.end_s, time_s) >= ? AND COALESCE(s.start_s, time_s) <= ? "
    "OR enrolled = 1 OR certain = 1 AND name IS NOT NULL "
    "OR l.person IN (SELECT person FROM lssl_dismissed)) AND l.person IN ({})"
)
_IN_PERIOD = (
    "SELECT id FROM lssl_people WHERE last_s >= ? AND first_s <= ? UNION SELECT id FROM "
    "lssl_people WHERE name > '' UNION SELECT person FROM lssl_dismissed"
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


@dataclass(frozen=True)
class Held:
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
    """The people who have no template in the period any more."""
    held: list[Held] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)


class Puller:
    """Holds named and dismissed people at any time. With `sheds` it deletes the templates that
    have left the period, which bounds a gallery in memory."""

    def __init__(self, embedder: Embedder, *, sheds: bool) -> None:
        self.period_s = math.inf, -math.inf
        self._embedder, self._sheds, self._revision = embedder, sheds, -1
        self._known: dict[int, dict[int, int]] = {}  # for each person, a hash of each row
        self._expected: deque[tuple[Collection[int], Collection[int]]] = deque()

    def expect(self, keys: Collection[int], people: Collection[int]) -> None:
        """Report these next time even if they are as they were, since a device has changed them."""
        self._expected.append((keys, people))

    def pull(self, db: Database, period_s: tuple[float, float]) -> Update:
        """A change made meanwhile may be in this update, and will be in the next one anyway."""
        if self._sheds and period_s != self.period_s:
            _shed(db, period_s[0])
        expected = list(self._expected)
        keys, people = ({n for pair in expected for n in pair[side]} for side in (0, 1))
        with db.snapshot():
            revision = int(schema.setting(db, "revision") or 0)
            if (revision, period_s) == (self._revision, self.period_s) and not (keys or people):
                self._expected.clear()
                return Update()
            changed = self._changed(db, revision, period_s) | people
            changed |= self._owners(db, keys)
            update = Update(people=_profiles(db, sorted(changed)))
            for number in sorted(changed - update.people.keys()):
                update.former[number] = current_id(db, number)
            rows = list(rows_among(db, _TEMPLATES, list(update.people), *period_s))
        known: dict[int, dict[int, int]] = defaultdict(dict)
        for row in rows:
            known[row[1]][row[0]] = hash(row)
        fresh = [r for r in rows if r[0] in keys or self._known.get(r[1], {}).get(r[0]) != hash(r)]
        vectors = self._embedder.vectors(db, [row[0] for row in fresh])
        update.held = [_held(row, vectors[row[0]]) for row in fresh if row[0] in vectors]
        before = {key for person in changed for key in self._known.pop(person, ())}
        update.gone = sorted((before | keys) - {row[0] for row in rows})
        update.left = [p for p, own in update.people.items() if p not in known and not own.name]
        self._known |= known
        self._revision, self.period_s = revision, period_s
        for _ in expected:
            self._expected.popleft()
        return update

    def _changed(self, db: Database, revision: int, period_s: tuple[float, float]) -> set[int]:
        since = self._revision
        # A lower revision is that of a restored copy.
        if period_s != self.period_s or revision < since:
            return {person for (person,) in db.run(_IN_PERIOD, *period_s)} | self._known.keys()
        changed = db.run(
            "SELECT id FROM lssl_people WHERE revision > ? "
            "UNION SELECT id FROM lssl_former WHERE revision > ?",
            *(since, since),
        )
        if int(schema.setting(db, "expired_revision") or 0) > since:
            present = set(rows_among(db, "SELECT id FROM lssl_people WHERE id IN ({})", [*self._known]))
            changed += [(person,) for person in self._known if (person,) not in present]
        return {person for (person,) in changed}

    def _owners(self, db: Database, keys: set[int]) -> set[int]:
        query = "SELECT person FROM lssl_looks WHERE id IN ({})"
        return {person for (person,) in rows_among(db, query, list(keys))}


def _profiles(db: Database, people: list[int]) -> dict[int, Profile]:
    query = "SELECT id, name, first_s FROM lssl_people WHERE id IN ({})"
    found = {
        person: Profile(name, first_s=math.inf if first_s is None else first_s)
        for person, name, first_s in rows_among(db, query, people)
    }
    for person, camera in rows_among(db, "SELECT * FROM lssl_dismissed WHERE person IN ({})", people):
        found[person] = replace(found[person], dismissed=found[person].dismissed | {camera})
    for person, other in rows_among(db, "SELECT * FROM lssl_apart WHERE person IN ({})", people):
        found[person] = replace(found[person], apart=found[person].apart | {other})
    return found


def _held(row: Any, vector: Floats) -> Held:
    key, person, camera, start_s, end_s, weight, certain, spans, _ = row
    spans_s = None if spans is None else codec.decode_spans(spans, start_s)
    return Held(key, person, camera, start_s, end_s, weight, certain > 0, spans_s, vector)


def _shed(db: Database, since_s: float) -> None:
    if old := db.run(
        "SELECT l.id, person FROM lssl_looks l LEFT JOIN lssl_corrections c ON c.id = l.id "
        "WHERE time_s < ? AND enrolled = 0 AND COALESCE(certain, 0) = 0 "
        "AND person NOT IN (SELECT person FROM lssl_dismissed)",
        since_s,
    ):
        with writing(db) as writer:
            for key, person in old:
                writer.drop_templates([key])
                writer.touch(person)
