"""One camera's tracks to sightings. The gallery is never asked, so the same footage gives the same.

A track waits for a second of view. It then joins the sighting that it very likely continues, or
becomes a sighting of its own: a link that is missed here is found later, and a wrong one stays.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.boxes import iou
from lssl_edge.base.given_boxes import UNTRACKED
from lssl_edge.identity.appearance import Appearance, Shot
from lssl_edge.identity.sighting import OpenSighting
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.site import SHORT_GAP_S
from lssl_edge.tracking.cameras import TrackedFrame
from lssl_edge.tracking.kalman import Motion

STRETCH_S = 1.0  # a track's crops are checked, and join its sighting, this often
_SAMPLE_S, _SLOW_SAMPLE_S = 0.19, 0.33  # closer frames are near copies
_WELL_SEEN_S = 4.0  # of clear view, after which the slower sampling is enough
_DOUBLE_IOU = 0.2  # A box that lies so far on another may be the detector's second of one person.

# The log odds of a link are the sum of three terms, which were chosen on the scenes and PETS09.
_EVIDENCE_SLOPE, _EVEN_EVIDENCE = 2.0, 1.5
_HALF_WEIGHT = 0.25  # a mean of about one clear crop says half as much as a long view
# The motion's density counts for less than itself, and has twice a detector's usual jitter, because
# a track's last boxes are its worst.
_MOTION_SLOPE, _MOTION_FADING, _SLACK = 0.4, 1.8, 2.0
_SAME_ID = (
    4.0  # The caller's tracker is usually right, but a clear difference in looks outweighs it.
)
# At night no later rule joins two pieces, so motion counts in full: a walk bridges 3 s.
_COLOURLESS = 5.0
_SURE = 0.7  # the probability that a link needs
_UNLIKE = 0.0  # the log ratio of looks below which a track has come to show someone else
# A box that grows so much so soon began as a head or a shoulder, which is unlike the whole person.
_GROWN, _ENTERING_S = 1.5, 3.5


@dataclass(eq=False)
class _Track:
    number: int
    sighting: OpenSighting
    checked_s: float
    waiting: bool = True
    """It is not decided yet whether it continues a sighting."""
    guess: OpenSighting | None = None
    sampled_s: float = -np.inf
    stretch: Appearance = field(default_factory=Appearance)


@dataclass
class Stitched:
    """What one frame changed."""

    shown: list[tuple[int, OpenSighting | None]] = field(default_factory=list)
    """For each box, its track and its sighting or, while the track waits, the likeliest."""
    grown: list[OpenSighting] = field(default_factory=list)
    finished: list[OpenSighting] = field(default_factory=list)
    """For each track that has ended, its sighting."""
    ended: list[OpenSighting] = field(default_factory=list)


def check_reads_images(matcher: Matcher) -> None:
    """Refuse a model of a user's own features now, not when the first person appears."""
    matcher.embed([np.zeros((128, 48, 3), np.uint8)])


