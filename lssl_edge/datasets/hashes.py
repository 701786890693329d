"""Salted hashes of samples, by which a model's own training data is recognised.

A hash confirms only an exact copy of its sample. It tells no name, and no other picture of the
same person fits it.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from lssl_edge.base.arrays import Ints
from lssl_edge.base.labels import Labels
from lssl_edge.datasets.dataset import Dataset
from lssl_edge.datasets.images import read_batches

_MOST_HASHES = 1024  # 8 kB of text
_HASH_BYTES = 6  # A million other samples then hit one by chance 4 times in a million.


def hashes_of(dataset: Dataset, salt: str) -> str:
    """Some samples' hashes, sorted, in base64. Everybody's first sample precedes any second."""
    rows = np.random.default_rng(0).permutation(len(dataset))
    if isinstance(dataset.labels, Labels):
        rows = rows[np.argsort(dataset.labels.person[rows], kind="stable")]
        person = dataset.labels.person[rows]
        turn = np.arange(len(rows)) - np.searchsorted(person, person)
        rows = rows[np.lexsort((np.random.default_rng(1).random(len(rows)), turn))]
    hashes = {digest for _, digest in _hashed(dataset, rows[:_MOST_HASHES], salt)}
    return b64encode(b"".join(sorted(hashes))).decode()


def rows_among(hashes: str, dataset: Dataset, rows: Ints, salt: str) -> Ints:
    """Those of `rows` whose samples are among what `hashes_of` gave."""
    joined = b64decode(hashes)
    known = {joined[at : at + _HASH_BYTES] for at in range(0, len(joined), _HASH_BYTES)}
    found = _hashed(dataset, rows, salt) if known else ()
    return np.array([row for row, digest in found if digest in known], np.int64)


def _hashed(dataset: Dataset, rows: Ints, salt: str) -> Iterator[tuple[int, bytes]]:
    """Pixels are hashed, not files, so that a crop is known under any name or lossless format."""

    def digest(content: bytes) -> bytes:
        return sha256(salt.encode() + content).digest()[:_HASH_BYTES]

    if dataset.features is not None:
        for row in rows:
            yield row, digest(dataset.features[row].astype("<f4").tobytes())
        return
    for places, crops in read_batches([dataset.name_of(row) for row in rows], lambda _: None):
        yield from zip(rows[places], (digest(crop.tobytes()) for crop in crops), strict=True)
