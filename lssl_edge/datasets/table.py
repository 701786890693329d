"""The one reader of text tables, however a spreadsheet, an editor or a script saved them."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, require_file
from lssl_edge.base.kinds import refuse_other_kind
from lssl_edge.base.limits import MAX_FEATURE_DIM, MAX_LINE_CHARACTERS
from lssl_edge.base.text import text_encoding

ONE_COLUMN = "\x1f"  # a separator that no text holds

Row = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""
Names = Mapping[str, Sequence[str]]
"""For each column, the headers that it may have, as `header_key` spells them; the best first."""

LABEL_COLUMNS: Names = {
    "path": ("path", "filepath", "imagepath", "imgpath", "file", "filename", "image", "img"),
    "person": ("person", "personid", "pid", "identity", "label"),
    "track": ("track", "trackid", "tracklet"),
    "camera": ("camera", "cameraid", "cam", "camid"),
    "time": ("time", "times", "timestamp"),
    "split": ("split",),
}

_SEPARATORS = "\t;,| "
_MOST_HEADER_CELLS = 2 * MAX_FEATURE_DIM  # a wider table is refused for its features anyway
_HEAD_LINES = 40  # how far down a table may start
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".zip")
_SPREADSHEET_ID = re.compile(r'(-?\d+)[.,]0+|="(.*)"')
_EXPONENT_ID = re.compile(r"-?\d(\.\d+)?[eE]\+0\d")  # as numpy.savetxt writes a whole number
_NO_VALUE = frozenset(
    {"nan", "NaN", "NA", "<NA>", "N/A", "n/a", "NULL", "null"}
    | {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"}
)


class TextFile:
    """A text file, whose rows are read from disk as often as they are needed."""

    def __init__(self, path: PathLike) -> None:
        self.path = require_file(path)
        if self.path.suffix.lower() in _WORKBOOKS:
            raise InputError(f"{path}: is a workbook or an archive. Save the sheet as CSV.")
        refuse_other_kind(self.path, "a table")
        self.encoding = text_encoding(self.path)

    @property
    def notes(self) -> tuple[str, ...]:
        """Another code page would pass for the Western one, so the user is told."""
        if self.encoding != "cp1252":
            return ()
        return (
            f"{self.path.name} was read as Windows-1252; if names look wrong, save it as UTF-8",
        )

    @cached_property
    def head(self) -> list[tuple[int, str]]:
        """The first lines that hold something, with their numbers."""
        lines = enumerate(self.lines(), 1)
        filled = ((at, line.rstrip("\n")) for at, line in lines if line.strip(' \t\n,;|"'))
        return list(islice(filled, _HEAD_LINES))

    def rows(self, separator: str, start: int = 1) -> Iterator[Row]:
        """The rows from line `start` on, without blank ones and without spaces around cells."""
        lines = (_spaced(line, separator) for line in islice(self.lines(), start - 1, None))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        number = start
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield number, cells
                number = start + reader.line_num
        except csv.Error as error:
            raise self.error(number, f"{error}. Check the quotation marks there.") from error

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")

    def unrecognised(self, lack: str, remedy: str) -> InputError:
        """The error for a file that is not the table that was expected."""
        if not self.head:
            return InputError(f"{self.path}: the file is empty. Export it again.")
        return InputError(f"{self.path}: {lack}; it starts with {self.head[0][1][:80]!r}. {remedy}")

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding=self.encoding) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{self.path}: a line is past the limit of {MAX_LINE_CHARACTERS:,} "
                        "characters. Give one row for each line."
                    )
                yield "\n" if line.lstrip().startswith(("```", "~~~")) else line  # Markdown fences


@dataclass(frozen=True)
class Table:
    """The cells of the columns that were asked for and found, as text."""

    file: TextFile
    columns: dict[str, list[str]]
    lines: list[int]

    def error(self, row: int, message: str) -> InputError:
        return self.file.error(self.lines[row], message)

    def ids(self, name: str) -> list[str] | None:
        """An optional column's ids, which every row must have if any does."""
        ids = clean_ids(self.columns.get(name, []))
        if any(ids) and not all(ids):
            raise self.error(ids.index(""), f"the {name} is missing. Give every row one.")
        return ids if any(ids) else None


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]
    positions: dict[str, int]


