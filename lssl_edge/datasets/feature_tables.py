"""Users' own features in a text table."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from string import digits

import numpy as np

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import natural_key
from lssl_edge.datasets.listing import Listing, check_feature_dim
from lssl_edge.datasets.numeric import NumberReader, find_numbers, is_number
from lssl_edge.datasets.table import (
    LABEL_COLUMNS,
    Header,
    TextFile,
    column_positions,
    find_header,
    header_key,
    rows_below,
)

_BOOKKEEPING = frozenset(
    {"", "id", "index", "row", "unnamed:0", "frame", "fold", "name"}
    | {spelling for spellings in LABEL_COLUMNS.values() for spelling in spellings}
)
_NUMBERED = re.compile(r"(?!unnamed:)(\D*)\d+")  # pandas calls its index "Unnamed: 0".
_TOTALS = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average):?", re.I)
_ROWS_SAMPLED = 20
_FLOAT32_MAX = float(np.finfo(np.float32).max)


def has_feature_columns(header: Header) -> bool:
    """Whether a header has a series such as f0, f1, f2."""
    numbered = (_NUMBERED.fullmatch(header_key(cell)) for cell in header.cells)
    return max(Counter(found[1] for found in numbered if found).values(), default=0) >= 3


def read_feature_table(file: TextFile) -> Listing:
    header = _find_header(file)
    chosen = _feature_columns(file, header)
    columns: dict[str, list[str]] = {name: [] for name in header.positions}
    numbers, rows = NumberReader(file), []
    line, cells = 0, [""]
    for line, cells in rows_below(file, header):
        values = numbers.read(line, [cells[at] for at in chosen])
        if abs(values).max() > _FLOAT32_MAX:
            raise file.error(line, "a number is too large for float32. Scale the features.")
        rows.append(values.astype(np.float32))
        for name, at in header.positions.items():
            columns[name].append(cells[at])
    numbers.finish()
    if any(map(_TOTALS.fullmatch, cells)):
        raise file.error(line, "is a row of totals, not a sample. Remove it.")
    notes = list(file.notes)
    used = {*chosen, *header.positions.values()}
    if others := [name for at, name in enumerate(header.cells) if name and at not in used]:
        notes.append(f"not taken as features: {', '.join(others[:10])}")
    return Listing(
        str(file.path),
        "feature table",
        features=np.stack(rows),
        columns=columns,
        unlabelled="Name a column 'person', or give --labels FILE or --pairs FILE.",
    ).noting(*notes)


def _find_header(file: TextFile) -> Header:
    if header := find_header(file, LABEL_COLUMNS, [tuple(LABEL_COLUMNS)]):
        return header
    if found := find_numbers(file):
        return replace(found, positions=column_positions(found.cells, LABEL_COLUMNS))
    raise file.unrecognised(
        "has neither a 'path' column nor rows of numbers",
        "A manifest needs the header path,person.",
    )


def _feature_columns(file: TextFile, header: Header) -> list[int]:
    check_feature_dim(file.path, len(header.cells) - len(header.positions))
    sample = [cells for _, cells in islice(rows_below(file, header), _ROWS_SAMPLED)]
    if not sample:
        raise InputError(f"{file.path}: has a header but no rows. Export it again.")
    if not any(header.cells):  # nothing says that a column is not a feature
        return list(range(max(at for row in sample for at, cell in enumerate(row, 1) if cell)))
    keys = [header_key(cell) for cell in header.cells]
    if has_feature_columns(header):  # Beside f0, f1, ... a column such as "age" is a remark.
        numbered = [at for at, key in enumerate(keys) if _NUMBERED.fullmatch(key)]
        if len({keys[at].rstrip(digits) for at in numbered}) == 1:  # f2 comes before f10
            numbered.sort(key=lambda at: natural_key(keys[at]))
        return numbered
    candidates = [
        at
        for at, key in enumerate(keys)
        if key not in _BOOKKEEPING and any(is_number(row[at]) for row in sample)
    ]
    if not candidates:
        raise file.error(
            header.line,
            "names neither a 'path' column nor columns of numbers. A manifest needs the header "
            "path,person; a file of labels goes after --labels.",
        )
    return candidates
