"""Who is on the site: `arrived` and `departed`, from the people whom sightings have now."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lssl_edge.gallery.visits import VISIT_GAP_S
from lssl_edge.identity.reporting import Account, Reporter
from lssl_edge.identity.results import Kind
from lssl_edge.identity.window import Window

_LOOK_EVERY_S = 1.0
# Someone without a name may soon turn out to be someone who has one, or who is here already. On
# terrace, a wait of 8 s leaves one arrival for each person who is counted.
_DOUBT_S = 10.0


@dataclass(frozen=True)
class _Announced:
    person: int
    name: str | None
    account: Account
    """The first sighting. Where that goes, the visit goes."""


class Presence:
    """Keeps this run's sightings until their visit has ended."""

    def __init__(self) -> None:
        self.accounts: dict[int, Account] = {}
        self._announced: dict[int, _Announced] = {}
        self._noticed_s: dict[int, float] = {}  # since when each person has had a sighting here
        self._looked_s = -math.inf

    def look(
        self,
        reporter: Reporter,
        window: Window,
        known: Mapping[int, Account],
        time_s: float,
        *,
        final: bool = False,
    ) -> None:
        """Tell what has changed. When the run's end is `final`, everyone departs."""
        if not (final or reporter.results.events or abs(time_s - self._looked_s) >= _LOOK_EVERY_S):
            return
        self._looked_s = time_s
        visits = self._visits(reporter, time_s)
        self._follow(reporter, visits)
        self._noticed_s = {person: self._noticed_s.get(person, time_s) for person in visits}
        for person, seen in visits.items():
            own = _first_visit(seen)
            first, last = own[0], max(own, key=lambda account: account.end_s)
            # Whoever is back just in time takes some seconds to be recognised.
            is_away = not first.start_s - VISIT_GAP_S < time_s < last.end_s + VISIT_GAP_S + _DOUBT_S
            is_over = final or len(own) < len(seen) or (last.ended and is_away)
            told = self._announced.get(person)
            is_due = self._is_due(reporter, person, time_s)
            if not (is_due or is_over):
                continue
            start_s, end_s = self._extent_s(window, known, person, first.start_s, last.end_s)
            if is_due or not told:
                self._announced[person] = _Announced(person, reporter.name_of(person), first)
                previous = told.person if told and told.person != person else None
                if start_s == first.start_s:  # or else another device or run has announced it
                    _tell(reporter, "arrived", first, start_s, start_s, previous)
            if is_over:
                if end_s == last.end_s:
                    _tell(reporter, "departed", last, start_s, end_s)
                del self._announced[person]
                for account in own:
                    del self.accounts[account.key]

    def _is_due(self, reporter: Reporter, person: int, time_s: float) -> bool:
        """An arrival is told once, and again only if it has since been given a name."""
        name = reporter.name_of(person)
        if told := self._announced.get(person):
            return bool(name and name != told.name)
        is_alone = len(self._noticed_s) == 1 and not reporter.knows_names
        return bool(name or is_alone or time_s - self._noticed_s[person] >= _DOUBT_S)

    def _visits(self, reporter: Reporter, time_s: float) -> dict[int, list[Account]]:
        visits = defaultdict(list)
        for account in list(self.accounts.values()):
            if (person := reporter.person_of(account)) and not reporter.is_dismissed(account):
                visits[person].append(account)
            elif account.ended and abs(time_s - account.end_s) > VISIT_GAP_S:
                del self.accounts[account.key]
        return visits

    def _follow(self, reporter: Reporter, visits: Mapping[int, list[Account]]) -> None:
        """An announcement passes to whoever has taken over its person's sightings."""
        for person in self._announced.keys() - visits.keys():
            told = self._announced.pop(person)
            if (heir := reporter.person_of(told.account)) and heir in visits:
                self._announced.setdefault(heir, told)

    def _extent_s(
        self,
        window: Window,
        known: Mapping[int, Account],
        person: int,
        start_s: float,
        end_s: float,
    ) -> tuple[float, float]:
        """A visit's start and end, with the sightings that others have stored."""
        times_s = window.sightings.times_s
        others_s = sorted(
            times_s[row].tolist()
            for row in window.rows_of(person)
            if (key := int(window.keys[row])) not in self.accounts
            and (key not in known or known[key].confirmed)
            and not math.isnan(times_s[row, 0])
        )
        for since_s, until_s in (*others_s, *reversed(others_s)):
            if since_s - VISIT_GAP_S <= end_s and start_s <= until_s + VISIT_GAP_S:
                start_s, end_s = min(start_s, since_s), max(end_s, until_s)
        return start_s, end_s


def _first_visit(accounts: list[Account]) -> list[Account]:
    """Of one person's sightings, in order."""
    visit, end_s = list[Account](), -math.inf
    for account in sorted(accounts, key=lambda account: account.start_s):
        if visit and account.start_s - end_s > VISIT_GAP_S:
            break
        visit.append(account)
        end_s = max(end_s, account.end_s)
    return visit


def _tell(
    reporter: Reporter,
    kind: Kind,
    account: Account,
    start_s: float,
    time_s: float,
    previous: int | None = None,
) -> None:
    event = replace(reporter.event(kind, account), start_s=start_s, time_s=time_s)
    role = reporter.role_of(event.person or 0)
    reporter.results.events.append(replace(event, role=role, previous=previous))
