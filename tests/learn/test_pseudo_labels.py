from functools import partial

import numpy as np

from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import silent
from lssl_edge.identity.labelled import link_tracks_of, sightings_in
from lssl_edge.learn.pseudo_labels import link_tracks


def site(pieces):
    """30 people on 3 cameras with their own casts; each one's 6 crops in `pieces` tracks."""
    rng = np.random.default_rng(0)
    person, camera, shot = np.indices((30, 3, 6)).reshape(3, -1)
    features = rng.standard_normal((30, 40))[person] + 3 * rng.standard_normal((3, 40))[camera]
    features += 0.5 * rng.standard_normal(features.shape)
    track = (person * 3 + camera) * pieces + shot * pieces // 6
    return features.astype(np.float32), person, Labels(2 * track, camera, tracks_only=True)


def link(features, labels):
    rule = partial(link_tracks_of, sightings_in(labels), labels.together)
    rows, rng = np.arange(len(features)), np.random.default_rng(0)
    return link_tracks(features, labels, rows, 30, rng, silent, rule)


def test_broken_tracks_are_mended_and_linked_across_cameras():
    features, person, labels = site(pieces=3)
    found = link(features, labels).person
    joined, same = found[:, None] == found, person[:, None] == person
    assert same[joined].mean() > 0.85  # by chance, 1 in 30
    assert joined[same].mean() > 0.8


def test_tracks_that_shared_a_frame_stay_apart():
    features, _, labels = site(pieces=2)
    together = np.unique(labels.person).reshape(-1, 2)
    linked = link(features, Labels(labels.person, labels.camera, True, together))
    assert (linked.together[:, 0] != linked.together[:, 1]).all()
