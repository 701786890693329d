"""A report's best and worst matches, as pictures where the samples are images."""

from dataclasses import dataclass

from lssl_edge.base.errors import InputError
from lssl_edge.base.images import read_image
from lssl_edge.base.labels import Pairs
from lssl_edge.datasets import Dataset
from lssl_edge.evaluation.figures import Trial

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


def pair_examples(trial: Trial, dataset: Dataset) -> dict[str, list[tuple[int, int, float]]]:
    """Pairs of rows and their evidence under their titles; none unless the data is a pair list."""
    pairs = dataset.labels
    if not isinstance(pairs, Pairs) or trial.pair_evidence is None:
        return {}
    ordered = sorted(zip(*trial.pair_evidence, strict=True), key=lambda example: -example[1])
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
            (pairs.first[at], pairs.second[at], evidence) for at, evidence in group[:_PAIRS_SHOWN]
        ]
        for title, group in groups.items()
    }


def sample_of(dataset: Dataset, row: int) -> Sample:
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
