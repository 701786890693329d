"""Tables of boxes: MOTChallenge's format, KITTI's, and any whose header names its columns."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.boxes import RowsByFrame, is_empty
from lssl_edge.base.errors import InputError, warn
from lssl_edge.base.files import PathLike
from lssl_edge.base.given_boxes import track_number
from lssl_edge.base.limits import MAX_BOXES_PER_FRAME
from lssl_edge.datasets.numeric import NumberReader, find_numbers, is_number
from lssl_edge.datasets.table import (
    Header,
    Names,
    TextFile,
    clean_ids,
    column_positions,
    find_header,
)


def _spellings(names: str, *prefixes: str) -> tuple[str, ...]:
    return tuple(prefix + name for name in names.split() for prefix in ("", *prefixes))


_BOX = ("bb", "bbox", "box")
_COLUMNS: Names = {
    "frame": _spellings("frame frameid framenumber frameno framenum frameindex frameidx imageid"),
    "track": _spellings("track trackid trackerid trackingid id objectid objid targetid personid"),
    "left": _spellings("left x1 xmin xtl l x", *_BOX),
    "top": _spellings("top y1 ymin ytl t y", *_BOX),
    "width": _spellings("width w", *_BOX),
    "height": _spellings("height h", *_BOX),
    "right": _spellings("right x2 xmax xbr", *_BOX),
    "bottom": _spellings("bottom y2 ymax ybr", *_BOX),
    "centre_x": _spellings("cx xc xcenter xcentre centerx centrex", *_BOX),
    "centre_y": _spellings("cy yc ycenter ycentre centery centrey", *_BOX),
    "score": _spellings("score conf confidence prob probability", "det", "detection"),
    "class": _spellings("classid cls categoryid labelid class category objectcategory"),
    "name": _spellings("classname categoryname labelname label name type objecttype"),
    "ignored": _spellings("ignore ignored outside lost iscrowd"),
    "counted": _spellings("notignored consider active mark"),
}
_NEEDED = [
    *(("frame",), ("left", "centre_x"), ("top", "centre_y")),
    *(("width", "right"), ("height", "bottom")),
]
_TEXT = ("track", "name", "class", "ignored", "counted")
_MOT = ("frame", "track", "left", "top", "width", "height", "score", "class")
_KITTI = {"frame": 0, "track": 1, "name": 2, "left": 6, "top": 7, "right": 8, "bottom": 9}
_FORMAT = "Give frame, id, left, top, width, height and, if there is one, a score."
_ROWS_SAMPLED = 20
_MOST_IN_A_LONE_FRAME = 20  # With more, a class or the like stands where the frame should.
_LARGEST = 2**53  # float64 holds whole numbers exactly up to here


@dataclass(frozen=True)
class MotBoxes:
    """N boxes, in the file's order."""

    frame: Ints
    """`[N]`, from 1."""
    track: Ints
    """`[N]`; −1 for a detection."""
    boxes_xyxy: Floats
    """`[N,4]`."""
    score: Floats
    """`[N]`, on the detector's own scale; 1 if the file has none."""

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Ints | Bools) -> "MotBoxes":
        return MotBoxes(self.frame[rows], self.track[rows], self.boxes_xyxy[rows], self.score[rows])

    def by_frame(self) -> dict[int, "MotBoxes"]:
        """The boxes of each frame that has some, in rising order of frames."""
        rows_in = RowsByFrame(self.frame)
        return {frame: self.take(rows_in[frame]) for frame in np.unique(self.frame).tolist()}


@dataclass(frozen=True)
class ClassedBoxes:
    """Boxes of every class. Each tuple has an entry for each box, or is empty if unknown."""

    boxes: MotBoxes
    class_numbers: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    ignored: Bools | None = None
    """`[N]`: the boxes that the ground truth marks as not to be counted."""


def format_mot(frame: int, track: int, box_xyxy: Sequence[float] | Floats, score: float = 1) -> str:
    """One line of a tracks file, with its line end. `frame` counts from 1."""
    left, top, right, bottom = box_xyxy
    width, height = max(right - left, 0.01), max(bottom - top, 0.01)  # never rounded to nothing
    return f"{frame},{track},{left:.2f},{top:.2f},{width:.2f},{height:.2f},{score:.6g},-1,-1,-1\n"


