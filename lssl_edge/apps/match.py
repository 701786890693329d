"""Rank image files, feature rows or people for each probe."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from lssl_edge.base.arrays import Floats, Image, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Dataset, Skipped
from lssl_edge.datasets.images import read_batches
from lssl_edge.model.evidence import best_columns
from lssl_edge.model.matcher import Compare, Matcher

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
        """All of `dataset`. `cut` gives the crop of the person in a named photo, or refuses it."""
        if dataset.features is not None:
            return cls([dataset.name_of(row) for row in range(len(dataset))], dataset.features)
        names, crops, refused = [], [], []
        for rows, photos in _parts(dataset, on_skip):
            for row, photo in zip(rows, photos, strict=True):
                name = dataset.name_of(row)
                try:
                    crops.append(cut(name, photo))
                    names.append(name)
                except InputError as error:
                    refused.append(Skipped(name, str(error).removeprefix(f"{name}: ")))
        if not names:
            raise InputError("{}: {}".format(*refused[0]))
        for entry in refused:
            on_skip(entry)
        return cls(names, crops)


def match_samples(
    matcher: Matcher,
    probes: Probes,
    gallery: Dataset,
    top: int,
    on_skip: OnSkip,
    progress: Progress = silent,
) -> tuple[list[list[Match]], int]:
    """Each probe's best samples by score, and how many were compared. Memory holds only a part.

    If the labels give anyone several samples, the candidates are people, as in a gallery file.
    """
    compare = matcher.comparing(probes.samples)
    if (owner := _owners(gallery)) is not None:
        return _match_owners(compare, len(probes.names), gallery, owner, top, on_skip, progress)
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


def _owners(gallery: Dataset) -> Ints | None:
    """`[N]`: each sample's candidate, or None if no two share one. An unlabelled one is its own."""
    if not isinstance(gallery.labels, Labels):
        return None
    person = gallery.labels.person
    is_named = np.array(list(map(bool, gallery.person_names)))[person]
    owner = np.unique(np.where(is_named, person, -1 - np.arange(len(person))), return_inverse=True)[
        1
    ]
    return owner if owner.max() + 1 < len(owner) else None


def _match_owners(
    compare: Compare,
    probes: int,
    gallery: Dataset,
    owner: Ints,
    top: int,
    on_skip: OnSkip,
    progress: Progress,
) -> tuple[list[list[Match]], int]:
    """Rank people by their samples' mean evidence. Each is shown by their best sample."""
    counts = np.zeros(owner.max() + 1, np.int64)
    shape = len(counts), probes
    sums, best_scores = np.zeros(shape, np.float32), np.full(shape, -np.inf, np.float32)
    best_rows = np.zeros(shape, np.int32)
    for rows, samples in _parts(gallery, on_skip):
        scores, evidence = compare(samples)
        for column, (row, who) in enumerate(zip(rows, owner[rows], strict=True)):
            counts[who] += 1
            sums[who] += evidence[:, column]
            better = scores[:, column] > best_scores[who]
            best_scores[who, better], best_rows[who, better] = scores[better, column], row
        progress("Comparing", int(rows[-1]) + 1, len(gallery))
    read = np.flatnonzero(counts)

    def match(probe: int, who: int) -> Match:
        row, score = int(best_rows[who, probe]), float(best_scores[who, probe])
        mean = float(sums[who, probe] / counts[who])
        return Match(gallery.name_of(row), gallery.person_of(row), score, mean)

    ranked = read[best_columns(sums[read].T / counts[read], top)]
    return [[match(probe, who) for who in best] for probe, best in enumerate(ranked)], len(read)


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
