"""Pair lists: a table of `first`, `second`, `same` and `fold`, or LFW's own `pairs.txt`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lssl_edge.base.arrays import Bools, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.labels import Pairs
from lssl_edge.datasets.dataset import Dataset, Skipped
from lssl_edge.datasets.listing import Listing, number
from lssl_edge.datasets.manifests import resolve_paths
from lssl_edge.datasets.table import (
    ONE_COLUMN,
    Names,
    Table,
    TextFile,
    clean_ids,
    find_header,
    read_table,
)

_COLUMNS: Names = {
    "first": ("first", "path1", "patha", "image1", "img1", "file1", "index1", "row1", "a", "i"),
    "second": ("second", "path2", "pathb", "image2", "img2", "file2", "index2", "row2", "b", "j"),
    "same": ("same", "issame", "match", "ismatch", "similar", "label", "target"),
    "fold": ("fold",),
}
_REQUIRED = [("first",), ("second",)]
_YES, _NO = ("1", "+1", "true", "yes"), ("0", "-1", "false", "no")
_LFW_WORD = re.compile(r'[^\s,;"]+')
_AMBIGUOUS = -2


def is_pair_list(file: TextFile) -> bool:
    header = find_header(file, _COLUMNS, _REQUIRED)
    # Columns named a and b may as well be features.
    return header is not None and len(header.cells[header.positions["first"]]) > 1


def read_image_pairs(file: TextFile) -> Dataset:
    """A pair list that names image files, and so needs no other data."""
    table = read_table(file, _COLUMNS, _REQUIRED)
    cells = table.columns["first"] + table.columns["second"]
    if _are_rows(cells):
        raise InputError(
            f"{file.path}: pairs rows by number. Give the features as DATA, and this as --pairs."
        )
    rows, paths = number(resolve_paths(file.path.parent, cells))
    pairs = _pairs(table, rows)
    return Dataset(str(file.path), "pair list", list(paths), labels=pairs, notes=_notes(table))


def attach_pairs(listing: Listing, file: TextFile) -> Dataset:
    """Label a listing's rows with the pairs of a file. Pairs of absent images are skipped."""
    table = _read_lfw(file) or read_table(file, _COLUMNS, _REQUIRED)
    cells = table.columns["first"] + table.columns["second"]
    if _are_rows(cells):
        rows = _row_numbers(table, cells, listing)
    else:
        rows = _rows_by_name(table, cells, listing)
    pairs = _pairs(table, rows)
    whole = (pairs.first >= 0) & (pairs.second >= 0)
    if not whole.any():
        raise table.error(0, f"{cells[np.argmin(rows)]!r} is not in {listing.source}. Check both.")
    skipped = [
        Skipped(f"{file.path}:{table.lines[at]}", "a pair with a sample that is not in the data")
        for at in np.flatnonzero(~whole)
    ]
    return replace(listing.bare(), labels=pairs.take(whole)).noting(*_notes(table), skipped=skipped)


def _pairs(table: Table, rows: Ints) -> Pairs:
    first, second = np.split(rows, 2)
    folds = table.ids("fold")
    return Pairs(first, second, _same(table), number(folds)[0] if folds else None)


def _notes(table: Table) -> tuple[str, ...]:
    if "same" in table.columns:
        return table.file.notes
    note = f"{table.file.path.name} has no column 'same', so every pair is taken as one person"
    return *table.file.notes, note


def _same(table: Table) -> Bools:
    if "same" not in table.columns:
        header = find_header(table.file, _COLUMNS, _REQUIRED)
        if header and sum(map(bool, header.cells)) > len(header.positions):
            raise table.file.error(
                header.line,
                "no column is named 'same'. Name it, or remove the other columns if every pair "
                "shows one person.",
            )
        return np.ones(len(table.lines), bool)
    words = [word.casefold() for word in clean_ids(table.columns["same"])]
    for row, word in enumerate(words):
        if word not in _YES + _NO:
            raise table.error(row, f"'same' is {word!r}. Use 1 for one person and 0 for two.")
    return np.array([word in _YES for word in words])


