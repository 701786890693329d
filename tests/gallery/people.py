"""People who are random patterns, and a matcher that tells them apart without fail."""

import itertools
import time
from types import SimpleNamespace

import cv2
import numpy as np

from lssl_edge.gallery import Sighting, Template
from lssl_edge.model.vectors import Vectors

SAME = 3.0  # evidence: one person scores about 4, two people about 0
_keys = itertools.count(1)


class PatternMatcher:
    """Its two roles differ, so that mixing them up shows; and so do two models' vectors."""

    def __init__(self, model=0):
        self.info = SimpleNamespace(fingerprint=f"model {model}")
        self.embedded, self.file = 0, None
        self._order = np.random.default_rng(model).permutation(96)

    def embed(self, crops):
        self.embedded += len(crops)
        small = [cv2.resize(crop, (4, 8), interpolation=cv2.INTER_AREA).ravel() for crop in crops]
        unit = np.array(small, np.float32)[:, self._order] - 128
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        return Vectors(8 * unit, unit / 2)


MATCHER = PatternMatcher()


def crop(who, shot=0):
    pattern = np.random.default_rng(who).integers(20, 236, (8, 4, 3)).repeat(4, 0).repeat(4, 1)
    noise = np.random.default_rng([who, shot, 1]).integers(-15, 16, pattern.shape)
    return (pattern + noise).astype(np.uint8)


def template(who, time_s=None, *, key=None, shot=0, weight=1.0):
    crops = [crop(who, shot)]
    time_s = time.time() if time_s is None else time_s
    return Template(key or next(_keys), MATCHER.embed(crops), crops, time_s, weight)


def see(gallery, person, start_s, seconds=10.0, camera="door"):
    sighting = Sighting(next(_keys), person, camera, start_s, start_s + seconds)
    gallery.replica.record(sighting)
    return sighting


def arrive(gallery, who, start_s=None, seconds=10.0):
    """Add a new person with one sighting."""
    start_s = time.time() if start_s is None else start_s
    person = gallery.replica.add_person(template(who, start_s), merge_threshold=SAME)
    see(gallery, person, start_s, seconds)
    return person


def recognised(gallery, who, matcher=MATCHER, **options):
    """Everyone whom a new crop of `who` matches."""
    people, evidence = gallery.replica.match(matcher.embed([crop(who, shot=99)]).probe, **options)
    return sorted(people[evidence[0] > SAME].tolist())


def stay(gallery, who, person, key, start_s, seconds=10.0, camera="door"):
    """A sighting of `person`, or of someone new, with a template unless `who` is None."""
    if person is None:
        person = gallery.replica.add_person(template(who, start_s + seconds, key=key))
    elif who is not None:
        gallery.replica.add_template(person, template(who, start_s + seconds, key=key))
    gallery.replica.record(Sighting(key, person, camera, start_s, start_s + seconds))
    return person
