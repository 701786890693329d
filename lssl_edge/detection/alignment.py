"""Which frames and pixels another tool's boxes refer to.

A tool may skip frames, count them from elsewhere or work on a smaller copy, and its file does not
say so. So the usual ways are tried, and judged by how well the boxes then fit some evidence: the
movement in the pictures, or another file's boxes.

The ratios were chosen on PETS09 and the benchmarks' scenes, whole and in pieces of a few seconds.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.boxes import RowsByFrame, iou
from lssl_edge.detection.mot import MotBoxes

USUAL_FPS = (1, 2, 3, 4, 5, 6, 7.5, 8, 10, 12, 12.5, 15, 20, 24, 25, 30, 50, 60)
USUAL_WIDTHS = (320, 416, 480, 512, 640, 720, 768, 800, 854, 960, 1024, 1280, 1920, 2560, 3840)

_STRIDES = (*range(1, 11), 12, 15, 20, 24, 25, 30)
_MOST_SHIFT, _MOST_NUDGE = 600, 10  # frames
_FRAMES_SAMPLED, _BOXES_SEARCHED = 1000, 120
_FEW_FRAMES = 10  # So many count half, and fewer not at all, since one walker can fit by luck.
_CLEARLY_BETTER = 1.5
# Right boxes gain under 2% from a small shift. Counting from 0 is common, and so needs less proof.
_GAIN_FROM_ZERO, _GAIN_OF_NUDGE = 0.03, 0.15
_FEW_BOXES = 100  # So many need twice the proof.
_PARTS, _LEAST_PARTS = 8, 4  # of the footage, over which a gain must be larger than its spread


@dataclass(frozen=True)
class Scaling:
    """From a file's pixels to the video's."""

    source: str = ""
    """What the boxes were measured on, for a message."""
    factors_xy: tuple[float, float] = (1, 1)
    margins_xy: tuple[float, float] = (0, 0)
    """The bars of a letterbox, in the file's pixels."""

    def __call__(self, boxes_xyxy: Floats) -> Floats:
        return np.asarray((boxes_xyxy - 2 * self.margins_xy) * (2 * self.factors_xy))


@dataclass(frozen=True)
class Alignment:
    """A file's frame 1 is the video's frame `first`, and each further one is `step` later."""

    first: float = 1
    step: float = 1
    scaling: Scaling = field(default_factory=Scaling)
    restarts: tuple[int, ...] = (0,)
    """After these frames the count begins again, as it does with each video's own label files."""

    def positions(self, frames: Ints) -> Floats:
        """Where a file's frames lie in the video, which may be between two of its frames."""
        before = np.take(self.restarts, np.searchsorted(self.restarts, frames) - 1)
        return np.asarray(before + self.first + self.step * (frames - before - 1), float)

    def frames(self, frames: Ints) -> Ints:
        return np.asarray(np.floor(self.positions(frames) + 0.5), np.int64)

    def is_nearest(self, frames: Ints) -> Bools:
        """At a higher rate than the video's, several frames fall on one. Only one is kept."""
        early = self.frames(frames) - self.positions(frames) - 1e-6
        return np.asarray((-self.step / 2 <= early) & (early < self.step / 2)) | (self.step >= 1)

    def applied(self, boxes: MotBoxes) -> MotBoxes:
        return replace(
            boxes, frame=self.frames(boxes.frame), boxes_xyxy=self.scaling(boxes.boxes_xyxy)
        )

    def __str__(self) -> str:
        frames = ", ".join(f"{round(self.first + n * self.step, 2):g}" for n in range(3))
        parts = []
        if (self.first, self.step) != (1, 1):
            parts.append(f"its frames 1, 2, 3 are read as the video's {frames}")
        if self.scaling.source:
            parts.append(f"its pixels are read as those of {self.scaling.source}")
        return ", and ".join(parts)


class Evidence(Protocol):
    """Something that shows where people are."""

    sure: float
    """A mean fit that misplaced boxes do not reach."""

    def knows(self, frames: Ints) -> Bools:
        """Whether it says anything about these frames."""

    def fit(self, frames: Ints, boxes_xyxy: Floats) -> Floats:
        """`[N]`: about 0 for a box at a random place, and higher for one on a person."""


