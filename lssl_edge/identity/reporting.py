"""What is said about each sighting: to the caller in events, and to the gallery."""

from collections import Counter
from dataclasses import dataclass, field, replace

from lssl_edge.gallery import Gallery
from lssl_edge.gallery.follower import Follower
from lssl_edge.gallery.pull import Profile
from lssl_edge.gallery.records import Role
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.changes import Look, Seen
from lssl_edge.identity.results import Event, Kind, Results, State
from lssl_edge.identity.sighting import OpenSighting


@dataclass(eq=False)
class Account:
    """What has been said about one sighting. That of an earlier run has no tracks."""

    key: int
    camera: str
    start_s: float
    end_s: float
    tracks: list[int] = field(default_factory=list)
    caller_ids: Counter[int] = field(default_factory=Counter)
    sighting: OpenSighting | None = None
    """While there is more to store."""
    state: State = "undecided"
    person: int | None = None
    confirmed: bool = True
    ended: bool = True
    finished: int = 0
    """How many of its tracks have ended."""
    done_s: float = -1.0
    """Up to when it is neither decided nor stored: an earlier run has done so, or it is erased."""
    is_stored: bool = False
    decided_weight: float = 0.0
    """Its appearance's weight when it was last decided."""
    saved_weight: float = 0.0
    saved_s: float = 0.0
    """Its appearance's weight and its length when these were last stored."""

    @property
    def is_done(self) -> bool:
        return self.end_s <= self.done_s


class Reporter:
    """With `known_only` it stores only the sightings of named people, and no crops."""

    def __init__(self, gallery: Gallery, follower: Follower, *, known_only: bool) -> None:
        self._gallery, self._follower, self._known_only = gallery, follower, known_only
        self.results = Results()

    def take(self) -> Results:
        """The events and the finished tracks since the last call."""
        results, self.results = self.results, Results()
        return results

    def person_of(self, account: Account) -> int | None:
        """The person that it was last given, after any merges."""
        return account.person and self._follower.resolve(account.person)

    def name_of(self, person: int) -> str | None:
        profile = self._follower.people.get(person)
        return profile.name if profile else None

    @property
    def knows_names(self) -> bool:
        return any(profile.name for profile in self._follower.people.values())

    def role_of(self, person: int) -> Role:
        return self._follower.people.get(person, Profile()).stated_role or "visitor"

    def is_dismissed(self, account: Account) -> bool:
        """Whether a user has said that its person is none."""
        profile = self._follower.people.get(self.person_of(account) or 0)
        return bool(profile and profile.dismissed)

    def add_person(self, account: Account) -> int | None:
        """Store someone new, and return their number; None if that could not be saved."""
        self._gallery.footage.save(account.camera)
        seen = self._seen(account, with_look=True)
        if (person := self._follower.add_person(seen)) is not None:
            self._note_saved(account, seen)
        return person

    def give(
        self, account: Account, person: int | None, *, is_new: bool, evidence: float | None = None
    ) -> None:
        """Say who a sighting shows, for the first time or in place of what was said."""
        previous = self.person_of(account)
        was_told = account.person or account.ended or account.state == "unmatched"
        account.person, account.state = person, "identified" if person else "unmatched"
        account.saved_weight *= bool(person)  # The gallery drops the crops of nobody's sighting.
        if is_new:
            self.tell("new", account)
        if was_told:
            self.tell("revised", account, previous=previous)
        elif not is_new:
            self.tell("returned", account, evidence=evidence)
        self.report_tracks(account)

    def give_up(self, account: Account, state: Kind) -> None:
        """Say once that a sighting is `unknown` or `unmatched`."""
        if account.state == "undecided":
            account.state = "unknown" if state == "unknown" else "unmatched"
            self.tell(state, account)

    def store(self, account: Account) -> None:
        """Save how far a sighting has got, and its crops each time that its view has doubled."""
        unmatched = account.state == "unmatched" and not self._known_only
        if account.confirmed and (account.person or unmatched) and not account.is_done:
            self._gallery.footage.save(account.camera)
            seen = self._seen(account, with_look=not (unmatched or self.is_dismissed(account)))
            self._follower.put(replace(seen, person=self.person_of(account)))
            self._note_saved(account, seen)

    def report_tracks(self, account: Account, first: int = 0) -> None:
        """Give the caller the person of a sighting's ended tracks, once there is a word on it."""
        if account.ended or account.person:
            person = None if self.is_dismissed(account) else self.person_of(account)
            self.results.finished |= dict.fromkeys(account.tracks[first : account.finished], person)

    def tell(
        self,
        kind: Kind,
        account: Account,
        *,
        evidence: float | None = None,
        previous: int | None = None,
    ) -> None:
        """Note an event about a sighting."""
        if account.confirmed and not self.is_dismissed(account):
            event = replace(self.event(kind, account), evidence=evidence, previous=previous)
            self.results.events.append(event)

    def event(self, kind: Kind, account: Account) -> Event:
        """What any event about a sighting says."""
        person, track = self.person_of(account), max(account.tracks[-1:], default=None)
        name = None if person is None else self.name_of(person)
        about = account.end_s, account.camera, track, person, name
        return Event(kind, *about, start_s=account.start_s)

    def tell_of_person(self, time_s: float, person: int, former: int | None = None) -> None:
        """Note that `former` has become a person or, without one, that the person is forgotten."""
        kind: Kind = "merged" if former else "forgotten"
        name = self.name_of(person)
        self.results.events.append(Event(kind, time_s, person=person, name=name, former=former))

    def _seen(self, account: Account, *, with_look: bool) -> Seen:
        about = account.camera, account.start_s, account.end_s
        seen, sighting = Seen(account.key, None, *about, not account.is_stored), account.sighting
        if sighting is None:
            return seen
        # A long stay's path is written again only now and then.
        if account.ended or sighting.seen_s >= 1.1 * account.saved_s:
            spans = codec.encode_spans(sighting.distinct_spans, account.start_s)
            seen = replace(
                seen, spans=spans, path=codec.encode_path(sighting.path, account.start_s)
            )
        appearance = sighting.appearance
        has_grown = appearance.weight > (1 if account.ended else 2) * account.saved_weight
        if with_look and has_grown and not self._known_only:
            crops = appearance.crops[: 1 if self._gallery.queue.in_memory else None]
            jpegs, vector = (
                tuple(map(codec.encode_crop, crops)),
                codec.encode_vector(appearance.mean),
            )
            look = Look(jpegs, sighting.clarity, self._gallery.fingerprint or "", vector)
            seen = replace(seen, look=look)
        return seen

    def _note_saved(self, account: Account, seen: Seen) -> None:
        account.is_stored = True
        if account.sighting and seen.path:
            account.saved_s = account.sighting.seen_s
        if account.sighting and seen.look:
            account.saved_weight = account.sighting.appearance.weight
