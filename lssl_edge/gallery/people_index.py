"""Each person's mean vector, in memory, so that a search is one matrix product."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.storage import ranking, reads, schema
from lssl_edge.gallery.storage.database import Database

_PEOPLE_AT_ONCE = 500


class PeopleIndex:
    """It is read when first asked, and then only where it has changed. One thread may use it."""

    def __init__(self, embedder: Embedder) -> None:
        self.width = embedder.matcher.info.vector_dim
        self._embedder, self._revision = embedder, -1
        self._rows: dict[int, int] = {}
        self._people: Ints = np.zeros(0, np.int64)
        self._means: Floats = np.zeros((0, self.width), np.float32)

    def compare(self, db: Database, probe: Floats) -> tuple[Ints, Floats]:
        """`[G]` people, without the dismissed, and the `[P,G]` evidence of `[P,K]` vectors."""
        self._refresh(db)
        count = len(self._rows)
        # BLAS is faster with the long matrix on the left.
        return self._people[:count].copy(), (self._means[:count] @ probe.T).T

    def means(self, db: Database, people: Sequence[int]) -> Iterator[tuple[int, Floats]]:
        """The `[2,K]` vectors of those who have a template.

        A false match must not last, so an enrolled person's old sightings count only if certain.
        """
        named, since_s = reads.names(db), time.time() - DAY_S
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            found = ranking.leading(db, people[start : start + _PEOPLE_AT_ONCE])
            for person in found.keys() & named.keys():
                lasting = [t for t in found[person] if t.certain or t.time_s >= since_s]
                found[person] = lasting or found[person]
            vectors = dict(self._embedder.read(db, [t.key for own in found.values() for t in own]))
            for person in sorted(found):
                if own := [t for t in found[person] if t.key in vectors]:
                    total = np.sum([t.weight * vectors[t.key] for t in own], axis=0)
                    yield person, total / sum(t.weight for t in own)

    def _refresh(self, db: Database) -> None:
        if (revision := int(schema.setting(db, "revision") or 0)) == self._revision:
            return
        since = self._revision if self._revision < revision else -1  # Less is a restored copy.
        changed = {p for (p,) in db.run("SELECT id FROM lssl_people WHERE revision > ?", since)}
        if since < 0 or int(schema.setting(db, "expired_revision") or 0) > since:
            gone = self._rows.keys() - reads.numbers(db)
        else:
            gone = {p for (p,) in db.run("SELECT id FROM lssl_former WHERE revision > ?", since)}
        for person in (gone | changed) & self._rows.keys():
            self._remove(person)
        for person, mean in self.means(db, sorted(changed - reads.dismissed(db))):
            self._add(person, mean[1])
        self._revision = revision

    def _add(self, person: int, mean: Floats) -> None:
        row = self._rows[person] = len(self._rows)
        if row == len(self._people):
            self._people = np.pad(self._people, (0, row + 1))
            self._means = np.pad(self._means, ((0, row + 1), (0, 0)))
        self._people[row], self._means[row] = person, mean

    def _remove(self, person: int) -> None:
        """The last row moves into the gap, and is overwritten."""
        row, last = self._rows.pop(person), len(self._rows)
        if row != last:
            self._people[row], self._means[row] = self._people[last], self._means[last]
            self._rows[int(self._people[row])] = row
        self._means[last] = 0
