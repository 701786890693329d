"""One camera's tracklets to visits: unbroken stays of one person in its view.

Motion says which visits a new tracklet could continue, and appearance says which it does. The
gallery plays no part, so the same footage always gives the same visits.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lssl_edge.runtime.follower import Followed
from lssl_edge.runtime.gallery.values import sighting_key
from lssl_edge.runtime.matcher import Matcher
from lssl_edge.runtime.strangers import Expectation, Strangers
from lssl_edge.runtime.templates import Template, likeness, stacked
from lssl_edge.runtime.visit import Spans, Visit
from lssl_edge.video.tracker import GAP_S, MEMORY_S, Observation
from lssl_edge.video.tracker_boxes import apart_pairs

_STRETCH_S = 1.0  # a tracklet's crops are judged, and join its visit, this often
_SAMPLE_S, _SLOW_SAMPLE_S = 0.19, 0.33  # closer frames are near copies
_WELL_SEEN = 4.0  # seconds of clear view, after which the slower rate will do
_ENOUGH = 0.6  # seconds of clear view that make a visit
_PATIENCE_S = 2.0  # or this long in any view, as in a crowd

# The evidence that a link needs. Few strangers turn up just where someone was lost.
_TO_CONTINUE, _TO_RESUME = 0.0, 1.0
_AT_EDGE = 1.5  # more, at the frame's edge, where one leaves as another comes
_SURE = 2.0  # a link with less to spare waits for a longer look
_LONG_LOOK = 2.0  # seconds of clear view
_TO_STAY = -0.5  # below it, a stretch is as unlike its visit as a stranger would be
_MOST_COMPARED = 16  # people in one frame, for the calibration


@dataclass(eq=False)
class _Tracklet:
    number: int
    key: int
    start_s: float
    seen_s: float
    judged_s: float
    candidates: dict[Visit, float]
    """The visits that it may continue, each with the evidence needed."""
    fragment: bool
    sampled_s: float = -np.inf
    stretch: Template = field(default_factory=Template)
    visit: Visit | None = None
    settled: bool = False
    dark: bool = False
    over: bool = False


@dataclass
class Linked:
    """What one frame changed."""

    visits: list[Visit | None] = field(default_factory=list)
    """For each box. Until a tracklet's first stretch is judged, this is the best guess."""
    grown: list[Visit] = field(default_factory=list)
    finished: dict[int, Visit] = field(default_factory=dict)
    ended: list[Visit] = field(default_factory=list)


def _if_confirmed(visit: Visit | None) -> Visit | None:
    return visit if visit and visit.confirmed else None


def check_reads_images(matcher: Matcher) -> None:
    """Refuse a model of a user's own features now, not when the first person appears."""
    matcher.embed([np.zeros((128, 48, 3), np.uint8)])


