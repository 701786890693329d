"""Say which of a data set's tracks show the same person."""

import csv
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, atomic_output, check_output
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress, silent
from lssl_edge.base.text import as_text_cell
from lssl_edge.datasets import Dataset, Skipped
from lssl_edge.datasets.images import map_images
from lssl_edge.identity.labelled import link_labelled, sightings_in
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.vectors import Vectors

MAX_TRACKS = 50_000  # Every track is compared with every other.


class Linked(NamedTuple):
    """A row of `link`'s table. A track none of whose images can be read has no person."""

    track: str
    camera: str
    person: int | None


def link_dataset(
    matcher: Matcher,
    dataset: Dataset,
    output: PathLike,
    *,
    progress: Progress = silent,
    on_skip: Callable[[Skipped], None],
) -> list[Linked]:
    """Write a person's number for each track. People are numbered in the order of their rows."""
    labels = dataset.labels
    if not (isinstance(labels, Labels) and labels.tracks_only):
        raise InputError(
            f"{dataset.source}: names people or pairs, not tracks. Give a manifest with the "
            "columns path, track and camera, or folders such as cam1/track_7/."
        )
    check_output(output, unlike=[matcher.file, *dataset.inputs])
    refuse_replacing(output, "a table")
    tracks, first_rows = np.unique(labels.person, return_index=True)
    if len(tracks) > MAX_TRACKS:
        raise InputError(
            f"{dataset.source}: has {len(tracks):,} tracks, and the limit is {MAX_TRACKS:,}. "
            "Link one day at a time."
        )
    gallery, kept = _vectors(matcher, dataset, progress, on_skip)
    found, negative_dims = sightings_in(labels.take(kept)), matcher.info.negative_dims
    means = [Vectors.from_gallery(gallery[each.rows], negative_dims).mean()[1] for each in found]
    progress("Linking tracks", 0, None)
    person = link_labelled(found, np.array(means), negative_dims)
    person_of = dict(zip((each.label for each in found), person.tolist(), strict=True))
    numbers: dict[int, int] = {}
    table = []
    for row in np.sort(first_rows):
        track, camera = labels.person[row], labels.camera_names[labels.camera[row]]
        number = (
            numbers.setdefault(person_of[track], len(numbers) + 1) if track in person_of else None
        )
        name = dataset.person_names[track]
        name = name.removeprefix(f"{camera}/") if len(labels.camera_names) > 1 else name
        table.append(Linked(name, camera, number))
    with atomic_output(output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        rows = [(as_text_cell(track), as_text_cell(camera), who) for track, camera, who in table]
        csv.writer(file).writerows([Linked._fields, *rows])
    return table


def _vectors(
    matcher: Matcher, dataset: Dataset, progress: Progress, on_skip: Callable[[Skipped], None]
) -> tuple[Floats, Ints]:
    """The gallery vectors of the rows that can be read, and those rows."""
    if dataset.features is not None:
        return matcher.embed(dataset.features).gallery, np.arange(len(dataset))
    paths, width = dataset.paths or [], matcher.info.vector_dim
    gallery, kept, skipped = map_images(paths, lambda c: matcher.embed(c).gallery, width, progress)
    if not len(kept):
        raise InputError(
            f"{dataset.source}: no image can be read. {skipped[0].path}: {skipped[0].reason}"
        )
    for entry in skipped:
        on_skip(entry)
    return gallery, kept
