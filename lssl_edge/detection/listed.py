"""The detector that looks up the boxes which another tool wrote, and reads them as it meant."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, compress
from pathlib import Path

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.boxes import RowsByFrame, are_shares, in_view
from lssl_edge.base.errors import InputError, warn
from lssl_edge.base.given_boxes import UNTRACKED
from lssl_edge.datasets.table import TextFile
from lssl_edge.detection.alignment import Alignment, moving_sample, usual_step, was_looked_at
from lssl_edge.detection.classes import list_classes, means_people, plain_name
from lssl_edge.detection.detector import Detections
from lssl_edge.detection.label_folders import read_label_folder
from lssl_edge.detection.mot import ClassedBoxes, MotBoxes, read_box_table
from lssl_edge.detection.picture_check import apart_frames, checked_alignment, stretch_of
from lssl_edge.sources.frame import Frame
from lssl_edge.sources.recording import Recording

# Where MOTChallenge, CVAT and Ultralytics keep the boxes, below the folder that they make.
_INSIDE = ("det/det.txt", "det.txt", "gt/gt.txt", "gt.txt", "labels", "obj_train_data", "train")
_NAME_FILES = ("classes.txt", "obj.names", "data.yaml")

Preview = Callable[[int], Iterator[Frame]]
"""Reads a camera's recordings from some frame's number on."""


class ListedDetections:
    """`min_score` is on the file's own scale, and the scores that come out are from 0 to 1.

    `timing` and `size_xy` are what the user says of the file's frames and of its picture.
    """

    def __init__(
        self,
        path: Path,
        recordings: Sequence[Recording] = (),
        min_score: float | None = None,
        classes: Sequence[str] = (),
        timing: Alignment | None = None,
        size_xy: tuple[float, float] | None = None,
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
        self._boxes = replace(rows, score=unit_scores(rows.score)).take(kept)
        self._recordings, self._timing, self._size_xy = recordings, timing, size_xy
        self._rows_in: RowsByFrame | None = None
        self._looked_at: Ints = np.empty(0, int)
        self._step = 1

    def check(self, preview: Preview) -> None:
        """Fit the boxes to the recordings' pictures. A live camera's are taken as they are."""
        if (first := next(preview(1), None)) is not None:
            self._place(first, preview)

    def wants(self, number: int) -> bool:
        """False for a frame that the tool passed over, which is not a frame without people."""
        return self._step == 1 or was_looked_at(self._looked_at, self._step, number)

    def detect(self, frame: Frame) -> Detections:
        rows = self._rows(frame)
        found = Detections(self._boxes.boxes_xyxy[rows], self._boxes.score[rows])
        return found.stretched(frame.stretch_xy)

    def tracked(self, frame: Frame) -> Bools:
        """For each of a frame's boxes, whether it has a track's id."""
        return np.asarray(self._boxes.track[self._rows(frame)] != UNTRACKED)

    def restart(self) -> None:
        pass

    def _rows(self, frame: Frame) -> Ints:
        return (self._rows_in or self._place(frame))[frame.number]

    def _place(self, frame: Frame, preview: Preview | None = None) -> RowsByFrame:
        if len(self._boxes):
            # Other tools see the picture as it is stored, before its pixels are made square.
            width, height = np.divide(frame.image_bgr.shape[1::-1], frame.stretch_xy).round()
            boxes = _in_pixels(self._path, self._boxes, width, height)
            alignment = self._alignment(boxes, width, height, preview)
            self._boxes = alignment.applied(boxes.take(alignment.is_nearest(boxes.frame)))
            self._report_outside(width, height)
            self._looked_at = np.unique(self._boxes.frame)
            self._step = usual_step(self._looked_at)
            if self._step > 1 and preview:
                warn(f"{self._path}: has one frame in {self._step}, so only those are watched.")
        self._rows_in = RowsByFrame(self._boxes.frame)
        return self._rows_in

    def _alignment(
        self, boxes: MotBoxes, width: float, height: float, preview: Preview | None
    ) -> Alignment:
        given, lengths = self._timing or Alignment(), [each.frames for each in self._recordings]
        if self._path.is_dir() and lengths:
            given = replace(given, restarts=tuple(accumulate(lengths[:-1], initial=0)))
        if self._size_xy:
            given = replace(given, scaling=stretch_of(self._size_xy, width, height))
        if self._timing or not preview:
            return given
        fps = self._recordings[0].fps
        if not len(sample := moving_sample(boxes, apart_frames(fps))):
            return given
        start = int(sample.frame[0]) if sample.frame[0] < sum(lengths) else 1
        frames = preview(start - 2 * apart_frames(fps))
        found = checked_alignment(self._path, sample, given, frames, (width, height), fps)
        if found != given:
            warn(f"{self._path}: to fit the pictures, {found}. --box-frames 1 prevents that.")
        return found

    def _report_outside(self, width: float, height: float) -> None:
        boxes, lengths = self._boxes, [each.frames for each in self._recordings]
        outside = ~in_view(boxes.boxes_xyxy, int(width), int(height))
        picture = f"outside the {width:.0f}x{height:.0f} picture"
        if outside.mean() > 1 / 3 and not (self._size_xy or self._timing):
            raise InputError(
                f"{self._path}: {outside.mean():.0%} of its boxes lie {picture}. Give the size at "
                "which they were found as --box-size WxH, or turn the picture with --rotate."
            )
        last = sum(lengths) if lengths and all(lengths) else np.inf
        beyond = (boxes.frame < 1) | (boxes.frame > last)
        if beyond.all() and not self._timing:
            raise InputError(
                f"{self._path}: its boxes begin at frame {boxes.frame.min():,}, and the video has "
                f"{last:,}. Say with --box-frames FIRST,STEP how its frames are counted."
            )
        for left_out, where in ((outside, picture), (beyond, "before or after the video's frames")):
            if left_out.any():
                warn(f"{self._path}: boxes that lie {where} are left out: {left_out.sum():,}.")


def parse_box_frames(text: str) -> Alignment:
    """From `FIRST` or `FIRST,STEP`."""
    if not (found := re.fullmatch(r"(-?\d{1,9})(?:, *(?!0*\.?0*$)(\d{1,4}(?:\.\d+)?))?", text)):
        raise InputError(
            f"--box-frames {text}: is not FIRST or FIRST,STEP. If the boxes' frames 1, 2, 3 are "
            "the video's 5, 10, 15, write 5,5."
        )
    return Alignment(int(found[1]), float(found[2] or 1))


def parse_box_size(text: str) -> tuple[float, float]:
    """From `640x360`."""
    if not (found := re.fullmatch(r"([1-9]\d{0,4}) ?[xX×] ?([1-9]\d{0,4})", text)):
        raise InputError(f"--box-size {text}: is not a size. Give WIDTHxHEIGHT, as 640x360.")
    return int(found[1]), int(found[2])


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


def _in_pixels(path: Path, boxes: MotBoxes, width: float, height: float) -> MotBoxes:
    size = np.array([width, height])
    if are_shares(boxes.boxes_xyxy):
        return replace(boxes, boxes_xyxy=boxes.boxes_xyxy * np.tile(size, 2))
    starts, ends = boxes.boxes_xyxy[:, :2], boxes.boxes_xyxy[:, 2:]
    sides = ends - starts
    overflows = (ends > 1.1 * size).any(axis=1).mean() > 1 / 3  # People do stand across the edge.
    if overflows and ((starts < sides) & (sides <= 1.1 * size)).all():
        warn(f"{path}: its widths and heights only fit the picture as x2 and y2, and are read so.")
        return replace(boxes, boxes_xyxy=np.hstack([starts, sides]))
    return boxes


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
