"""Something that never moves is no visitor: a shop dummy, a poster, a coat on a hook.

A detector looks at single pictures and cannot know. So a box counts only once the picture inside
it has changed, as it does when anyone walks in, sways or turns their head.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from lssl_edge.base.arrays import Bools, Floats
from lssl_edge.base.boxes import iou
from lssl_edge.detection.detector import Detections, Detector
from lssl_edge.detection.thumbnails import CHANGED_LEVELS, grey_thumbnail
from lssl_edge.sources.frame import Frame, Health, Notify, ignore

READ_AHEAD_S = 10.0
"""How far a recording is read ahead, to tell an object from someone who stands at its start."""
PREVIEW_FPS = 2.0

_MOTION_SHARE = 0.02  # of a box; a turn of the head changes more
_MOVES_FOR_S = 0.35  # a glitch or a moth is over sooner
_SETTLES_AFTER_S = 60.0  # of looking exactly as it first did, which nobody alive does
_FORGET_AFTER_S = 600.0
_SAME_PLACE_IOU, _SAME_PERSON_IOU = 0.5, 0.3
_MOST_PLACES = 200


class _Picture:
    """A grey thumbnail with which later ones are compared."""

    def __init__(self, frame: Frame) -> None:
        self.grey, self._factor = grey_thumbnail(frame.image_bgr)
        self.time_s = frame.time_s

    def differs(
        self, later: "_Picture", box_xyxy: Floats, others_xyxy: Iterable[Floats] = ()
    ) -> bool:
        """Whether a box has changed, but for light and the people in `others_xyxy`."""
        region = self._region(box_xyxy)
        before, now = self.grey[region], later.grey[region]
        if not before.size:
            return True
        ratios = (before + np.float32(8)) / (now + np.float32(8))
        gain = float(np.sort(ratios, axis=None)[ratios.size // 2])
        levels = cv2.absdiff(before, cv2.convertScaleAbs(now, alpha=min(max(gain, 0.5), 2)))
        changed = np.zeros(self.grey.shape, bool)
        changed[region] = levels > CHANGED_LEVELS
        for other in others_xyxy:
            changed[self._region(other, margin=0.15)] = False
        return bool(np.count_nonzero(changed[region]) > _MOTION_SHARE * before.size)

    def _region(self, box_xyxy: Floats, margin: float = 0.0) -> tuple[slice, slice]:
        grow = margin * (box_xyxy[3] - box_xyxy[1]) * np.array([-1, -1, 1, 1])
        left, top, right, bottom = np.maximum((box_xyxy + grow) / self._factor, 0).astype(int)
        return slice(top, bottom), slice(left, right)


@dataclass
class _Place:
    """Where a box was found in a part of the picture that had not changed."""

    box_xyxy: Floats
    picture: _Picture
    seen_s: float
    differs_since_s: float = np.inf
    moved_s: float = -np.inf

    def is_alive(self, time_s: float) -> bool:
        return abs(time_s - self.moved_s) < _SETTLES_AFTER_S


class StaticObjectFilter:
    """A detector, less the boxes whose content has never moved.

    `preview` gives a recording's first frames again. A live camera has none, so whoever is there
    from its start is held back until they move. `tracked` tells which of a frame's boxes have a
    track's id: those always count.
    """

    def __init__(
        self,
        detector: Detector,
        preview: Iterator[Frame] | None,
        notify: Notify = ignore,
        tracked: Callable[[Frame], Bools] | None = None,
    ) -> None:
        self._detector, self._notify, self._tracked = detector, notify, tracked
        self._preview = preview or ()
        self._earlier: deque[_Picture] = deque(maxlen=2)
        self._places: list[_Place] = []
        self._people_xyxy: Floats = np.empty((0, 4))
        self._began_s: float | None = None
        self._light_changed = False
        self._now: _Picture | None = None

    def restart(self) -> None:
        self._detector.restart()
        self._light_changed = True

    def detect(self, frame: Frame) -> Detections:
        found, self._now = self._detector.detect(frame), None
        self._remember(frame)
        if not len(found.scores):
            self._people_xyxy = found.xyxy
            return found
        places = self._places_of(found.xyxy)
        follows = iou(found.xyxy, self._people_xyxy)
        follows[follows < follows.max(axis=0)] = 0  # each person goes on in one box only
        counts = follows.max(axis=1, initial=0) > _SAME_PERSON_IOU
        tracked = self._tracked(frame) if self._tracked else np.zeros(len(counts), bool)
        for row, box in enumerate(found.xyxy):
            if tracked[row]:
                counts[row] = True
            elif row in places:
                others_xyxy = np.delete(found.xyxy, row, axis=0)
                counts[row] = self._counts_at(places[row], frame, others_xyxy, counts[row])
            elif not counts[row]:
                counts[row] = self._is_person(box, frame)
        self._people_xyxy = found.xyxy[counts]
        return found.take(counts)

    def _picture(self, frame: Frame) -> _Picture:
        self._now = self._now or _Picture(frame)
        return self._now

    def _remember(self, frame: Frame) -> None:
        """Keep a picture that is between one and two `READ_AHEAD_S` old."""
        self._began_s = frame.time_s if self._began_s is None else self._began_s
        light_changed, self._light_changed = self._light_changed, False
        if light_changed:
            self._earlier.clear()
            for place in self._places:
                place.picture = self._picture(frame)
        if not self._earlier or abs(frame.time_s - self._earlier[-1].time_s) > READ_AHEAD_S:
            self._earlier.append(self._picture(frame))
            recent = (p for p in self._places if abs(frame.time_s - p.seen_s) < _FORGET_AFTER_S)
            self._places = sorted(recent, key=lambda place: -place.seen_s)[:_MOST_PLACES]

    def _places_of(self, boxes_xyxy: Floats) -> dict[int, _Place]:
        """For each known place, the row of the box that fits it best."""
        overlaps = iou(np.reshape([p.box_xyxy for p in self._places], (-1, 4)), boxes_xyxy)
        return {
            int(row.argmax()): place
            for place, row in zip(self._places, overlaps, strict=True)
            if row.max() > _SAME_PLACE_IOU
        }

    def _counts_at(self, place: _Place, frame: Frame, others_xyxy: Floats, arrived: bool) -> bool:
        """Whether the box at a place is a person: one who has `arrived` there, or who moves."""
        time_s = place.seen_s = frame.time_s
        if arrived and not place.is_alive(
            time_s
        ):  # Hiding a static object does not bring it to life.
            return place.picture.differs(self._picture(frame), place.box_xyxy, others_xyxy)
        if place.picture.differs(self._picture(frame), place.box_xyxy, others_xyxy):
            place.differs_since_s = min(place.differs_since_s, time_s)
            if time_s - place.differs_since_s > _MOVES_FOR_S:
                place.moved_s = time_s
        else:
            place.differs_since_s = np.inf
            if not place.is_alive(time_s):  # A newer picture follows the daylight.
                place.picture = max(place.picture, self._earlier[0], key=lambda p: p.time_s)
        return place.is_alive(time_s)

    def _is_person(self, box_xyxy: Floats, frame: Frame) -> bool:
        """Decide about a box that is new. If it is not a person, its place is noted and told."""
        earlier = self._earlier[0]
        if earlier.differs(self._picture(frame), box_xyxy):
            return True
        is_start = abs(frame.time_s - (self._began_s or 0)) < READ_AHEAD_S
        if is_start and self._preview and self._moves_later(earlier, box_xyxy):
            return True
        if len(self._places) < 2 * _MOST_PLACES:
            self._places.append(_Place(box_xyxy, earlier, frame.time_s))
            x, y = (box_xyxy[:2] + box_xyxy[2:]) / 2
            message = f"the box at {x:.0f},{y:.0f} is left out as a fixture until it moves."
            self._notify(Health("detector", frame.camera, frame.time_s, message))
        return False

    @cached_property
    def _ahead(self) -> list[_Picture]:
        """A recording's first seconds, which are decoded only if a box needs them."""
        return list(map(_Picture, self._preview))

    def _moves_later(self, first: _Picture, box_xyxy: Floats) -> bool:
        """Whether what is in a box leaves or keeps moving, or the recording is too short to say."""
        if not self._ahead or self._ahead[-1].time_s - self._ahead[0].time_s < READ_AHEAD_S:
            return True
        differing = [first.differs(later, box_xyxy) for later in self._ahead]
        return 2 * sum(differing) > len(differing) or all(differing[-2:])
