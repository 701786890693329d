"""What the numbers in a YOLO network's output mean.

Most families predict one box for each cell of grids with strides 8, 16 and 32, so the format can be
told from the output's shape and from where the boxes of a blank picture lie. End-to-end networks
give a short list of finished boxes instead, and FastestDet a map with one stride.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.detection.detector import Detections
from lssl_edge.detection.network.pixels import Pixels

_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
_MAP_STRIDE = 16
_YOLOV7_COLUMNS = (1, 2, 3, 4, 6, 5)  # It gives the picture's number, corners, class and score.
_ANCHORS = (1, 3)  # boxes for each cell: YOLOv5 and YOLOv7 have three
_MOST_SCORE = 1.001  # float16 rounds upwards
_WIDEST_SHARE = 2.0  # a box whose every number is below this is in shares of the picture


class UnknownOutputError(Exception):
    """An output is in no known format. The message is the cause."""


class OutputFormat(Protocol):
    """Reads one family's output."""

    @property
    def classes(self) -> int | None:
        """How many columns may be classes; None if the output does not show it."""

    @property
    def pixels(self) -> Pixels:
        """What the family usually takes."""

    def read(self, output: Floats, classes: Sequence[int], min_score: float) -> Detections:
        """The boxes of these classes, in the network's pixels. They may overlap."""


@dataclass(frozen=True)
class Grid:
    """A row for each cell: centre, size, perhaps objectness, and a score for each class."""

    classes: int
    pixels: Pixels
    transposed: bool = False
    """YOLOv8's `[1,4+C,N]`, without objectness, in place of `[1,N,5+C]`."""
    cells: Floats | None = None
    """`[N,3]` lefts, tops and strides, if boxes are YOLOX's offsets in cells and log sizes."""

    def read(self, output: Floats, classes: Sequence[int], min_score: float) -> Detections:
        rows = output[0].T if self.transposed else output[0]
        scores = rows[:, np.add(classes, 4 if self.transposed else 5)].max(axis=1)
        scores = scores if self.transposed else scores * rows[:, 4]
        likely = np.flatnonzero(scores >= min_score)
        centres, sizes = rows[likely, :2], rows[likely, 2:4]
        if self.cells is not None:
            cells = self.cells[likely]
            centres = cells[:, :2] + centres * cells[:, 2:]
            sizes = np.exp(np.minimum(sizes, 10)) * cells[:, 2:]
        return Detections(np.hstack([centres - sizes / 2, centres + sizes / 2]), scores[likely])


@dataclass(frozen=True)
class FastestDet:
    """`[1,5+C,rows,columns]`: objectness, the centre's offset, size, and a score for each class."""

    classes: int
    pixels: Pixels = Pixels.UNIT_BGR

    def read(self, output: Floats, classes: Sequence[int], min_score: float) -> Detections:
        grid_xy = np.array(output.shape[:1:-1], np.float32)
        cells = output[0].reshape(self.classes + 5, -1)
        scores = cells[0] ** 0.6 * cells[5:].max(axis=0) ** 0.4  # its maker's weighting
        likely = np.flatnonzero(scores >= min_score)
        likely = likely[np.isin(cells[5:, likely].argmax(axis=0), classes)]
        rows, columns = np.divmod(likely, output.shape[3])
        centres = np.c_[columns, rows] + np.tanh(cells[1:3, likely].T)
        sizes = grid_xy * (1 + np.tanh(cells[3:5, likely].T / 2)) / 2  # the sigmoid
        xyxy = _MAP_STRIDE * np.hstack([centres - sizes / 2, centres + sizes / 2])
        return Detections(xyxy.astype(np.float32), scores[likely])


