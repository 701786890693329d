"""From the paths that a user gives to one `Dataset`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.images import IMAGE_SUFFIXES
from lssl_edge.base.labels import Pairs
from lssl_edge.datasets.dataset import Dataset
from lssl_edge.datasets.feature_arrays import ARRAY_SUFFIXES, read_label_arrays, read_matrix
from lssl_edge.datasets.feature_tables import has_feature_columns, read_feature_table
from lssl_edge.datasets.folders import UNREAD, read_folder
from lssl_edge.datasets.joining import join
from lssl_edge.datasets.listing import Listing, leave_out
from lssl_edge.datasets.manifests import exists, read_label_file, read_manifest, resolve_paths
from lssl_edge.datasets.pairs import attach_pairs, is_pair_list, read_image_pairs
from lssl_edge.datasets.table import LABEL_COLUMNS, Header, TextFile, find_header, rows_below

_TABLES = (".csv", ".tsv", ".txt")
_MOST_MANIFEST_COLUMNS = 120  # PETA has 105 attributes; common embeddings start at 128 numbers
_FEATURE = re.compile(r"(f|feat(ure)?|emb(edding)?|dim|pc|)[ _]?2", re.I)


def load_dataset(
    *paths: PathLike, labels: PathLike | None = None, pairs: PathLike | None = None
) -> Dataset:
    """Labelled samples from folders, manifests, pair lists or feature files.

    `labels` names a file with a label for each row, and `pairs` a pair list. Samples without a
    label or a file are skipped. People in different `paths` are different people.
    """
    _check_arguments(paths)
    if len(paths) > 1 and (labels or pairs):
        raise InputError("--labels and --pairs describe one DATA argument. Give only one.")
    parts = [_load_labelled(Path(path), labels, pairs) for path in paths]
    if len(parts) > 1:
        parts = [part.for_training() for part in parts]
        if any(isinstance(part.labels, Pairs) for part in parts):
            raise InputError("a pair list cannot be joined with other data. Give it alone.")
    return join(parts)


def as_dataset(data: PathLike | Sequence[PathLike] | Dataset) -> Dataset:
    """What a caller gave as data: a path, several, or what `load_dataset` made of them."""
    if isinstance(data, Dataset):
        return data
    is_one = isinstance(data, str) or not isinstance(data, Sequence)
    return load_dataset(*cast(Sequence[PathLike], [data] if is_one else data))


def load_samples(*paths: PathLike) -> Dataset:
    """Every sample of images, folders, manifests or feature files, in order, labelled or not."""
    _check_arguments(paths)
    return join([_read(_main_file(Path(path))).labelled() for path in paths])


def _check_arguments(paths: Sequence[PathLike]) -> None:
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError(
                f"the data is {type(path).__name__}. Give the path of a folder or a file."
            )
        if not Path(path).exists():
            raise InputError(f"{path}: does not exist. Check the path.")
    if not paths or "" in paths:
        raise InputError("no data was given. Name a folder of crops, a manifest or a feature file.")


def _load_labelled(given: Path, labels: PathLike | None, pairs: PathLike | None) -> Dataset:
    path = _main_file(given)
    if path != given and path.stem.lower() == "features" and not (labels or pairs):
        labels = _file_in(given, "labels", _TABLES + ARRAY_SUFFIXES)
        pairs = _file_in(given, "pairs", _TABLES)
    tables = tuple(Path(table) for table in (path, labels, pairs) if table and exists(table))
    return replace(_read_labelled(path, labels, pairs), tables=tables)


def _read_labelled(path: Path, labels: PathLike | None, pairs: PathLike | None) -> Dataset:
    if _is_text(path) and not pairs and is_pair_list(file := TextFile(path)):
        return _without_missing(read_image_pairs(file))
    listing = _read(path)
    if labels:
        _attach_labels(listing, Path(labels))
    if not pairs:
        dataset = listing.for_learning()
    else:
        dataset = attach_pairs(listing, TextFile(pairs))
        if dataset.paths and isinstance(dataset.labels, Pairs):  # the others need no describing
            dataset = dataset.take(np.union1d(dataset.labels.first, dataset.labels.second))
    return _without_missing(dataset) if listing.layout == "manifest" else dataset


def _main_file(path: Path) -> Path:
    """A folder that holds `manifest.csv`, or `features.*` and no folders, stands for that file."""
    if not path.is_dir():
        return path
    if manifest := _file_in(path, "manifest", _TABLES[:2]):
        return manifest
    features = _file_in(path, "features", ARRAY_SUFFIXES + _TABLES[:2])
    if features and not any(
        e.is_dir() or e.suffix.lower() in IMAGE_SUFFIXES for e in path.iterdir()
    ):
        return features
    return path


def _file_in(folder: Path, stem: str, suffixes: Sequence[str]) -> Path | None:
    return next(filter(exists, (folder / (stem + suffix) for suffix in suffixes)), None)


def _is_text(path: Path) -> bool:
    binary = {*IMAGE_SUFFIXES, *ARRAY_SUFFIXES, *UNREAD}
    return not path.is_dir() and path.suffix.lower() not in binary


def _read(path: Path) -> Listing:
    if path.is_dir():
        return read_folder(path)
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return read_matrix(path)
    if not _is_text(path):
        return Listing(str(path), "image", [str(path)], unlabelled="Give a folder or a manifest.")
    file = TextFile(path)
    header = find_header(file, LABEL_COLUMNS, [("path",)])
    if header and not has_feature_columns(header):
        return read_manifest(file)
    if header and _is_annotated_manifest(file, header):
        note = "the images are read; to use its numbers, rename the path column"
        return read_manifest(file).noting(note)
    return read_feature_table(file)


def _is_annotated_manifest(file: TextFile, header: Header) -> bool:
    """A few numbers beside images that exist are remarks on them, and not their features."""
    if len(header.cells) > _MOST_MANIFEST_COLUMNS or any(map(_FEATURE.fullmatch, header.cells)):
        return False
    cells = [cells[header.positions["path"]] for _, cells in islice(rows_below(file, header), 50)]
    return any(map(exists, resolve_paths(file.path.parent, cells)))


def _attach_labels(listing: Listing, path: Path) -> None:
    if Path(listing.source).is_dir():
        raise InputError(
            f"{listing.source}: a folder's images have no fixed order for --labels. Give a "
            "manifest, with the columns path and person, as DATA."
        )
    is_array = path.suffix.lower() in ARRAY_SUFFIXES
    columns = read_label_arrays(path) if is_array else read_label_file(path)
    counts = {len(cells) for cells in columns.values()}
    if counts != {len(listing)}:
        across = listing.features is not None and counts == {listing.features.shape[1]}
        raise InputError(
            f"{path}: has {min(counts - {len(listing)}):,} labels for the {len(listing):,} rows of "
            f"{listing.source}. "
            + ("Transpose the features." if across else "Give one for each row, under 'person'.")
        )
    if "track" in columns:
        listing.columns.pop("person", None)
    listing.columns.update(columns)


def _without_missing(dataset: Dataset) -> Dataset:
    return leave_out(dataset, [None if exists(p) else "no such file" for p in dataset.paths or ()])
