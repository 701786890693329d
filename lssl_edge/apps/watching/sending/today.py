"""The day's figures for MQTT. They come from the gallery, so a restart does not reset them."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from lssl_edge.base.errors import LsslEdgeError
from lssl_edge.base.times import DAY_S, local_time, midnight
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.records import Role
from lssl_edge.gallery.storage import reads
from lssl_edge.gallery.visits import VISIT_GAP_S

# Counting a line reads the day's paths, so it is done this soon after a change, or else this late.
_SOON_S, _LATE_S = 3.0, 60.0


@dataclass(frozen=True)
class Figures:
    """Since midnight, by the footage's clock."""

    visitors: int = 0
    people: dict[str, tuple[Role, bool]] = field(default_factory=dict)
    """By name: their role, and whether a visit of theirs is under way."""
    lines: dict[str, tuple[int | None, int | None]] = field(default_factory=dict)
    """By name, for this run's cameras: the crossings inwards and outwards."""


class Today:
    """The camera loop sets its attributes, and the broker's thread asks for the figures."""

    def __init__(self, gallery: Gallery, cameras: Sequence[str]) -> None:
        self.time_s, self.is_stale, self.counted_at = 0.0, False, -math.inf
        self._gallery, self._cameras, self._figures = gallery, cameras, Figures()
        self._counted: list[Place] = []

    def figures(self) -> Figures:
        """While the database is away, the last ones stand."""
        gallery, now_s = self._gallery, self.time_s or time.time()
        since_s = midnight(local_time(now_s).date(), None)
        with suppress(LsslEdgeError):  # The camera loop reports a gallery that has gone.
            visitors = gallery.count_seen(since_s, now_s)
            named = gallery.queue.ask_briefly(reads.last_seen, None)
            if visitors is not None and named is not None:
                people = {
                    name: (role, last_s is not None and abs(now_s - last_s) <= VISIT_GAP_S)
                    for name, role, last_s in named
                }
                self._figures = replace(self._figures, visitors=visitors, people=people)
                self._count_lines(since_s)
        return self._figures

    def _count_lines(self, since_s: float) -> None:
        places = self._gallery.followed_places
        lines = [
            place for place in places if place.kind == "line" and place.camera in self._cameras
        ]
        waited_s = time.monotonic() - self.counted_at
        if lines != self._counted or waited_s > (_SOON_S if self.is_stale else _LATE_S):
            self._counted, self.is_stale, self.counted_at = lines, False, time.monotonic()
            until_s, counts = midnight(local_time(since_s + 1.5 * DAY_S).date(), None), {}
            for line in lines:
                total = self._gallery.visits(since_s=since_s, until_s=until_s, line=line.name).total
                counts[line.name] = total.crossed_in, total.crossed_out
            self._figures = replace(self._figures, lines=counts)