def read_table(file: TextFile, names: Names, required: Sequence[Sequence[str]]) -> Table:
    """Read the named columns. The header must have one column out of each group in `required`."""
    header = find_header(file, names, required)
    if header is None:
        listed = " and ".join(" or ".join(f"'{name}'" for name in group) for group in required)
        raise file.unrecognised(f"no header row names the column {listed}", "Add or rename one.")
    columns: dict[str, list[str]] = {name: [] for name in header.positions}
    wanted = [(columns[name], at) for name, at in header.positions.items()]
    lines = []
    for line, cells in rows_below(file, header):
        lines.append(line)
        for column, at in wanted:
            column.append(cells[at])
    if not lines:
        raise InputError(f"{file.path}: has a header but no rows. Export it again.")
    return Table(file, columns, lines)


def find_header(file: TextFile, names: Names, required: Sequence[Sequence[str]]) -> Header | None:
    """The line near the top, and the separator, that name most columns. Titles may precede it."""
    found = []
    for line, text in file.head:
        key = header_key(text)  # so that a long row of numbers is not split five times
        if not all(any(s in key for name in group for s in names[name]) for group in required):
            continue
        for separator in _SEPARATORS:
            cells = split_line(text.removeprefix("#"), separator)
            positions = column_positions(cells, names)
            in_a_sentence = separator == " " and len(cells) >= 2 * len(positions)
            if not in_a_sentence and all(positions.keys() & group for group in required):
                found.append(Header(line, separator, cells, positions))
    if not found:
        return None
    header = max(found, key=lambda h: (len(h.positions), h.separator != " ", len(h.cells) > 1))
    if len(header.cells) == 1:  # nothing separates one column, so a comma in it is text
        header = Header(header.line, ONE_COLUMN, header.cells, header.positions)
    keys = [header_key(cell) for cell in header.cells]
    for at in header.positions.values():
        if keys.count(keys[at]) > 1:
            raise file.error(header.line, f"two columns are named '{keys[at]}'. Rename one.")
    return header


def rows_below(file: TextFile, header: Header) -> Iterator[Row]:
    """The rows under a header, each at least as wide as it."""
    width = len(header.cells)
    for line, cells in file.rows(header.separator, header.line + 1):
        if len(cells) != width:
            if any(cells[width:]):
                raise file.error(
                    line,
                    f"has {len(cells)} cells under a header of {width}. Put quotation marks "
                    "around a value that holds the separator, such as a decimal comma.",
                )
            cells += [""] * (width - len(cells))
        yield line, cells


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells; none if its quotation marks make no sense."""
    reader = csv.reader([_spaced(line, separator)], delimiter=separator, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader, [])]
    except csv.Error:
        return []


def column_positions(cells: Sequence[str], names: Names) -> dict[str, int]:
    keys = {
        header_key(cell): at for at, cell in reversed(list(enumerate(cells[:_MOST_HEADER_CELLS])))
    }
    return {
        name: keys[known[0]]
        for name, spellings in names.items()
        if (known := [spelling for spelling in spellings if spelling in keys])
    }


def header_key(cell: str) -> str:
    """`Person ID`, `person_id` and `PERSON-ID` are all `personid`."""
    return re.sub(r"[\s_-]", "", cell).casefold()


def clean_ids(cells: Sequence[str]) -> list[str]:
    """Ids are text, so `007` stays `007`; but programs write `7` as `7.0`, `7e+00` or `="7"`.

    What they write for a missing value becomes ''.
    """
    cleaned = {}
    for cell in set(cells):
        text = unicodedata.normalize("NFC", cell)
        if found := _SPREADSHEET_ID.fullmatch(text):
            text = found[1] or found[2]
        elif _EXPONENT_ID.fullmatch(text) and float(text).is_integer():
            text = str(int(float(text)))
        cleaned[cell] = "" if text in _NO_VALUE else text
    return [cleaned[cell] for cell in cells]


def _spaced(line: str, separator: str) -> str:
    """Where spaces separate cells, so do tabs, and neither counts at the ends of a line."""
    return line.replace("\t", " ").strip() if separator == " " else line
