"""Score the files of `watch --tracks` against true boxes, by MOTChallenge's rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from lssl_edge.base.arrays import Bools
from lssl_edge.base.boxes import RowsByFrame, heights, iou
from lssl_edge.base.errors import InputError
from lssl_edge.detection.alignment import (
    USUAL_FPS,
    USUAL_WIDTHS,
    Alignment,
    Overlaps,
    Scaling,
    align,
    moving_sample,
    usual_step,
    was_looked_at,
)
from lssl_edge.detection.classes import means_people, plain_name
from lssl_edge.detection.listed import with_class_names
from lssl_edge.detection.mot import MotBoxes, read_box_table, read_mot
from lssl_edge.evaluation.idf1 import MIN_IOU, IdentityScore, score_cameras

# MOT16's and MOT17's classes of which it is neither right nor wrong to follow one.
_DISTRACTORS = {
    "2": "person on vehicle",
    "7": "static person",
    "8": "distractor",
    "12": "reflection",
}
_APART_FRAMES = 10  # Files do not say their rate. At the usual ones, this is a step or two.


@dataclass(frozen=True)
class _Truth:
    boxes: MotBoxes
    counted: Bools
    """`[N]`: people who are not marked as ignored."""
    distractor: Bools


def score_track_files(tracks: Sequence[Path], truths: Sequence[Path]) -> dict[str, Any]:
    """What `evaluate --truth` prints, for a file of each kind for each camera.

    Cameras share their identities, and are scored as one sequence. Shares are in per cent.
    """
    true, given, cameras, notes = [], [], [], []
    for tracks_path, truth_path in zip(tracks, truths, strict=True):
        truth, boxes = _read_truth(truth_path), read_mot(tracks_path)
        _check_identities(tracks_path, boxes, "Give the file that 'watch --tracks' wrote.")
        truth, boxes, remarks = _in_step(truth, boxes)
        notes += [f"{truth_path}: {remark}" for remark in remarks]
        true.append(truth.boxes.take(truth.counted))
        given.append(_without_distractors(boxes.take(boxes.track >= 0), truth))
        score = score_cameras(true[-1:], given[-1:])
        cameras.append({"tracks": str(tracks_path), "truth": str(truth_path), **_figures(score)})
        if doubt := _doubt(true[-1], given[-1], score):
            notes.append(f"{tracks_path}: {doubt}")
        if left_out := int((~truth.counted).sum()):
            notes.append(
                f"{truth_path}: left out {left_out:,} boxes that are marked as ignored or are "
                "not of the class for people"
            )
    whole = _figures(score_cameras(true, given))
    return {"protocol": "tracks", **whole, "cameras": cameras, "notes": notes}


def _figures(score: IdentityScore) -> dict[str, float]:
    return {
        "idf1": 100 * score.idf1,
        "id_precision": 100 * score.correct / max(score.given_boxes, 1),
        "id_recall": 100 * score.correct / score.true_boxes,
        "people": score.given_people,
        "true_people": score.true_people,
        "boxes": score.given_boxes,
        "true_boxes": score.true_boxes,
    }


def _read_truth(path: Path) -> _Truth:
    path = path / "gt" / "gt.txt" if (path / "gt").is_dir() else path
    read = with_class_names(path, read_box_table(path))
    people, distractor = np.ones(len(read.boxes), bool), np.zeros(len(read.boxes), bool)
    if read.class_names:
        known = set(map(plain_name, _DISTRACTORS.values()))
        people = np.array([means_people(name) for name in read.class_names])
        distractor = np.array([plain_name(name) in known for name in read.class_names])
    elif "0" in read.class_numbers:  # YOLO's tools count classes from 0, which is people.
        people = np.isin(read.class_numbers, "0")
    elif read.class_numbers:
        people = np.isin(read.class_numbers, "1")
        distractor = np.isin(read.class_numbers, list(_DISTRACTORS))
    counted = people if read.ignored is None else people & ~read.ignored
    if not counted.any():
        raise InputError(
            f"{path}: has no box of a person to find. Give MOT rows whose column 7 is 1 and whose "
            "column 8, the class, is 1 or -1."
        )
    remedy = "Give true boxes with an id for each person, such as gt.txt."
    _check_identities(path, read.boxes.take(counted), remedy)
    return _Truth(read.boxes, counted & (read.boxes.track >= 0), distractor)


def _in_step(truth: _Truth, given: MotBoxes) -> tuple[_Truth, MotBoxes, list[str]]:
    """The truth on the tracks' frames and pixels, and the tracks on the labelled frames."""
    remarks = []
    if len(given):
        sample = moving_sample(truth.boxes.take(truth.counted), _APART_FRAMES)
        steps = {ours / theirs for ours in (10, 15, 25, 30) for theirs in USUAL_FPS}
        # Tracks that lag a little must not draw the truth after them.
        starts_late = bool(truth.boxes.frame.min() > 1)
        scalings = _scalings(truth.boxes, given)
        found = align(sample, Overlaps(given), Alignment(), steps, scalings, starts_late)
        if found != Alignment():
            remarks.append(f"to fit the tracks, {found}")
            rows = found.is_nearest(truth.boxes.frame)
            boxes = found.applied(truth.boxes.take(rows))
            truth = _Truth(boxes, truth.counted[rows], truth.distractor[rows])
    labelled = np.unique(truth.boxes.frame)
    if (step := usual_step(labelled)) > 1:
        remarks.append(f"has one frame in {step}, so only those are scored")
        looked_at = partial(was_looked_at, labelled, step)
        given = given.take(np.array(list(map(looked_at, given.frame.tolist())), bool))
    return truth, given, remarks


