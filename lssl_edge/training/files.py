"""Image files to the features that training learns from."""

from collections.abc import Sequence

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Skipped
from lssl_edge.datasets.images import map_images, read_batches
from lssl_edge.training.recipe import Recipe

_FILES_FOR_SHAPE = 256  # these give the share of wide crops to about three points


def shaped_by_files(recipe: Recipe, paths: Sequence[str]) -> Recipe:
    """`Recipe.shaped_by` a sample of the files. `describe_files` reports the unreadable ones."""
    rows = np.random.default_rng(0).permutation(len(paths))[:_FILES_FOR_SHAPE]
    batches = read_batches([paths[row] for row in rows], lambda _: None)
    return recipe.shaped_by(crop for _, crops in batches for crop in crops)


def describe_files(
    paths: Sequence[str], recipe: Recipe, progress: Progress = silent
) -> tuple[Floats, Ints, list[Skipped]]:
    """The features of the files that can be read, their indices in `paths`, and the others."""
    return map_images(paths, recipe.describe, recipe.encoder.layout.dim, progress)
