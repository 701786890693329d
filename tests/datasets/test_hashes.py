from base64 import b64decode

import numpy as np

from lssl_edge.base.labels import Labels
from lssl_edge.datasets import Dataset
from lssl_edge.datasets.hashes import hashes_of, rows_among


def test_a_few_kilobytes_know_every_person_of_a_large_set_and_only_with_their_salt():
    person = np.r_[np.zeros(5000, int), np.arange(1, 901).repeat(2)]
    features, rows = np.random.default_rng(0).normal(size=(len(person), 4)), np.arange(len(person))
    data = Dataset("site", "rows", features=features, labels=Labels(person, 0 * person))
    hashes = hashes_of(data, "salt")
    assert len(b64decode(hashes)) == 6 * 1024
    assert set(person[rows_among(hashes, data, rows, "salt")]) == set(range(901))
    assert not len(rows_among(hashes, data, rows, "other"))
