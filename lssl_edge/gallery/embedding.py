"""Templates' vectors for one model. Those that it lacks are made again from the crops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.model.vectors import Vectors

if TYPE_CHECKING:
    from lssl_edge.model.matcher import Matcher

_TEMPLATES_AT_ONCE = 200  # This bounds the crops in memory, and how long other writers wait.


@dataclass(frozen=True)
class Embedder:
    """With `saves`, the vectors that it makes are stored."""

    matcher: "Matcher"
    saves: bool

    def read(self, db: Database, keys: Sequence[int]) -> Iterator[tuple[int, Floats]]:
        """Keys and their `[2,K]` vectors. A template that has been erased meanwhile has none."""
        query = "SELECT look, vector FROM lssl_vectors WHERE model = ? AND look IN ({})"
        for start in range(0, len(keys), _TEMPLATES_AT_ONCE):
            some = keys[start : start + _TEMPLATES_AT_ONCE]
            stored = dict(rows_among(db, query, some, self.matcher.info.fingerprint))
            yield from ((key, codec.decode_vector(stored[key], db.name)) for key in stored)
            yield from self._embed(db, [key for key in some if key not in stored]).items()

    def _embed(self, db: Database, keys: Sequence[int]) -> dict[int, Floats]:
        query = "SELECT look, jpeg FROM lssl_crops WHERE look IN ({}) ORDER BY look, place"
        if not (rows := list(rows_among(db, query, keys))):
            return {}
        embedded = self.matcher.embed([codec.decode_crop(jpeg, db.name) for _, jpeg in rows])
        owners, made = np.array([key for key, _ in rows], np.int64), {}
        for key in dict.fromkeys(owners.tolist()):
            own = owners == key
            made[key] = Vectors(embedded.probe[own], embedded.gallery[own]).mean()
        if self.saves:
            with db.transaction():
                for key, both in made.items():
                    db.run(  # The SELECT finds nothing if the person was forgotten meanwhile.
                        "INSERT INTO lssl_vectors SELECT id, ?, ? FROM lssl_looks WHERE id = ? "
                        "ON CONFLICT DO NOTHING",
                        *(self.matcher.info.fingerprint, codec.encode_vector(both), key),
                    )
        return made
