"""Detections to tracks: runs of boxes that motion alone is sure show one person.

A track would rather break than swap. It is cut after a gap, at a jump, and when two people part
who were too close to be told apart. Appearance joins the pieces again, in `identity/`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.given_boxes import UNTRACKED
from lssl_edge.tracking.clock import LONGEST_STEP_S
from lssl_edge.tracking.kalman import Motion

GAP_S = 0.35  # missed for longer, and someone else may have taken the place: half a stride

_GATE = 16.0  # squared deviations: 99.9% of a chi-square with three degrees of freedom
_RIVALRY = 2.0  # another pairing within this log likelihood, about 1 in 7, is a real rival


@dataclass(frozen=True)
class Step:
    """What the tracker makes of one frame's N boxes."""

    tracks: list[int]
    motions: list[Motion]
    """For each box, its track and that track's state."""
    ended: list[int]
    """The tracks that nothing can continue any more."""


@dataclass
class _Track:
    number: int
    motion: Motion
    caller_id: int = UNTRACKED
    contested: bool = False


class Tracker:
    """Follows the boxes of one camera. Trackers that share `numbers` never repeat a track."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self._numbers = count(1) if numbers is None else numbers
        self._tracks: list[_Track] = []
        self._time_s = -np.inf

    def update(self, boxes_xyxy: Floats, track_ids: Ints, time_s: float) -> Step:
        """Take a frame's checked `[N,4]` boxes, and the caller's `[N]` ids for them."""
        previous_s, self._time_s = self._time_s, time_s
        if not 0 <= time_s - previous_s <= LONGEST_STEP_S:
            ended = self.end()
        else:
            ended = self._end_missed(min(previous_s, time_s - GAP_S))
        if not len(boxes_xyxy):
            return Step([], [], ended)
        known = list(self._tracks)
        distance, likelihood = Motion.column([t.motion for t in known]).fit(boxes_xyxy, time_s)
        owners = _assign(known, track_ids, np.where(distance > _GATE, -np.inf, likelihood))
        contested = _contested(owners, likelihood)
        present = []
        for column, (box, row) in enumerate(zip(boxes_xyxy, owners, strict=True)):
            if row is None:
                track = _Track(next(self._numbers), Motion.at(box, time_s))
                self._tracks.append(track)
            else:
                track = known[row]
                jumped = distance[row, column] > 4 * _GATE  # only a caller's id reaches so far
                if jumped or (track.contested and not contested[column]):
                    ended.append(track.number)
                    track.number = next(self._numbers)
                track.motion = (
                    Motion.at(box, time_s) if jumped else track.motion.corrected(box, time_s)
                )
            track.contested = bool(contested[column])
            if track_ids[column] != UNTRACKED:
                track.caller_id = int(track_ids[column])
            present.append(track)
        return Step([t.number for t in present], [t.motion for t in present], ended)

    def end(self) -> list[int]:
        """End every track, as when the camera is lost."""
        return self._end_missed(np.inf)

    def _end_missed(self, since_s: float) -> list[int]:
        ended = [track.number for track in self._tracks if track.motion.time_s < since_s]
        self._tracks = [track for track in self._tracks if track.motion.time_s >= since_s]
        return ended


def _assign(known: list[_Track], track_ids: Ints, likelihood: Floats) -> list[int | None]:
    """For each box, its row in `known`: by the caller's id if it has one, else likeliest first."""
    by_id = {track.caller_id: row for row, track in enumerate(known)}
    by_id.pop(UNTRACKED, None)
    ids = track_ids.tolist()
    owners = [by_id.get(track_id) for track_id in ids]
    taken = set(owners)
    rows, columns = np.nonzero(np.isfinite(likelihood))
    for index in np.argsort(-likelihood[rows, columns], kind="stable"):
        row, column = int(rows[index]), int(columns[index])
        # A caller's new id may pick up an untracked box, but it says that another id has ended.
        renamed = UNTRACKED not in (ids[column], known[row].caller_id)
        if owners[column] is None and row not in taken and not renamed:
            owners[column] = row
            taken.add(row)
    return owners


def _contested(owners: list[int | None], likelihood: Floats) -> Bools:
    """`[N]`: the boxes that could show another track's person, or whose track could be another."""
    contested: Bools = np.zeros(len(owners), bool)
    columns = [column for column, row in enumerate(owners) if row is not None]
    rows = [row for row in owners if row is not None]
    rivals = likelihood[:, columns] > likelihood[rows, columns] - _RIVALRY
    contested[columns] = (rivals.sum(axis=0) > 1) | (rivals[rows].sum(axis=1) > 1)
    return contested