@dataclass(frozen=True)
class EndToEnd:
    """`[1,N,6]` or `[N,6]`: corners, score and class. Key points or mask weights may follow."""

    columns: tuple[int, ...] = (0, 1, 2, 3, 4, 5)
    """Where the corners, the score and the class are."""
    classes: None = None
    pixels: Pixels = Pixels.UNIT_RGB

    def read(self, output: Floats, classes: Sequence[int], min_score: float) -> Detections:
        rows = output.reshape(-1, output.shape[-1])[:, self.columns]
        rows = rows[np.isfinite(rows).all(axis=1) & (rows[:, 4] > 0)]
        if (rows[:, 4] > _MOST_SCORE).any() or (rows[:, 5] != rows[:, 5].round()).any():
            raise UnknownOutputError("its rows do not end in a score and a class")
        # A blank picture shows little of this format, so every answer is checked.
        rows = rows[rows[:, 4] >= min_score]
        if len(rows) and rows[:, :4].max() < _WIDEST_SHARE:
            raise UnknownOutputError("its boxes are not in pixels")
        if (rows[:, 2:4] < rows[:, :2]).any(axis=1).sum() > len(rows) / 2:
            raise UnknownOutputError("its boxes are not corners")
        rows = rows[np.isin(rows[:, 5], classes)]
        return Detections(rows[:, :4], rows[:, 4])


def recognise(blank: Floats, width: int, height: int, *, end_to_end: bool = False) -> OutputFormat:
    """The format of a network's answer to a blank picture. Its file may say `end_to_end`."""
    if blank.ndim == 4 and blank.shape[2:] == (height // _MAP_STRIDE, width // _MAP_STRIDE):
        _check_scores(blank, np.delete(blank, np.s_[1:5], axis=1))
        if blank.shape[1] > 5:
            return FastestDet(blank.shape[1] - 5)
    grids = {
        len(cells): cells
        for anchors in _ANCHORS
        for cells in (_cells(width, height, strides, anchors) for strides in _STRIDES)
    }
    batch, first, second = blank.shape if blank.ndim == 3 else (0, 0, 0)
    if batch == 1 and second in grids and first >= 5 and not (end_to_end and first > second):
        _check_scores(blank[0].T, blank[0, 4])  # a pose model's further columns are key points
        _check_boxes(blank[0].T, grids[second], width)
        return Grid(first - 4, Pixels.UNIT_RGB, transposed=True)
    if batch == 1 and first in grids and second >= 6 and not end_to_end:
        rows, cells = blank[0], grids[first]
        _check_scores(rows, rows[:, 4:])
        if np.median(np.abs(rows[:, :4])) < 4 and not _follows(rows[:, :2], cells):
            return Grid(second - 5, Pixels.RAW_BGR, cells=cells)
        _check_boxes(rows, cells, width)
        is_v6, has_anchors = (rows[:, 4] == 1).all(), len(np.unique(cells, axis=0)) < len(cells)
        return Grid(second - 5, Pixels.UNIT_RGB if is_v6 or has_anchors else Pixels.RAW_BGR)
    columns = blank.shape[-1] if batch == 1 or blank.ndim == 2 else 0
    if columns in (6, 7) or (end_to_end and columns > 6):
        finished = EndToEnd() if columns == 6 or end_to_end else EndToEnd(_YOLOV7_COLUMNS)
        finished.read(blank, [], np.inf)
        return finished
    raise UnknownOutputError(f"its output is {list(blank.shape)}")


def _check_scores(rows: Floats, scores: Floats) -> None:
    if not (np.isfinite(rows).all() and scores.min() >= 0 and scores.max() <= _MOST_SCORE):
        raise UnknownOutputError("its scores are not between 0 and 1")


def _check_boxes(rows: Floats, cells: Floats, width: int) -> None:
    in_pixels = rows[:, 0].max() > width / 2
    if not (in_pixels and _follows(rows[:, :2], cells)) or _follows(rows[:, 2:4], cells):
        raise UnknownOutputError("its boxes are not centres and sizes in pixels")


def _cells(width: int, height: int, strides: tuple[int, ...], anchors: int) -> Floats:
    """`[N,3]`: the left, top and stride of each row's cell, in pixels."""
    levels = []
    for stride in strides:
        tops, lefts = np.mgrid[0:height:stride, 0:width:stride]
        levels += [np.stack([lefts, tops, np.full_like(tops, stride)], -1).reshape(-1, 3)] * anchors
    return np.concatenate(levels).astype(np.float32)


def _follows(points_xy: Floats, cells: Floats) -> bool:
    """Whether points `[N,2]` move across and down the picture with their cells."""
    points, places = points_xy - points_xy.mean(axis=0), cells[:, :2] - cells[:, :2].mean(axis=0)
    spread = np.linalg.norm(points, axis=0) * np.linalg.norm(places, axis=0)
    return bool(((points * places).sum(axis=0) > 0.8 * spread).all())
