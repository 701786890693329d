"""Find the same people among tracks that carry no identity: link, fit LSSL to the links, repeat."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress
from lssl_edge.learn.calibration import body_line
from lssl_edge.learn.moments import group_means, renumber
from lssl_edge.learn.pca import Principal
from lssl_edge.learn.settings import Choice
from lssl_edge.learn.similarity import Similarity, Space
from lssl_edge.learn.supervision import Supervision
from lssl_edge.model.parameters import Parameters

_ROUNDS = 3  # More find no more true links, and only confirm chance ones.
_DIM = 256
# Every pair gains evidence in step with the share of tracks that are linked so far, since a missed
# link costs a fit more than a wrong one. The second is divided by the people: among few, many pairs
# are true, which lowers the line. Chosen on WARD, terrace and Market-1501's training people.
_BOLDNESS = (0.3, 28.0)
_GAIN_PER_TRACK = 0.25  # of a person, at most: where each has few tracks, few pairs are true
_LINE_TRACKS = 1000  # whose pairs set the scale of the evidence

Link = Callable[[Ints, Floats, int], Ints]
"""From T tracks' labels, their `[T,K]` gallery vectors and the vectors' negative dimensions, to
the label of one track of each one's person."""


def link_tracks(
    features: Floats,
    labels: Labels,
    rows: Ints,
    people: int,
    rng: np.random.Generator,
    progress: Progress,
    link: Link,
) -> Labels:
    """`labels` with one number for tracks that show one person.

    `features` are those of `rows`, which show at least about so many `people`.
    """
    names, track = np.unique(labels.person[rows], return_inverse=True)
    camera = renumber(labels.camera[rows])
    # Camera means serve only to find the links, so the model needs no camera input.
    centred = features - group_means(features, camera)[camera]
    dim = min(_DIM, features.shape[1])
    space, choice = Space(dim, None, l2_norm=True), Choice(dim, ridge=1.0, lean=1.0, lam=1.0)
    coordinates = Principal.fit(centred, dim, rng).project(centred)
    samples, means, person = space(coordinates), group_means(coordinates, track), names
    for step in range(_ROUNDS):
        moments = Supervision.of(Labels(person[track], camera), len(track)).moments(samples)
        linked = 1 - len(np.unique(person)) / len(person)
        gain = linked * (_BOLDNESS[0] + _BOLDNESS[1] / people)
        gain = min(gain, _GAIN_PER_TRACK * len(names) / people)
        model = _as_parameters(Similarity.solve(space, moments, "lssl", choice), means, gain)
        person = link(names, model.vectors(model.project(means)).gallery, model.negative_dims)
        progress("Linking tracks", step + 1, _ROUNDS)
    joined = np.arange(max(labels.person.max(), labels.together.max(initial=0)) + 1)
    joined[names] = person
    return replace(labels, person=joined[labels.person], together=joined[labels.together])


def _as_parameters(similarity: Similarity, means: Floats, gain: float) -> Parameters:
    scores = similarity.scores(means[:: 1 + len(means) // _LINE_TRACKS])
    line = body_line(scores[np.triu_indices(len(scores), 1)])
    diagonal, turn = (each[..., ::-1] for each in np.linalg.eigh(similarity.cross))
    mahalanobis = turn.T @ similarity.mahalanobis @ turn
    offset = line.offset + gain
    return Parameters(0 * diagonal, turn, diagonal, mahalanobis, True, line.scale, offset)
