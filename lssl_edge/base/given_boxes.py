"""The checks of the boxes, track ids and scores that a caller passes in."""

import hashlib
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.boxes import are_shares, is_empty
from lssl_edge.base.errors import InputError, warn
from lssl_edge.base.limits import MAX_BOXES_PER_FRAME

UNTRACKED = -1
_FAR = 1e7  # pixels; no coordinate of a real box comes near
_CORNERS = "Give corners in pixels, x1, y1, x2, y2, not a width and a height."
_UNSCORED = 0.5  # a box that a tracker only predicted: enough to follow, too little to learn from
# The long number is DeepStream's: all 64 bits set. Spreadsheets may show -1 as (1) or 1-.
_NO_TRACK = re.compile(
    r"|[-−]\d+(\.0*)?|\(1\)|1-|none|null|nan|<na>|-?inf|18446744073709551615", re.I
)
_WHOLE = re.compile(r"(0|[1-9][0-9]{0,14})(\.0*)?")
_FIRST_HASHED = 10**15  # above every id that stands for itself


@dataclass(frozen=True)
class GivenBoxes:
    """The M sound boxes among those that a caller gave for one frame."""

    xyxy: Floats
    """`[M,4]`."""
    ids: Ints
    scores: Floats
    sound: Bools
    """For each box that was given, whether it is one of the M."""


def as_boxes(boxes_xyxy: ArrayLike) -> Floats:
    """One frame's boxes as float64 `[N,4]`, each finite and with a width and a height."""
    boxes = _as_rows(boxes_xyxy)
    for fault, wrong in _faults(boxes).items():
        if wrong.any():
            row = wrong.argmax()
            raise InputError(f"box {row}, {boxes[row].tolist()}, {fault}. {_CORNERS}")
    return boxes


def checked_detections(
    boxes_xyxy: ArrayLike | None, track_ids: ArrayLike | None, scores: ArrayLike | None
) -> GivenBoxes:
    """What a caller gave to `update`. A bad box is reported by a warning, and left out."""
    boxes = _as_rows(() if boxes_xyxy is None else boxes_xyxy)
    ids, sure = checked_ids(track_ids, len(boxes)), checked_scores(scores, len(boxes))
    if len(boxes) > 1 and (boxes[:, 2:] < boxes[:, :2]).any(axis=1).all():
        raise InputError(f"every box is inverted, such as {boxes[0].tolist()}. {_CORNERS}")
    sound = np.ones(len(boxes), bool)
    far = {"lies far outside any frame": np.asarray((np.abs(boxes) >= _FAR).any(axis=1))}
    for fault, wrong in (_faults(boxes) | far).items():
        if (wrong & sound).any():
            warn(f"box {(wrong & sound).argmax()} {fault}, and is skipped. {_CORNERS}")
            sound &= ~wrong
    if are_shares(boxes[sound]):
        raise InputError("boxes_xyxy lie between 0 and 1. Multiply them by the frame's size.")
    return GivenBoxes(boxes[sound], ids[sound], sure[sound], sound)


def checked_ids(track_ids: ArrayLike | None, count: int) -> Ints:
    """The caller's track ids as int64 `[count]`. An id that two boxes share identifies neither."""
    if track_ids is None:
        return np.full(count, UNTRACKED, np.int64)
    try:
        ids = np.array([track_number(track_id) for track_id in _listed(track_ids)], np.int64)
    except (TypeError, ValueError):
        ids = None
    if ids is not None and not len(ids) and not isinstance(track_ids, str | bytes):
        return np.full(count, UNTRACKED, np.int64)  # supervision gives this before it tracks
    if ids is None or len(ids) != count or isinstance(track_ids, str | bytes):
        raise InputError(
            f"track_ids must be {count} whole numbers or names, one for each box, with -1 or None "
            "for untracked."
        )
    return np.where((ids[:, None] == ids).sum(axis=1) > 1, UNTRACKED, ids)


def plain_id(track_ids: Any, row: int) -> Hashable:
    """One of the caller's checked ids as they gave it, but as a value of Python's own."""
    value = _listed(list(_listed(track_ids))[row])
    plain: Hashable = plain_id(value, 0) if isinstance(value, list | tuple) else value
    return plain


def track_number(track_id: object) -> int:
    """A number for any tracker's id, the same in every run. `7`, `7.0` and `"7"` are all 7."""
    value = _listed(track_id)
    if isinstance(value, list | tuple) and len(value) == 1:
        return track_number(value[0])
    if isinstance(value, float) and value % 1 > 0:
        raise ValueError(value)  # It is more likely a score than an id.
    text = (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip()
    if _NO_TRACK.fullmatch(text):
        return UNTRACKED
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    digest = hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=6).digest()
    return _FIRST_HASHED + int.from_bytes(digest, "big")


def checked_scores(scores: ArrayLike | None, count: int) -> Floats:
    """The detector's scores as `[count]`, or ones. A box that has none is a poor view."""
    try:
        values = np.ones(count) if scores is None else np.asarray(scores, np.float64).reshape(-1)
    except (TypeError, ValueError):
        values = None
    if values is None or len(values) != count or ((values < 0) | (values > 1.001)).any():
        raise InputError(f"scores must be {count} numbers from 0 to 1, one for each box, or None.")
    missing = np.isnan(values)
    return np.where(missing, 1.0 if missing.all() else _UNSCORED, np.minimum(values, 1))


def _listed(value: Any) -> Any:
    """NumPy's, PyTorch's and pandas's values as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _as_rows(boxes_xyxy: ArrayLike) -> Floats:
    rows: Any = boxes_xyxy
    if isinstance(rows, list | tuple):
        rows = [[np.nan] * 4 if row is None else row for row in rows]
    try:
        boxes = np.asarray(rows, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("boxes_xyxy must be numbers: a row of x1, y1, x2, y2 a box.") from error
    if boxes.size == 0:
        return np.empty((0, 4))
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise InputError(
            f"boxes_xyxy has shape {boxes.shape}. Give [N,4]: x1, y1, x2, y2, without scores."
        )
    if len(boxes) > MAX_BOXES_PER_FRAME:
        raise InputError(
            f"{len(boxes):,} boxes in one frame; the limit is {MAX_BOXES_PER_FRAME:,}. "
            "Apply the detector's score threshold first."
        )
    return boxes


def _faults(boxes_xyxy: Floats) -> dict[str, Bools]:
    return {
        "is not finite": np.asarray(~np.isfinite(boxes_xyxy).all(axis=1)),
        "is empty or inverted": is_empty(boxes_xyxy),
    }
