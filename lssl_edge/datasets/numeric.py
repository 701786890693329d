"""Tables of numbers: where they start, what separates them and which decimal mark they use."""

import re
from collections.abc import Sequence

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.datasets.table import Header, TextFile, split_line

_NUMBER = re.compile(r"[-+]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_numbers(file: TextFile) -> Header | None:
    """The header of a table that is mostly numbers.

    If it has none, the header stands just above the first row and its cells are empty.
    """
    head = file.head
    for index, (line, text) in enumerate(head):
        separator = _separator(text)
        cells = split_line(text, separator)
        if not _mostly_numbers(cells) or _is_title(cells, head[index + 1 :]):
            continue
        if _counts_columns(cells):
            return Header(line, separator, cells, {})
        width = max(at for at, cell in enumerate(cells, 1) if cell)
        for above, text_above in reversed(head[:index]):
            names = split_line(text_above.removeprefix("#"), separator)
            if len(names) >= width and sum(map(bool, names)) > width / 2:
                return Header(above, separator, names, {})
        return Header(line - 1, separator, [""] * len(cells), {})
    return None


def _separator(line: str) -> str:
    for separator in "\t;|":
        if separator in line.strip():
            return separator
    words = line.split()
    spaced = len(words) > 2 and all(is_number(word) and word[-1] != "," for word in words)
    return " " if spaced or "," not in line else ","


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > sum(map(bool, cells))


def _is_title(cells: list[str], below: list[tuple[int, str]]) -> bool:
    """A year or a count on a line of its own, above wider rows."""
    alone = sum(map(bool, cells)) == 1 and bool(below)
    return alone and all(len(split_line(text, _separator(text))) > 2 for _, text in below)


def _counts_columns(cells: Sequence[str]) -> bool:
    """pandas names columns 0, 1, 2, ..."""
    numbers = [cell for cell in cells if is_number(cell)]
    return len(numbers) > 2 and numbers == [str(at) for at in range(len(numbers))]


class NumberReader:
    """Reads one file's rows, which must agree on a decimal point or a decimal comma."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._first_with: dict[str, tuple[int, str]] = {}
        self._comma_is_decimal = False

    def read(self, line: int, cells: Sequence[str]) -> Floats:
        """A row's numbers, which must all be finite."""
        values = self.parse(line, cells)
        if not np.isfinite(values).all():
            cell = cells[int(np.argmin(np.isfinite(values)))]
            what = f"{cell[:40]!r} is not a finite number" if cell else "a number is missing"
            raise self._file.error(line, f"{what}. Correct it or remove the row.")
        return values

    def parse(self, line: int, cells: Sequence[str]) -> Floats:
        """A row's numbers, with NaN for a cell that holds none."""
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined and mark not in self._first_with:
                self._first_with[mark] = line, next(cell for cell in cells if mark in cell)
        if len(self._first_with) == 2:
            point, comma = self._first_with["."][1], self._first_with[","][1]
            raise self._file.error(
                line,
                f"numbers hold both points ({point!r}) and commas ({comma!r}). Save them with "
                "one decimal mark and no thousands separator.",
            )
        plain = cells
        if "," in joined:
            self._comma_is_decimal = self._comma_is_decimal or any(
                "," in cell and not MAYBE_THOUSANDS.fullmatch(cell) for cell in cells
            )
            plain = [cell.replace(",", ".") for cell in cells]
        try:
            values = np.array(list(map(float, plain)))
        except ValueError:
            values = np.array([_float_or_nan(cell) for cell in plain])
        if "_" in joined:  # Python reads 1_2 as 12
            values[["_" in cell for cell in cells]] = np.nan
        return values

    def finish(self) -> None:
        """Call after the last row, when it is known whether anything explained the commas."""
        if "," in self._first_with and not self._comma_is_decimal:
            line, cell = self._first_with[","]
            raise self._file.error(
                line,
                f"the comma in {cell!r} may mark decimals or thousands. Save the numbers with a "
                "decimal point and no thousands separator.",
            )


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
