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
from lssl_edge.gallery import passages, retention, site_counts, tallies
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.embedding import Embedder
from lssl_edge.gallery.export import write_export
from lssl_edge.gallery.follower import Follower
from lssl_edge.gallery.footage_log import FootageLog
from lssl_edge.gallery.people_index import PeopleIndex
from lssl_edge.gallery.pictures import Pictures
from lssl_edge.gallery.places import Place, PlaceKind
from lssl_edge.gallery.pull import Profile
from lssl_edge.gallery.records import Edit, Person, Sighting, Template, storable
from lssl_edge.gallery.report import Granularity, VisitReport, period_to_fill, report
from lssl_edge.gallery.storage import codec, footage, history, places, reads, schema
from lssl_edge.gallery.storage.backup import write_backup
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.opening import Mode, open_database
from lssl_edge.gallery.storage.outbox import Outbox, deliver_left_behind
from lssl_edge.gallery.storage.sqlite import Sqlite
from lssl_edge.gallery.storage.writes import current_id
from lssl_edge.gallery.visits import VISIT_GAP_S, read_visits
from lssl_edge.model.evidence import best_columns

if TYPE_CHECKING:
    from lssl_edge.model.matcher import Matcher

T = TypeVar("T")
Self = TypeVar("Self", bound="GalleryReader")

