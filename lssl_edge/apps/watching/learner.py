"""`watch --learn`: when to try for a better model, and how the run comes to use it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lssl_edge.apps.watching.listener import Listener
from lssl_edge.apps.watching.notices import Notice
from lssl_edge.base.background import call_in_background
from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.files import PathLike
from lssl_edge.detection.footage import View
from lssl_edge.gallery import Gallery
from lssl_edge.identity.reidentifier import Reidentifier
from lssl_edge.identity.results import Results
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.metadata import STARTER, read_onnx

_JOB = "lssl_edge.training.improve:training_job"
# A model gains about as much from each doubling of its data, so the waits double too.
_FIRST_SIGHTINGS, _MOST_SIGHTINGS = 10, 2560
_LONGEST_WAIT_S = 3600.0  # so that corrections count on a quiet site too
# A change of model ends every sighting, so it waits for a moment when nobody is in view.
_QUIET_S = 2.0  # without a box on any camera, which is longer than most occlusions
_TIMEOUT_S = 20.0  # of footage, after which a site that is never quiet changes anyway


def model_to_begin_with(model: str | bytes, output: PathLike) -> str | bytes:
    """What an earlier run has learned, if it is there."""
    return str(output) if Path(output).exists() else model


class Learner(Listener):
    """Trains on `gallery` from time to time, and gives `reidentifier` each model that is better.

    `model` is the one that it runs now, and `output` holds the latest. `load` opens a model.
    """

    def __init__(
        self,
        reidentifier: Reidentifier,
        model: str | bytes,
        gallery: PathLike,
        output: PathLike,
        load: Callable[[bytes], Matcher] = Matcher,
    ) -> None:
        self.written: tuple[Path, ...] = ()
        """`output`, once this run has written it."""
        self._reidentifier, self._load = reidentifier, load
        self._gallery, self._output = gallery, Path(output)
        self._model = (
            model if isinstance(model, bytes) else b"" if model == STARTER else read_onnx(model)
        )
        self._next: Matcher | None = None
        self._news: deque[Notice] = deque()
        self._change: Notice | None = None  # It is told once it has been made.
        self._ending = threading.Event()
        self._thread = threading.Thread()
        self._sightings, self._wanted = 0, _FIRST_SIGHTINGS
        self._tried_at = time.monotonic()
        self._box_s = -math.inf
        self._waiting_from_s: dict[str, float] = {}

    def start(self, gallery: Gallery, cameras: Sequence[str]) -> None:
        if self._output.exists():
            self._news.append(self._notice("model_resumed", f"resuming with {self._output}."))

    def on_results(self, view: View | None, results: Results) -> None:
        self._sightings += sum(event.kind == "left" for event in results.events)
        if view is None:
            return
        self._box_s = view.frame.time_s if results else self._box_s
        if self._thread.is_alive() or self._reidentifier.gallery.outage:
            return
        is_late = time.monotonic() - self._tried_at > _LONGEST_WAIT_S
        if self._next:
            self._change_when_quiet(self._next, view.frame.camera, view.frame.time_s)
        elif is_late or self._sightings >= self._wanted:
            self._wanted = min(2 * self._wanted, _MOST_SIGHTINGS)
            self._sightings, self._tried_at = 0, time.monotonic()
            self._thread = threading.Thread(
                target=self._learn, args=[self._ending], name="lssl-edge learn"
            )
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
        if not (stop.is_set() or self._reidentifier.gallery.outage):
            self._learn(stop)
            self._tell_change()
        for notice in self.take_news():
            notify(notice)

    def _change_when_quiet(self, matcher: Matcher, camera: str, time_s: float) -> None:
        waited_s = abs(time_s - self._waiting_from_s.setdefault(camera, time_s))
        if time_s - self._box_s >= _QUIET_S or waited_s >= _TIMEOUT_S:
            self._reidentifier.change_model(matcher)
            self._next, self._waiting_from_s = None, {}
            self._tell_change()

    def _learn(self, stop: threading.Event) -> None:
        """A failure is told, and never ends the run."""
        try:
            figures = call_in_background(_JOB, self._gallery, self._model, self._output, stop=stop)
            if figures is None:
                return
            is_better, reason = figures.pop("is_better"), figures.pop("reason")
            if not is_better:
                self._news.append(self._notice("model_kept", f"the model stays: {reason}", figures))
                return
            self._model, self.written = read_onnx(self._output), (self._output,)
            self._next = self._load(self._model)
        except (LsslEdgeError, OSError) as error:
            message = f"could not learn this time: {error}"
            self._news.append(self._notice("learning_failed", message))
            return
        self._change = self._notice("model_learned", f"learned {self._output}: {reason}", figures)

    def _tell_change(self) -> None:
        if self._change:
            self._news.append(self._change)
            self._change = None

    def _notice(self, kind: str, message: str, figures: dict[str, Any] | None = None) -> Notice:
        return Notice(
            kind, time.time(), None, message, {"model": str(self._output), **(figures or {})}
        )
