"""The questions that a gallery answers."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lssl_edge.base.arrays import Floats, Image, Ints
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike
from lssl_edge.base.times import LAST_TIME_S
from lssl_edge.gallery import retention, visits
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.embedding import Embedder, PeopleIndex
from lssl_edge.gallery.export import write_export
from lssl_edge.gallery.follower import Follower
from lssl_edge.gallery.footage_log import FootageLog
from lssl_edge.gallery.records import Edit, Person, Sighting, Template, storable
from lssl_edge.gallery.storage import codec, history, reads, schema
from lssl_edge.gallery.storage.backup import write_backup
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.opening import Mode, open_database
from lssl_edge.gallery.storage.outbox import Outbox
from lssl_edge.gallery.storage.sqlite import Sqlite
from lssl_edge.gallery.storage.writes import current_id
from lssl_edge.gallery.visits import VISIT_GAP_S, Period, VisitReport
from lssl_edge.model.evidence import best_columns

if TYPE_CHECKING:
    from lssl_edge.model.matcher import Matcher

T = TypeVar("T")
Self = TypeVar("Self", bound="GalleryReader")

_PEOPLE_PER_READ = 50  # This bounds the crops in memory, and how long a writer waits.
_NUMBERS = range(2**63)


class GalleryReader:
    """The half of `Gallery` that changes nothing."""

    def __init__(
        self,
        location: PathLike | None = None,
        matcher: "Matcher | None" = None,
        *,
        mode: Mode = "create",
    ) -> None:
        db = open_database(location, mode)
        self.location = db.name
        self.fingerprint = matcher and matcher.info.fingerprint
        self.queue = DeliveryQueue(db, writable=mode != "read")
        self.footage = FootageLog(self.queue)
        self._embedder = matcher and Embedder(matcher, saves=mode != "read")
        self._index = self._embedder and PeopleIndex(self._embedder)
        self._followers: list[Follower] = []
        try:
            self.ask(_recover if mode == "read" else partial(_prepare, matcher=matcher))
        except BaseException:
            with suppress(LsslEdgeError):
                self.queue.close(lambda db: None)
            raise

    def __len__(self) -> int:
        known = self._followers[-1].people.copy() if self._followers else {}
        return len(self._ask_briefly(reads.numbers, [p for p in known if not known[p].dismissed]))

    def __contains__(self, person: Any) -> bool:
        if not (isinstance(person, int | np.integer) and int(person) in _NUMBERS):
            return False
        known = self._followers[-1].people.get(int(person)) if self._followers else None
        is_there = partial(reads.is_counted, person=int(person))
        return self._ask_briefly(is_there, known is not None and not known.dismissed)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Save what is pending: in the database if it is back soon, or else on this device."""
        self.queue.close(_tidy if self.queue.writable else lambda db: None)

    @property
    def outage(self) -> str | None:
        """Why the database cannot be reached, or None while it can."""
        return self.queue.outage

    def name(self, person: int) -> str | None:
        """The name of an enrolled person."""
        if (number := self.resolve(person)) not in _NUMBERS:
            return None
        known = self._followers[-1].people.get(number) if self._followers else None
        return self._ask_briefly(lambda db: reads.name_of(db, number), known and known.name)

    def resolve(self, person: int) -> int:
        """A person's number after any merges."""
        number = int(person)
        known = self._followers[-1].resolve(number) if self._followers else number
        if number not in _NUMBERS:
            return number
        return self.queue.ask_briefly(partial(current_id, person=number), None) or known

    def search(self, probe: Floats, top: int = 10) -> tuple[Ints, Floats]:
        """Each probe vector's best people and their evidence, both `[P,top]` and best first."""
        if top < 1:
            raise InputError(f"top is {top}. Ask for at least one match.")
        people, evidence = self.compare(probe)
        best = best_columns(evidence, top)
        return people[best], np.take_along_axis(evidence, best, axis=1)

    def compare(self, probe: Floats) -> tuple[Ints, Floats]:
        """Everyone who has a template, `[G]`, and the `[P,G]` evidence of probe vectors."""
        if self._index is None:
            raise InputError(f"{self.location}: open it with a matcher to compare people.")
        people, means = self.ask(self._index.read)
        probe = np.asarray(probe, np.float32)
        if probe.ndim != 2 or probe.shape[1] != means.shape[1] or not np.isfinite(probe).all():
            raise InputError(
                f"Probes must be finite vectors [N,{means.shape[1]}], not {probe.shape}. "
                "Embed them with the matcher that the gallery was opened with."
            )
        return people, (means @ probe.T).T  # BLAS is faster with the long matrix on the left.

    def ask(self, question: Callable[[Database], T]) -> T:
        """Query the database, once it has this device's changes. It raises while that is away."""
        return self.queue.ask(question)

    def follow(self, window_s: float) -> Follower:
        """A camera loop's view of the gallery, which needs a matcher."""
        assert self._embedder is not None
        self._followers = [*self._followers[-3:], Follower(self.queue, self._embedder, window_s)]
        return self._followers[-1]

    def _ask_briefly(self, question: Callable[[Database], T], known: T) -> T:
        """Beside a camera loop, what that knows must do while the database is away."""
        return self.queue.ask_briefly(question, known) if self._followers else self.ask(question)

    def find(self, person: int | str) -> int:
        """A person's present number."""
        return self.ask(lambda db: reads.find(db, person))

    def people(self) -> list[Person]:
        """Everyone, by number."""
        return self.ask(reads.people)

    def crops(self, person: int | str) -> list[Image]:
        """A person's stored BGR crops, best first."""
        jpegs = self.ask(lambda db: reads.jpegs(db, reads.find(db, person)))
        return [codec.decode_crop(jpeg, self.location) for jpeg in jpegs]

    def sightings(
        self,
        person: int | str | None = None,
        *,
        since_s: float | None = None,
        until_s: float | None = None,
    ) -> list[Sighting]:
        """One person's sightings, or all, that reach into a period, oldest first."""
        period_s = _period(since_s, until_s)
        number = None if person is None else self.find(person)
        return self.ask(lambda db: reads.sightings(db, number, *period_s))

    def visits(
        self,
        by: Period = "day",
        *,
        since_s: float | None = None,
        until_s: float | None = None,
        zone: tzinfo | None = None,
        staff: bool = True,
        gap_s: float = VISIT_GAP_S,
    ) -> VisitReport:
        """Count visits by the hours or days of `zone`, by default this machine's.

        A visit ends after `gap_s` out of view. Without `staff`, people with names are left out.
        """
        if by not in ("hour", "day"):
            raise InputError(f"Visits cannot be counted by {by!r}. Give 'hour' or 'day'.")
        if not 0 <= gap_s < math.inf:
            raise InputError(f"A gap of {gap_s} s is not possible. Give 0 or more.")
        period_s = _period(since_s, until_s)
        tallies = self.ask(lambda db: visits.read_tallies(db, *period_s, gap_s))
        wanted = [tally for tally in tallies if staff or tally.kind != "staff"]
        return visits.report(wanted, period_s[0], by, zone)

    def templates(
        self, person: int | str | None = None, *, crops: bool = True
    ) -> Iterator[Template]:
        """One person's templates, or those of all but the dismissed, by person and time.

        They are read a few people at a time. Without `crops` their `jpegs` are empty.
        """
        people = self.ask(reads.numbers) if person is None else [self.find(person)]
        read = partial(reads.templates, model=self.fingerprint or "", crops=crops)
        for start in range(0, len(people), _PEOPLE_PER_READ):
            some = people[start : start + _PEOPLE_PER_READ]
            yield from self.ask(partial(read, of_people=some))

    def dismissed(self) -> list[Person]:
        """What users have said is no person, by number."""
        return self.ask(partial(reads.people, are_dismissed=True))

    def confirmed(self) -> set[int]:
        """The keys of the sightings that users have confirmed, split off or merged."""
        return self.ask(reads.confirmed)

    def apart(self) -> set[tuple[int, int]]:
        """The pairs of people whom users have split or told apart, the lower number first."""
        return self.ask(reads.apart)

    def history(self) -> list[Edit]:
        """The users' edits, latest first."""
        return self.ask(history.edits)

    def site(self) -> dict[str, Any]:
        """What `watch` has counted of where and when people appear, by camera."""
        return self.ask(reads.site)

    @property
    def retention_s(self) -> float | None:
        """How long sightings, and people without a name, are kept. None is for ever."""
        return self.ask(retention.period_s)

    def older_than(self, time_s: float) -> tuple[int, int]:
        """How many people and sightings would be erased if retention reached up to this time."""
        return self.ask(lambda db: retention.due(db, time_s))

    def export(self, folder: PathLike) -> int:
        """Write the crops and `manifest.csv` to a new folder, and return how many there are."""
        return write_export(self.templates(), folder, self.location)

    def backup(self, path: PathLike) -> None:
        """Copy the gallery, as it is at one moment, to a file that only its owner can read."""
        self.ask(lambda db: write_backup(db, path))


def _prepare(db: Database, matcher: "Matcher | None") -> None:
    if db.remote or db.path:
        Outbox(db).deliver_left_behind()
    if matcher is not None:
        schema.note_model(db, matcher.info.fingerprint, matcher.file and storable(str(matcher.file)))
    _tidy(db)


def _tidy(db: Database) -> None:
    retention.expire(db, time.time())
    retention.scrub_if_due(db)


def _recover(db: Database) -> None:
    """Deliver what a killed process left beside a file, as SQLite does with its own journal."""
    if db.path and Outbox(db).left_behind():
        with suppress(LsslEdgeError), closing(Sqlite(db.path, create=False)) as own:
            own.lock_wait_s = 0.0
            schema.upgrade(own)
            Outbox(own).deliver_left_behind()


def _period(since_s: float | None, until_s: float | None) -> tuple[float, float]:
    period_s = float(since_s or 0), LAST_TIME_S if until_s is None else float(until_s)
    if not -math.inf < period_s[0] <= period_s[1] < math.inf:
        raise InputError("The period ends before it begins. Swap its two ends.")
    return period_s
