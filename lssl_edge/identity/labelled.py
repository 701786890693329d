"""The sightings in a data set of crops, who they show, and the site that follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.labels import Labels
from lssl_edge.identity.linking import Sightings, link, seen_together
from lssl_edge.model.site import UNKNOWN_CELL, Site, count_site

_LONGEST_GAP_S = 30.0  # between two crops of one sighting, in a data set that has only a few


@dataclass(frozen=True)
class Labelled:
    """A sighting in a data set, with its label and its rows."""

    label: int
    rows: Ints
    camera: str
    start_s: float
    end_s: float
    cell: int = UNKNOWN_CELL
    clarity: float = 1.0


def sightings_in(labels: Labels) -> list[Labelled]:
    """Each label's crops on one camera, split at long gaps. Unknown times are NaN."""
    time_s = np.full(len(labels.person), np.nan) if labels.time_s is None else labels.time_s
    rows = np.lexsort((time_s, labels.camera, labels.person))
    splits = (np.diff(time_s[rows]) > _LONGEST_GAP_S) | np.diff(np.isnan(time_s[rows]))
    splits |= (np.diff(labels.person[rows]) != 0) | (np.diff(labels.camera[rows]) != 0)
    found = []
    for own in np.split(rows, np.flatnonzero(splits) + 1) if len(rows) else ():
        (start_s, end_s), camera = time_s[own[[0, -1]]].tolist(), labels.camera[own[0]]
        name = labels.camera_names[camera] if labels.camera_names else str(camera)
        found.append(Labelled(int(labels.person[own[0]]), own, name, start_s, end_s))
    return found


def link_labelled(
    labelled: Sequence[Labelled], vectors: Floats, negative_dims: int, together: Ints | None = None
) -> Ints:
    """For each sighting and its gallery vector, the label of one track of its person.

    A track is one person. Those in view of one camera at once are not, unless `together` lists
    the `[M,2]` labels that are known to differ.
    """
    label = np.array([each.label for each in labelled])
    tracks, first, track = np.unique(label, return_index=True, return_inverse=True)
    names, camera = np.unique([each.camera for each in labelled], return_inverse=True)
    times_s, clarity = _times_s(labelled), np.array([each.clarity for each in labelled])
    if together is None or not len(together):
        apart = seen_together(camera, list(times_s[:, None]), np.eye(len(names), dtype=bool))
    else:
        apart = first[tracks.searchsorted(together[np.isin(together, tracks).all(axis=1)])]
    person = link(Sightings(vectors, negative_dims, camera, times_s, clarity), first[track], apart)
    return np.where(person < 0, label, label[person])


def link_tracks_of(
    labelled: Sequence[Labelled], together: Ints, tracks: Ints, vectors: Floats, negative_dims: int
) -> Ints:
    """`link_labelled` for some tracks, in order of their labels, with one vector for each."""
    wanted = set(tracks.tolist())
    labelled = [each for each in labelled if each.label in wanted]
    track, person = tracks.searchsorted([each.label for each in labelled]), tracks.copy()
    person[track] = link_labelled(labelled, vectors[track], negative_dims, together)
    return person


def site_of(labelled: Sequence[Labelled], labels: Labels) -> Site:
    """The site of those sightings that have times. `labels` say who their rows show."""
    timed = [each for each in labelled if np.isfinite(each.start_s)]
    people = labels.person[[each.rows[0] for each in timed]]
    cells = np.array([each.cell for each in timed], np.int64)
    return count_site([each.camera for each in timed], _times_s(timed), people, cells)


def _times_s(labelled: Sequence[Labelled]) -> Floats:
    return np.array([(each.start_s, each.end_s) for each in labelled]).reshape(-1, 2)
