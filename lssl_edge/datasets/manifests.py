"""Manifests, which list image files, and label files, which label the rows of other data."""

import os
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from lssl_edge.datasets.listing import Listing
from lssl_edge.datasets.table import LABEL_COLUMNS, ONE_COLUMN, TextFile, find_header, read_table

exists = os.path.isfile


def read_manifest(file: TextFile) -> Listing:
    columns = read_table(file, LABEL_COLUMNS, [("path",)]).columns
    paths = resolve_paths(file.path.parent, columns.pop("path"))
    remedy = "Name one of its columns 'person' or 'track'."
    return Listing(
        str(file.path), "manifest", paths, notes=file.notes, columns=columns, unlabelled=remedy
    )


def read_label_file(path: Path) -> dict[str, list[str]]:
    """A table with a header, or one person on each line."""
    file, required = TextFile(path), [("person", "track", "path")]
    has_columns = any(mark in line.strip() for _, line in file.head for mark in ",;\t")
    if has_columns or find_header(file, LABEL_COLUMNS, required):
        return read_table(file, LABEL_COLUMNS, required).columns
    return {"person": [cells[0] for _, cells in file.rows(ONE_COLUMN)]}


def resolve_paths(folder: Path, cells: Sequence[str]) -> list[str]:
    """Paths as this machine spells them, for cells that are absolute or relative to `folder`."""

    def resolve(cell: str) -> str:
        cell = cell.replace("\\", "/")
        # macOS stores an accent as a character of its own; other systems do not.
        forms = [] if cell.isascii() else [normalize(form, cell) for form in ("NFC", "NFD")]
        return str(folder / next((form for form in forms if exists(folder / form)), cell))

    return [resolve(cell) if cell else "" for cell in cells]
