"""Write the features of many crops as one `.npy` file, without holding them all."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from lssl_edge.apps.convert import load_model
from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, atomic_output, check_output
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Dataset, Skipped
from lssl_edge.datasets.images import map_images
from lssl_edge.model.matcher import Matcher

_ROWS_AT_ONCE = 2048


def extract_features(
    model: PathLike,
    dataset: Dataset,
    output: PathLike,
    *,
    vectors: bool = False,
    progress: Progress = silent,
) -> tuple[int, dict[int, Skipped]]:
    """One float32 row for each crop: its descriptor, or with `vectors` its gallery vector.

    Returns the rows' width, and the rows of unreadable images. They hold zeros, so no other moves.
    """
    if Path(output).suffix.lower() != ".npy":
        raise InputError(f"{output}: extract writes NumPy's format. End the name with .npy.")
    if dataset.paths is None:
        raise InputError(f"{dataset.source}: holds features already. Give images.")
    check_output(output, unlike=[model, *dataset.inputs])
    rows_of, columns = _vectors_of(model) if vectors else _descriptors_of(model)
    paths = dataset.paths
    blank: dict[int, Skipped] = {}
    with atomic_output(output) as partial, partial.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(paths), columns)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(paths), _ROWS_AT_ONCE):
            part = paths[start : start + _ROWS_AT_ONCE]
            table = np.zeros((len(part), columns), "<f4")
            values, kept, skipped = map_images(part, rows_of, columns)
            table[kept] = values
            file.write(table.data)
            missing = start + np.delete(np.arange(len(part)), kept)
            blank.update(zip(missing.tolist(), skipped, strict=True))
            progress("Reading images", start + len(part), len(paths))
        if len(blank) == len(paths):
            raise InputError(f"{blank[0].path}: {blank[0].reason} No other image can be read.")
    return columns, blank


def _descriptors_of(model: PathLike) -> tuple[Callable[[list[Image]], Floats], int]:
    encoder = load_model(model).encoder
    if encoder is None:
        raise InputError(
            f"{model}: was trained on your own features, so it cannot read images. "
            "Give a model that was trained on images, or 'starter'."
        )
    return encoder.describe, encoder.layout.dim


def _vectors_of(model: PathLike) -> tuple[Callable[[list[Image]], Floats], int]:
    matcher = Matcher(model, threads=1)
    return lambda crops: matcher.embed(crops).gallery, matcher.info.vector_dim
