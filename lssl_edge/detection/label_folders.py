"""Folders with a file of boxes for each frame, as Ultralytics, CVAT and DeepStream write them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lssl_edge.base.errors import InputError
from lssl_edge.base.given_boxes import track_number
from lssl_edge.base.limits import MAX_BOXES_PER_FRAME
from lssl_edge.datasets.numeric import is_number
from lssl_edge.datasets.table import TextFile
from lssl_edge.detection.mot import ClassedBoxes, MotBoxes, report_bad_rows, with_known_scores
from lssl_edge.sources.recording import Recording

_NUMBERED = re.compile(r"(.*?)[_-]?([0-9]{1,9})")
_REMEDY = "Give class, centre x, centre y, width and height; a score and an id may follow."


def read_label_folder(folder: Path, recordings: Iterable[Recording]) -> ClassedBoxes:
    """The boxes of one camera, whose `recordings` tell which files are its own."""
    classes, rows, faults = [], [], []
    for frame, path in _frames(folder, recordings):
        file = TextFile(path)
        for count, (line, cells) in enumerate(file.rows(" "), 1):
            if count > MAX_BOXES_PER_FRAME:
                raise file.error(line, f"is past the limit of {MAX_BOXES_PER_FRAME:,} boxes.")
            try:
                rows.append((frame, *_box_score_and_id(cells)))
                classes.append(cells[0].removesuffix(".0"))
            except ValueError as error:
                faults.append(f"{path}, line {line}: {error}.")
    if faults:
        report_bad_rows(faults[0], len(faults), len(faults) + len(rows), _REMEDY)
    table = np.array(rows).reshape(-1, 7)
    frame_of, track = table[:, [0, 6]].astype(np.int64).T
    boxes = MotBoxes(frame_of, track, table[:, 1:5], table[:, 5])
    if all(map(str.isdecimal, classes)):
        return ClassedBoxes(with_known_scores(boxes), class_numbers=tuple(classes))
    return ClassedBoxes(with_known_scores(boxes), class_names=tuple(classes))


def _box_score_and_id(cells: list[str]) -> tuple[float, ...]:
    """A row's corners, its score or NaN, and its track's id."""
    values = [float(cell) if is_number(cell) and "," not in cell else np.nan for cell in cells[1:]]
    if 14 <= len(values) <= 16 and not is_number(cells[0]):  # KITTI's, with an id if it is longest
        left, top, right, bottom = values[4:8] if len(values) == 16 else values[3:7]
        score = values[-1] if len(values) > 14 else np.nan
        track = cells[1] if len(values) == 16 else ""
    else:
        if not 4 <= len(values) <= 6:
            raise ValueError(f"the row has {len(cells)} columns")
        if len(values) == 5 and cells[1].lstrip("-").isdecimal() and 0 < values[4] < 1:
            raise ValueError("the row has an id before its box")
        x, y, width, height, *more = values
        left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        # One more number is a score or an id. An id of 1 would do no harm as a score.
        score = more[0] if more and 0 < more[0] <= 1 else np.nan
        track = cells[-1] if len(more) == 2 or (more and cells[-1].isdecimal()) else ""
    if not (-np.inf < left < right < np.inf and -np.inf < top < bottom < np.inf):
        raise ValueError("the box has no width or no height")
    return left, top, right, bottom, score, track_number(track)


def _frames(folder: Path, recordings: Iterable[Recording]) -> list[tuple[int, Path]]:
    """Each file with its frame's number, which counts from 1 through all of the recordings."""
    files = {path.stem: path for path in folder.glob("*.txt") if not path.name.startswith(".")}
    series: dict[str, dict[int, Path]] = defaultdict(dict)
    for stem, path in files.items():
        if found := _NUMBERED.fullmatch(stem):
            series[found[1]][int(found[2])] = path
    frames, before = [], 0
    for recording in recordings:
        images = enumerate(recording.images, 1)
        own = {number: files[image.stem] for number, image in images if image.stem in files}
        frames += _counted_on(own or series.get(recording.path.stem, {}), before)
        before += recording.frames
    if not frames and len(series) == 1:
        frames = _counted_on(series.popitem()[1], 0)
    if not frames:
        found_instead = f"those of {', '.join(sorted(series)[:5])}" if series else "none"
        raise InputError(
            f"{folder}: should hold label files named VIDEO_FRAME.txt for this camera's video, "
            f"and has {found_instead}. Give that video's folder, or a MOT file."
        )
    return frames


def _counted_on(files: dict[int, Path], before: int) -> list[tuple[int, Path]]:
    return [(before + number + (0 in files), path) for number, path in sorted(files.items())]
