"""Each person's mean vector, in memory, so that a search is one matrix product."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.model.vectors import Vectors

ALWAYS = -math.inf, math.inf
"""The period that holds every time."""

_FACTS = np.dtype([("id", "i8"), ("named", "?"), ("dismissed", "?"), ("times_s", "f8", 2)])


@dataclass(frozen=True)
class HeldTemplate:
    """A template without its crops."""

    time_s: float
    weight: float
    vector: Floats
    """`[2,K]`: as a probe, and as a gallery item."""
    certain: bool = False


@dataclass(frozen=True)
class IndexEntry:
    """One person. Someone never seen has the times +inf and -inf."""

    id: int
    name: str | None = None
    first_s: float = math.inf
    last_s: float = -math.inf
    templates: Mapping[int, HeldTemplate] = field(default_factory=dict)
    """By key. Someone who has none is known, but matches nobody."""
    dismissed: frozenset[str] = frozenset()
    """The cameras on which it is no person."""

    def joined(self, other: "IndexEntry") -> "IndexEntry":
        """This person, with the other's templates and times too."""
        return IndexEntry(
            self.id,
            self.name or other.name,
            min(self.first_s, other.first_s),
            max(self.last_s, other.last_s),
            {**self.templates, **other.templates},
            self.dismissed | other.dismissed,
        )

    def mean(self, since_s: float = -math.inf) -> Floats:
        """`[2,K]`: the weighted mean of the templates that are certain or no older than this."""
        templates = [self.templates[key] for key in sorted(self.templates)]
        templates = [t for t in templates if t.certain or t.time_s >= since_s] or templates
        weights = np.array([template.weight for template in templates])
        mean: Floats = np.einsum("n,nrk->rk", weights, [each.vector for each in templates])
        return mean / float(weights.sum())


class Index:
    """Rows are dense: the last one moves into a gap, and the arrays double when full."""

    def __init__(self) -> None:
        self._entries: dict[int, IndexEntry] = {}
        self._owners: dict[int, int] = {}
        self._rows: dict[int, int] = {}
        self._facts = np.zeros(0, _FACTS)
        self._vectors = np.zeros((2, 0, 0), np.float32)

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, person: object) -> bool:
        return person in self._entries

    def ids(self) -> list[int]:
        """Everyone."""
        return list(self._entries)

    def get(self, person: int) -> IndexEntry:
        """One person, or an empty entry for someone who is not here."""
        return self._entries.get(person) or IndexEntry(person)

    def owner(self, key: int) -> int | None:
        """Who has the template with this key."""
        return self._owners.get(key)

    def put(self, entry: IndexEntry) -> None:
        """Add a person, or replace them."""
        if entry.templates:
            self.check_width(mean := entry.mean())
            row = self._rows.setdefault(entry.id, len(self._rows))
            if row == len(self._facts):
                self._grow(mean.shape[1])
            named, times_s = entry.name is not None, (entry.first_s, entry.last_s)
            self._facts[row] = entry.id, named, bool(entry.dismissed), times_s
            self._vectors[:, row] = mean
        else:
            self._free_row(entry.id)
        self._disown(entry.id)
        self._entries[entry.id] = entry
        self._owners |= dict.fromkeys(entry.templates, entry.id)

    def seen(self, person: int, start_s: float, end_s: float) -> None:
        """Keep a person inside the matching window."""
        entry = self._entries[person]
        first_s, last_s = min(entry.first_s, start_s), max(entry.last_s, end_s)
        self._entries[person] = replace(entry, first_s=first_s, last_s=last_s)
        if person in self._rows:
            self._facts["times_s"][self._rows[person]] = first_s, last_s

    def remove(self, person: int) -> None:
        """Remove a person, and overwrite their mean."""
        self._free_row(person)
        self._disown(person)
        del self._entries[person]

    def last_seen_before(self, time_s: float) -> list[int]:
        """The people with templates, and no name or dismissal, who have not been seen since."""
        facts = self._facts[: len(self._rows)]
        lasting = facts["named"] | facts["dismissed"]
        return list(map(int, facts["id"][~lasting & (facts["times_s"][:, 1] < time_s)]))

    def count_seen(self, since_s: float, until_s: float) -> int:
        """How many people, but for the dismissed, have times that reach into a period."""
        return sum(
            entry.last_s >= since_s and entry.first_s <= until_s and not entry.dismissed
            for entry in self._entries.values()
        )

    def vectors(self, people: Sequence[int]) -> Vectors:
        """The means of some people. Someone without a template has zeros."""
        rows = np.array([self._rows.get(person, -1) for person in people], np.int64)
        means = np.zeros((2, len(rows), self._vectors.shape[2]), np.float32)
        means[:, rows >= 0] = self._vectors[:, rows[rows >= 0]]
        return Vectors(*means)

    def match(
        self, probe: Floats, period_s: tuple[float, float] | None, *, dismissed: bool
    ) -> tuple[Ints, Floats]:
        """`[G]` people and `[P,G]` evidence: of the named, and unless the period is None, of the
        dismissed and of those seen in it."""
        self.check_width(probe)
        facts, gallery = self._facts[: len(self._rows)], self._vectors[1, : len(self._rows)]
        if len(facts) == 0:
            return facts["id"], np.zeros((len(probe), 0), np.float32)
        # BLAS takes a third less time with the long matrix on the left.
        if period_s == ALWAYS and (dismissed or not facts["dismissed"].any()):
            return facts["id"].copy(), (gallery @ probe.T).T
        wanted = facts["named"]
        if period_s is not None:
            first_s, last_s = facts["times_s"].T
            wanted = (
                wanted | facts["dismissed"] | (last_s >= period_s[0]) & (first_s <= period_s[1])
            )
        if not dismissed:
            wanted = wanted & ~facts["dismissed"]
        rows = np.flatnonzero(wanted)
        if len(rows) < len(facts) // 4:  # Copying a row costs about as much as three products.
            return facts["id"][rows], (gallery[rows] @ probe.T).T
        return facts["id"][rows], (gallery @ probe.T)[rows].T

    def check_width(self, vectors: Floats) -> None:
        """Refuse vectors that cannot be from the model of those held."""
        width = self._vectors.shape[2]
        if vectors.ndim != 2 or width not in (0, vectors.shape[1]):
            raise InputError(
                f"Vectors of shape {vectors.shape} do not fit this gallery's [N,{width or 'K'}]. "
                "Embed them with the matcher that the gallery was opened with."
            )

    def _disown(self, person: int) -> None:
        for key in self.get(person).templates:
            if self._owners.get(key) == person:
                del self._owners[key]

    def _free_row(self, person: int) -> None:
        if person not in self._rows:
            return
        row, last = self._rows.pop(person), len(self._rows)
        if row != last:
            self._facts[row], self._vectors[:, row] = self._facts[last], self._vectors[:, last]
            self._rows[int(self._facts["id"][row])] = row
        self._vectors[:, last] = 0

    def _grow(self, width: int) -> None:
        held = len(self._facts)
        facts = np.zeros(max(64, 2 * held), _FACTS)
        vectors = np.zeros((2, len(facts), width), np.float32)
        if held:
            facts[:held], vectors[:, :held] = self._facts, self._vectors
        self._facts, self._vectors = facts, vectors