class Overlaps:
    """Other boxes as evidence. The fit is the best IoU with those of the same frame."""

    sure = 0.55

    def __init__(self, boxes: MotBoxes) -> None:
        self._frames, starts, counts = np.unique(
            np.sort(boxes.frame), return_index=True, return_counts=True
        )
        # Each frame's last box is repeated, so that all frames have as many.
        places = starts[:, None] + np.minimum(np.arange(counts.max(initial=0)), counts[:, None] - 1)
        self._boxes_xyxy = boxes.boxes_xyxy[np.argsort(boxes.frame)][places].astype(np.float32)

    def knows(self, frames: Ints) -> Bools:
        return np.isin(frames, self._frames)

    def fit(self, frames: Ints, boxes_xyxy: Floats) -> Floats:
        others, own = self._boxes_xyxy[np.searchsorted(self._frames, frames)], boxes_xyxy[:, None]
        sides = np.minimum(own, others)[..., 2:] - np.maximum(own, others)[..., :2]
        shared = np.maximum(sides, 0).prod(axis=2)
        own_area, areas = ((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (own, others))
        return np.asarray((shared / (own_area + areas - shared)).max(axis=1, initial=0))


def usual_step(frames: Ints) -> int:
    """How far apart a file's distinct frames mostly are; 1 unless it skips them regularly."""
    gaps = np.diff(frames)
    if len(gaps) < _LEAST_PARTS:
        return 1
    step = int(np.median(gaps))
    # Another rate gives gaps such as 2, 3, 2, 3.
    return step if (gaps == 1).mean() < 0.1 and (abs(gaps - step) <= 1).mean() > 0.5 else 1


def was_looked_at(frames: Ints, step: int, number: int) -> bool:
    """Whether a frame is one of a file's distinct `frames`, or falls in their rhythm in a pause."""
    at = int(np.searchsorted(frames, number))
    if at < len(frames) and frames[at] - number <= step / 2:
        return bool(frames[at] == number)
    return bool((number - frames[max(at - 1, 0)]) % step == 0)


def moving_sample(boxes: MotBoxes, apart_frames: int) -> MotBoxes:
    """From the first frames, some boxes at whose place none is so many frames before or after.

    Those that stand fit any timing, and leave no trace of movement.
    """
    frames, rows_in, sample = np.unique(boxes.frame), RowsByFrame(boxes.frame), list[int]()
    rng = np.random.default_rng(0)
    for frame in frames:
        near = np.searchsorted(frames, [frame - apart_frames + 1, frame + apart_frames]) - (1, 0)
        others = [rows_in[frames[at]] for at in near if 0 <= at < len(frames)]
        if others:
            rows = rows_in[frame]
            overlaps = iou(boxes.boxes_xyxy[rows], boxes.boxes_xyxy[np.concatenate(others)])
            sample += rng.permutation(rows[overlaps.max(axis=1) < 0.5])[:3].tolist()
        if len(sample) >= 3 * _FRAMES_SAMPLED:
            break
    return boxes.take(np.array(sample, int))


def mean_fit(
    boxes: MotBoxes, evidence: Evidence, alignment: Alignment, most: int = 3 * _FRAMES_SAMPLED
) -> float:
    """Of at most so many boxes. It is drawn towards 0 if they are in few frames."""
    frames = alignment.frames(boxes.frame)
    rows = np.flatnonzero(evidence.knows(frames))
    count, rows = np.count_nonzero(np.diff(frames[rows], prepend=0)), rows[:: len(rows) // most + 1]
    if count < _FEW_FRAMES:
        return 0.0
    fits = evidence.fit(frames[rows], alignment.scaling(boxes.boxes_xyxy[rows]))
    return float(fits.mean() * count / (count + _FEW_FRAMES))


def align(
    boxes: MotBoxes,
    evidence: Evidence,
    given: Alignment,
    steps: Iterable[float],
    scalings: Sequence[Scaling],
    may_count_from_zero: bool = True,
) -> Alignment:
    """`given`, unless another is clearly better. `boxes` is a `moving_sample`.

    `steps` are tried beside the usual strides.
    """
    near = nudged(boxes, evidence, given, from_zero=int(may_count_from_zero))
    if not len(boxes) or (near_fit := mean_fit(boxes, evidence, near)) >= evidence.sure:
        return near
    # Nothing would tell a step of 2.997 from a stride of 3, which is commoner.
    rates = {step for step in steps if abs(step - round(step)) > step / 200}
    resampled = [
        replace(given, first=first, step=step, scaling=scaling)
        for scaling in (given.scaling, *scalings)
        for step in sorted({*_STRIDES, *rates})
        for first in sorted({1, max(round(step), 1)})
    ]
    earliest = -int(boxes.frame[0])  # for the boxes of a longer video, from which this one was cut
    firsts = {*range(-_MOST_SHIFT, _MOST_SHIFT), *range(earliest, earliest + _MOST_SHIFT)}
    shifted = [replace(given, first=first) for first in sorted(firsts)[::3]]
    # Among so many, one fits a little by chance. Mirrored boxes show how much.
    mirrored = replace(boxes, boxes_xyxy=boxes.boxes_xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1))
    mirrored.boxes_xyxy[:, ::2] += boxes.boxes_xyxy[:, 0].min() + boxes.boxes_xyxy[:, 2].max()
    better = _CLEARLY_BETTER * (1 + _FEW_BOXES / len(boxes))
    least, found = max(better * near_fit, evidence.sure / 3), near
    for others in (resampled, shifted):
        fit, best = _best(boxes, evidence, others)
        if fit > least and fit > _CLEARLY_BETTER * _best(mirrored, evidence, others)[0]:
            least, found = fit, nudged(boxes, evidence, best, round(best.step), others is shifted)
    # A small shift has already had its stricter test.
    is_small = abs(found.first - given.first) <= _MOST_NUDGE
    return near if is_small and replace(found, first=given.first) == given else found


def _best(
    boxes: MotBoxes, evidence: Evidence, alignments: Sequence[Alignment]
) -> tuple[float, Alignment]:
    rough = sorted(alignments, key=lambda each: -mean_fit(boxes, evidence, each, _BOXES_SEARCHED))
    best = [(mean_fit(boxes, evidence, each), each) for each in rough[:10]]
    # A box that is too small can lie wholly on a person. So size counts a little too.
    return max(best, key=lambda pair: pair[0] * math.prod(pair[1].scaling.factors_xy) ** 0.25)


def nudged(
    boxes: MotBoxes, evidence: Evidence, alignment: Alignment, from_zero: int, is_off: bool = False
) -> Alignment:
    """Boxes that are a few frames off still fit well, so they are compared one by one.

    `from_zero` is the shift that counting from 0 would need. With `is_off`, the best is taken.
    """
    frames, boxes_xyxy = alignment.frames(boxes.frame), alignment.scaling(boxes.boxes_xyxy)
    gains = {0: 0.0}
    for shift in {*range(-_MOST_NUDGE, _MOST_NUDGE + 1), from_zero} - {0}:
        rows = evidence.knows(frames) & evidence.knows(frames + shift)
        before, after = (evidence.fit(frames[rows] + by, boxes_xyxy[rows]) for by in (0, shift))
        if len(after) < _LEAST_PARTS or after.mean() < evidence.sure / 3:
            continue
        gains[shift] = 1 - before.mean() / after.mean()
        least = _GAIN_FROM_ZERO if shift == from_zero else _GAIN_OF_NUDGE
        least *= 1 + _FEW_BOXES / len(after)
        parts = [part.mean() for part in np.array_split(after - before, min(_PARTS, len(after)))]
        is_off |= gains[shift] > least and np.mean(parts) > np.std(parts)
    best = max(gains, key=gains.__getitem__)
    return replace(alignment, first=alignment.first + best) if is_off else alignment