_PER_READ = 250  # people or templates; it bounds the crops in memory, and a writer's wait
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
        self.queue = DeliveryQueue(db, writable=mode != "read")
        self._set_matcher(matcher)
        self._follower: Follower | None = None
        try:
            self.ask(_recover if mode == "read" else partial(_prepare, matcher=matcher))
            self.footage = FootageLog(self.queue, self.ask(footage.seals))
            self.pictures = Pictures(self.queue)
        except BaseException:
            with suppress(LsslEdgeError):
                self.queue.close(lambda db: None)
            raise

    def __len__(self) -> int:
        return self._ask(
            lambda db: len(reads.numbers(db)), lambda own: sum(map(own.counts, list(own.people)))
        )

    def __contains__(self, person: Any) -> bool:
        if not (isinstance(person, int | np.integer) and (number := int(person)) in _NUMBERS):
            return False
        return self._ask(lambda db: reads.is_counted(db, number), lambda own: own.counts(number))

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
        return self._ask(
            lambda db: reads.name_of(db, number), lambda own: own.people.get(number, Profile()).name
        )

    def resolve(self, person: int) -> int:
        """A person's number after any merges."""
        if (number := int(person)) not in _NUMBERS:
            return number
        present = self._ask(lambda db: current_id(db, number), lambda own: own.resolve(number))
        return present or number

    def search(self, probe: Floats, top: int = 10) -> tuple[Ints, Floats]:
        """Each probe vector's best people and their evidence, both `[P,top]` and best first."""
        if top < 1:
            raise InputError(f"top is {top}. Ask for at least one match.")
        people, evidence = self.compare(probe)
        best = best_columns(evidence, top)
        return people[best], np.take_along_axis(evidence, best, axis=1)

    def compare(self, probe: Floats) -> tuple[Ints, Floats]:
        """Everyone who has a template, `[G]`, and the `[P,G]` evidence of probe vectors."""
        index, probe = self._people_index(), np.asarray(probe, np.float32)
        if probe.ndim != 2 or probe.shape[1] != index.width:
            raise InputError(
                f"Vectors of shape {probe.shape} do not fit this gallery's [N,{index.width}]. "
                "Embed them with the matcher that the gallery was opened with."
            )
        if not np.isfinite(probe).all():
            raise InputError("A probe vector holds NaN or infinity. Take it from Matcher.embed.")
        return self.ask(partial(index.compare, probe=probe))

    def look_alikes(self, person: int, count: int) -> list[int]:
        """The people for whom the evidence of being this one is strongest, best first."""
        index, number = self._people_index(), self.resolve(person)
        for _, mean in self.ask(lambda db: list(index.means(db, [number]))):
            [best], _ = self.search(mean[:1], count + 1)
            return [other for other in best.tolist() if other != number][:count]
        return []

    def ask(self, question: Callable[[Database], T]) -> T:
        """Query the database, once it has this device's changes. It raises while that is away."""
        return self.queue.ask(question)

    def follow(self, window_s: float) -> Follower:
        """A camera loop's view of the gallery, which needs a matcher."""
        assert self._embedder is not None
        self._follower = Follower(self.queue, self._embedder, window_s)
        return self._follower

    def change_model(self, matcher: "Matcher") -> None:
        """Compare by another model from now on. A camera loop must `follow` again."""
        self.queue.ask_unless_away(partial(_note_model, matcher=matcher), None)
        self._set_matcher(matcher)

    def _set_matcher(self, matcher: "Matcher | None") -> None:
        self.matcher = matcher
        self.fingerprint = matcher.info.fingerprint if matcher else None
        self._embedder = Embedder(matcher, saves=self.queue.writable) if matcher else None
        self._index = PeopleIndex(self._embedder) if self._embedder else None

    def _ask(self, question: Callable[[Database], T], locally: Callable[[Follower], T]) -> T:
        """Beside a camera loop, what that knows must do while the database is away."""
        if self._follower is None:
            return self.ask(question)
        answers: list[T] = self.queue.ask_briefly(lambda db: [question(db)], [])
        return answers[0] if answers else locally(self._follower)

    def _people_index(self) -> PeopleIndex:
        if self._index is None:
            raise InputError(f"{self.location}: open it with a matcher to compare people.")
        return self._index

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
        by: Granularity = "day",
        *,
        since_s: float | None = None,
        until_s: float | None = None,
        zone: tzinfo | None = None,
        staff: bool = True,
        gap_s: float = VISIT_GAP_S,
        camera: str | None = None,
        line: str | None = None,
        area: str | None = None,
        empty: bool = False,
    ) -> VisitReport:
        """Count visits by the hours or days of `zone`, by default this machine's.

        A visit ends after `gap_s` out of view. Without `staff`, only visitors count. A `camera`,
        `line` or `area` counts only the visits that came there. With `empty`, hours or days
        without a visit have rows too: in the period, up to now, or else between the others.
        """
        if by not in ("hour", "day"):
            raise InputError(f"Visits cannot be counted by {by!r}. Give 'hour' or 'day'.")
        if not 0 <= gap_s < math.inf:
            raise InputError(f"A gap of {gap_s} s is not possible. Give 0 or more.")
        names: dict[PlaceKind, str | None] = {"camera": camera, "line": line, "area": area}
        if len(asked := [(kind, name) for kind, name in names.items() if name is not None]) > 1:
            raise InputError("A camera, a line and an area each have their own report. Give one.")
        period_s = _period(since_s, until_s)

        def read(db: Database) -> list[tallies.Tally]:
            with db.snapshot():
                place = places.find(db, *asked[0]) if asked else None
                return tallies.read_tallies(db, place, *period_s, gap_s)

        wanted = [tally for tally in self.ask(read) if staff or tally.kind != "staff"]
        filled_s = period_to_fill(wanted, since_s, until_s) if empty else None
        return report(wanted, period_s[0], by, zone, filled_s=filled_s, is_line=line is not None)

    def heat(
        self, camera: str, shape: tuple[int, int], since_s: float, until_s: float, *, staff: bool
    ) -> Floats:
        """`[rows,columns]`: the seconds that a period's sightings spent in each part of a view."""

        def read(db: Database) -> Floats:
            visits = read_visits(db, *_period(since_s, until_s), VISIT_GAP_S)
            wanted = [visit for visit in visits if staff or visit.kind != "staff"]
            return passages.heat(db, places.find(db, "camera", camera), wanted, shape)

        return self.ask(read)

    def places(self) -> list[Place]:
        """The lines and areas, and the zones that were drawn on the page, by kind and name."""
        return self.ask(places.places)

    @property
    def followed_places(self) -> list[Place]:
        """The same as a camera loop knows them, without asking the database."""
        return self._follower.places if self._follower else []

    def templates(
        self, person: int | str | None = None, *, crops: bool = True
    ) -> Iterator[Template]:
        """One person's templates, or those of all but the dismissed, by person and time.

        They are read a few at a time. Without `crops` their `jpegs` are empty.
        """
        people = self.ask(reads.numbers) if person is None else [self.find(person)]
        read = partial(reads.templates, model=self.fingerprint or "", crops=crops)
        for start in range(0, len(people), _PER_READ):
            some = people[start : start + _PER_READ]
            keys = self.ask(partial(reads.template_keys, of_people=some))
            for at in range(0, len(keys), _PER_READ):
                yield from self.ask(partial(read, keys=keys[at : at + _PER_READ]))

    def count_seen(self, since_s: float, until_s: float) -> int | None:
        """How many people have times that reach into a period; None if the database is away."""
        return self.queue.ask_briefly(
            partial(reads.count_seen, since_s=since_s, until_s=until_s), None
        )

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
        """Where and when people appear, by camera, as the latest sightings show."""
        return site_counts.site_of(self.ask(site_counts.latest_sightings)).to_dict()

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
    deliver_left_behind(db)
    if matcher is not None:
        _note_model(db, matcher)
    _tidy(db)


def _note_model(db: Database, matcher: "Matcher") -> None:
    file = storable(str(matcher.file)) if matcher.file else None
    schema.note_model(db, matcher.info.fingerprint, file)


def _tidy(db: Database) -> None:
    retention.expire(db, time.time())
    retention.scrub_if_due(db)


def _recover(db: Database) -> None:
    """Deliver what a killed process left beside a file, as SQLite does with its own journal."""
    if db.path and Outbox(db).left_behind():
        with suppress(LsslEdgeError), closing(Sqlite(db.path, create=False)) as own:
            own.lock_wait_s = 0.0
            schema.upgrade(own)
            deliver_left_behind(own)


def _period(since_s: float | None, until_s: float | None) -> tuple[float, float]:
    period_s = float(since_s or 0), LAST_TIME_S if until_s is None else float(until_s)
    if not -math.inf < period_s[0] <= period_s[1] < math.inf:
        raise InputError("The period ends before it begins. Swap its two ends.")
    return period_s
