"""One run of cameras that passes from one model to the next."""

import math
from dataclasses import replace
from typing import Any

from lssl_edge.gallery import Gallery
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.identity.results import Results
from lssl_edge.model.matcher import Matcher

_QUIET_S = 2.0  # without a box on any camera, which is longer than most occlusions
_TIMEOUT_S = 20.0  # of footage, after which a site that is never quiet changes anyway


class Relay:
    """Stands for a `Reidentifier`, and hands over to a successor between two frames.

    A change ends every sighting, and whoever is in view is recognised again from the gallery. So
    it waits for a moment when nobody is. Track numbers go on from where they were.
    """

    def __init__(self, first: Reidentifier) -> None:
        self.successor: Reidentifier | None = None
        """Any thread may put one here, on the same stored gallery. It is None again once in use."""
        self._current = first
        self._tracks_before = self._last_track = 0
        self._box_s = -math.inf
        self._waiting_from_s: dict[str, float] = {}

    @property
    def matcher(self) -> Matcher:
        return self._current.matcher

    @property
    def gallery(self) -> Gallery:
        return self._current.gallery

    def update(self, *seen: Any, camera: str, time_s: float, **rest: Any) -> Results:
        """As `Reidentifier.update`."""
        ended = Results()
        if self.successor and self._is_due(camera, time_s):
            ended = self._hand_over(self.successor)
        results = self._renumbered(
            self._current.update(*seen, camera=camera, time_s=time_s, **rest)
        )
        self._box_s = time_s if results else self._box_s
        results.events[:0] = ended.events
        results.finished |= ended.finished
        return results

    def end(self, camera: str | None = None) -> Results:
        """As `Reidentifier.end`."""
        return self._renumbered(self._current.end(camera))

    def close(self) -> None:
        """Close the re-identifier in use, and one that is waiting."""
        try:
            self._current.close()
        finally:
            if self.successor:
                self.successor.close()

    def _is_due(self, camera: str, time_s: float) -> bool:
        waited_s = abs(time_s - self._waiting_from_s.setdefault(camera, time_s))
        is_quiet = time_s - self._box_s >= _QUIET_S
        return (is_quiet or waited_s >= _TIMEOUT_S) and not self.gallery.outage

    def _hand_over(self, successor: Reidentifier) -> Results:
        ended, former = self.end(), self._current
        former.close()
        successor.end()  # This catches up with the gallery. The former has announced the news.
        successor.gallery.footage.go_on_from(former.gallery.footage)
        self._current, self.successor = successor, None
        self._tracks_before, self._waiting_from_s = self._last_track, {}
        return ended

    def _renumbered(self, results: Results) -> Results:
        if shift := self._tracks_before:
            results[:] = [replace(each, track=each.track + shift) for each in results]
            results.finished = {track + shift: who for track, who in results.finished.items()}
            results.events = [replace(e, track=e.track and e.track + shift) for e in results.events]
        self._last_track = max([self._last_track, *results.finished, *(r.track for r in results)])
        return results
