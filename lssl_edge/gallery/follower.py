"""What a camera loop knows of a gallery: the templates in its matching window, and their people."""

import math
import secrets
import time
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from lssl_edge.gallery import retention
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.pull import Held, Profile, Puller, Update
from lssl_edge.gallery.records import FIRST_PROVISIONAL
from lssl_edge.gallery.storage.changes import Merge, Seen
from lssl_edge.gallery.storage.database import AwayError, Database
from lssl_edge.gallery.storage.writes import current_id

_SYNC_EVERY_S = 0.5
_EXPIRE_EVERY_S = 60.0
_SCRUB_EVERY_S = 3600.0  # One that fails has kept other devices waiting, so it is not tried often.
_SLACK = 0.125  # of the window, by which the period that is held reaches further than it must


@dataclass
class News:
    """What users and other devices have done, and where the database has refused a change."""

    merged: dict[int, int] = field(default_factory=dict)
    """From each number that went out of use to the one that replaced it."""
    forgotten: list[int] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    """The templates that are new or have changed."""
    gone: list[int] = field(default_factory=list)
    """The keys of those that have been erased, or have left the window."""


class Follower:
    """Sends a loop's changes and fetches everyone's, twice a second and in the background.

    The loop's own changes take effect here at once. One thread at a time may change it.
    """

    def __init__(self, queue: DeliveryQueue, embedder: Embedder, window_s: float) -> None:
        self.people: dict[int, Profile] = {}
        self._queue, self._window_s = queue, window_s
        self._puller = Puller(embedder, sheds=queue.in_memory)
        self._successors: dict[int, int] = {}
        self._period_s = math.inf, -math.inf
        self._times_s: dict[str, float] = {}  # each camera's latest, since the period was chosen
        self._running: Future[Update] | None = None
        # What has changed here since the running pull began: sightings, and people merged away.
        self._keys_ahead: set[int] = set()
        self._people_ahead: set[int] = set()
        self._is_due = False
        self._synced_at = self._expired_at = self._scrubbed_at = time.monotonic()

    def resolve(self, person: int) -> int:
        """A person's number after the merges that are known here."""
        while person in self._successors:
            person = self._successors[person]
        return person

    def put(self, seen: Seen) -> None:
        """Queue a sighting; the next `sync` saves it."""
        self._keys_ahead.add(seen.key)
        self._queue.put(seen)

    def add_person(self, seen: Seen) -> int | None:
        """Give a sighting to someone new, durably, and return their number. None if it cannot be
        saved. While the database is away the number is provisional, and is later merged."""
        number = FIRST_PROVISIONAL + secrets.randbelow(9 * FIRST_PROVISIONAL)
        self.put(replace(seen, person=number))
        real = self._queue.ask_briefly(partial(current_id, person=number), number)
        if real == number and not self._queue.save_locally():
            self._queue.withdraw(seen.key)
            return None
        if real is not None:
            self.people[real] = Profile()
            self._people_ahead.add(real)
        return real

    def merge(self, keep: int, other: int) -> None:
        """Queue the merge of two people."""
        apart = self.people.pop(other).apart | self.people[keep].apart
        self.people[keep] = replace(self.people[keep], apart=apart)
        self._successors[other] = keep
        self._people_ahead.add(other)
        self._queue.put(Merge(keep, other))

    def note_edit(self) -> None:
        """Have the next `sync` wait for what a user has just done through the same gallery."""
        self._is_due = True

    def note_time(self, camera: str, time_s: float) -> None:
        """Keep the period that is held around the footage's time."""
        self._times_s[camera] = time_s
        since_s, until_s = self._period_s
        first_s, last_s = min(self._times_s.values()), max(self._times_s.values())
        self._is_due |= not since_s <= time_s - self._window_s <= until_s - 2 * self._window_s
        if self._is_due or time_s > until_s - (1 + _SLACK / 2) * self._window_s:
            reach_s = (1 + _SLACK) * self._window_s
            self._period_s, self._times_s = (first_s - reach_s, last_s + reach_s), {camera: time_s}

    def sync(self, *, wait: bool = False) -> Iterable[News]:
        """Call it for every frame. With `wait` it exchanges changes now, however long it takes."""
        queue, now = self._queue, time.monotonic()
        waits, self._is_due = wait or (self._is_due and not queue.outage), False
        if self._running and (waits or self._running.done()):
            yield self._finish()
        if waits or now - self._synced_at >= _SYNC_EVERY_S:
            self._synced_at = now
            if self._running or queue.outage:
                queue.save_locally()
            self._running = self._running or self._start(now)
            if waits or self._running.done():
                yield self._finish()

    def _start(self, now: float) -> Future[Update]:
        # Retention follows the footage's clock, so that old footage's people outlast their visit.
        footage_s = min([time.time(), *self._times_s.values()])
        expires = self._queue.writable and now - self._expired_at >= _EXPIRE_EVERY_S
        scrubs = expires and now - self._scrubbed_at >= _SCRUB_EVERY_S
        self._expired_at = now if expires else self._expired_at
        self._scrubbed_at = now if scrubs else self._scrubbed_at
        period_s, keys, people = self._period_s, self._keys_ahead, self._people_ahead
        self._keys_ahead, self._people_ahead = set(), set()
        self._puller.expect(keys, people)

        def job(db: Database) -> Update:
            if expires:
                retention.expire(db, footage_s)
            if scrubs:
                retention.scrub_if_due(db)
            return self._puller.pull(db, period_s)

        return self._queue.submit(job, is_long=expires or period_s != self._puller.period_s)

    def _finish(self) -> News:
        running, self._running, news = self._running, None, News()
        assert running is not None
        with suppress(AwayError):
            update = running.result()
            for number, successor in update.former.items():
                self._retire(number, successor, news)
            for person, profile in update.people.items():
                if person not in self._people_ahead:
                    self._successors.pop(person, None)  # The database has refused our merge.
                    self.people[person] = profile
            for person in set(update.left) - self._people_ahead:
                self.people.pop(person, None)
            news.held = [held for held in update.held if held.key not in self._keys_ahead]
            news.gone = [key for key in update.gone if key not in self._keys_ahead]
        return news

    def _retire(self, number: int, successor: int | None, news: News) -> None:
        if (profile := self.people.pop(number, None)) is None:
            return
        if successor is None:
            news.forgotten.append(number)
            return
        if self.resolve(successor) == number:  # We have merged them the other way round.
            del self._successors[successor]
        self._successors[number] = successor
        news.merged[number] = self.resolve(successor)
        self.people.setdefault(self.resolve(successor), profile)
