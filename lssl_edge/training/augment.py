"""Copies of crops on other backgrounds.

A track's crops share their background, so from tracks alone a model would learn that grass or a
doorway is part of a person.
"""

import cv2
import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress
from lssl_edge.features.shape import are_wide
from lssl_edge.training.recipe import Recipe

_CROPS_AT_ONCE = 256
# Head, trunk and legs as rows and columns of a 64×24 crop.
_PARTS = (
    (slice(1, 10), slice(8, 16)),
    (slice(10, 36), slice(4, 20)),
    (slice(36, 63), slice(6, 18)),
)
_WIDE_PARTS = ((slice(6, 58), slice(2, 22)),)  # a vehicle fills all but the rim of its box


def augmented_features(
    crops_bgr: list[Image], labels: Labels, recipe: Recipe, progress: Progress
) -> tuple[Floats, Labels]:
    """`[N,D]` features of the crops and of their copies, and the labels of both."""
    crops_bgr, labels = with_other_backgrounds(crops_bgr, labels, recipe.settings.seed)
    parts = []
    for start in range(0, len(crops_bgr), _CROPS_AT_ONCE):
        parts.append(recipe.describe(crops_bgr[start : start + _CROPS_AT_ONCE]))
        progress("Describing crops", start + len(parts[-1]), len(crops_bgr))
    return np.concatenate(parts), labels


def with_other_backgrounds(
    crops_bgr: list[Image], labels: Labels, seed: int
) -> tuple[list[Image], Labels]:
    """The crops, and then every second one again with what surrounds the figure in another."""
    rows = np.arange(0, len(crops_bgr), 2)
    donors = np.random.default_rng(seed).integers(len(crops_bgr), size=len(rows))
    figure = np.zeros((64, 24), np.float32)
    for part in _WIDE_PARTS if are_wide(crops_bgr) else _PARTS:
        figure[part] = 1
    soft = cv2.GaussianBlur(figure, (0, 0), 1).astype(np.float32)
    copies = [_blend(crops_bgr[r], crops_bgr[d], soft) for r, d in zip(rows, donors, strict=True)]
    return crops_bgr + copies, labels.take(np.r_[np.arange(len(crops_bgr)), rows])


def _blend(crop: Image, donor: Image, figure: Floats) -> Image:
    size = crop.shape[1], crop.shape[0]
    weights = cv2.resize(figure, size)
    return cv2.blendLinear(crop, cv2.resize(donor, size), weights, 1 - weights)
