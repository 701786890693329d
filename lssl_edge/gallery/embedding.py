"""Templates' vectors for one model. Those that it lacks are made again from the crops."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.gallery.storage import codec, reads, schema
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.storage.writes import telling_templates
from lssl_edge.base.times import DAY_S

if TYPE_CHECKING:
    from lssl_edge.model.matcher import Matcher

_TEMPLATES_AT_ONCE = 200  # This bounds the crops in memory, and how long other writers wait.


@dataclass(frozen=True)
class Embedder:
    """With `saves`, the vectors that it makes are stored."""

    matcher: "Matcher"
    saves: bool

    def vectors(self, db: Database, keys: Sequence[int]) -> dict[int, Floats]:
        """`[K]` gallery vectors. A template that has been erased meanwhile has none."""
        model, found = self.matcher.info.fingerprint, {}
        query = "SELECT look, vector FROM lssl_vectors WHERE model = ? AND look IN ({})"
        for key, content in rows_among(db, query, keys, model):
            found[key] = codec.decode_vector(content, db.name)[1].copy()
        lacking = [key for key in keys if key not in found]
        for start in range(0, len(lacking), _TEMPLATES_AT_ONCE):
            made = self._embed(db, lacking[start : start + _TEMPLATES_AT_ONCE])
            found |= {key: both[1] for key, both in made.items()}
            if self.saves:
                with db.transaction():
                    for key, both in made.items():
                        db.run(  # The SELECT finds nothing if the person was forgotten meanwhile.
                            "INSERT INTO lssl_vectors SELECT id, ?, ? FROM lssl_looks WHERE id = ? "
                            "ON CONFLICT DO NOTHING",
                            *(model, codec.encode_vector(both), key),
                        )
        return found

    def _embed(self, db: Database, keys: Sequence[int]) -> dict[int, Floats]:
        crops = defaultdict(list)
        query = "SELECT look, jpeg FROM lssl_crops WHERE look IN ({}) ORDER BY look, place"
        for key, jpeg in rows_among(db, query, keys):
            crops[key].append(codec.decode_crop(jpeg, db.name))
        return {key: self.matcher.embed(own).mean() for key, own in crops.items()}


class PeopleIndex:
    """Each person's mean vector, so that a search is one product. It is read when first asked."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._revision = embedder, -1
        self._people: Ints = np.zeros(0, np.int64)
        self._means: Floats = np.zeros((0, embedder.matcher.info.vector_dim), np.float32)

    def read(self, db: Database) -> tuple[Ints, Floats]:
        """`[G]` people, without the dismissed, and their `[G,K]` gallery vectors."""
        if (revision := int(schema.setting(db, "revision") or 0)) != self._revision:
            since = self._revision if self._revision < revision else -1  # Less is a restored copy.
            changed = {p for (p,) in db.run("SELECT id FROM lssl_people WHERE revision > ?", since)}
            present = set(reads.numbers(db))
            kept = np.isin(self._people, list(present - changed))
            means = {p: m for p in sorted(present & changed) if (m := self._mean(db, p)) is not None}
            self._people = np.r_[self._people[kept], np.array(list(means), np.int64)]
            self._means = np.vstack([self._means[kept], *means.values()], dtype=np.float32)
            self._revision = revision
        return self._people, self._means

    def _mean(self, db: Database, person: int) -> Floats | None:
        """A false match must not last, so old sightings count only if a user has vouched for none."""
        telling = telling_templates(db, person)
        since_s = time.time() - DAY_S if any(certain for _, certain, _ in telling) else 0
        keys = [key for key, certain, time_s in telling if certain or time_s >= since_s]
        vectors = self._embedder.vectors(db, keys)
        weights = dict(rows_among(db, "SELECT id, weight FROM lssl_looks WHERE id IN ({})", keys))
        if not (both := [key for key in vectors if key in weights]):
            return None
        return np.average([vectors[key] for key in both], 0, [weights[key] for key in both])
