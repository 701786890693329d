"""A report's best and worst matches, as pictures where the samples are images."""

from dataclasses import dataclass

from lssl_edge.base.errors import InputError
from lssl_edge.base.images import read_image
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.datasets import Dataset
from lssl_edge.evaluation.figures import Example, Trial

_HEIGHT = 128
_WIDEST = 192
_PAIRS_SHOWN = 6


@dataclass(frozen=True)
class Sample:
    """A picture, or the `text` that stands in for it."""

    name: str
    person: str | None
    jpeg: bytes | None
    text: str


@dataclass(frozen=True)
class ShownSearch:
    probe: Sample
    found: list[tuple[Sample, bool]]
    """The first places of the ranking, and whether each shows the right person."""
    late_match: Sample | None
    """The right person, at `rank`, if that is past the places shown."""
    rank: int


def search_examples(trial: Trial, dataset: Dataset) -> dict[str, list[ShownSearch]]:
    """Rankings under their titles; none for a pair list."""
    labels = dataset.labels
    if not isinstance(labels, Labels) or trial.searches is None:
        return {}
    groups = {"Best": trial.searches.best, "Worst": trial.searches.worst}
    return {
        title: [_search(example, dataset, labels) for example in group]
        for title, group in groups.items()
    }


def pair_examples(trial: Trial, dataset: Dataset) -> dict[str, list[tuple[Sample, Sample, float]]]:
    """Pairs and their evidence under their titles; none unless the data is a pair list."""
    pairs = dataset.labels
    if not isinstance(pairs, Pairs):
        return {}
    ordered = sorted(trial.pair_examples, key=lambda example: -example[1])
    same = [example for example in ordered if pairs.same[example[0]]]
    different = [example for example in ordered if not pairs.same[example[0]]]
    groups = {
        "Best: same person, high evidence": same,
        "Worst: same person, low evidence": same[::-1],
        "Best: different people, low evidence": different[::-1],
        "Worst: different people, high evidence": different,
    }
    return {
        title: [
            (_sample(dataset, pairs.first[at]), _sample(dataset, pairs.second[at]), evidence)
            for at, evidence in group[:_PAIRS_SHOWN]
        ]
        for title, group in groups.items()
    }


def _search(example: Example, dataset: Dataset, labels: Labels) -> ShownSearch:
    person = labels.person[example.probe]
    found = [(_sample(dataset, row), bool(labels.person[row] == person)) for row in example.found]
    late_match = None if example.match in example.found else _sample(dataset, example.match)
    return ShownSearch(_sample(dataset, example.probe), found, late_match, example.rank)


def _sample(dataset: Dataset, row: int) -> Sample:
    name = dataset.name_of(row)
    number = name.removeprefix(f"{dataset.source}:")
    text = name if number == name else f"row {number}"
    return Sample(name, dataset.person_of(row), _thumbnail(name) if dataset.paths else None, text)


def _thumbnail(path: str) -> bytes | None:
    import cv2

    try:
        image = read_image(path)
    except InputError:  # it went away during a long run, which is no reason to lose the figures
        return None
    width = min(max(round(image.shape[1] * _HEIGHT / image.shape[0]), 1), _WIDEST)
    small = cv2.resize(image, (width, _HEIGHT), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
