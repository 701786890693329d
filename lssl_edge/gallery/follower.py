"""What a camera loop knows of a gallery: the templates in its matching window, and their people."""

import math
import secrets
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial

from lssl_edge.gallery import retention
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.pull import Changed, Profile, Puller, StoredTemplate, Update
from lssl_edge.gallery.records import FIRST_PROVISIONAL, storable
from lssl_edge.gallery.storage import places
from lssl_edge.gallery.storage.changes import Merge, Seen
from lssl_edge.gallery.storage.database import AwayError, Database
from lssl_edge.gallery.storage.writes import current_id

_SYNC_EVERY_S = 0.5
_EXPIRE_EVERY_S = 60.0
_SCRUB_EVERY_S = 3600.0  # One that fails has kept other devices waiting, so it is not tried often.
_SLACK_S = 60.0  # The period that is held moves in steps of this, or of an eighth of the window.


@dataclass
class News:
    """What users and other devices have done, and where the database has refused a change."""

    merged: dict[int, int] = field(default_factory=dict)
    """From each number that went out of use to the one that replaced it."""
    forgotten: list[int] = field(default_factory=list)
    held: list[StoredTemplate] = field(default_factory=list)
    """The templates that are new or have changed."""
    gone: list[int] = field(default_factory=list)
    """The keys of those that have been erased, or have left the window."""