def read_mot(path: PathLike) -> MotBoxes:
    """Read detections, tracks or ground truth. A file with no rows has no boxes."""
    return read_box_table(path).boxes


def read_box_table(path: PathLike) -> ClassedBoxes:
    """`read_mot`, with the classes. Bad rows are reported, and left out."""
    file = TextFile(path)
    lines, column, text = _read_columns(file, _find_columns(file))
    frame, boxes_xyxy = column["frame"], _corners(column)
    with np.errstate(invalid="ignore"):
        faults = {
            "a number is missing, or is not finite": ~(abs(np.c_[frame, boxes_xyxy]) < _LARGEST),
            "the frame must be a whole number": (frame % 1 != 0) | (frame < 0),
            "the box has no width or no height": is_empty(boxes_xyxy),
        }
    kept = _sound_rows(file, lines, faults)
    ids = text.get("track", [""] * len(lines))
    numbers = {name: track_number(name) for name in set(ids)}
    track = np.array([numbers[name] for name in ids], np.int64)
    score = column.get("score", np.ones(len(lines)))
    if kept.sum() > _MOST_IN_A_LONE_FRAME and np.ptp(frame[kept]) == 0:
        raise InputError(
            f"{path}: all its boxes have one frame, so that is not their frame. {_FORMAT}"
        )
    if (frame[kept] == 0).any():
        frame = frame + 1
    rows = np.flatnonzero(kept)
    boxes = MotBoxes(frame[rows].astype(np.int64), track[rows], boxes_xyxy[rows], score[rows])
    classes, names = (
        tuple(text[key][row] for row in rows) if any(text.get(key, ())) else ()
        for key in ("class", "name")
    )
    if not all(map(str.isdecimal, classes)):  # They are names, or MOT15's −1 or world coordinates.
        worded = any(name[:1].isalpha() for name in classes)
        classes, names = (), names or (classes if worded else ())
    elif not classes and all(map(str.isdecimal, names)):
        classes, names = names, ()
    ignored = _ignored(text, track, score, kept)[rows]
    return ClassedBoxes(with_known_scores(boxes), classes, names, ignored)


def with_known_scores(boxes: MotBoxes) -> MotBoxes:
    """A box that a tracker only predicted may have no score. It takes the lowest of the others."""
    known = np.isfinite(boxes.score)
    lowest = boxes.score[known].min() if known.any() else 1
    return replace(boxes, score=np.where(known, boxes.score, lowest))


def report_bad_rows(first: str, bad: int, total: int, remedy: str = _FORMAT) -> None:
    """A few bad boxes are skipped. If most are bad, the columns are not what they seem."""
    if 2 * bad > total:
        raise InputError(f"{first} {remedy}")
    warn(f"{first} That box is skipped" + (f", with {bad - 1:,} more." if bad > 1 else "."))


