"""Image files to the features that training learns from."""

from collections.abc import Sequence

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Skipped
from lssl_edge.datasets.images import map_images
from lssl_edge.training.recipe import Recipe


def describe_files(
    paths: Sequence[str], recipe: Recipe, progress: Progress = silent
) -> tuple[Floats, Ints, list[Skipped]]:
    """The features of the files that can be read, their indices in `paths`, and the others."""
    return map_images(paths, recipe.describe, recipe.encoder.layout.dim, progress)