class Stitcher:
    """`numbers` are the trackers', for the rest of a track that has come to show someone else."""

    def __init__(self, matcher: Matcher, numbers: Iterator[int]) -> None:
        self._matcher, self._numbers = matcher, numbers
        self._tracks: dict[int, _Track] = {}  # by the tracker's number
        self._lost: list[OpenSighting] = []  # out of view, but they may yet be continued
        self._renamed: set[int] = set()
        self._time_s = -np.inf

    def update(self, seen: TrackedFrame) -> Stitched:
        """Take a frame of this camera."""
        now = seen.time_s
        stitched = self.finish() if now < self._time_s else Stitched()
        self._time_s = now
        self._end_tracks([number for number in seen.ended if number in self._tracks], stitched)
        self._renamed.difference_update(seen.ended)
        present = [self._see(seen, row) for row in range(len(seen.tracks))]
        company = (iou(seen.boxes_xyxy, seen.boxes_xyxy) > _DOUBLE_IOU).sum(axis=1).tolist()
        for track, boxes in zip(present, company, strict=True):
            track.sighting.note_company(is_alone=boxes == 1)
        sampled = self._sample(present, seen)
        due = [track for track in present if now - track.checked_s >= STRETCH_S]
        if any(track.waiting for track in sampled + due):
            self._link(due)
        stitched.shown = [(t.number, t.guess if t.waiting else t.sighting) for t in present]
        for number, track in zip(seen.tracks, present, strict=True):
            if now - track.checked_s >= STRETCH_S and not self._take_stretch(track, stitched):
                self._end_tracks([number], stitched)
                self._renamed.add(number)
        since_s = min([now, *(t.sighting.start_s for t in self._tracks.values() if t.waiting)])
        stitched.ended += [lost for lost in self._lost if since_s - lost.end_s > SHORT_GAP_S]
        self._lost = [lost for lost in self._lost if since_s - lost.end_s <= SHORT_GAP_S]
        return stitched

    def finish(self) -> Stitched:
        """End every track and every sighting."""
        stitched = Stitched()
        self._end_tracks(list(self._tracks), stitched)
        stitched.ended, self._lost = self._lost, []
        return stitched

    def _see(self, seen: TrackedFrame, row: int) -> _Track:
        number = seen.tracks[row]
        if (track := self._tracks.get(number)) is not None:
            track.sighting.extend(seen, row)
            return track
        own = next(self._numbers) if number in self._renamed else number
        track = self._tracks[number] = _Track(own, OpenSighting.begin(seen, row, own), seen.time_s)
        return track

    def _sample(self, present: list[_Track], seen: TrackedFrame) -> list[_Track]:
        """Embed the crops that are due, in one call, and return their tracks."""
        seconds = {}
        for row, track in enumerate(present):
            well_seen = track.sighting.appearance.clear_s > _WELL_SEEN_S
            waited_s = seen.time_s - track.sampled_s
            if seen.quality[row] > 0 and waited_s >= (_SLOW_SAMPLE_S if well_seen else _SAMPLE_S):
                seconds[row] = waited_s if waited_s < STRETCH_S else seen.step_s
                track.sampled_s = seen.time_s
        if not seconds:
            return []
        crops = seen.crops(list(seconds))
        vectors = self._matcher.embed(crops)
        for row, crop, probe, gallery in zip(
            seconds, crops, vectors.probe, vectors.gallery, strict=True
        ):
            track = present[row]
            shot = Shot(crop, seen.time_s, seen.boxes_xyxy[row].tolist(), float(seen.quality[row]))
            appearance = track.sighting.appearance if track.waiting else track.stretch
            appearance.add(probe, gallery, seconds[row], shot)
        return [present[row] for row in seconds]

    def _end_tracks(self, numbers: list[int], stitched: Stitched) -> None:
        ending = [self._tracks[number] for number in numbers]
        if any(track.waiting for track in ending):
            self._link(ending)
        for number, track in zip(numbers, ending, strict=True):
            self._take_stretch(track, stitched)
            stitched.finished.append(track.sighting)
            self._lost.append(self._tracks.pop(number).sighting)

    def _take_stretch(self, track: _Track, stitched: Stitched) -> bool:
        """Give the sighting its track's latest crops. False if they show someone else."""
        sighting, stretch, track.stretch = track.sighting, track.stretch, Appearance()
        track.checked_s = sighting.end_s
        _, top, _, bottom = sighting.first_box_xyxy
        has_grown = sighting.motion.height > _GROWN * (bottom - top)
        is_entering = has_grown and sighting.seen_s < _ENTERING_S
        if stretch and not is_entering and _log_ratios([sighting.appearance], [stretch]) < _UNLIKE:
            return False
        sighting.appearance.absorb(stretch)
        stitched.grown.append(sighting)
        return True

    def _link(self, due: list[_Track]) -> None:
        """Guess which sighting each waiting track continues, and decide for those that are due."""
        waiting = [track for track in self._tracks.values() if track.waiting]
        lost = list(self._lost)
        chances = _chances(lost, [track.sighting for track in waiting])
        for track, column in zip(waiting, chances.T, strict=True):
            best = int(column.argmax()) if lost else None
            track.guess = lost[best] if best is not None and column[best] > 0.5 else None
            if track not in due:
                continue
            if track.guess in self._lost and (
                column[best] > _SURE or not track.sighting.appearance
            ):
                self._lost.remove(track.guess)
                track.guess.absorb(track.sighting)
                track.sighting = track.guess
            track.waiting = False


def _chances(lost: list[OpenSighting], begun: list[OpenSighting]) -> Floats:
    """`[L,B]`: the probability of each link, against someone new and against its rivals."""
    if not lost:
        return np.zeros((0, len(begun)))
    last = Motion.column([sighting.motion for sighting in lost])
    starts_s = np.array([sighting.start_s for sighting in begun])
    gaps_s = starts_s - last.time_s
    boxes = np.array([sighting.first_box_xyxy for sighting in begun])
    _, density = last.fit(boxes, np.maximum(starts_s, last.time_s), _SLACK)
    same_id = np.array([s.caller_id for s in lost])[:, None] == [s.caller_id for s in begun]
    same_id &= [s.caller_id != UNTRACKED for s in begun]
    is_colourless = np.outer([not s.appearance for s in lost], [not s.appearance for s in begun])
    log_odds = np.where(is_colourless, density + _COLOURLESS, _MOTION_SLOPE * density)
    log_odds -= _MOTION_FADING * np.log1p(abs(gaps_s))
    log_odds += _log_ratios([s.appearance for s in lost], [s.appearance for s in begun])
    possible = (gaps_s > 0) & (gaps_s <= SHORT_GAP_S)
    odds = possible * np.exp(log_odds + _SAME_ID * same_id)
    rivals = _together(lost) @ odds + odds @ _together(begun) - odds
    chances: Floats = odds / (1 + rivals)
    return chances


def _log_ratios(first: list[Appearance], second: list[Appearance]) -> Floats:
    """`[F,S]`; 0 where either was seen only without colour."""
    ratios = np.zeros((len(first), len(second)))
    if any(first) and any(second):
        probes, galleries = (
            np.array([each.mean[role] for each in side if each])
            for role, side in enumerate((first, second))
        )
        rows, columns = (np.array([each.weight for each in side]) for side in (first, second))
        ratios[np.ix_(rows > 0, columns > 0)] = probes @ galleries.T - _EVEN_EVIDENCE
        ratios *= np.outer(rows / (rows + _HALF_WEIGHT), columns / (columns + _HALF_WEIGHT))
    return np.clip(_EVIDENCE_SLOPE * ratios, -200, 200)


def _together(sightings: list[OpenSighting]) -> Floats:
    """`[N,N]`: 1 for those that were last in view at once, and so compete for one link."""
    starts_s, ends_s = np.array([each.spans[-1] for each in sightings]).T
    return np.where((starts_s <= ends_s[:, None]) & (starts_s[:, None] <= ends_s), 1.0, 0.0)
