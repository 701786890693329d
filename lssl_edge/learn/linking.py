"""Find the same people across cameras, among tracks that carry no identity."""

from dataclasses import replace

import numpy as np

from lssl_edge.core.arrays import Floats, Ints
from lssl_edge.core.labels import Labels
from lssl_edge.core.progress import Progress
from lssl_edge.learn.head import Head, Space
from lssl_edge.learn.moments import group_means, person_moments, renumber
from lssl_edge.learn.pca import Principal
from lssl_edge.learn.settings import Choice
from lssl_edge.learn.supervision import components

_ROUNDS = 5
_DIM = 256


def link_tracks(
    features: Floats, labels: Labels, rows: Ints, rng: np.random.Generator, progress: Progress
) -> Labels:
    """`labels` with one number for tracks that show one person. `features` are those of `rows`."""
    names, track = np.unique(labels.person[rows], return_inverse=True)
    camera = renumber(labels.camera[rows])
    if not camera.any():
        return labels
    centred = features - group_means(features, camera)[camera]
    coordinates = Principal.fit(centred, min(_DIM, features.shape[1]), rng).project(centred)
    space = Space(coordinates.shape[1], None, True)
    x, means = space(coordinates), group_means(coordinates, track)
    track_camera = np.zeros(len(names), np.int64)
    track_camera[track] = camera
    choice = Choice(space.dim, 1.0, 0.0, 2.0)
    moments = person_moments(x, track, np.arange(len(x)))
    for step in range(_ROUNDS):
        scores = Head.solve(space, moments, "lssl", choice).scores(means)
        pairs = []
        for a in range(camera.max() + 1):
            for b in range(a):
                i, j = np.flatnonzero(track_camera == a), np.flatnonzero(track_camera == b)
                s = scores[np.ix_(i, j)]
                best = s.argmax(axis=1)
                mutual = np.flatnonzero(s.argmax(axis=0)[best] == np.arange(len(i)))
                mutual = mutual[np.argsort(-s[mutual, best[mutual]])[: -(-3 * len(mutual) // 4)]]
                pairs.append(np.column_stack([i[mutual], j[best[mutual]]]))
        links = np.concatenate(pairs)
        person = components(links[:, 0], links[:, 1], len(names))
        moments = person_moments(x, person[track], camera)
        progress("Linking tracks across cameras", step + 1, _ROUNDS)
    size = int(max(labels.person.max(), labels.together.max(initial=0))) + 1
    joined = components(names[links[:, 0]], names[links[:, 1]], size)
    return replace(labels, person=joined[labels.person], together=joined[labels.together])
