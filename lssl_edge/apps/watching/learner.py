"""`watch --learn`: when to try for a better model, and how the run comes to use it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.notices import Notice
from lssl_edge.apps.watching.relay import Relay
from lssl_edge.base.background import call_in_background
from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.files import PathLike
from lssl_edge.detection.footage import View
from lssl_edge.gallery import Gallery
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.identity.results import Results
from lssl_edge.model.metadata import STARTER, read_onnx

_JOB = "lssl_edge.training.improve:training_job"
# A model gains about as much from each doubling of its data, so the waits double too.
_FIRST_SIGHTINGS, _MOST_SIGHTINGS = 10, 2560
_LONGEST_WAIT_S = 3600.0  # so that corrections count on a quiet site too


class Learner(Listener):
    """Trains on `gallery` from time to time, and gives its `relay` each model that is better.

    `output` holds the latest of them. If it exists, the run begins with it, and not with `model`.
    `begin` makes a re-identifier of a model, on that gallery.
    """

    def __init__(
        self,
        model: str | bytes,
        gallery: PathLike,
        output: PathLike,
        begin: Callable[[str | bytes], Reidentifier],
    ) -> None:
        self.written: tuple[Path, ...] = ()
        """`output`, once this run has written it."""
        self._gallery, self._output, self._begin = gallery, Path(output), begin
        model = str(self._output) if self._output.exists() else model
        self._model = (
            model if isinstance(model, bytes) else b"" if model == STARTER else read_onnx(model)
        )
        self.relay = Relay(begin(model))
        self._news: deque[Notice] = deque()
        self._change: Notice | None = None  # It is told when the relay has made it.
        self._ending = threading.Event()
        self._thread = threading.Thread()
        self._sightings, self._wanted = 0, _FIRST_SIGHTINGS
        self._tried_at = time.monotonic()

    def start(self, gallery: Gallery, cameras: Sequence[str]) -> None:
        if self._output.exists():
            self._news.append(self._notice("model_resumed", f"resuming with {self._output}."))

    def on_results(self, view: View | None, results: Results) -> None:
        self._sightings += sum(event.kind == "left" for event in results.events)
        if self._thread.is_alive() or self.relay.successor:
            return
        self._tell_change()
        is_late = time.monotonic() - self._tried_at > _LONGEST_WAIT_S
        if view and (is_late or self._sightings >= self._wanted) and not self.relay.gallery.outage:
            self._wanted = min(2 * self._wanted, _MOST_SIGHTINGS)
            self._sightings, self._tried_at = 0, time.monotonic()
            self._thread = threading.Thread(target=self._prepare_successor, name="lssl-edge learn")
            self._thread.start()

    def take_news(self) -> list[Notice]:
        return [self._news.popleft() for _ in range(len(self._news))]

    def finish(self) -> None:
        self._ending.set()
        if self._thread.is_alive():
            self._thread.join()
        self._tell_change()

    def learn_once_more(self, notify: Callable[[Notice], None], stop: threading.Event) -> None:
        """After the run, try with all that it has seen, unless `stop` is set."""
        if not (stop.is_set() or self.relay.gallery.outage):
            self._learn(stop)
            self._tell_change()
        for notice in self.take_news():
            notify(notice)

    def close(self) -> None:
        """End the training, and close the gallery."""
        self.finish()
        self.relay.close()

    def _prepare_successor(self) -> None:
        try:
            if self._learn(self._ending) and not self._ending.is_set():
                self.relay.successor = self._begin(self._model)
        except LsslEdgeError as error:
            self._change = None
            self._tell_failure(error)

    def _learn(self, stop: threading.Event) -> bool:
        """Whether there is a new model. A failure is told, and never ends the run."""
        try:
            figures = call_in_background(_JOB, self._gallery, self._model, self._output, stop=stop)
            if figures is None:
                return False
            is_better, reason = figures.pop("is_better"), figures.pop("reason")
            if not is_better:
                self._news.append(self._notice("model_kept", f"the model stays: {reason}", figures))
                return False
            self._model, self.written = read_onnx(self._output), (self._output,)
        except (LsslEdgeError, OSError) as error:
            self._tell_failure(error)
            return False
        self._change = self._notice("model_learned", f"learned {self._output}: {reason}", figures)
        return True

    def _tell_change(self) -> None:
        if self._change:
            self._news.append(self._change)
            self._change = None

    def _tell_failure(self, error: Exception) -> None:
        self._news.append(self._notice("learning_failed", f"could not learn this time: {error}"))

    def _notice(self, kind: str, message: str, figures: dict[str, Any] | None = None) -> Notice:
        return Notice(
            kind, time.time(), None, message, {"model": str(self._output), **(figures or {})}
        )
