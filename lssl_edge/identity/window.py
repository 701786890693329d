"""The sightings that can be matched now, as arrays, with the people that they were last given."""

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.gallery.pull import StoredTemplate
from lssl_edge.identity.linking import PHOTO, Sightings

NOBODY = -1
SETTLE_S = 4 * 3600.0
"""A sighting that ended so long ago keeps its person, so that a period's figures are final."""


class Window:
    """A row for each key. A row that is out of use has no clarity, and is used again."""

    def __init__(self, vector_dim: int, negative_dims: int) -> None:
        self.rows: dict[int, int] = {}
        self.cameras: list[str] = []
        self.keys: Ints = np.zeros(0, np.int64)
        self.person: Ints = np.zeros(0, np.int64)
        self.certain: Bools = np.zeros(0, bool)
        """A user has said whose it is."""
        self.pending: Bools = np.zeros(0, bool)
        """It has not been announced yet."""
        self.fixed: Bools = np.zeros(0, bool)
        """Too little is stored of it to decide again."""
        self.spans_s: list[Floats] = []
        self.changes = 0
        self._vectors: Floats = np.zeros((0, vector_dim), np.float32)
        self._camera: Ints = np.zeros(0, np.int64)
        self._times_s: Floats = np.zeros((0, 2))
        self._clarity: Floats = np.zeros(0)
        self._negative_dims = negative_dims
        self._unused: list[int] = []

    @property
    def sightings(self) -> Sightings:
        """Views of the rows that have been used."""
        used = len(self.spans_s)
        arrays = self._camera[:used], self._times_s[:used], self._clarity[:used]
        return Sightings(self._vectors[:used], self._negative_dims, *arrays)

    def put(self, held: StoredTemplate) -> int:
        """Add or replace a sighting or a photo, and return its row."""
        if (row := self.rows.get(held.key)) is None:
            row = self.rows[held.key] = self._unused.pop() if self._unused else self._grow()
        if held.camera is not None and held.camera not in self.cameras:
            self.cameras.append(held.camera)
        self.keys[row], self.person[row], self.certain[row] = held.key, held.person, held.certain
        self.fixed[row], self.pending[row] = held.spans_s is None, False
        self._camera[row] = PHOTO if held.camera is None else self.cameras.index(held.camera)
        self._vectors[row], self._clarity[row] = held.vector, held.weight
        self._times_s[row] = (np.nan, np.nan) if held.camera is None else (held.start_s, held.end_s)
        self.spans_s[row] = self._times_s[[row]] if held.spans_s is None else held.spans_s
        self.changes += 1
        return row

    def extend(self, row: int, end_s: float, spans_s: Floats) -> None:
        """Note how long a sighting has lasted."""
        self._times_s[row, 1], self.spans_s[row] = end_s, spans_s

    def remove(self, key: int) -> None:
        """Erase a row, if there is one."""
        if (row := self.rows.pop(key, None)) is not None:
            self._vectors[row], self._clarity[row], self._times_s[row] = 0, 0, np.nan
            self.person[row], self.spans_s[row] = NOBODY, np.zeros((0, 2))
            self._unused.append(row)
            self.changes += 1

    def rows_of(self, person: int) -> Ints:
        """A person's rows."""
        return np.flatnonzero(self.person[: len(self.spans_s)] == person)

    def _grow(self) -> int:
        if (row := len(self.spans_s)) == len(self.keys):
            for name, array in list(vars(self).items()):
                if isinstance(array, np.ndarray):
                    larger = np.zeros((64 + row * 3 // 2, *array.shape[1:]), array.dtype)
                    larger[:row] = array
                    setattr(self, name, larger)
        self.spans_s.append(np.zeros((0, 2)))
        return row