def _scalings(truth: MotBoxes, given: MotBoxes) -> list[Scaling]:
    """No file says its picture's size, so these are the usual ratios near that of the boxes."""
    rough = np.median(heights(given.boxes_xyxy)) / np.median(heights(truth.boxes_xyxy))
    ratios = {ours / theirs for ours in USUAL_WIDTHS for theirs in USUAL_WIDTHS} | {1 / 3, 3}
    near = sorted(ratio for ratio in ratios if 0.8 < ratio / rough < 1.25 and ratio != 1)
    return [Scaling(f"a picture {1 / by:.3g} times as large", (by, by)) for by in near]


def _check_identities(path: Path, boxes: MotBoxes, remedy: str) -> None:
    named = np.c_[boxes.frame, boxes.track][boxes.track >= 0]
    if len(boxes) and not len(named):
        raise InputError(f"{path}: holds detections, which have no ids. {remedy}")
    pairs, counts = np.unique(named, axis=0, return_counts=True)
    if (counts > 1).any():
        raise InputError(
            f"{path}: frame {pairs[counts.argmax(), 0]} has two boxes with one id. Keep one of "
            "them, and give each camera a file of its own."
        )


def _without_distractors(given: MotBoxes, truth: _Truth) -> MotBoxes:
    """Pair each frame's boxes with all its true ones, and drop those that go to a distractor."""
    kept = np.ones(len(given), bool)
    true_in, given_in = RowsByFrame(truth.boxes.frame), RowsByFrame(given.frame)
    for frame in np.unique(truth.boxes.frame[truth.distractor]).tolist():
        rows, others = true_in[frame], given_in[frame]
        overlaps = iou(truth.boxes.boxes_xyxy[rows], given.boxes_xyxy[others])
        first, second = linear_sum_assignment(overlaps * (overlaps >= MIN_IOU), maximize=True)
        excused = truth.distractor[rows[first]] & (overlaps[first, second] >= MIN_IOU)
        kept[others[second[excused]]] = False
    return given.take(kept)


def _doubt(truth: MotBoxes, given: MotBoxes, score: IdentityScore) -> str | None:
    """A sign that the two files do not cover the same frames, which a low figure would hide."""
    if not len(given):
        return "has no box of anyone"
    first, last = truth.frame.min(), truth.frame.max()
    if (outside := ((given.frame < first) | (given.frame > last)).mean()) > 0.1:
        return (
            f"{outside:.0%} of its boxes lie outside the truth's frames, {first} to {last}, and "
            "count as wrong; if only those are labelled, watch only them"
        )
    if (covered := np.isin(np.unique(truth.frame), given.frame).mean()) < 0.6:
        return (
            f"has boxes in only {covered:.0%} of the truth's frames, and the rest count as "
            "missed; watch all of the video, without --fps"
        )
    if score.idf1 < 0.1:
        return "hardly any box is right; check that the truth is of this video, at the same size"
    return None
