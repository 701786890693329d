"""When to ask who a sighting shows, and the step from the answer to events and writes."""

import heapq
import math
from functools import lru_cache, partial

import numpy as np

from lssl_edge.gallery import Gallery
from lssl_edge.gallery.follower import News
from lssl_edge.gallery.pull import StoredTemplate
from lssl_edge.identity.assignment import Assignment, Rules, Situation, assign
from lssl_edge.identity.crossings import Crossings
from lssl_edge.identity.linking import ALWAYS, CLEAR, Population
from lssl_edge.identity.presence import Presence
from lssl_edge.identity.reporting import Account, Reporter
from lssl_edge.identity.sighting import OpenSighting
from lssl_edge.identity.stitching import Stitched
from lssl_edge.identity.timing import known_walks
from lssl_edge.identity.window import NOBODY, SETTLE_S, Window
from lssl_edge.model.metadata import ModelInfo

_TIMEOUT_S = 2.0  # in view, after which someone without colour or a name is said to be so
_GROWTH = 1.3  # of its view, after which a sighting is decided again
_LATER_S = (60.0, 900.0)  # after its end it is decided again, since more is known by then
_LATER_PER_FRAME = 2  # so that no frame waits for many
_STALE_SHARE = 0.03  # of the recent rows, whose change has the population counted again


