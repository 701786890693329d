"""Several recorded cameras on several cores, with the results and the order that one would give.

One thread reads the feed, and hands each frame to its camera's worker. Everything that the caller
would have seen meanwhile goes through one queue, as steps that the caller's thread takes in turn.
"""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from queue import Empty, Queue
from typing import Generic, TypeVar, cast

from lssl_edge.sources.feed import Feed
from lssl_edge.sources.frame import Frame, Health, Notify
from lssl_edge.sources.playlist import Processed

_Result = TypeVar("_Result")
_Answer = TypeVar("_Answer")

_POLL_S = 0.02
_AHEAD = 6  # frames for each worker: a network runs on about one in so many, and then takes long


def map_frames(
    function: Callable[[Frame], _Result],
    feed: Feed,
    notify: Notify,
    stop: threading.Event,
    threads: int,
) -> Generator[_Result, None, None]:
    """`function` of each frame of `feed`. It is given each camera's frames one by one, in order.

    `notify` and the feed's `processed` are called, and errors are raised, in the caller's thread.
    A live camera is not read ahead, since its newest frame would then wait behind older ones.
    """
    threads = min(threads, len(feed.playlists))
    if feed.live or threads < 2:
        with closing(feed.frames(notify, stop)) as frames:
            yield from map(function, frames)
        return
    with ExitStack() as stack:
        workers = [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(threads)]
        worker_of = dict(zip(feed.cameras, cycle(workers), strict=False))
        reader = _Reader(
            feed, notify, lambda frame: worker_of[frame.camera].submit(function, frame), threads
        )
        stack.callback(reader.close)
        while (step := reader.steps.get()) is not None:
            if isinstance(step, BaseException):
                raise step
            if not isinstance(step, Future):
                step()
            elif stop.is_set():
                return
            else:
                yield step.result()


class _Reader(Generic[_Result]):
    """Reads a feed in a thread. It stands in for the gallery, which it asks through the caller."""

    def __init__(
        self, feed: Feed, notify: Notify, submit: Callable[[Frame], Future[_Result]], workers: int
    ) -> None:
        self.steps: Queue[Future[_Result] | Callable[[], None] | BaseException | None]
        """A frame's result, a call to make, an error, or the end."""
        self.steps = Queue(_AHEAD * workers)
        self._notify, self._submit = notify, submit
        self._processed = cast("Processed", feed.processed)
        self._closed = threading.Event()
        feed = replace(feed, processed=feed.processed and self)
        self._thread = threading.Thread(target=self._read, args=(feed,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        while self._thread.is_alive():  # It may be waiting for room in the queue.
            with suppress(Empty):
                self.steps.get(timeout=_POLL_S)

    def recording_start(self, fingerprint: str, start_s: float) -> float:
        return self._ask(lambda: self._processed.recording_start(fingerprint, start_s))

    def free_from(self, cameras: Sequence[str], start_s: float, seconds: float) -> float:
        return self._ask(lambda: self._processed.free_from(cameras, start_s, seconds))

    def begin(self, camera: str, fingerprint: str, start_s: float, seconds: float) -> None:
        self._ask(lambda: self._processed.begin(camera, fingerprint, start_s, seconds))

    def _ask(self, question: Callable[[], _Answer]) -> _Answer:
        """Wait until the caller has taken every earlier step, and this one."""
        answer: Future[_Answer] = Future()

        def reply() -> None:
            try:
                answer.set_result(question())
            except Exception as error:  # The feed decides which errors end it.
                answer.set_exception(error)

        self.steps.put(reply)
        while not wait([answer], _POLL_S).done:
            if self._closed.is_set():
                raise CancelledError
        return answer.result()

    def _read(self, feed: Feed) -> None:
        try:
            with closing(feed.frames(self._tell, self._closed)) as frames:
                for frame in frames:
                    self.steps.put(self._submit(frame))
            self.steps.put(None)
        except BaseException as error:
            self.steps.put(error)

    def _tell(self, health: Health) -> None:
        self.steps.put(partial(self._notify, health))
