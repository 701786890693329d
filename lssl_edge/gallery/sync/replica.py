"""What a camera loop tells a gallery. It goes on working while the database is away."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from lssl_edge.base.locking import locked
from lssl_edge.gallery.index import HeldTemplate
from lssl_edge.gallery.records import News, Sighting, Template, content_key
from lssl_edge.gallery.storage import codec, footage, reads
from lssl_edge.gallery.storage.changes import (
    Drop,
    Merge,
    Move,
    RecordingStart,
    SiteCounts,
    StoredTemplate,
)
from lssl_edge.gallery.storage.database import AwayError, Database, NotSavedError
from lssl_edge.gallery.storage.writes import CROPS_PER_TEMPLATE
from lssl_edge.gallery.sync.view import ReplicaView, storable

T = TypeVar("T")

_FIRST_PROVISIONAL = 10**14  # A number of 15 digits is past any real one, and exact in JSON.


class Replica(ReplicaView):
    """This device's copy of the people: it matches in memory, and queues its changes.

    `fingerprint` is that of the model whose vectors it holds. With None it cannot compare people.
    """

    @locked
    def add_person(self, template: Template, *, merge_threshold: float | None = None) -> int:
        """Store someone new, durably, and return their number; or raise `NotSavedError`.

        It is an existing person's if this sighting has been processed before, or if another device
        has just added someone who matches with evidence `merge_threshold`. While the database is
        away it is provisional, and `sync` later reports it as merged into the real one.
        """
        held, stored = self._pack(provisional := _provisional(), template, new=True)
        self._cache.introduce(provisional, merge_threshold)
        if self._index.owner(stored.key) is None:
            self._cache.give(provisional, stored.key, held)
        self._synchroniser.commit(stored)
        if self._exchange.withdraw_if_unsaved(stored):
            self._cache.withdraw(provisional)
            cause = self._exchange.outage or f"{self._location}: is busy, and the disk is full."
            raise NotSavedError(f"A new person could not be saved. {cause}")
        return self._cache.final_number(provisional)

    @locked
    def add_template(self, person: int, template: Template) -> None:
        """Give a person a template, unless they are forgotten; the next `sync` saves it."""
        person = self.resolve(person)
        if person in self._index and self._index.owner(template.key) in (None, person):
            held, stored = self._pack(person, template, new=False)
            self._cache.give(person, stored.key, held)
            self._exchange.queue(stored)

    @locked
    def record(self, sighting: Sighting) -> None:
        """Add a sighting or extend it; the next `sync` saves it. It keeps its first person."""
        self._synchroniser.check_writable()
        camera, start_s = storable(sighting.camera), float(sighting.start_s)
        end_s = max(start_s, float(sighting.end_s))  # The clock may have been set back.
        person = None if sighting.person is None else self.resolve(sighting.person)
        if person is not None and person in self._cache.index:
            self._index.seen(person, start_s, end_s)
        self._exchange.queue(self._cache.stretches.cover(camera, start_s, end_s))
        self._exchange.queue(Sighting(int(sighting.key), person, camera, start_s, end_s))
        self._synchroniser.note_time(end_s)
        self._shedder.note_time(camera, end_s)

    @locked
    def move(self, key: int, person: int | None, template: Template | None) -> int | None:
        """Give a sighting and its template to a person, or with None to a new one, durably.

        Returns who has it afterwards. It stays where it is if a user has said so, or if either
        person would be without a template. A refusal that comes later is in `sync`'s `corrected`.
        None means that it stays too, since someone new could not be saved.
        """
        self._synchroniser.check_writable()
        key, index = int(key), self._index
        target = _provisional() if person is None else self.resolve(person)
        former = index.owner(key)
        theirs = {} if former is None else index.get(former).templates
        held, stored = theirs.get(key), None
        is_gone = person is not None and target not in index
        if is_gone or (held and (former == target or held.certain or len(theirs) == 1)):
            return former or target
        if template is not None:
            held, stored = self._pack(target, template, new=False)
        if person is None:
            self._cache.introduce(target, None)
        if held is not None:
            self._cache.give(target, key, held)
        self._cache.corrected.pop(key, None)
        self._synchroniser.commit(change := Move(key, target, former, stored, new=person is None))
        if person is None and self._exchange.withdraw_if_unsaved(change):
            self._cache.withdraw(target)
            if former is not None and (former := self.resolve(former)) in index:
                self._cache.give(former, key, theirs[key])
            return None
        target = self._cache.final_number(target) if person is None else target
        return self.resolve(self._cache.corrected.get(key, target))

    @locked
    def drop(self, key: int) -> int | None:
        """Take a sighting and its template from their person, and out of the counts, durably.

        Returns who has it afterwards, so None unless it is refused as a `move` would be.
        A later `record` of it brings it back.
        """
        self._synchroniser.check_writable()
        key, index = int(key), self._index
        if (former := index.owner(key)) is not None:
            theirs = index.get(former).templates
            if theirs[key].certain or len(theirs) == 1:
                return former
        self._cache.take(key)
        self._cache.corrected.pop(key, None)
        self._synchroniser.commit(Drop(key, former))
        holder = self._cache.corrected.get(key)
        return None if holder is None else self.resolve(holder)

    @locked
    def merge(self, keep: int, other: int, *, by_user: bool = False) -> int:
        """Give `keep` all that `other` has, durably, and return `keep`'s present number.

        Revision's merge is dropped if it would overrule a user; `resolve(other)` tells.
        """
        self._synchroniser.check_writable()
        keep, other = self._present(keep), self._present(other)
        if keep != other and (by_user or self._cache.may_merge(keep, other)):
            self._cache.merge(keep, other, is_news=by_user)
            self._synchroniser.commit(Merge(keep, other, "user" if by_user else "revision"))
        return self.resolve(keep)

    @locked
    def note_frame(self, camera: str, time_s: float) -> None:
        """Note how far a camera has got. Call it for every frame, before `is_sealed`."""
        self._cache.stretches.note_frame(storable(camera), time_s)
        self._shedder.note_time(storable(camera), time_s)

    @locked
    def save_site(self, cameras: Mapping[str, Any]) -> None:
        """Replace some cameras' counts; the next `sync` saves them."""
        self._synchroniser.check_writable()
        for camera, counts in cameras.items():
            text = json.dumps(counts, separators=(",", ":"), allow_nan=False)
            self._site[storable(camera)] = json.loads(text)
            self._exchange.queue(SiteCounts(storable(camera), text))

    @locked
    def sync(self, *, wait: bool = False) -> News:
        """Save what waits, apply retention and learn of others' changes. Call it for every frame.

        It works twice a second and in the background, or with `wait` now and to the end.
        """
        return self._synchroniser.sync(wait=wait)

    def ask(self, question: Callable[[Database], T]) -> T:
        """Query the database itself. It raises while that is away, so a camera loop never asks."""
        return self._synchroniser.ask(question)

    @locked
    def recording_start(self, fingerprint: str, start_s: float, camera: str = "") -> float:
        """The start first given for a recording, so that processing it again adds nothing.

        If it was sealed under another camera's name, it is sealed under this one too.
        It waits for a database that is slow. While that is away, the start is the one given.
        """
        self._synchroniser.check_writable()
        given = RecordingStart(content_key(ascii(fingerprint).encode()), float(start_s))
        if not self._exchange.outage:
            with suppress(AwayError):
                stored_s = self._exchange.ask(lambda db: reads.recording_start(db, given.key))
                if stored_s is not None:
                    seals = partial(footage.borrow_seals, camera=storable(camera), time_s=stored_s)
                    self._cache.stretches.seal(self._exchange.ask(seals))
                    return stored_s
        self._synchroniser.commit(given)
        return given.start_s

    def free_from(self, cameras: Sequence[str], start_s: float, seconds: float) -> float:
        """The first time from `start_s` on at which these cameras have no footage for so long."""
        names = [storable(camera) for camera in cameras]
        with suppress(AwayError):
            return self._exchange.ask(lambda db: footage.free_from(db, names, start_s, seconds))
        return start_s

    def _pack(
        self, person: int, template: Template, *, new: bool
    ) -> tuple[HeldTemplate, StoredTemplate]:
        self._synchroniser.check_writable()
        vector = codec.mean_vector(template.vectors).astype(np.float32)
        time_s, weight = float(template.time_s), float(template.weight)
        self._index.check_width(vector)
        jpegs = tuple(codec.encode_crop(crop) for crop in template.crops[:CROPS_PER_TEMPLATE])
        model, packed = self.fingerprint or "", codec.encode_vector(vector)
        self._synchroniser.note_time(time_s)
        stored = StoredTemplate(
            int(template.key), person, time_s, jpegs, weight, model, packed, new
        )
        return HeldTemplate(time_s, weight, vector), stored


def _provisional() -> int:
    return _FIRST_PROVISIONAL + secrets.randbelow(9 * _FIRST_PROVISIONAL)
