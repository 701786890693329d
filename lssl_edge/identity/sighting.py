"""A sighting while its camera still follows it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.given_boxes import UNTRACKED
from lssl_edge.gallery.records import sighting_key
from lssl_edge.identity.appearance import Appearance
from lssl_edge.identity.linking import CLEAR
from lssl_edge.model.site import cell_of
from lssl_edge.tracking.cameras import TrackedFrame
from lssl_edge.tracking.kalman import Motion

Span = tuple[float, float]
"""The first and the last moment of a track."""

FULL_VIEW_S = 2.0  # of clear view; more hardly improves a mean

_CONFIRMED_S = 0.55  # in view; a detector's false alarms seldom last longer
_CLEAR_S = 0.2  # of clear view, about one crop: less does not show that someone is new
_SURE_SCORE = 0.65  # of the camera's usual best, which a person reaches once and a shadow does not
_DOUBLE_S = 1.0  # Two boxes that lie on each other for longer are two people.
_SPANS_KEPT = 32  # so that a long stay costs no more to compare
_PATH_STEP_S = 0.25
_STILL, _STILL_STEP_S = 0.05, 2.0  # Feet that move by less of their height need fewer points.
_PATH_POINTS = 4096  # A longer path loses every second point, so that it is quick to save.


@dataclass(eq=False)
class OpenSighting:
    """Tracks of one person, each beginning within moments of the last one's end."""

    key: int
    camera: str
    tracks: list[int]
    spans: list[Span]
    """In order. The gaps are occlusions."""
    first_box_xyxy: Floats
    cell: int
    """Where in the picture it began."""
    motion: Motion
    """At its last detection."""
    seen_s: float
    """How long it has been in view."""
    best_score: float = 0.0
    caller_id: int = UNTRACKED
    """Another tracker's id for its latest box that had one."""
    caller_ids: Counter[int] = field(default_factory=Counter)
    """How many of its boxes had each such id."""
    appearance: Appearance = field(default_factory=Appearance)
    _distinct: list[Span] = field(default_factory=list)
    _alone_s: float = -np.inf
    _points: list[tuple[float, float, float, float]] = field(default_factory=list)

    @classmethod
    def begin(cls, seen: TrackedFrame, row: int, track: int) -> "OpenSighting":
        """A sighting of one detection."""
        box, now = seen.boxes_xyxy[row], seen.time_s
        key, cell = sighting_key(seen.camera, now, box), cell_of(box, seen.size)
        motion = seen.motions[row]
        sighting = cls(key, seen.camera, [track], [(now, now)], box, cell, motion, seen.step_s)
        sighting.extend(seen, row)
        return sighting

    @property
    def start_s(self) -> float:
        return self.spans[0][0]

    @property
    def end_s(self) -> float:
        return self.spans[-1][1]

    @property
    def confirmed(self) -> bool:
        """Whether it has lasted long enough to be announced and stored."""
        return self.seen_s >= _CONFIRMED_S

    @property
    def is_sure(self) -> bool:
        """Whether the detector has been sure, at least once, that it shows a person."""
        return self.best_score >= _SURE_SCORE

    @property
    def clarity(self) -> float:
        """From 0 to 1, where 1 is as good as a photo. It is `CLEAR` if it can be someone new."""
        clarity = min(self.appearance.clear_s / FULL_VIEW_S, 1)
        if self.confirmed and self.appearance.clear_s >= _CLEAR_S:
            return max(clarity, CLEAR)
        return min(clarity, CLEAR / 2)

    @property
    def distinct_spans(self) -> Floats:
        """`[N,2]`: when it was surely someone other than all else in view."""
        return np.array(self._distinct).reshape(-1, 2)

    @property
    def path(self) -> Floats:
        """`[N,4]` rows of a time, the feet's x and y, and the height, as shares of the picture."""
        return np.array(self._points)

    def extend(self, seen: TrackedFrame, row: int) -> None:
        """Take in the next detection of its latest track."""
        self.seen_s += seen.time_s - self.end_s
        self.spans[-1] = self.spans[-1][0], seen.time_s
        self.motion = seen.motions[row]
        self.best_score = max(self.best_score, float(seen.scores[row]))
        if seen.caller_ids[row] != UNTRACKED:
            self.caller_id = seen.caller_ids[row]
            self.caller_ids[self.caller_id] += 1
        points, (width, height) = self._points, seen.size
        if len(points) > 1 and not _is_a_step(points[-2], points[-1]):
            points.pop()  # The last point is always the latest.
        left, top, right, feet = seen.boxes_xyxy[row].tolist()
        x, tall = (left + right) / 2 / width, (feet - top) / height
        points.append((seen.time_s, x, feet / height, tall))
        if len(points) > _PATH_POINTS:
            del points[1:-1:2]

    def note_company(self, *, is_alone: bool) -> None:
        """Note whether its latest box lies on no other. A detector briefly gives one person two."""
        began_s, now = self.spans[-1]
        self._alone_s = now if is_alone else self._alone_s
        if is_alone or now - max(self._alone_s, began_s) > _DOUBLE_S:
            goes_on = self._distinct and self._distinct[-1][0] >= began_s
            self._distinct.append((self._distinct.pop()[0] if goes_on else now, now))

    def absorb(self, later: "OpenSighting") -> None:
        """Take in a sighting that began after this one's end."""
        self.tracks += later.tracks
        self.spans += later.spans
        self._distinct += later._distinct
        self._alone_s = later._alone_s
        for spans in (self.spans, self._distinct):
            while len(spans) > _SPANS_KEPT:
                spans[:2] = [(spans[0][0], spans[1][1])]
        self.motion = later.motion
        self.seen_s += later.seen_s
        self.best_score = max(self.best_score, later.best_score)
        self.caller_id = later.caller_id if later.caller_ids else self.caller_id
        self.caller_ids.update(later.caller_ids)
        self.appearance.absorb(later.appearance)
        self._points += later._points


def _is_a_step(earlier: Sequence[float], later: Sequence[float]) -> bool:
    is_still = math.dist(earlier[1:3], later[1:3]) < _STILL * later[3]
    return later[0] - earlier[0] >= (_STILL_STEP_S if is_still else _PATH_STEP_S)
