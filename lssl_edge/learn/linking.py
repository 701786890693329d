"""Find the same people across cameras, among tracks that carry no identity.

Tracks that are each other's best match are linked, LSSL is fitted to the links, and that repeats.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from lssl_edge.core.arrays import Floats, Ints
from lssl_edge.core.labels import Labels
from lssl_edge.core.parameters import unit_rows
from lssl_edge.core.progress import Progress
from lssl_edge.learn.methods import solve
from lssl_edge.learn.moments import group_means, person_moments, renumber
from lssl_edge.learn.pca import Principal
from lssl_edge.learn.settings import Choice

_ROUNDS = 5  # more change nothing
_DIM = 256
_KEPT_SHARE = 0.9  # of mutual best matches; the weakest are mostly wrong
_NEIGHBOURS = 3
_LEAST_TRACKS = 5  # on a camera; among fewer, being the best match means little


def link_tracks(
    features: Floats, labels: Labels, rows: Ints, rng: np.random.Generator, progress: Progress
) -> Labels:
    """`labels` with one number for tracks that show one person. `features` are those of `rows`."""
    names, track = np.unique(labels.person[rows], return_inverse=True)
    camera = renumber(labels.camera[rows])
    camera_of = np.zeros(len(names), np.int64)
    camera_of[track] = camera
    seen_by = [np.flatnonzero(camera_of == each) for each in range(camera.max() + 1)]
    seen_by = [tracks for tracks in seen_by if len(tracks) >= _LEAST_TRACKS]
    if len(seen_by) < 2:
        return labels

    # Camera means serve only to find the links, so the model needs no camera input.
    centred = features - group_means(features, camera)[camera]
    dim = min(_DIM, features.shape[1])
    coordinates = Principal.fit(centred, dim, rng).project(centred)
    x, means = unit_rows(coordinates), unit_rows(group_means(coordinates, track))
    mb: Floats = np.eye(dim)
    md: Floats = 0 * mb
    for step in range(_ROUNDS):
        left, own = (means @ (mb + 2 * md)).astype(means.dtype), ((means @ md) * means).sum(axis=1)
        links = [_mutual_best(left[a] @ means[b].T, own, a, b) for a, b in combinations(seen_by, 2)]
        person = _join(np.vstack(links), camera_of)
        moments = person_moments(x, person[track], camera)
        mb, md = solve("lssl", moments, Choice(dim, ridge=1.0, lean=1.0, lam=1.0))
        progress("Linking tracks across cameras", step + 1, _ROUNDS)
    joined = np.arange(max(labels.person.max(), labels.together.max(initial=0)) + 1)
    joined[names] = names[person]
    return replace(labels, person=joined[labels.person], together=joined[labels.together])


def _mutual_best(products: Floats, own: Floats, first: Ints, second: Ints) -> Floats:
    """`[M,3]`: two tracks, one of each camera, and how well they match."""
    scores = products
    scores -= own[first, None]
    scores -= own[second]
    # A common look is close to many; each side is marked down by its nearest rivals.
    across = np.partition(scores, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
    down = np.partition(scores, -_NEIGHBOURS, axis=0)[-_NEIGHBOURS:].mean(axis=0)
    scores -= across[:, None] / 2
    scores -= down / 2
    best = scores.argmax(axis=1)
    mutual = np.flatnonzero(scores.argmax(axis=0)[best] == np.arange(len(first)))
    links = np.column_stack([first[mutual], second[best[mutual]], scores[mutual, best[mutual]]])
    return _strongest_first(links)[: int(np.ceil(_KEPT_SHARE * len(links)))]


def _join(links: Floats, camera_of: Ints) -> Ints:
    """A leading track for each track. A person gets one track in each camera, so no chain grows."""
    members = [{int(camera): track} for track, camera in enumerate(camera_of)]
    for first, second in _strongest_first(links)[:, :2].astype(int):
        one, other = members[first], members[second]
        if not one.keys() & other.keys():
            one.update(other)
            for track in other.values():
                members[track] = one
    return np.array([min(group.values()) for group in members])


def _strongest_first(links: Floats) -> Floats:
    return links[np.argsort(-links[:, 2], kind="stable")]
