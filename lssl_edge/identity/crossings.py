"""`crossed`: the rule of the reports, applied to a path while it grows."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.trails import HIDDEN_S, Trails
from lssl_edge.gallery.visits import UNMATCHED_GAP_S
from lssl_edge.identity.reporting import Account, Reporter
from lssl_edge.identity.sighting import OpenSighting

_PATHS_KEPT = 8  # of someone who is hidden again and again
_ENDED_KEPT = 200  # more than end on all cameras while someone is hidden


@dataclass
class _Told:
    lead: list[Floats]
    """The paths that the sighting continues."""
    counts: dict[str, int] = field(default_factory=dict)
    """By line: the crossings of all those paths that have been told."""


class Crossings:
    """Tells each crossing once, as soon as there is a word on who made it."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._told: dict[int, _Told] = {}
        self._ended: deque[tuple[Account, list[Floats]]] = deque(maxlen=_ENDED_KEPT)

    def look(self, account: Account, sighting: OpenSighting, places: Sequence[Place]) -> None:
        """Take a sighting that has grown or ended."""
        lines = [each for each in places if each.kind == "line" and each.camera == account.camera]
        if lines and account.confirmed and (account.ended or account.state != "undecided"):
            if account.key not in self._told:
                self._told[account.key] = _Told(self._continued(account))
            told, path = self._told[account.key], sighting.path
            for line in lines if not self._reporter.is_dismissed(account) else ():
                self._follow(account, line, told, path)
            if account.ended:
                self._ended.append((account, [*told.lead, path][-_PATHS_KEPT:]))
        if account.ended:
            self._told.pop(account.key, None)

    def _continued(self, account: Account) -> list[Floats]:
        """The paths of the same person's sightings just before."""
        person_of = self._reporter.person_of
        gap_s = HIDDEN_S if person_of(account) else UNMATCHED_GAP_S
        found = (
            paths
            for earlier, paths in reversed(self._ended)
            if earlier.camera == account.camera
            and 0 < account.start_s - earlier.end_s <= gap_s
            and person_of(earlier) == person_of(account)
        )
        return next(found, [])

    def _follow(self, account: Account, line: Place, told: _Told, path: Floats) -> None:
        earlier = _crossings(line, told.lead, has_ended=True)
        both = _crossings(line, [*told.lead, path], has_ended=account.ended)
        count = told.counts.get(line.name, len(earlier))
        told.counts[line.name], due = max(count, len(both)), both[count:]
        if account.ended and len(both) < len(earlier):  # They vanished on the line, and came back.
            due = [(account.start_s, not earlier[-1][1])]
        for time_s, is_in in due:
            event = replace(self._reporter.event("crossed", account), time_s=time_s, line=line.name)
            role = self._reporter.role_of(event.person) if event.person else None
            event = replace(event, role=role, direction="in" if is_in else "out")
            self._reporter.results.events.append(event)


def _crossings(line: Place, paths: list[Floats], *, has_ended: bool) -> list[tuple[float, bool]]:
    """The time of each, and whether it is inwards."""
    if not paths or (ends_xy := line.shares_xy) is None:
        return []
    lengths, owners = np.array([len(path) for path in paths]), np.zeros(len(paths), np.int64)
    trails = Trails.of(np.concatenate(paths), lengths, owners, line.aspect)
    _, times_s, inwards = trails.crossings(ends_xy, has_ended=has_ended)
    return list(zip(times_s.tolist(), inwards.tolist(), strict=True))
