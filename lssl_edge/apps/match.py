"""Rank image files, feature rows or a gallery's people for each probe."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from lssl_edge.base.arrays import Floats, Image, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Dataset, Skipped
from lssl_edge.datasets.images import read_batches
from lssl_edge.model.evidence import best_columns
from lssl_edge.model.matcher import Matcher

_ROWS_AT_ONCE = 1024

OnSkip = Callable[[Skipped], None]


@dataclass(frozen=True)
class Match:
    """One candidate for a probe."""

    name: str
    """An image's path, a feature row's name, or a person's name or number."""
    person: str | int | None
    score: float | None
    """None for a gallery's people, who are ranked by evidence."""
    evidence: float


@dataclass(frozen=True)
class Probes:
    """What is being looked for: crops, or rows of features."""

    names: list[str]
    samples: list[Image] | Floats

    @classmethod
    def read(
        cls, dataset: Dataset, cut: Callable[[str, Image], Image], on_skip: OnSkip
    ) -> "Probes":
        """All of `dataset`. `cut` gives the crop of the person in a named photo."""
        if dataset.features is not None:
            return cls([dataset.name_of(row) for row in range(len(dataset))], dataset.features)
        names, crops = [], []
        for rows, photos in _parts(dataset, on_skip):
            for row, photo in zip(rows, photos, strict=True):
                names.append(dataset.name_of(row))
                crops.append(cut(names[-1], photo))
        return cls(names, crops)


def match_samples(
    matcher: Matcher,
    probes: Probes,
    gallery: Dataset,
    top: int,
    on_skip: OnSkip,
    progress: Progress = silent,
) -> tuple[list[list[Match]], int]:
    """Each probe's best samples by score, and how many were compared. Memory holds only a part."""
    compare = matcher.comparing(probes.samples)
    best: Floats = np.empty((3, len(probes.names), 0))  # scores, evidence and rows
    compared = 0
    for rows, samples in _parts(gallery, on_skip):
        scores, evidence = compare(samples)
        best = np.concatenate([best, np.broadcast_arrays(scores, evidence, rows)], axis=2)
        best = np.take_along_axis(best, best_columns(best[0], top)[None], axis=2)
        compared += len(rows)
        progress("Comparing", int(rows[-1]) + 1, len(gallery))
    return [
        [Match(gallery.name_of(int(row)), gallery.person_of(int(row)), s, e) for s, e, row in found]
        for found in best.transpose(1, 2, 0).tolist()
    ], compared


def match_people(
    matcher: Matcher, probes: Probes, location: PathLike, top: int
) -> tuple[list[list[Match]], int]:
    """Each probe's best people in a gallery by evidence, and how many people there are."""
    from lssl_edge.gallery import Gallery

    with Gallery(location, matcher, mode="read") as gallery:
        people, evidence = gallery.compare(matcher.embed(probes.samples).probe)
        return [
            [
                Match(gallery.name(person) or f"person {person}", person, None, float(value))
                for person, value in zip(people[best].tolist(), row[best], strict=True)
            ]
            for row, best in zip(evidence, best_columns(evidence, top), strict=True)
        ], len(people)


def _parts(dataset: Dataset, on_skip: OnSkip) -> Iterator[tuple[Ints, list[Image] | Floats]]:
    """Row numbers and their samples, a few at a time."""
    if dataset.features is not None:
        for start in range(0, len(dataset), _ROWS_AT_ONCE):
            part = dataset.features[start : start + _ROWS_AT_ONCE]
            yield start + np.arange(len(part)), np.asarray(part, np.float64)
        return
    failures = count(1)

    def skip(entry: Skipped) -> None:
        if next(failures) == len(dataset):
            raise InputError(f"{entry.path}: {entry.reason}")
        on_skip(entry)

    yield from read_batches(dataset.paths or (), skip)
