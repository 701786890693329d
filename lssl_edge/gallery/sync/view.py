"""What a camera loop asks of a gallery. It is answered while the database is away too."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.locking import locked
from lssl_edge.base.times import DAY_S
from lssl_edge.gallery.index import ALWAYS, Index
from lssl_edge.gallery.records import Sighting
from lssl_edge.gallery.storage import reads
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.sync.shedding import Shedder
from lssl_edge.gallery.sync.synchroniser import Synchroniser
from lssl_edge.model.vectors import Vectors


class ReplicaView:
    """The half of `Replica` that changes nothing."""

    def __init__(self, synchroniser: Synchroniser, fingerprint: str | None) -> None:
        self.fingerprint = fingerprint
        self._synchroniser, self._location = synchroniser, synchroniser.location
        self._cache, self._exchange = synchroniser.cache, synchroniser.exchange
        self._lock = synchroniser.lock
        self._shedder = Shedder(synchroniser)
        self._site = self._exchange.ask(reads.site)

    def __len__(self) -> int:
        return len(self._index)

    def __contains__(self, person: object) -> bool:
        return person in self._index

    @property
    def pending(self) -> int:
        """How many changes wait for the database."""
        return self._exchange.pending

    @locked
    def holds(self, person: int) -> bool:
        """Whether this copy has a person, by any number they have had. It needs no matcher."""
        return self.resolve(person) in self._cache.index

    @locked
    def match(
        self,
        probe: Floats,
        *,
        time_s: float | None = None,
        window_s: float | None = DAY_S,
        named_only: bool = False,
        dismissed: bool = True,
    ) -> tuple[Ints, Floats]:
        """People `[G]` and evidence `[P,G]`, for probe vectors `[P,K]`.

        Given `time_s`, people with no name or dismissal count only if seen within `window_s` of it.
        Without `dismissed`, what users have dismissed is left out.
        """
        period_s = ALWAYS
        if time_s is not None:
            window_s = math.inf if window_s is None else window_s
            period_s = time_s - window_s, time_s + window_s
            self._shedder.keep_for(window_s)
        probe = np.asarray(probe, np.float32)
        if not np.isfinite(probe).all():
            raise InputError("A probe vector holds NaN or infinity. Take it from Matcher.embed.")
        return self._index.match(probe, None if named_only else period_s, dismissed=dismissed)

    @locked
    def vectors(self, people: Sequence[int]) -> Vectors:
        """The mean vectors of some people. Someone whom a user left no template has zeros."""
        return self._index.vectors([self._present(person) for person in people])

    @locked
    def look(self, person: int, since_s: float) -> Floats:
        """A gallery vector `[K]`, from photos, confirmed sightings and the others since a time."""
        vector: Floats = self._index.get(self._present(person)).mean(since_s)[1]
        return vector

    @locked
    def count_seen(self, since_s: float, until_s: float) -> int:
        """How many people were last seen since one time, and first seen by another."""
        return self._index.count_seen(since_s, until_s)

    @locked
    def name(self, person: int) -> str | None:
        """The name of an enrolled person."""
        return self._index.get(self.resolve(person)).name

    @locked
    def resolve(self, person: int) -> int:
        """A person's number after the merges that this copy has seen."""
        return self._cache.resolve(int(person))

    @locked
    def is_dismissed(self, person: int, camera: str | None = None) -> bool:
        """Whether a user has said that this is no person: on this camera, or with None on any."""
        cameras = self._cache.index.get(self.resolve(person)).dismissed
        return bool(cameras) and (camera is None or "" in cameras or storable(camera) in cameras)

    @locked
    def may_merge(self, first: int, second: int, *, by_sightings: bool = True) -> bool:
        """False if one camera showed both at once, a user has said that they differ or dismissed
        either, or the database cannot be asked.

        Without `by_sightings` the caller has ruled out the first itself.
        """
        if not self._cache.may_merge(self.resolve(first), self.resolve(second)):
            return False

        def allowed(db: Database) -> bool:
            together = by_sightings and reads.seen_together(db, *pair)
            return reads.users_allow_merge(db, *pair) and not together

        self._synchroniser.send_pending(briefly=True)
        pair = self.resolve(first), self.resolve(second)
        return all(map(self.holds, pair)) and self._exchange.ask_briefly(allowed, False)

    def recorded(self, key: int) -> Sighting | None:
        """The sighting with this key, if the database is there and has it."""
        return self._synchroniser.ask_briefly(lambda db: reads.recorded(db, key), None)

    @locked
    def is_sealed(self, camera: str, start_s: float) -> bool:
        """Whether this footage was processed before, and someone in it has since been forgotten.

        Nothing new may be stored of a sighting that begins there: it could be that person.
        """
        return self._cache.stretches.is_sealed(storable(camera), start_s)

    @locked
    def site(self) -> dict[str, Any]:
        """The site model's counts by camera, as they were at opening or have been saved since."""
        return dict(self._site)

    @property
    def _index(self) -> Index:
        if self.fingerprint is None:
            raise InputError(f"{self._location}: open it with a matcher to compare people.")
        return self._cache.index

    def _present(self, person: int) -> int:
        if self.resolve(person) not in self._index:
            raise InputError(f"{self._location}: has no person {person}.")
        return self.resolve(person)


def storable(camera: str) -> str:
    """A camera's name, without the characters that a database refuses."""
    return str(camera).encode(errors="replace").decode().replace("\0", "?")
