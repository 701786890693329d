"""Users' own features in NumPy's or MATLAB's files. Nothing is unpickled."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import require_file
from lssl_edge.base.limits import MAX_UNPACKED_BYTES
from lssl_edge.datasets.listing import Listing, check_feature_dim
from lssl_edge.datasets.table import LABEL_COLUMNS, Names, column_positions

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")

Shapes = dict[str, tuple[int, ...]]

_ARRAYS: Names = {
    **LABEL_COLUMNS,
    "path": (*LABEL_COLUMNS["path"], "paths", "files", "filenames"),
    "person": (*LABEL_COLUMNS["person"], "people", "persons", "pids", "labels", "ids", "y"),
    "track": (*LABEL_COLUMNS["track"], "tracks"),
    "camera": (*LABEL_COLUMNS["camera"], "cameras", "cams", "camids"),
    "features": ("features", "feature", "feats", "descriptors", "embeddings", "x"),
}
_MAPPED_FROM_BYTES = 32 * 2**20  # below this, a copy is cheaper than holding the file open
_CHECKED_AT_ONCE = 2**22


def read_matrix(path: Path) -> Listing:
    """A feature matrix, with the labels that are stored beside it."""
    shapes = _shapes(path)
    named = _named(shapes)
    key = named.pop("features", "") or _only_matrix(path, shapes, named.values())
    columns = {name: _as_text(path, key) for name, key in named.items()}
    counts, shape = {len(cells) for cells in columns.values()}, shapes[key]
    if len(shape) > 2 and math.prod(shape[2:]) == 1:  # a network's pooled [N,D,1,1]
        shape = shape[:2]
    if len(shape) == 1 and not columns:
        shape = (1, shape[0])
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"{path}: has shape {shape}. Give a matrix with a row for each sample.")
    in_columns = counts == {shape[1]} != {shape[0]}  # as MATLAB code often has them
    rows, dim = shape[::-1] if in_columns else shape
    check_feature_dim(path, dim)
    if counts - {rows}:
        raise InputError(
            f"{path}: has {min(counts - {rows}):,} labels for features of shape {shape}. "
            "Give one for each row."
        )
    features = _unpacked(path, key).reshape(shape)
    features = _checked(path, features.T if in_columns else features)
    listing = Listing(str(path), "feature matrix", features=features, columns=columns)
    if in_columns:
        return listing.noting("each column is taken as a sample, since the labels match them")
    return listing


def read_label_arrays(path: Path) -> dict[str, list[str]]:
    shapes = _shapes(path)
    named = {"person": next(iter(shapes))} if len(shapes) == 1 else _named(shapes)
    named.pop("features", None)
    if not named.keys() - {"time"}:
        raise InputError(f"{path}: has no array named 'person' or 'track'. Rename it.")
    return {name: _as_text(path, key) for name, key in named.items()}


def read_only_array(path: Path) -> NDArray[Any]:
    """The one array that a file holds."""
    return _unpacked(path, _only_matrix(path, _shapes(path), ()))


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{path}: MATLAB's v7.3 is not read. Save it with '-v7'.") from error
    except Exception as error:  # the readers raise a dozen types for a damaged file
        if re.search("pickle|Python objects", str(error)):
            raise InputError(
                f"{path}: is not a NumPy file, or holds pickled objects, which are never loaded. "
                "Save numbers, or text with .astype(str), with numpy.save."
            ) from error
        raise InputError(f"{path}: is damaged or truncated ({error}). Save it again.") from error


def _shapes(path: Path) -> Shapes:
    """Only headers are read, so that what is past a limit is refused before it is unpacked."""
    require_file(path)
    with _naming_faults(path):
        if path.suffix.lower() == ".mat":
            from scipy.io import whosmat

            headers = {key: (shape, 8) for key, shape, _ in whosmat(path)}
        elif isinstance(loaded := np.load(path, mmap_mode="r", allow_pickle=False), np.ndarray):
            return {"array": loaded.shape}
        else:
            with loaded:
                headers = {key: _npy_header(loaded.zip, f"{key}.npy") for key in loaded.files}
    largest = max((math.prod(shape) * size for shape, size in headers.values()), default=0)
    if largest > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: an array of {largest / 2**30:,.0f} GB is past the limit of "
            f"{MAX_UNPACKED_BYTES // 2**30} GB. Save it as .npy, which is read from disk."
        )
    return {key: shape for key, (shape, _) in headers.items()}


def _npy_header(archive: ZipFile, member: str) -> tuple[tuple[int, ...], int]:
    """An array's shape, and the bytes of one element."""
    npy = np.lib.format
    with archive.open(member) as file:
        short = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(file)
    return shape, dtype.itemsize


def _unpacked(path: Path, key: str) -> NDArray[Any]:
    with _naming_faults(path):
        if path.suffix.lower() == ".mat":
            from scipy.io import loadmat

            array = loadmat(path, variable_names=[key])[key]
            return np.asarray(array.toarray() if hasattr(array, "toarray") else array)
        if isinstance(loaded := np.load(path, mmap_mode="r", allow_pickle=False), np.ndarray):
            return loaded if loaded.nbytes >= _MAPPED_FROM_BYTES else np.array(loaded)
        with loaded:
            return np.asarray(loaded[key])


def _named(shapes: Shapes) -> dict[str, str]:
    keys = list(shapes)
    named = {column: keys[at] for column, at in column_positions(keys, _ARRAYS).items()}
    if "time" in named and math.prod(shapes[named["time"]]) == 1:  # when the file was saved
        del named["time"]
    return named


def _only_matrix(path: Path, shapes: Shapes, taken: Collection[str]) -> str:
    free = [key for key in shapes if key not in taken]
    matrices = [key for key in free if sum(size > 1 for size in shapes[key]) > 1] or free
    if len(matrices) != 1:
        found = ", ".join(f"{key} {shape}" for key, shape in shapes.items()) or "nothing"
        raise InputError(f"{path}: holds {found}. Name the feature matrix 'features'.")
    return matrices[0]


def _checked(path: Path, features: NDArray[Any]) -> NDArray[Any]:
    if features.dtype.kind not in "biuf":
        raise InputError(f"{path}: holds {features.dtype} {features.shape}. Give a real matrix.")
    step = max(1, _CHECKED_AT_ONCE // features.shape[1])
    for start in range(0, len(features) if features.dtype.kind == "f" else 0, step):
        with np.errstate(over="ignore"):
            finite = np.isfinite(features[start : start + step].astype(np.float32, copy=False))
        if not finite.all():
            raise InputError(
                f"{path}: row {start + int(np.argmin(finite.all(axis=1)))} (from 0) holds NaN or "
                "a number too large for float32. Correct it, or remove the row and its label."
            )
    return features


def _as_text(path: Path, key: str) -> list[str]:
    values = _unpacked(path, key)
    if sum(size > 1 for size in values.shape) > 1:
        raise InputError(f"{path}: {key!r} has shape {values.shape}. Give one label for each row.")
    cells = values.ravel().tolist()
    if values.dtype == object:  # a MATLAB cell array
        cells = [np.ravel(cell)[0] if np.size(cell) else "" for cell in cells]
    return [(c.decode(errors="replace") if isinstance(c, bytes) else str(c)).strip() for c in cells]
