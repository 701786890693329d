"""`crossed`: the rule of the reports, applied to a path while it grows."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.trails import HIDDEN_S, Trails
from lssl_edge.gallery.visits import UNMATCHED_GAP_S
from lssl_edge.identity.reporting import Account, Reporter
from lssl_edge.identity.sighting import OpenSighting

_SAME_S = 0.3  # A crossing's time moves by less when a long path is thinned.
_ENDED_KEPT = 200  # more than end on all cameras while someone is hidden


class Crossings:
    """Tells each crossing once, as soon as there is a word on who made it."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._told_s: dict[int, dict[str, float]] = defaultdict(dict)  # by sighting and line
        self._ended: deque[tuple[Account, Floats]] = deque(maxlen=_ENDED_KEPT)

    def look(self, account: Account, sighting: OpenSighting, places: Sequence[Place]) -> None:
        """Take a sighting that has grown or ended."""
        lines = [each for each in places if each.kind == "line" and each.camera == account.camera]
        if lines and account.confirmed and (account.ended or account.state != "undecided"):
            paths = [*self._continued(account), sighting.path]
            for line in lines if not self._reporter.is_dismissed(account) else ():
                self._tell(account, line, paths)
            if account.ended:
                self._ended.append((account, paths[-1]))
        if account.ended:
            self._told_s.pop(account.key, None)

    def _continued(self, account: Account) -> list[Floats]:
        """The path of the same person's sighting just before, if there is one."""
        person_of = self._reporter.person_of
        gap_s = HIDDEN_S if person_of(account) else UNMATCHED_GAP_S
        return [
            path
            for earlier, path in self._ended
            if earlier.camera == account.camera
            and 0 < account.start_s - earlier.end_s <= gap_s
            and person_of(earlier) == person_of(account)
        ][-1:]

    def _tell(self, account: Account, line: Place, paths: list[Floats]) -> None:
        if (ends_xy := line.shares_xy) is None:
            return
        lengths, owners = np.array([len(path) for path in paths]), np.zeros(len(paths), np.int64)
        trails = Trails.of(np.concatenate(paths), lengths, owners, line.aspect)
        _, times_s, inwards = trails.crossings(ends_xy, has_ended=account.ended)
        told_s, reporter = self._told_s[account.key], self._reporter
        for time_s, is_in in zip(times_s.tolist(), inwards.tolist(), strict=True):
            if time_s > told_s.get(line.name, paths[0][-1, 0] if len(paths) > 1 else 0.0):
                told_s[line.name] = time_s + _SAME_S
                event = replace(reporter.event("crossed", account), time_s=time_s, line=line.name)
                role = reporter.role_of(event.person) if event.person else None
                reporter.results.events.append(
                    replace(event, role=role, direction="in" if is_in else "out")
                )