class Follower:
    """Sends a loop's changes and fetches everyone's, twice a second and in the background.

    The loop's own changes take effect here at once. One thread at a time may change it.
    """

    def __init__(self, queue: DeliveryQueue, embedder: Embedder, window_s: float) -> None:
        self.people: dict[int, Profile] = {}
        self.places: list[Place] = queue.ask_unless_away(places.places, [])
        self._queue, self._window_s = queue, window_s
        self._puller = Puller(embedder, sheds=queue.in_memory)
        self._successors: dict[int, int] = {}
        self._outside: set[int] = set()  # the people who have left the period
        self._period_s = math.inf, -math.inf
        self._times_s: dict[str, float] = {}  # each camera's latest, since the period was chosen
        self._lag_s: float | None = None  # of the footage's clock behind `time.monotonic`
        self._running: Future[Update] | None = None
        # What had changed here when the running pull began, and what has since.
        self._sent, self._ahead = Changed(), Changed()
        self._edits = queue.edits
        self._is_due = self._has_jumped = False
        self._synced_at = self._expired_at = self._scrubbed_at = time.monotonic()

    def resolve(self, person: int) -> int:
        """A person's number after the merges that are known here."""
        while person in self._successors:
            person = self._successors[person]
        return person

    def counts(self, person: int) -> bool:
        """Whether this is known here as the present number of someone who is not dismissed."""
        profile = self.people.get(person)
        return person in self._outside if profile is None else not profile.dismissed

    def put(self, seen: Seen) -> None:
        """Queue a sighting; the next `sync` saves it."""
        self._queue.put(_storable(seen))
        self._ahead.keys.add(int(seen.key))

    def add_person(self, seen: Seen) -> int | None:
        """Give a sighting to someone new, durably, and return their number. None if it cannot be
        saved. While the database is away the number is provisional, and is later merged."""
        number = FIRST_PROVISIONAL + secrets.randbelow(9 * FIRST_PROVISIONAL)
        seen = _storable(replace(seen, person=number))
        person: int | None = number
        if person := self._queue.commit(seen, partial(current_id, person=number), person):
            self.people[person] = Profile()
            self._ahead.keys.add(seen.key)
            self._ahead.people.add(person)
        return person

    def merge(self, keep: int, other: int) -> None:
        """Queue the merge of two people."""
        keep, other = self.resolve(int(keep)), self.resolve(int(other))
        if keep == other:
            return
        self._queue.put(Merge(keep, other))
        kept, gone = self.people.get(keep, Profile()), self.people.pop(other, Profile())
        first_s, apart = min(kept.first_s, gone.first_s), kept.apart | gone.apart
        name, role = kept.name or gone.name, kept.stated_role or gone.stated_role
        self.people[keep] = replace(kept, name=name, role=role, apart=apart, first_s=first_s)
        self._successors[other] = keep
        self._outside.discard(other)
        self._ahead.people.add(other)

    def note_time(self, camera: str, time_s: float) -> None:
        """Keep the period that is held around the footage's time."""
        self._times_s[camera], self._lag_s = time_s, time.monotonic() - time_s
        (since_s, until_s), window_s = self._period_s, self._window_s
        if since_s <= time_s - window_s and time_s + window_s <= until_s:
            return
        self._is_due = True
        self._has_jumped |= not since_s <= time_s <= until_s
        first_s, last_s = min(self._times_s.values()), max(self._times_s.values())
        reach_s = window_s + min(window_s / 8, _SLACK_S)
        self._period_s, self._times_s = (first_s - reach_s, last_s + reach_s), {camera: time_s}

    def sync(self, *, wait: bool = False) -> Iterable[News]:
        """Call it for every frame. With `wait` it exchanges changes now, if it can.

        It waits so by itself for a whole new period; and briefly when the period has moved, or a
        user has made an edit through the same gallery.
        """
        queue, now = self._queue, time.monotonic()
        is_due = self._is_due or self._edits != queue.edits
        if self._running and self._has_ended(self._running, wait=wait, is_due=False):
            yield self._finish(self._running)
        is_late = now - self._synced_at >= _SYNC_EVERY_S
        if is_late and (self._running or queue.outage):
            self._synced_at = now
            queue.save_locally()
        if not self._running and (wait or is_late or (is_due and not queue.outage)):
            self._running = self._start(now)
            if self._has_ended(self._running, wait=wait, is_due=is_due):
                yield self._finish(self._running)
            self._has_jumped = False
        if wait and queue.outage:
            queue.save_locally()

    def _has_ended(self, running: Future[Update], *, wait: bool, is_due: bool) -> bool:
        if wait or (self._has_jumped and not self._queue.outage):
            self._queue.wait_unless_away(running)
        elif is_due:
            self._queue.wait_briefly(running)
        return running.done()

    def _start(self, now: float) -> Future[Update]:
        # Retention follows the footage's clock, so that old footage's people outlast their visit.
        footage_s = min(time.time(), math.inf if self._lag_s is None else now - self._lag_s)
        expires = self._queue.writable and now - self._expired_at >= _EXPIRE_EVERY_S
        scrubs = expires and now - self._scrubbed_at >= _SCRUB_EVERY_S
        self._expired_at = now if expires else self._expired_at
        self._scrubbed_at = now if scrubs else self._scrubbed_at
        self._synced_at, self._edits, self._is_due = now, self._queue.edits, False
        period_s, own = self._period_s, self._ahead
        self._sent, self._ahead = own, Changed()

        def job(db: Database) -> Update:
            if expires:
                retention.expire(db, footage_s)
            if scrubs:
                retention.scrub_if_due(db)
            return self._puller.pull(db, period_s, own)

        return self._queue.submit(job, is_long=expires or period_s != self._puller.period_s)

    def _finish(self, running: Future[Update]) -> News:
        self._running, news, ahead = None, News(), self._ahead
        try:
            update = running.result()
        except AwayError:
            ahead.keys |= self._sent.keys
            ahead.people |= self._sent.people
            return news
        self.places = self.places if update.places is None else update.places
        for person, profile in update.people.items():
            if person not in ahead.people:
                self._successors.pop(person, None)  # The merge was refused, or has been undone.
                self._outside.discard(person)
                self.people[person] = profile
        for number, successor in update.former.items():
            self._retire(number, successor, news)
        for person in set(update.left) - ahead.people:
            if not self.people.pop(person, Profile()).dismissed:
                self._outside.add(person)
        news.held = [held for held in update.held if held.key not in ahead.keys]
        news.gone = [key for key in update.gone if key not in ahead.keys]
        return news

    def _retire(self, number: int, successor: int | None, news: News) -> None:
        profile = self.people.pop(number, None)
        was_merged_here = self._successors.pop(number, None) is not None
        self._outside.discard(number)
        if successor is None:
            news.forgotten.append(number)
            return
        if self.resolve(successor) == number:  # We have since merged them the other way round.
            del self._successors[successor]
            was_merged_here = False
        self._successors[number] = successor
        if not was_merged_here:
            news.merged[number] = self.resolve(successor)
        if profile is not None:
            self.people.setdefault(self.resolve(successor), profile)


def _storable(seen: Seen) -> Seen:
    """SQLite would take NumPy's numbers for bytes. A clock may have been set back."""
    return replace(
        seen,
        key=int(seen.key),
        person=seen.person and int(seen.person),
        camera=storable(seen.camera),
        start_s=float(seen.start_s),
        end_s=float(max(seen.start_s, seen.end_s)),
    )