def _are_rows(cells: Sequence[str]) -> bool:
    return 2 * sum(cell.lstrip("-").isdecimal() for cell in clean_ids(cells)) > len(cells)


def _row_numbers(table: Table, cells: Sequence[str], listing: Listing) -> Ints:
    rows, size = clean_ids(cells), len(listing)
    for at, cell in enumerate(rows):
        if not (cell.isdecimal() and len(cell) < 19 and int(cell) < size):
            hint = "If the list counts from 1, subtract 1." if cell == str(size) else "Correct it."
            raise table.error(
                at % len(table.lines),
                f"{cell!r} is not a row of {listing.source}, which has 0 to {size - 1}. {hint}",
            )
    return np.array([int(cell) for cell in rows])


def _rows_by_name(table: Table, cells: Sequence[str], listing: Listing) -> Ints:
    """Each cell's row, found by the end of its path or by its bare name; −1 if there is none."""
    names = listing.paths or listing.columns.get("path")
    if not names:
        raise table.error(
            0,
            f"{cells[0]!r} is not a row number, and the rows of {listing.source} have no names. "
            "Name them with --labels FILE, a table with a 'path' column.",
        )
    wanted = [_parts(cell) for cell in clean_ids(cells)]
    depths = {len(parts) for parts in wanted}
    row_of: dict[tuple[str, ...], int] = {}
    for row, name in enumerate(clean_ids(names)):
        parts = _parts(os.path.abspath(name) if listing.paths else name)  # noqa: PTH100
        stem = (parts[-1].rpartition(".")[0],) if parts else ()
        for key in {stem, *(parts[-depth:] for depth in depths)}:
            row_of[key] = _AMBIGUOUS if key in row_of else row
    rows = np.array([row_of.get(parts, -1) if parts else -1 for parts in wanted])
    if (rows == _AMBIGUOUS).any():
        at = int(np.argmax(rows == _AMBIGUOUS))
        raise table.error(
            at % len(table.lines),
            f"several samples are named {cells[at]!r}. Give more of its path.",
        )
    return rows


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[\\/]", path) if part not in ("", ".", ".."))


def _lfw_name(person: str, image: str) -> str:
    return f"{person}_{image.zfill(4)}"


def _read_lfw(file: TextFile) -> Table | None:
    """`[folds] N`, then for each fold N rows `name 1 2` and N rows `name 1 other 2`."""
    head = [_LFW_WORD.findall(line) for _, line in file.head[:2]]
    counted = len(head) == 2 and len(head[0]) in (1, 2) and all(map(str.isdecimal, head[0]))
    if not counted or len(head[1]) not in (3, 4) or head[1][0].isdecimal():
        return None
    folds, half = (int(word[:12]) for word in ["1", *head[0]][-2:])
    table = Table(file, {"first": [], "second": [], "same": []}, [])
    for line, cells in list(file.rows(ONE_COLUMN))[1:]:
        words = _LFW_WORD.findall(cells[0])
        if not words:
            continue
        same = len(words) == 3
        if same:
            words.insert(2, words[0])
        if len(words) != 4 or not (words[1].isdecimal() and words[3].isdecimal()):
            raise file.error(line, "is not an LFW pair. Give 'name 1 2' or 'name 1 other 2'.")
        table.columns["first"].append(_lfw_name(*words[:2]))
        table.columns["second"].append(_lfw_name(*words[2:]))
        table.columns["same"].append(str(int(same)))
        table.lines.append(line)
    if len(table.lines) != 2 * half * folds:
        raise InputError(
            f"{file.path}: its first line promises {2 * half * folds:,} pairs, and it has "
            f"{len(table.lines):,}, so the folds are unknown. Copy it again."
        )
    if folds > 1:
        table.columns["fold"] = [str(at // (2 * half)) for at in range(len(table.lines))]
    return table
