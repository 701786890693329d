"""What a re-identifier reports: a result for each box, and events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lssl_edge.gallery.records import Role

State = Literal["undecided", "identified", "unknown", "unmatched", "dismissed"]
Kind = Literal[
    "new",
    "returned",
    "left",
    "merged",
    "revised",
    "forgotten",
    "unknown",
    "unmatched",
    "arrived",
    "departed",
    "crossed",
]


@dataclass(frozen=True)
class Result:
    """Who one box shows."""

    track: int
    """The re-identifier's own number, unique across cameras. It changes wherever it is in doubt."""
    state: State = "undecided"
    """`unknown`: not enrolled, under `known_only`. `unmatched`: seen without colour, or never
    clearly. `dismissed`: something that a user has said is no person."""
    person: int | None = None
    """The gallery's number, if the state is `identified`."""
    name: str | None = None


@dataclass(frozen=True)
class Event:
    """Something that was decided. docs/events.md says which fields each kind has."""

    kind: Kind
    time_s: float
    camera: str | None = None
    track: int | None = None
    person: int | None = None
    name: str | None = None
    evidence: float | None = None
    """`returned`: 2 means that one stranger in 100 matches a given person this well."""
    start_s: float | None = None
    """When the sighting or the visit began. For `left` and `departed`, `time_s` is its end."""
    former: int | None = None
    """`merged`: the number that has become `person`."""
    previous: int | None = None
    """`revised`: whom the sighting was given until now; None if it was unmatched. `person`
    is None if it is unmatched now. `arrived`: the number under which it was announced before."""
    role: Role | None = None
    """Of the person, for `arrived`, `departed` and `crossed`."""
    line: str | None = None
    direction: Literal["in", "out"] | None = None
    """`crossed`: which line, and which way."""


class Results(list[Result]):
    """One result for each box, in order, with what else was decided in the same call."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        super().__init__(results)
        self.events: list[Event] = []
        self.finished: dict[int, int | None] = {}
        """Each track that has ended, with its person. Revision lists a track again."""

    @property
    def merges(self) -> dict[int, int]:
        """From each number that went out of use to the one that replaced it."""
        return {e.former: e.person for e in self.events if e.former and e.person}
