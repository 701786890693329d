"""`format1-waiting.jsonl` holds every kind of change that waits out an outage, of synthetic people.

Every release must deliver it: never write it again.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np

from lssl_edge import Gallery
from tests.gallery.people import (
    PatternMatcher,
    crop,
)

T = 1_740_992_400.0  # 2025-03-03 09:00 UTC


def test_released_waiting_changes_are_delivered_whole(postgres, tmp_path):
    # The file's name is part of the format: it begins with a hash of the URL without its password.
    url = f"postgresql://lssl@127.0.0.1:{postgres.port}/postgres"
    prefix = int.from_bytes(hashlib.blake2b(url.encode(), digest_size=8).digest(), "big") >> 1
    waiting = tmp_path / "state" / "lssl-edge" / f"{prefix:016x}-0123abcd.jsonl"
    waiting.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("format1-waiting.jsonl"), waiting)
    matcher = PatternMatcher()
    with Gallery(postgres.url, matcher) as gallery:
        assert not waiting.exists()
        assert [(p.id, p.first_s, p.last_s, p.sightings) for p in gallery.people()] == [
            (1, T, T + 70, 2),
            (2, T + 20, T + 40, 1),
        ]
        assert gallery.find(3) == 1
        assert [(s.key, s.person, s.camera, s.start_s, s.end_s) for s in gallery.sightings()] == [
            (11, 1, "door", T, T + 10),
            (12, 2, "café", T + 20, T + 30),
            (14, 1, "door", T + 60, T + 70),
            (15, None, "yard", T + 80, T + 90),
        ]
        assert matcher.embedded == 0, "the vectors came with the file"
        for person in (1, 2):
            crops = gallery.crops(person)
            assert len(crops) == 2
            assert (matcher.embed(crops).probe @ matcher.embed([crop(person)]).gallery.T > 3).all()
        people, evidence = gallery.search(matcher.embed([crop(1), crop(2)]).probe, 1)
        assert people.tolist() == [[1], [2]]
        np.testing.assert_allclose(evidence, 4, atol=0.05)
    weights = postgres.execute("SELECT id, weight FROM lssl_looks ORDER BY id")
    assert weights == [(11, 1.0), (12, 1.0), (13, 0.5), (14, 1.0)]
