"""Who was seen during one run: the closing summary."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from lssl_edge.apps.watching.per_person import PerPerson
from lssl_edge.base.text import counted
from lssl_edge.identity.results import Event
from lssl_edge.identity.window import SETTLE_S

_REVISABLE_S = 2 * SETTLE_S  # The margin is for a camera whose clock is ahead of the others'.


@dataclass(frozen=True)
class Visitor:
    """One person's sightings during the run."""

    person: int
    name: str | None
    sightings: int
    seen_s: float
    """The sightings' summed length."""
    first_s: float
    last_s: float
    cameras: tuple[str, ...]

    def joined(self, other: "Visitor") -> "Visitor":
        return Visitor(
            self.person,
            self.name or other.name,
            self.sightings + other.sightings,
            self.seen_s + other.seen_s,
            min(self.first_s, other.first_s),
            max(self.last_s, other.last_s),
            tuple(sorted({*self.cameras, *other.cameras})),
        )


@dataclass(frozen=True)
class Summary:
    """What one run of `watch` saw and wrote."""

    people: tuple[Visitor, ...]
    """In order of first appearance, after all merges."""
    unknown: int
    """Sightings of people who are not enrolled, under `known_only`."""
    unmatched: int
    """Sightings that could not be matched, as at night."""
    visits: int
    """Those of `people` that have `departed`."""
    frames: int
    files: tuple[Path, ...] = ()
    detector: str | None = None
    """None if every camera's boxes were listed."""

    @property
    def sightings(self) -> int:
        return sum(visitor.sightings for visitor in self.people)

    @property
    def headline(self) -> str:
        """Such as `10 people, 19 sightings`."""
        parts = [counted(len(self.people), "person", "people"), counted(self.sightings, "sighting")]
        parts += [counted(self.unknown, "unknown sighting")] * bool(self.unknown)
        parts += [counted(self.unmatched, "unmatched sighting")] * bool(self.unmatched)
        return ", ".join(parts)

    def as_json(self) -> dict[str, Any]:
        """The last line of `watch --json`."""
        people = [
            {key: round(v, 3) if isinstance(v, float) else v for key, v in vars(visitor).items()}
            for visitor in self.people
        ]
        return {
            "event": "summary",
            "frames": self.frames,
            "detector": self.detector,
            "sightings": self.sightings,
            "visits": self.visits,
            "unknown": self.unknown,
            "unmatched": self.unmatched,
            "people": people,
            "files": [str(path) for path in self.files],
        }


class SummaryBuilder:
    """Adds up events. It holds a few numbers for each person, until they are forgotten."""

    def __init__(self, resolve: Callable[[int], int | None]) -> None:
        self._resolve = resolve
        self._visitors = PerPerson(Visitor.joined)
        self._without_person = {"unknown": 0, "unmatched": 0}
        self._visits = 0
        self._names: dict[int, str] = {}  # that merges have given
        # For each camera, the sightings that may yet be revised, by their last track.
        self._revisable: dict[str | None, OrderedDict[int | None, Event]] = defaultdict(OrderedDict)

    def add(self, event: Event) -> None:
        own = self._revisable[event.camera]
        if event.kind in ("left", "unmatched"):
            own[event.track] = event
            while event.time_s - next(iter(own.values())).time_s > _REVISABLE_S:
                self._count(own.popitem(last=False)[1], self._resolve)
        elif event.kind == "revised" and event.track is not None and event.track in own:
            own[event.track] = event
        elif event.kind == "departed":
            self._visits += 1
        elif event.kind == "unknown":
            self._without_person["unknown"] += 1
        elif event.kind == "merged" and event.former is not None and event.person is not None:
            if former := self._visitors.get(event.former):
                self._visitors[event.former] = replace(former, person=event.person, name=event.name)
            if event.name:
                self._names[event.person] = event.name
        self._visitors.follow(event)

    def summary(self, frames: int) -> Summary:
        resolve = cache(self._resolve)
        for own in self._revisable.values():
            while own:
                self._count(own.popitem(last=False)[1], resolve)
        people = tuple(sorted(self._visitors.values(), key=lambda v: (v.first_s, v.person)))
        unknown, unmatched = self._without_person.values()
        return Summary(people, unknown, unmatched, self._visits, frames)

    def _count(self, event: Event, resolve: Callable[[int], int | None]) -> None:
        if event.person is None or event.start_s is None:
            self._without_person["unmatched"] += 1
        elif (person := resolve(event.person)) is not None:
            start_s, end_s, cameras = event.start_s, event.time_s, (event.camera or "",)
            name, seen_s = self._names.get(person, event.name), max(end_s - start_s, 0.0)
            self._visitors.add(person, Visitor(person, name, 1, seen_s, start_s, end_s, cameras))
