"""People who are random patterns, a matcher that never confuses them, and a camera's device."""

import itertools
import math
import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np

from lssl_edge.gallery.follower import News
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.changes import Look, Seen
from lssl_edge.model.vectors import Vectors

SAME = 3.0  # evidence: one person scores about 4, two people about 0
FRAME = np.zeros((8, 8, 3), np.uint8)
_keys = itertools.count(1000)


class PatternMatcher:
    """Its two roles differ, so that mixing them up shows; and so do two models' vectors."""

    def __init__(self, model=0):
        self.info = SimpleNamespace(fingerprint=f"model {model}", vector_dim=96)
        self.embedded, self.file = 0, None
        self._order = np.random.default_rng(model).permutation(96)

    def embed(self, crops):
        self.embedded += len(crops)
        small = [cv2.resize(crop, (4, 8), interpolation=cv2.INTER_AREA).ravel() for crop in crops]
        unit = np.array(small, np.float32)[:, self._order] - 128
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        return Vectors(8 * unit, unit / 2)


MATCHER = PatternMatcher()


class Device:
    """Keeps what a follower reports, as a camera loop does."""

    def __init__(self, gallery, window_s=math.inf, time_s=0.0):
        self.follower, self.held = gallery.follow(window_s), {}
        self.follower.note_time("door", time_s)
        self.sync()

    def sync(self, wait=True):
        """All the news, as one."""
        whole = News()
        for news in self.follower.sync(wait=wait):
            whole.merged |= news.merged
            whole.forgotten += news.forgotten
            whole.held += news.held
            whole.gone += news.gone
            self.held |= {held.key: held for held in news.held}
            for key in news.gone:
                self.held.pop(key, None)
        return whole

    def whose(self):
        return {key: self.follower.resolve(held.person) for key, held in self.held.items()}


def device(gallery):
    if "device" not in vars(gallery):
        gallery.device = Device(gallery)
    return gallery.device


def sync(gallery, wait=True):
    return device(gallery).sync(wait)


def crop(who, shot=0):
    pattern = np.random.default_rng(who).integers(20, 236, (8, 4, 3)).repeat(4, 0).repeat(4, 1)
    noise = np.random.default_rng([who, shot, 1]).integers(-15, 16, pattern.shape)
    return (pattern + noise).astype(np.uint8)


def look_of(crops, weight=1.0, matcher=MATCHER):
    vector = codec.encode_vector(matcher.embed(crops).mean())
    return Look(tuple(map(codec.encode_crop, crops)), weight, matcher.info.fingerprint, vector)


def path_of(who, start_s, seconds=10.0):
    """Eight points on a line that is this person's own."""
    (x0, y0), (x1, y1) = np.random.default_rng([who, 2]).uniform(0.3, 0.9, (2, 2))
    return np.linspace([start_s, x0, y0, 0.25], [start_s + seconds, x1, y1, 0.25], 8)


def seen(who, person, start_s, seconds=10.0, camera="door", *, key=None, look=None):
    """A new sighting, with a template and a path unless `who` is None."""
    times_s, stored = (start_s, start_s + seconds), ()
    if who is not None:
        spans = codec.encode_spans(np.array([times_s]), start_s)
        path = codec.encode_path(path_of(who, start_s, seconds), start_s)
        stored = spans, path, look or look_of([crop(who)])
    return Seen(key or next(_keys), person, camera, *times_s, True, *stored)


def give(gallery, sighting, new=False):
    """Put a sighting, or give it to someone new. Returns whom it was given."""
    follower = device(gallery).follower
    return follower.add_person(sighting) if new else follower.put(sighting) or sighting.person


def see(gallery, person, start_s, seconds=10.0, camera="door"):
    """A sighting without a template."""
    give(gallery, sighting := seen(None, person, start_s, seconds, camera))
    return sighting


def stay(gallery, who, person, key, start_s, seconds=10.0, camera="door", look=None):
    """A sighting of `person`, or with None of someone new."""
    sighting = seen(who, person, start_s, seconds, camera, key=key, look=look)
    return give(gallery, sighting, new=person is None)


def arrive(gallery, who, start_s=None, seconds=10.0):
    """Add a new person with one sighting."""
    return stay(gallery, who, None, None, time.time() if start_s is None else start_s, seconds)


def move(gallery, key, person):
    """Revise a stored sighting: to `person`, or with None to someone new."""
    return give(gallery, Seen(key, person, "", 0.0, 0.0), new=person is None)


def whose(gallery):
    return {sighting.key: sighting.person for sighting in gallery.sightings()}


def recognised(gallery, who, matcher=MATCHER):
    """Everyone whom a search for a new crop of `who` matches."""
    people, evidence = gallery.compare(matcher.embed([crop(who, shot=99)]).probe)
    return sorted(people[evidence[0] > SAME].tolist())


def walk(gallery, person, start_s, points, camera="door", seconds=10.0):
    """A sighting whose feet pass these `(x, y)`, a quarter of the picture tall. Person 0 is new."""
    times_s = np.linspace(start_s, start_s + seconds, 41)
    at = np.linspace(start_s, start_s + seconds, len(points))
    path = np.transpose([times_s, *(np.interp(times_s, at, xy) for xy in np.transpose(points))])
    path = codec.encode_path(np.c_[path, np.full(41, 0.25)], start_s)
    sighting = replace(seen(1, person or None, start_s, seconds, camera), path=path)
    return give(gallery, sighting, new=person == 0)
