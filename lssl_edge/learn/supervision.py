"""Person labels and pair lists behind one face: which pairs of rows match, and which do not."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.learn.moments import Moments, group_means, pair_moments, person_moments, renumber

_ENOUGH_CROSSING = 10  # with this many people seen by two cameras, the rest only dilute Σe
_DISSIMILAR_DRAWS = 20_000  # ten times the largest PCA dimension


@dataclass(frozen=True)
class Supervision:
    """Arrays are `[N]`, one entry for each row."""

    person: Ints
    """Rows of one person are held out together. Listed pairs that share a row are one person."""
    camera: Ints
    view: Ints
    """Two rows of a person are a similar pair if their views differ."""
    pairs: Pairs | None = None
    tracks_only: bool = False
    """Whether two of `person` may be the same person."""
    within_cameras: bool = False
    """Whether these are tracks, of which too few are linked to show how cameras differ."""

    @classmethod
    def of(cls, labels: Labels | Pairs, rows: int) -> "Supervision":
        """The supervision of `rows` rows."""
        if isinstance(labels, Pairs):
            person = components(labels.first[labels.same], labels.second[labels.same], rows)
            return cls(person, np.zeros(rows, np.int64), np.arange(rows), pairs=labels)
        person = renumber(labels.person)
        crosses = crosses_cameras(person, labels.camera)
        if crosses.sum() >= _ENOUGH_CROSSING:
            return cls(labels.person, labels.camera, labels.camera, None, labels.tracks_only)
        view = np.where(crosses[person], labels.camera, np.arange(rows))
        return cls(labels.person, labels.camera, view, None, labels.tracks_only, labels.tracks_only)

    @property
    def people(self) -> int:
        """How many people, or tracks, there are."""
        return len(np.unique(self.person))

    @property
    def crossing(self) -> int:
        """How many of them are seen by two cameras."""
        return int(crosses_cameras(renumber(self.person), self.camera).sum())

    def take(self, rows: Ints) -> "Supervision":
        """The supervision of some rows, renumbered from 0."""
        pairs = self.pairs and self.pairs.among(rows, len(self.person))
        person, camera, view = self.person[rows], self.camera[rows], self.view[rows]
        return replace(self, person=person, camera=camera, view=view, pairs=pairs)

    def moments(self, x: Floats, *, dissimilar: bool = False) -> Moments:
        """The covariances of the similar pairs of `x` `[N,d]`, and if asked of dissimilar ones."""
        if self.within_cameras:
            moments = self._moments_as_if_across_cameras(x)
        elif self.pairs is None:
            moments = person_moments(x, self.person, self.view)
        else:
            similar = self.pairs.take(self.pairs.same)
            moments = pair_moments(x, similar.first, similar.second)
        if dissimilar:
            difference = pair_moments(x, *self._dissimilar_pairs()).difference
            return replace(moments, dissimilar_difference=difference)
        return moments

    def has_similar_pairs(self) -> bool:
        """Whether there is anything to learn from."""
        return self.moments(np.ones((len(self.person), 1))).count > 0

    def same(self) -> Bools:
        """`[N,N]`: the similar pairs."""
        same: Bools = (self.person[:, None] == self.person) & (self.view[:, None] != self.view)
        return same

    def different(self) -> Bools:
        """`[N,N]`: pairs of different people, from different cameras where there are several."""
        different: Bools = self.person[:, None] != self.person
        across: Bools = different & (self.camera[:, None] != self.camera)
        return across if across.any() else different

    def _moments_as_if_across_cameras(self, x: Floats) -> Moments:
        """A track never leaves its camera, so the camera's look would pass for the person's.

        The cameras' means are taken out of the rows, and their differences are added to e.
        """
        camera = renumber(self.camera)
        offsets = group_means(x, camera)
        offsets -= offsets.mean(axis=0)
        moments = person_moments(x - offsets[camera], self.person, self.view)
        across = 2 * offsets.T @ offsets / max(len(offsets) - 1, 1)
        return replace(moments, difference=moments.difference + across)

    def _dissimilar_pairs(self) -> tuple[Ints, Ints]:
        if self.pairs is not None and not self.pairs.same.all():
            listed = self.pairs.take(~self.pairs.same)
            return listed.first, listed.second
        first, second = np.random.default_rng(0).integers(0, len(self.view), (2, _DISSIMILAR_DRAWS))
        different = self.person[first] != self.person[second]
        across = different & (self.camera[first] != self.camera[second])
        drawn = across if across.any() else different
        return first[drawn], second[drawn]


def components(first: Ints, second: Ints, size: int) -> Ints:
    """`[size]`: a number for each group that the links `first`–`second` join."""
    links = csr_matrix((np.ones(len(first), bool), (first, second)), (size, size))
    return renumber(connected_components(links, directed=False)[1])


def crosses_cameras(person: Ints, camera: Ints) -> Bools:
    """For each person's number, from `[N]` rows: whether two cameras see them."""
    cameras = int(camera.max()) + 1
    return np.bincount(np.unique(person * cameras + camera) // cameras) > 1
