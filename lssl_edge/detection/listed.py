"""The detector that looks up the boxes which another tool wrote, and reads them as it meant."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from lssl_edge.base.arrays import Bools, Floats
from lssl_edge.base.boxes import RowsByFrame, are_shares
from lssl_edge.base.errors import InputError, warn
from lssl_edge.datasets.table import TextFile
from lssl_edge.detection.classes import list_classes, means_people, plain_name
from lssl_edge.detection.detector import NO_DETECTIONS, Detections
from lssl_edge.detection.label_folders import read_label_folder
from lssl_edge.detection.mot import ClassedBoxes, read_box_table
from lssl_edge.sources.frame import Frame
from lssl_edge.sources.recording import Recording

# Where MOTChallenge, CVAT and Ultralytics keep the boxes, below the folder that they make.
_INSIDE = ("det/det.txt", "det.txt", "gt/gt.txt", "gt.txt", "labels", "obj_train_data", "train")
_NAME_FILES = ("classes.txt", "obj.names", "data.yaml")


class ListedDetections:
    """`min_score` is on the file's own scale, and the scores that come out are from 0 to 1."""

    def __init__(
        self,
        path: Path,
        recordings: Iterable[Recording] = (),
        min_score: float | None = None,
        classes: Sequence[str] = (),
    ) -> None:
        self._path = path = boxes_inside(path)
        read = read_label_folder(path, recordings) if path.is_dir() else read_box_table(path)
        read = _without_ignored(path, read)
        rows = read.boxes.take(_of_classes(path, with_class_names(path, read), classes))
        kept = rows.score >= (-np.inf if min_score is None else min_score)
        if not len(rows):
            warn(f"{path}: has no boxes, so nobody will be seen.")
        elif not kept.any():
            warn(f"{path}: its best score is {rows.score.max():g}, so --min-score leaves no box.")
        self._rows_in = RowsByFrame(rows.frame[kept])
        self._boxes = Detections(rows.boxes_xyxy, unit_scores(rows.score)).take(kept)
        self._placed = False

    def detect(self, frame: Frame) -> Detections:
        if not self._placed and len(self._boxes.xyxy):
            # Other tools see the picture as it is stored, before its pixels are made square.
            width, height = np.divide(frame.image_bgr.shape[1::-1], frame.stretch_xy)
            xyxy = _in_pixels(self._path, self._boxes.xyxy, width, height)
            self._boxes = replace(self._boxes, xyxy=xyxy).stretched(frame.stretch_xy)
            self._placed = True
        rows = self._rows_in[frame.number]
        return self._boxes.take(rows) if len(rows) else NO_DETECTIONS

    def restart(self) -> None:
        pass


def boxes_inside(path: Path) -> Path:
    """The table or label folder that `path` is, or holds."""
    while inner := next((path / name for name in _INSIDE if (path / name).exists()), None):
        path = inner
    return path


def unit_scores(scores: Floats) -> Floats:
    """A whole file's scores from 0 to 1, where above 0.8 is a clear view and under 0.6 poor."""
    if not len(scores) or scores.min() == scores.max():
        return scores if ((scores > 0) & (scores <= 1)).all() else np.ones(len(scores))
    given = scores[scores != -1]  # which is how MOT files say that a box has no score
    if given.min() >= 0 and given.max() <= 1:
        return np.maximum(scores, 0)
    if given.min() >= 0 and given.max() <= 100 and np.median(given) >= 50:
        return np.maximum(scores, 0) / 100
    # A margin, as DPM and ACF give. Under a third of a good one is poor, and two thirds is clear.
    low, good = np.percentile(scores, [1, 90])
    low = min(low, 0)
    return np.sqrt(np.clip((scores - low) / (good - low), 0, 1)) if good > low else scores * 0 + 1


