"""The one way to a gallery's database, so that a dead server never holds up a camera."""

import math
import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.gallery.storage.changes import Change, Merge, Seen
from lssl_edge.gallery.storage.database import AwayError, Database
from lssl_edge.gallery.storage.delivery import check_room, deliver
from lssl_edge.gallery.storage.outbox import Outbox

T = TypeVar("T")

_TIMEOUT_S = 0.2  # How long a camera waits for a server, a lock or a long job.
_DISK_TIMEOUT_S = 30.0  # A file that is merely slow is waited for: the outbox is on that disk.
_SILENCE_S = 5.0  # No answer for this long is an outage.
_CLOSE_WAIT_S = 15.0  # A server restarts in less.
_LOOK_EVERY_S, _RETRY_S = 0.02, 0.5


class DeliveryQueue:
    """Runs jobs on the database in order, on a thread of its own. Each sends what waits first.

    Changes wait in memory and, once they are held up, in the outbox. Any thread may call this.
    """

    def __init__(self, db: Database, *, writable: bool) -> None:
        self.db, self.writable = db, writable
        self.edits = 0
        """How many edits users have made through this queue."""
        self.in_memory = not (db.remote or db.path)
        self.outbox = None if self.in_memory else Outbox(db)
        self._lock, self._turn = threading.RLock(), threading.Lock()
        self._pending: dict[object, Change] = {}
        self._unsaved: dict[object, Change] = {}  # those that are not in the outbox either
        self._saves = 0  # how often the outbox has been written since it was last empty
        self._fault: str | None = None
        self._began_at, self._is_long = math.inf, False  # of the job under way
        self._lacks_room = self._closed = False
        self._process = os.getpid()
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        # Unlike an executor's, this thread does not keep a process alive.
        self._thread = threading.Thread(target=self._serve, name="lssl-edge gallery", daemon=True)
        if not self.in_memory:
            self._thread.start()

    @property
    def pending(self) -> int:
        """How many changes the database is not known to have."""
        return len(self._pending)

    @property
    def outage(self) -> str | None:
        """Why the database cannot be reached, or None while it can."""
        return self._fault or self._silence()

    def put(self, change: Change) -> None:
        """Queue a change for the next job. It replaces an older version of itself."""
        self.check_writable()
        slot = object() if isinstance(change, Merge) else (type(change), change.key)
        with self._lock:
            for changes in (self._pending, self._unsaved):
                if isinstance(change, Seen) and isinstance(older := changes.get(slot), Seen):
                    changes[slot] = change.after(older)
                else:
                    changes[slot] = change

    def commit(self, seen: Seen, question: Callable[[Database], T], otherwise: T) -> T | None:
        """Save a sighting now, and then `ask_briefly`. If that gives no answer, the sighting goes
        into the outbox; if that fails too, it is given up, and the result is None."""
        slot = Seen, seen.key
        older = self._pending.get(slot)
        self.put(seen)
        answer = self.ask_briefly(question, otherwise)
        with self._lock:
            if slot not in self._pending or self.save_locally():
                return answer
            del self._pending[slot], self._unsaved[slot]
            if older is not None:
                self.put(older)
            self._lacks_room = True
        return None

    def save_locally(self) -> bool:
        """Put what waits in the outbox. False if the disk refuses: it then waits in memory."""
        with self._lock, suppress(OSError):
            if self.outbox and self._unsaved:
                self.outbox.append(self._unsaved.values())
                self._unsaved.clear()
                self._saves += 1
        return not self._unsaved

    def submit(self, job: Callable[[Database], T], *, is_long: bool = False) -> Future[T]:
        """Queue a job. A camera does not wait for the end of one that `is_long`."""
        future: Future[T] = Future()

        def run() -> None:
            with self._turn:
                self._began_at = time.monotonic()
                try:
                    self._send()
                    self._is_long = is_long
                    result, self._fault = job(self.db), None
                except BaseException as error:
                    if isinstance(error, AwayError):
                        self._fault = self._fault or str(error)
                    return future.set_exception(error)
                finally:
                    self._began_at, self._is_long = math.inf, False
            return future.set_result(result)

        self.check_open()  # After a fork, the lock may be held for ever.
        with self._lock:  # No job may be queued behind the closing.
            self.check_open()
            if not self.in_memory:
                self._jobs.put(run)
                return future
        run()
        return future

    def ask(self, job: Callable[[Database], T]) -> T:
        """Wait for the answer, however long it takes. It raises while the database is away."""
        return self.submit(job, is_long=True).result()

    def ask_briefly(self, job: Callable[[Database], T], otherwise: T) -> T:
        """The answer, or `otherwise` if the database is away, held up or closed."""
        if self._is_held_up(math.inf):
            return otherwise
        return self._answer(job, otherwise, self.wait_briefly)

    def ask_unless_away(self, job: Callable[[Database], T], otherwise: T) -> T:
        """The answer of a database that may be slow, or `otherwise` if it is away or closed."""
        return self._answer(job, otherwise, self.wait_unless_away)

    def wait_briefly(self, future: Future[Any]) -> bool:
        """Whether a job ends within the time that a camera can wait."""
        since = time.monotonic()
        while not (future.done() or self.outage or self._is_held_up(since)):
            futures.wait([future], _LOOK_EVERY_S)
        return future.done()

    def wait_unless_away(self, future: Future[Any]) -> bool:
        """Whether a job ends, well or not, before the database has fallen silent."""
        while not (future.done() or self._silence()):
            futures.wait([future], _LOOK_EVERY_S)
        return future.done()

    def close(self, last_job: Callable[[Database], None]) -> None:
        """Save what waits: in the database if it is back soon, or else in the outbox."""
        if self._closed or self._is_forked:  # After a fork, the connection is still the parent's.
            return
        try:
            deadline, sent = time.monotonic() + _CLOSE_WAIT_S, self.submit(lambda db: None)
            self.wait_briefly(sent)
            while self._pending and time.monotonic() < deadline:
                if sent.done():
                    with suppress(AwayError):
                        sent.result()
                    sent = self.submit(lambda db: None)
                self.save_locally()
                time.sleep(_RETRY_S if self.outage else _LOOK_EVERY_S)
            if sent.done() and not self.outage:
                sent.result()
                with suppress(AwayError, futures.TimeoutError):
                    self.submit(last_job).result(_CLOSE_WAIT_S)
            if not self.save_locally():
                raise LsslEdgeError(f"{self.pending} changes could not be saved. {self.outage}")
        finally:
            with self._lock:
                self._closed = True
            self._jobs.put(self.db.close)
            self._jobs.put(None)
            self._serve() if self.in_memory else self._thread.join(_TIMEOUT_S)

    def check_writable(self) -> None:
        """Refuse a gallery that is closed or was opened to be read."""
        if not self.writable:
            raise InputError(f"{self.db.name}: was opened to be read. Open it with mode='edit'.")
        self.check_open()

    def check_open(self) -> None:
        """Refuse a gallery that is closed, or belongs to another process."""
        if self._closed:
            raise InputError(f"{self.db.name}: has been closed. Open it again.")
        if self._is_forked:
            raise InputError(
                f"{self.db.name}: was opened before this process was forked, and its connection "
                "cannot be shared. Open the gallery, or make the Reidentifier, in each process."
            )

    @property
    def _is_forked(self) -> bool:
        return os.getpid() != self._process and not self.in_memory

    def _silence(self) -> str | None:
        if time.monotonic() - self.db.asked_at <= _SILENCE_S:
            return None
        if self.db.blocked:
            return f"{self.db.name}: another program has locked it. Changes wait."
        return f"{self.db.name}: does not answer." if self.db.remote else None

    def _answer(
        self, job: Callable[[Database], T], otherwise: T, wait: Callable[[Future[T]], bool]
    ) -> T:
        with suppress(AwayError):
            if not (self._closed or self.outage) and wait(answer := self.submit(job)):
                return answer.result()
        return otherwise

    def _is_held_up(self, since: float) -> bool:
        """The timeout runs from the start of the job in the way, so that waits do not add up."""
        is_disk = not (self.db.remote or self.db.blocked or self._is_long)
        waited_s = time.monotonic() - min(since, self._began_at)
        return waited_s > (_DISK_TIMEOUT_S if is_disk else _TIMEOUT_S)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()
            del job  # Free its result, which can be large.

    def _send(self) -> None:
        with self._lock:
            sent, saves = dict(self._pending), self._saves
        deliver(self.db, list(sent.values()))
        with self._lock:
            for slot, change in sent.items():
                if self._pending.get(slot) is change:
                    del self._pending[slot]
                    self._unsaved.pop(slot, None)
            if self.outbox and self._saves:
                self._erase_delivered(self.outbox, all_arrived=saves == self._saves)
        if self._lacks_room:  # Otherwise a job with nothing to send would end the outage.
            check_room(self.db)
            self._lacks_room = False

    def _erase_delivered(self, outbox: Outbox, *, all_arrived: bool) -> None:
        """The outbox holds crops, which `forget` could not reach there."""
        if all_arrived or not self._pending:
            outbox.clear()
            self._saves = 0
        else:
            with suppress(OSError):
                outbox.replace(self._pending.values())
                self._unsaved.clear()
