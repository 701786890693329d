"""A bounded queue with a thread of its own, so that no receiver can hold up a camera."""

import threading
import time
from collections import deque
from typing import Protocol

from lssl_edge.apps.watching.notices import Notice
from lssl_edge.base.limits import MAX_WAITING_EVENTS
from lssl_edge.base.text import counted

TIMEOUT_S = 10.0
"""How long a receiver may take to answer."""

_IDLE_S = 0.25  # How often an idle receiver is tended, which is how late a state may be.
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 8.0
_FINISH_WAIT_S = 5.0  # Docker kills a container ten seconds after asking it to stop.
_REPORT_EVERY_S = 60.0


class UnreachableError(Exception):
    """The receiver cannot take an event now, but may later."""


class RefusedError(Exception):
    """The receiver will never take this event or, if there is none, its states."""


class Receiver(Protocol):
    """One destination. All its methods are called in the queue's thread."""

    name: str
    """For messages: it holds no password."""

    def deliver(self, payload: bytes | None) -> None:
        """Send one event and wait until it has arrived. None only keeps the connection alive."""

    def close(self) -> None:
        """Take leave of the destination."""


class EventQueue:
    """Delivers in order, and at least once. When the queue is full, the oldest event is dropped."""

    def __init__(self, receiver: Receiver, capacity: int = MAX_WAITING_EVENTS) -> None:
        self._receiver, self._capacity = receiver, capacity
        self._waiting: deque[bytes] = deque()
        self._in_hand: bytes | None = None
        self._news: deque[Notice] = deque()
        self._changed, self._finishing = threading.Condition(), threading.Event()
        self._lost = False
        self._dropped, self._drop_cause, self._report_due_s = 0, "", 0.0
        self._thread = threading.Thread(target=self._run, name="lssl-edge events", daemon=True)
        self._thread.start()

    def send(self, payload: bytes) -> None:
        """Queue an event. It never waits."""
        with self._changed:
            if len(self._waiting) == self._capacity:
                self._waiting.popleft()
                self._drop(1, f"{self._capacity:,} newer ones were waiting")
            self._waiting.append(payload)
            self._changed.notify()

    def take_news(self) -> list[Notice]:
        """Outages, recoveries and, at most once a minute, how many events were dropped."""
        if self._dropped and time.monotonic() >= self._report_due_s:
            self._report_dropped()
        return [self._news.popleft() for _ in range(len(self._news))]

    def finish(self) -> None:
        """Give what still waits a few seconds, unless the receiver is away; drop the rest."""
        with self._changed:
            self._finishing.set()
            self._changed.notify()
        self._thread.join(_FIRST_WAIT_S * 4 if self._lost else _FINISH_WAIT_S)
        self._report_dropped()
        with self._changed:
            self._drop(len(self._waiting) + (self._in_hand is not None), "the run ended first")
            self._waiting.clear()
        self._report_dropped()

    def _run(self) -> None:
        wait_s = _FIRST_WAIT_S
        while True:
            last_try = self._finishing.is_set()
            with self._changed:
                if self._in_hand is None:
                    self._changed.wait_for(
                        lambda: self._waiting or self._finishing.is_set(), _IDLE_S
                    )
                    self._in_hand = self._waiting.popleft() if self._waiting else None
            idle = self._in_hand is None
            if self._deliver():
                wait_s = _FIRST_WAIT_S
                if last_try and idle:
                    break
            elif last_try:
                break
            else:
                self._finishing.wait(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
        self._receiver.close()

    def _deliver(self) -> bool:
        """Whether the receiver answered."""
        try:
            self._receiver.deliver(self._in_hand)
        except UnreachableError as error:
            if not self._lost:
                self._tell("receiver_lost", f"{error}. Events wait, and it is tried again.")
            self._lost = True
            return False
        except RefusedError as error:
            if self._in_hand is None:
                self._tell("receiver_refused", f"{error}.")
            else:
                self._drop(1, str(error))
        if self._lost:
            self._tell("receiver_back", "answers again.")
        self._in_hand, self._lost = None, False
        return True

    def _drop(self, count: int, cause: str) -> None:
        with self._changed:
            self._dropped, self._drop_cause = self._dropped + count, cause

    def _report_dropped(self) -> None:
        with self._changed:
            count, self._dropped = self._dropped, 0
        if count:
            self._report_due_s = time.monotonic() + _REPORT_EVERY_S
            message = f"{counted(count, 'event')} dropped: {self._drop_cause}."
            self._tell("dropped", message, count=count)

    def _tell(self, kind: str, message: str, **details: int) -> None:
        name = self._receiver.name
        self._news.append(
            Notice(kind, time.time(), None, f"{name}: {message}", {"receiver": name, **details})
        )