def _in_pixels(path: Path, boxes_xyxy: Floats, width: float, height: float) -> Floats:
    size = np.array([width, height])
    if are_shares(boxes_xyxy):
        return np.asarray(boxes_xyxy * np.tile(size, 2))
    starts, ends = boxes_xyxy[:, :2], boxes_xyxy[:, 2:]
    sides = ends - starts
    if (ends > 1.1 * size).any(axis=1).mean() <= 1 / 3:  # People do stand across the edge.
        return boxes_xyxy
    if ((starts < sides) & (sides <= 1.1 * size)).all():
        warn(f"{path}: its widths and heights only fit the picture as x2 and y2, and are read so.")
        return np.hstack([starts, sides])
    warn(
        f"{path}: many boxes lie outside the {width:.0f}x{height:.0f} picture. If they were "
        "found at another size, scale them to this one."
    )
    return boxes_xyxy


def _without_ignored(path: Path, read: ClassedBoxes) -> ClassedBoxes:
    if read.ignored is None or not read.ignored.any():
        return read
    warn(f"{path}: boxes that are marked as ignored are left out: {read.ignored.sum():,}.")
    kept = ~read.ignored
    numbers, names = (tuple(compress(c, kept)) for c in (read.class_numbers, read.class_names))
    return ClassedBoxes(read.boxes.take(kept), numbers, names)


def with_class_names(path: Path, read: ClassedBoxes) -> ClassedBoxes:
    """Annotation tools write the names of the classes into a file nearby."""
    if read.class_names or not read.class_numbers:
        return read
    if path.is_dir():
        folders = (path, *path.absolute().parents[:2])
        nearby = [folder / name for folder in folders for name in _NAME_FILES]
    else:
        nearby = [path.with_name("labels.txt")]
    if (found := next((file for file in nearby if file.is_file()), None)) is None:
        return read
    if found.suffix == ".yaml":
        names = _names_in_yaml(found)
    else:  # A MOT file counts its classes from 1.
        first = 0 if path.is_dir() or "0" in read.class_numbers else 1
        names = dict(enumerate(filter(None, map(str.strip, TextFile(found).lines())), first))
    if unnamed := set(map(int, read.class_numbers)) - names.keys():
        warn(f"{found}: names no class {min(unnamed)}, so its names are not used.")
        return read
    return replace(read, class_names=tuple(names[int(number)] for number in read.class_numbers))


def _names_in_yaml(path: Path) -> dict[int, str]:
    """Ultralytics and Roboflow write `names` as a list, or by number."""
    import yaml

    try:
        # The base loader leaves every value as text, so a class called `no` stays one.
        names = yaml.load("".join(TextFile(path).lines()), yaml.BaseLoader)["names"]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name.strip() for number, name in pairs}
    except (yaml.YAMLError, RecursionError, LookupError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"{path}: is not YAML with a list of names. Write names: [person, car]."
        ) from None


def _of_classes(path: Path, read: ClassedBoxes, wanted: Sequence[str]) -> Bools:
    """`[N]`: the boxes of the classes that were asked for; by default those of people."""
    blank = ("",) * len(read.boxes)
    of_box = list(zip(read.class_numbers or blank, read.class_names or blank, strict=True))
    present = sorted(set(of_box), key=lambda kind: (len(kind[0]), kind))
    if not (read.class_numbers or read.class_names):
        if present and not all(map(means_people, wanted)):
            raise InputError(f"{path}: has no column of classes. Leave --classes out.")
        return np.ones(len(of_box), bool)
    if read.class_names:
        people = [kind for kind in present if means_people(kind[1])]
    else:  # People are class 0 for YOLO, and 1 for MOTChallenge and torchvision.
        people = [kind for kind in present if kind[0] in ("0", "1")][:1]
    if wanted:
        names = set(map(plain_name, wanted))
        chosen = [kind for kind in present if names & set(map(plain_name, kind))]
        if not read.class_names and any(map(means_people, wanted)):
            chosen += people
    else:
        chosen = people or (present if len(present) == 1 else [])
    if not chosen:
        lacking = f"the class {', '.join(wanted)}" if wanted else "a class named person"
        raise InputError(
            f"{path}: no box has {lacking}. Choose --classes from: {list_classes(present)}."
        )
    if not wanted and (chosen != present or not people):
        others = list_classes([kind for kind in present if kind not in chosen])
        warn(
            f"{path}: class {list_classes(chosen)} is taken for people"
            + (f", and {others} left out. --classes chooses otherwise." if others else ".")
        )
    followed = set(chosen)
    return np.array([kind in followed for kind in of_box], bool)