def _find_columns(file: TextFile) -> Header:
    if named := find_header(file, _COLUMNS, _NEEDED):
        return named
    header, head = find_numbers(file), file.head
    if header is None:
        if head:
            raise file.error(head[0][0], f"{head[0][1][:60]!r} is not a MOT row. {_FORMAT}")
        return Header(0, ",", [], {name: at for at, name in enumerate(_MOT)})
    # The first row may be the bad one, so take a row of the usual width.
    first = list(islice(file.rows(header.separator, header.line + 1), _ROWS_SAMPLED))
    first.sort(key=lambda row: _width(row[1]))
    line, cells = first[len(first) // 2] if first else (header.line, header.cells)
    width = _width(cells)
    if not any(header.cells):
        header = replace(header, cells=[""] * len(cells))
    if (
        width >= 5
        and all(re.fullmatch(r"0?[.,]\d*[1-9]\d*", cell) for cell in cells[2:5])
        and (width == 5 or not cells[1].lstrip("-").isdecimal())
    ):
        raise file.error(
            line,
            "is a YOLO label, which does not say its frame. Give a folder with a file for each "
            "frame, or a table with a column of frames.",
        )
    if width < 6:
        raise file.error(line, f"has {width} columns. {_FORMAT}")
    if width >= 17 and not is_number(cells[2]):
        return replace(header, positions=_KITTI | ({"score": 17} if width > 17 else {}))
    standard = {name: at for at, name in enumerate(_MOT[:width])}
    for name, at in column_positions(header.cells[:6], _COLUMNS).items():
        if standard.get(name) != at:
            raise file.error(header.line, f"column {at + 1} is {header.cells[at]!r}. {_FORMAT}")
    return replace(header, positions=standard)


def _width(cells: Sequence[str]) -> int:
    return max(at for at, cell in enumerate(cells, 1) if cell)


def _read_columns(
    file: TextFile, header: Header
) -> tuple[Sequence[int], dict[str, Floats], dict[str, list[str]]]:
    """Each row's line, the columns of numbers with NaN where there is none, and those of text."""
    numeric = {name: at for name, at in header.positions.items() if name not in _TEXT}
    text: dict[str, list[str]] = {name: [] for name in _TEXT if name in header.positions}
    numbers, values, lines = NumberReader(file), array("d"), array("q")
    boxes_in: Counter[str] = Counter()
    for line, cells in _rows(file, header):
        values.extend(numbers.parse(line, [cells[at] for at in numeric.values()]))
        lines.append(line)
        for name, cells_of_column in text.items():
            cells_of_column.append(cells[header.positions[name]])
        boxes_in[frame := cells[numeric["frame"]]] += 1
        if boxes_in[frame] > MAX_BOXES_PER_FRAME:
            limit = f"the limit of {MAX_BOXES_PER_FRAME:,} boxes"
            raise file.error(line, f"its frame is past {limit}. Keep the best ones.")
    numbers.finish()
    table = np.array(values).reshape(len(lines), len(numeric))
    columns = dict(zip(numeric, table.T, strict=True))
    return lines, columns, {name: clean_ids(cells) for name, cells in text.items()}


def _rows(file: TextFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    width = len(header.cells)
    for line, cells in file.rows(header.separator, header.line + 1):
        if not cells[0].startswith("#"):
            # In a row that is too wide, no cell can be trusted to be under its name.
            yield line, [""] * width if any(cells[width:]) else cells + [""] * (width - len(cells))


def _corners(column: dict[str, Floats]) -> Floats:
    starts, ends = [], []
    for start, centre, size, end in (
        ("left", "centre_x", "width", "right"),
        ("top", "centre_y", "height", "bottom"),
    ):
        with np.errstate(all="ignore"):
            if start in column:
                starts.append(column[start])
            elif size in column:
                starts.append(column[centre] - column[size] / 2)
            else:
                starts.append(2 * column[centre] - column[end])
            # Beside two corners, a width and a height may be those of the picture.
            ends.append(column[end] if end in column else starts[-1] + column[size])
    return np.stack(starts + ends, axis=1)


def _sound_rows(file: TextFile, lines: Sequence[int], faults: dict[str, Bools]) -> Bools:
    wrong = np.stack([rows.any(axis=1) if rows.ndim > 1 else rows for rows in faults.values()])
    bad = np.asarray(wrong.any(axis=0))
    if bad.any():
        row = int(bad.argmax())
        cause = list(faults)[wrong[:, row].argmax()]
        report_bad_rows(f"{file.path}, line {lines[row]}: {cause}.", int(bad.sum()), len(bad))
    return ~bad


def _ignored(text: dict[str, list[str]], track: Ints, score: Floats, sound: Bools) -> Bools:
    """Ground truth marks the boxes to ignore in a column of their own, or in the score's."""
    ignored = np.zeros(len(track), bool)
    for name, words in (("ignored", ("1", "true", "yes")), ("counted", ("0", "false", "no"))):
        if name in text:
            ignored |= np.array([cell.lower() in words for cell in text[name]], bool)
    if set(score[sound].tolist()) == {0, 1} and (track[sound & (score == 1)] >= 0).all():
        ignored |= score == 0
    return ignored
