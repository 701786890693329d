"""What a full matching window costs, on synthetic visitors, for benchmarks/sites.py."""

import os
import time

import numpy as np

from benchmarks.pets_site import resident_mb
from benchmarks.site_replays import FRAMES, alone
from benchmarks.site_scenes import START_S
from lssl_edge import Gallery, Matcher, Reidentifier
from lssl_edge.gallery.records import FIRST_PROVISIONAL
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.changes import Look, Seen

_VISITORS, _EACH, _HOURS = 100, 4, 20  # who are timed; sightings of a person; the window's span


def crops_of(person, rng):
    """Stripes of random colours."""
    colours = np.random.default_rng(person).integers(30, 226, (8, 3, 3))
    return (colours + rng.integers(-25, 26, (FRAMES, 8, 3, 3))).astype(np.uint8)


def fill(path, sightings):
    """Store the last hours' sightings, on four cameras."""
    matcher, rng = Matcher("starter"), np.random.default_rng(0)
    with Gallery(path, matcher) as gallery:
        for number, start_s in enumerate(START_S - np.linspace(3600 * _HOURS, 10, sightings)):
            crop = crops_of(person := number // _EACH, rng)[0]
            vector = codec.encode_vector(matcher.embed([crop]).mean())
            look = Look((codec.encode_crop(crop),), 1.0, gallery.fingerprint, vector)
            spans = codec.encode_spans(np.array([[0.0, 1.0]]), 0)
            path = codec.encode_path(np.full((2, 4), 0.5), 0)
            about = FIRST_PROVISIONAL + person, str(number % _EACH), start_s, start_s + 1
            gallery.queue.put(Seen(number + 1, *about, True, spans, path, look))
        gallery.people()


def cost_of_visitors(path):
    """CPU ms for a sighting, the longest wait for a frame after the first in ms, and resident MB.

    Every second visitor is in the gallery. Run it in a new process, on Linux.
    """
    rng, waits_s = np.random.default_rng(1), []
    with Reidentifier("starter", path) as reidentifier:
        reidentifier.update(**next(alone([], 0, "0")))
        started_s = time.process_time()
        for number in range(1, _VISITORS + 1):
            for call in alone(crops_of(number + number % 2 * 10**6, rng), 12 * number, "0"):
                began_s = time.perf_counter()
                reidentifier.update(**call)
                waits_s.append(time.perf_counter() - began_s)
        spent_ms = 1000 * (time.process_time() - started_s) / _VISITORS
        return spent_ms, 1000 * max(waits_s), resident_mb(os.getpid())
