"""Text from and for people and their spreadsheets."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from lssl_edge.base.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Notepad and a Western Excel save


def text_encoding(path: Path) -> str:
    """Python's name for a text file's encoding."""
    from charset_normalizer import from_path

    try:
        # A list of names is too little prose to judge, so one character is sampled, and an
        # encoding is chosen by whether all the bytes are valid in it.
        reading = from_path(path, steps=1, chunk_size=1, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if reading is None or "\0" in str(reading):
        raise InputError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return "utf_8_sig" if reading.encoding == "utf_8" else reading.encoding


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 crop` or `1,200 crops`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_text_cell(text: str) -> str:
    """A CSV cell that a spreadsheet shows, and does not run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Lines of CSV, in which text stays text and None is empty."""
    cells = ([as_text_cell(c) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows(cells)
    return file.getvalue()