class Linker:
    """`cut` is told of a tracklet that has come to show someone else."""

    def __init__(self, camera: str, matcher: Matcher, cut: Callable[[int], None]) -> None:
        self.strangers = Strangers(Expectation.of(matcher.info))
        self.visits: list[Visit] = []
        """Those that have not ended."""
        self._camera, self._matcher, self._cut = camera, matcher, cut
        self._tracklets: dict[int, _Tracklet] = {}
        self._calibrated_s = -np.inf

    def update(self, seen: Followed) -> Linked:
        """Take a frame of this camera."""
        linked = self.finish(seen.ended)
        now = seen.time_s
        continued = {o.continues for o in seen.observations}
        numbers = {o.tracklet for o in seen.observations}
        for tracklet in self._tracklets.values():
            lost = tracklet.number in continued or now - tracklet.seen_s > GAP_S
            if lost and not tracklet.over and tracklet.number not in numbers:
                self._conclude(tracklet, linked)
        present = [self._see(o, seen, row) for row, o in enumerate(seen.observations)]
        self._sample(present, seen)
        guesses = self._guesses([t for t in present if t.visit is None])
        for tracklet in present:
            if tracklet.visit and tracklet.visit.closed:
                self._cut(tracklet.number)
            elif now - tracklet.judged_s >= _STRETCH_S and not self._in_doubt(tracklet, guesses):
                self._judge(tracklet, guesses.get(tracklet), linked)
        linked.visits = [_if_confirmed(t.visit or guesses.get(t)) for t in present]
        if abs(now - self._calibrated_s) >= _STRETCH_S:
            self._calibrate(linked.visits, seen)
        return linked

    def finish(self, ended: list[int]) -> Linked:
        """End some tracklets, and the visits that nothing can continue any more."""
        linked = Linked()
        for number in ended:
            if not (tracklet := self._tracklets.pop(number)).over:
                self._conclude(tracklet, linked)
            assert tracklet.visit is not None
            linked.finished[number] = tracklet.visit
        if ended:
            alive = {v for t in self._tracklets.values() for v in (t.visit, *t.candidates)}
            linked.ended = [visit for visit in self.visits if visit not in alive]
            self.visits = [visit for visit in self.visits if visit in alive]
        return linked

    def _see(self, observation: Observation, seen: Followed, row: int) -> _Tracklet:
        number, now = observation.tracklet, seen.time_s
        if (tracklet := self._tracklets.get(number)) is None:
            key = sighting_key(self._camera, now, seen.boxes_xyxy[row])
            candidates = self._candidates(observation, now)
            fragment = not observation.at_edge and any(visit.confirmed for visit in candidates)
            tracklet = _Tracklet(number, key, now, now, now, candidates, fragment)
            self._tracklets[number] = tracklet
        tracklet.seen_s, tracklet.settled, tracklet.over = now, observation.settled, False
        tracklet.dark = not seen.usable
        if tracklet.visit and not tracklet.visit.closed:
            tracklet.visit.extend(now)
        return tracklet

    def _candidates(self, observation: Observation, now: float) -> dict[Visit, float]:
        """The visits of earlier tracklets. A mere glimpse hands on its own candidates too."""
        links = [(number, _TO_RESUME) for number in observation.near]
        extra = _AT_EDGE if observation.at_edge else 0.0
        candidates: dict[Visit, float] = {}
        for number, needed in [*links, (observation.continues or 0, _TO_CONTINUE)]:
            if earlier := self._tracklets.get(number):
                own = {earlier.visit: needed} if earlier.visit else {}
                for visit, before in (earlier.candidates | own).items():
                    if now - visit.end_s <= 2 * MEMORY_S:
                        lowest = candidates.get(visit, np.inf)
                        candidates[visit] = min(max(needed + extra, before), lowest)
        return candidates

    def _sample(self, present: list[_Tracklet], seen: Followed) -> None:
        if not seen.usable:
            return
        due = {}
        for row, (tracklet, observation) in enumerate(zip(present, seen.observations, strict=True)):
            well_seen = tracklet.visit and tracklet.visit.template.weight > _WELL_SEEN
            interval_s = _SLOW_SAMPLE_S if well_seen else _SAMPLE_S
            waited_s = seen.time_s - tracklet.sampled_s
            if observation.quality > 0 and waited_s >= interval_s:
                span_s = waited_s if waited_s <= _STRETCH_S else interval_s
                due[row], tracklet.sampled_s = observation.quality * span_s, seen.time_s
        if due:
            crops = seen.crops(list(due))
            vectors = self._matcher.embed(crops)
            for at, (row, weight) in enumerate(due.items()):
                present[row].stretch.add(vectors.probe[at], vectors.gallery[at], weight, crops[at])

    def _guesses(self, tracklets: list[_Tracklet]) -> dict[_Tracklet, Visit]:
        """Pair tracklets with the visits that they continue, surest first."""
        links = [(m, t, visit) for t in tracklets for visit, m in self._margins(t).items()]
        guesses: dict[_Tracklet, Visit] = {}
        for margin, tracklet, visit in sorted(
            links, key=lambda link: (not link[2].confirmed, -link[0])
        ):
            if margin >= 0 and tracklet not in guesses and visit not in guesses.values():
                guesses[tracklet] = visit
        return guesses

    def _margins(self, tracklet: _Tracklet) -> dict[Visit, float]:
        """By how much each visit that is free has more evidence than it needs."""
        free = {
            visit: needed
            for visit, needed in tracklet.candidates.items()
            if visit.end_s < tracklet.start_s and not visit.closed
        }
        known = [visit for visit in free if visit.template and tracklet.stretch]
        margins = {  # by motion alone; a name is not handed on in the dark if there is a rival
            visit: 0.0
            for visit, needed in free.items()
            if needed == _TO_CONTINUE and (len(tracklet.candidates) == 1 or not visit.template)
        }
        if known:
            templates = stacked([visit.template for visit in known])
            evidence = self.strangers.evidence(tracklet.stretch.vectors, templates)[0].tolist()
            margins |= {visit: e - free[visit] for visit, e in zip(known, evidence, strict=True)}
        return margins

    def _in_doubt(self, tracklet: _Tracklet, guesses: dict[_Tracklet, Visit]) -> bool:
        """Whether to see more of a tracklet first, since a link cannot be undone."""
        age_s = tracklet.seen_s - tracklet.start_s
        if tracklet.visit or tracklet.stretch.weight >= _LONG_LOOK or age_s >= 2 * _LONG_LOOK:
            return False
        margins = self._margins(tracklet) if tracklet.stretch else {}
        return bool(margins) and not (tracklet in guesses and margins[guesses[tracklet]] >= _SURE)

    def _conclude(self, tracklet: _Tracklet, linked: Linked) -> None:
        tracklet.over = True
        guess = None if tracklet.visit else self._guesses([tracklet]).get(tracklet)
        self._judge(tracklet, guess, linked)

    def _judge(self, tracklet: _Tracklet, guess: Visit | None, linked: Linked) -> None:
        """Give the tracklet a visit if it can have one, and give that the latest stretch."""
        visit = tracklet.visit
        if visit is None:
            visit = tracklet.visit = self._join(tracklet, guess)
        elif self._is_someone_else(tracklet.stretch, visit):
            self._cut(tracklet.number)
            tracklet.stretch = Template()
        visit.template.absorb(tracklet.stretch)
        tracklet.stretch, tracklet.judged_s = Template(), tracklet.seen_s
        seen_s = visit.seen_s
        enough = visit.template.weight >= _ENOUGH or (tracklet.dark and seen_s >= _ENOUGH)
        visit.confirmed |= tracklet.settled and bool(
            enough or (visit.template and seen_s >= _PATIENCE_S)
        )
        if visit.confirmed:
            tracklet.candidates = {}
            linked.grown.append(visit)

    def _join(self, tracklet: _Tracklet, visit: Visit | None) -> Visit:
        """Add a tracklet to a visit, or to a new one."""
        if visit is None:
            visit = Visit(tracklet.key, self._camera, Spans([]), 0, tracklet.fragment)
            self.visits.append(visit)
        visit.spans.begin(tracklet.start_s, tracklet.seen_s)
        visit.track = tracklet.number
        return visit

    def _is_someone_else(self, stretch: Template, visit: Visit) -> bool:
        if not (stretch and visit.template):
            return False
        evidence = self.strangers.evidence(stretch.vectors, visit.template.vectors)
        return bool(evidence[0, 0] < _TO_STAY)

    def _calibrate(self, present: list[Visit | None], seen: Followed) -> None:
        self._calibrated_s = seen.time_s
        shown = [(row, visit) for row, visit in enumerate(present) if visit and visit.template]
        if len(shown) < 2:
            return
        rows, visits = zip(*shown[-_MOST_COMPARED:], strict=True)
        vectors = stacked([visit.template for visit in visits])
        scores = likeness(vectors, vectors)
        self.strangers.learn(
            {
                (min(keys := (visits[a].key, visits[b].key)), max(keys)): float(scores[a, b])
                for a, b in apart_pairs(seen.boxes_xyxy[list(rows)])
            }
        )