class Recogniser:
    """Keeps the window, and the accounts of this run's sightings until they are settled."""

    def __init__(self, gallery: Gallery, info: ModelInfo, rules: Rules, presence: Presence) -> None:
        self._gallery, self._rules = gallery, rules
        self._known_walks = lru_cache(1)(partial(known_walks, info.site))
        self._follower = gallery.follow(rules.window_s)
        self.reporter = Reporter(gallery, self._follower, known_only=rules.known_only)
        self._presence, self._crossings = presence, Crossings(self.reporter)
        self.open: dict[OpenSighting, Account] = {}
        self.with_caller_ids: set[Account] = set()
        self._window = Window(info.vector_dim, info.negative_dims)
        self._accounts: dict[int, Account] = {}
        self._due: list[tuple[float, int, float]] = []  # a heap of times, keys and delays
        self._populations: tuple[Population, Population] | None = None
        self._cameras: frozenset[str] = frozenset()
        self._time_s = 0.0

    def note_time(self, camera: str, time_s: float) -> None:
        """Begin a frame: take in what users and other devices have done."""
        self._time_s, self._cameras = time_s, self._cameras | {camera}
        self._follower.note_time(camera, time_s)
        self.sync()

    def note_set_back(self, camera: str, time_s: float) -> None:
        """A camera's clock gives times again, so they no longer show who was there at once."""
        self.sync(wait=not self._gallery.outage)
        window, sightings = self._window, self._window.sightings
        for row in np.flatnonzero(sightings.times_s[:, 1] >= time_s):
            if window.cameras[sightings.camera[row]] == camera:
                window.spans_s[row] = np.zeros((0, 2))

    def sync(self, *, wait: bool = False) -> None:
        """Exchange changes with the gallery, if that is due or with `wait`."""
        for news in self._follower.sync(wait=wait):
            self._hear(news)

    def take(self, stitched: Stitched) -> None:
        """Decide what a frame has changed."""
        changed = list(dict.fromkeys([*stitched.grown, *stitched.ended]))
        for sighting in changed:
            self._update(sighting, final=sighting in stitched.ended)
        for sighting in changed:
            if self._is_due(sighting, final=sighting in stitched.ended):
                self.open[sighting].decided_weight = sighting.appearance.weight
                self._decide(sighting.key)
        for sighting in stitched.finished:
            self.open[sighting].finished += 1
            self.reporter.report_tracks(self.open[sighting], self.open[sighting].finished - 1)
        for sighting in changed:
            self._conclude(sighting, final=sighting in stitched.ended)
        for _ in range(_LATER_PER_FRAME):
            if self._due and self._due[0][0] <= self._time_s:
                self._revisit(*heapq.heappop(self._due)[1:])
        self.tell_visits()

    def tell_visits(self, *, final: bool = False) -> None:
        """Say who has arrived and who has departed."""
        self._presence.look(self.reporter, self._window, self._accounts, self._time_s, final=final)

    def finish(self) -> None:
        """Decide now about the sightings that wait for more to be known."""
        for key in dict.fromkeys(
            key for _, key, delay_s in sorted(self._due) if delay_s < SETTLE_S
        ):
            self._decide(key)

    def _update(self, sighting: OpenSighting, *, final: bool) -> None:
        """Bring a sighting's account and row up to date."""
        if (account := self.open.get(sighting)) is None:
            about = sighting.camera, sighting.start_s, sighting.end_s, sighting.tracks
            account = Account(sighting.key, *about, sighting.caller_ids, sighting)
            account.ended = account.confirmed = False
            self.open[sighting] = self._accounts[account.key] = account
        if sighting.caller_ids:
            self.with_caller_ids.add(account)
        account.end_s = sighting.end_s
        if sighting.confirmed and not account.confirmed:
            account.confirmed = True
            self._presence.accounts[account.key] = account
            self._recall(sighting, account)
        is_telling = sighting.appearance and sighting.is_sure and (sighting.confirmed or final)
        if is_telling and not account.is_done and not self.reporter.is_dismissed(account):
            window, person = self._window, self.reporter.person_of(account)
            certain = account.key in window.rows and window.certain[window.rows[account.key]]
            about_row = account.camera, account.start_s, account.end_s, sighting.clarity, certain
            shown = sighting.distinct_spans, sighting.appearance.mean[1]
            row = window.put(StoredTemplate(account.key, person or NOBODY, *about_row, *shown))
            window.pending[row] = person is None and account.confirmed
            window.fixed[row] = self._rules.known_only and person is not None

    def _recall(self, sighting: OpenSighting, account: Account) -> None:
        """Footage that was processed before keeps its people, as far as it was processed."""
        footage = self._gallery.footage
        earlier = footage.recall(account.key, account.camera, sighting.path)
        if earlier is None and not footage.is_sealed(account.camera, account.start_s):
            return
        account.is_stored = True  # So it is never added.
        if earlier is None or not (earlier.key or earlier.person):
            # Erased footage must add nobody, but it does not make strangers of enrolled people.
            account.done_s = account.done_s if self._rules.known_only else math.inf
            return
        account.done_s = earlier.end_s if earlier.key == account.key else math.inf
        person = earlier.person and self._follower.resolve(earlier.person)
        if person and (self.reporter.name_of(person) or not self._rules.known_only):
            self.reporter.give(account, person, is_new=False)
        elif person:
            account.done_s = math.inf

    def _is_due(self, sighting: OpenSighting, *, final: bool) -> bool:
        account = self.open[sighting]
        person, growth = self.reporter.person_of(account), 1 if final else _GROWTH
        if person is None or sighting.appearance.weight > growth * account.decided_weight:
            return True
        others = (each for each in self.open.values() if each.camera == account.camera)
        return sum(self.reporter.person_of(each) == person for each in others) > 1

    def _conclude(self, sighting: OpenSighting, *, final: bool) -> None:
        account, reporter, window = self.open[sighting], self.reporter, self._window
        if account.confirmed and (final or sighting.seen_s >= _TIMEOUT_S):
            if self._rules.known_only and sighting.appearance:
                reporter.give_up(account, "unknown")
            elif final or account.is_done or not sighting.appearance:
                reporter.give_up(account, "unmatched")
        account.ended = final
        reporter.store(account)
        self._crossings.look(account, sighting, self._follower.places)
        if not final:
            return
        if account.person:
            reporter.tell("left", account)
        reporter.report_tracks(account)
        del self.open[sighting]
        is_earlier_runs = account.done_s >= account.start_s
        if (self._rules.known_only or reporter.is_dismissed(account)) and not is_earlier_runs:
            window.remove(account.key)
        if (row := window.rows.get(account.key)) is not None and not account.is_done:
            window.pending[row] = False
            heapq.heappush(self._due, (account.end_s + _LATER_S[0], account.key, _LATER_S[0]))
        else:
            heapq.heappush(self._due, (account.end_s + SETTLE_S, account.key, SETTLE_S))
        # The gallery keeps no crop of nobody's sighting, and a faint one may yet change hands.
        del sighting.appearance.shots[account.confirmed :]
        if row is None or not account.confirmed or (sighting.clarity == 1 and account.person):
            account.sighting = None

    def _revisit(self, key: int, delay_s: float) -> None:
        if (account := self._accounts.get(key)) is None or not account.ended:
            return
        if delay_s == SETTLE_S:
            del self._accounts[key]
            if account.person is None:
                self._window.remove(key)
            return
        self._decide(key)
        delay_s = next(later_s for later_s in (*_LATER_S, SETTLE_S) if later_s > delay_s)
        heapq.heappush(self._due, (account.end_s + delay_s, key, delay_s))
        if delay_s == SETTLE_S:
            account.sighting = None
            if not (account.confirmed and account.person):
                self._window.remove(key)

    def _decide(self, key: int) -> None:
        window, account = self._window, self._accounts.get(key)
        if (
            key not in window.rows
            or account is None
            or account.is_done
            or self.reporter.is_dismissed(account)
        ):
            return
        for sighting, each in self.open.items():
            if each.key in window.rows and not each.is_done:
                window.extend(window.rows[each.key], sighting.end_s, sighting.distinct_spans)
        (recent, whole), people, row = self._counted(), self._follower.people, window.rows[key]
        now = Situation(window, recent, whole, people, self._rules, self._cameras, self._time_s)
        self._apply(assign(now, row), row)

    def _counted(self) -> tuple[Population, Population]:
        """Of the sightings that are not settled, and of all. Small changes are not followed."""
        window, sightings, last = self._window, self._window.sightings, self._populations
        period_s = self._time_s - SETTLE_S, self._time_s + SETTLE_S
        recent = len(sightings.clear_rows(period_s))
        if (
            last is None
            or window.changes > _STALE_SHARE * recent
            or abs(last[0].period_s[0] - period_s[0]) > _STALE_SHARE * SETTLE_S
            or len(last[0].gap_log_ratios) != len(window.cameras)
        ):
            walks, window.changes = self._known_walks(tuple(window.cameras)), 0
            count = partial(Population.of, sightings, window.person, walks)
            own = count(period_s)
            is_all = recent == len(sightings.clear_rows(ALWAYS))
            last = self._populations = own, own if is_all else count(ALWAYS)
        return last

    def _apply(self, assignment: Assignment, subject: int) -> None:
        """Make the difference from the last result: sightings move first, then people merge."""
        window, merges = self._window, []
        for row in assignment.unmatched:
            self._give(row, None)
        for cluster in assignment.clusters:
            person = cluster.people[0] if cluster.people else self._add_person(cluster.rows)
            for row in cluster.rows if person else ():
                if window.person[row] not in cluster.people:
                    evidence = assignment.evidence.get(person or 0) if row == subject else None
                    self._give(row, person, evidence=evidence)
            merges += [(cluster.people[0], former) for former in cluster.people[1:]]
        for person, former in merges:
            self._follower.merge(person, former)
            self._note_merge(former, person)

    def _add_person(self, rows: list[int]) -> int | None:
        if self._rules.known_only:
            return None
        first = next(row for row in rows if self._window.sightings.clarity[row] >= CLEAR)
        if (person := self.reporter.add_person(self._account(first))) is not None:
            self._give(first, person, is_new=True)
        return person

    def _give(
        self, row: int, person: int | None, *, is_new: bool = False, evidence: float | None = None
    ) -> None:
        window = self._window
        if window.person[row] != (person or NOBODY):
            window.person[row], window.pending[row] = person or NOBODY, False
            window.changes += 1
            account = self._account(row)
            self.reporter.give(account, person, is_new=is_new, evidence=evidence)
            account.done_s = min(account.done_s, account.start_s - 1)
            self.reporter.store(account)

    def _account(self, row: int) -> Account:
        window, sightings = self._window, self._window.sightings
        if (account := self._accounts.get(key := int(window.keys[row]))) is None:
            camera, (start_s, end_s) = sightings.camera[row], sightings.times_s[row].tolist()
            account = Account(key, window.cameras[camera], start_s, end_s, is_stored=True)
            account.person = max(int(window.person[row]), 0) or None
            self._accounts[key] = account
            heapq.heappush(self._due, (end_s + SETTLE_S, key, SETTLE_S))
        return account

    def _hear(self, news: News) -> None:
        window, reporter = self._window, self.reporter
        for former, person in news.merged.items():
            self._note_merge(former, person)
        for person in sorted(news.forgotten):
            self._forget(person)
        for held in news.held:
            person, account = self._follower.resolve(held.person), self._accounts.get(held.key)
            if account and not (account.ended or account.is_done) and held.key in window.rows:
                row = window.rows[held.key]  # It has been seen for longer than is stored.
            else:
                row = window.put(held)
            window.person[row], window.certain[row], window.pending[row] = (
                person,
                held.certain,
                False,
            )
            if account and account.confirmed and reporter.person_of(account) != person:
                reporter.give(account, person, is_new=False)
        for key in news.gone:
            account = self._accounts.get(key)
            if not account or (account.ended and account.person):
                window.remove(key)

    def _note_merge(self, former: int, person: int) -> None:
        self._window.person[rows := self._window.rows_of(former)] = person
        for key in self._window.keys[rows].tolist():  # If the merge is undone, that is a revision.
            if (account := self._accounts.get(key)) and account.person:
                account.person = person
        self.reporter.tell_of_person(self._time_s, person, former)

    def _forget(self, person: int) -> None:
        for account in (*self._accounts.values(), *self._presence.accounts.values()):
            if self.reporter.person_of(account) == person:
                # It is done, or it would be stored again at once, as someone new.
                account.state, account.person, account.done_s = "unknown", None, math.inf
                account.sighting = None
        for key in self._window.keys[self._window.rows_of(person)].tolist():
            self._window.remove(key)
        self.reporter.tell_of_person(self._time_s, person)
