"""Frames and boxes in, people out."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import permutations
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.given_boxes import UNTRACKED, plain_id
from lssl_edge.base.locking import locked
from lssl_edge.base.times import DAY_S, LAST_TIME_S
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.records import storable
from lssl_edge.identity.assignment import Rules
from lssl_edge.identity.linking import FALSE_ACCEPT
from lssl_edge.identity.presence import Presence
from lssl_edge.identity.recognition import Recogniser
from lssl_edge.identity.results import Result, Results
from lssl_edge.identity.stitching import Stitched, Stitcher, check_reads_images
from lssl_edge.model.matcher import Matcher
from lssl_edge.tracking.cameras import CameraTrackers


class Reidentifier:
    """Gives the people on any number of cameras identities that last. Threads take turns at it.

    `model` is a `Matcher`, a model file or the word `starter`. `gallery` is a `Gallery` that was
    opened with the same model, a file or a `postgresql://` URL; with None it is kept in memory.

    `false_accept` is the chance that a stranger is announced as someone in the gallery: by default
    0.05, and a fifth of it for a name. People without a name are matched for `window_s` after they
    were last seen, or with None for ever. `known_only` names enrolled people and stores nothing
    about anyone else. Each entry of `apart` lists cameras that never show the same spot.
    """

    def __init__(
        self,
        model: Matcher | PathLike | bytes,
        gallery: Gallery | PathLike | None = None,
        *,
        false_accept: float | None = None,
        window_s: float | None = DAY_S,
        known_only: bool = False,
        apart: Iterable[Sequence[str | int]] = (),
    ) -> None:
        if not (false_accept is None or (isinstance(false_accept, Real) and 0 < false_accept < 1)):
            raise InputError(
                f"The false-accept rate is {false_accept!r}. Give a share between 0 and 1, "
                "such as 0.01 for 1%."
            )
        if window_s is not None and not (isinstance(window_s, Real) and 0 < window_s <= math.inf):
            raise InputError(f"The matching window is {window_s!r}. Give seconds above 0.")
        pairs = _apart_pairs(apart)
        self.matcher: Matcher = model if isinstance(model, Matcher) else Matcher(model)
        check_reads_images(self.matcher)
        fingerprint = self.matcher.info.fingerprint
        if isinstance(gallery, Gallery) and gallery.fingerprint != fingerprint:
            raise InputError(
                f"{gallery.location}: was not opened with the same model. Open it as "
                "Gallery(location, matcher), or give its location."
            )
        self._owns_gallery: bool = not isinstance(gallery, Gallery)
        self.gallery: Gallery = (
            gallery if isinstance(gallery, Gallery) else Gallery(gallery, self.matcher)
        )
        self._lock: threading.RLock = threading.RLock()
        self._trackers: CameraTrackers = CameraTrackers()
        self._stitchers: dict[str, Stitcher] = {}
        reach_s = min(window_s or LAST_TIME_S, LAST_TIME_S)
        self._rules: Rules = Rules(false_accept or FALSE_ACCEPT, reach_s, known_only, pairs)
        self._presence: Presence = Presence()
        self._recogniser: Recogniser = self._new_recogniser()
        self._times_s: dict[str, float] = {}
        self._caller_ids: dict[tuple[str, int], tuple[str | int, Hashable]] = {}

    def __enter__(self) -> "Reidentifier":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @locked
    def update(
        self,
        frame_bgr: Image,
        boxes_xyxy: ArrayLike | None,
        track_ids: ArrayLike | None = None,
        *,
        camera: str | int,
        time_s: float,
        scores: ArrayLike | None = None,
        usable: bool | None = None,
    ) -> Results:
        """Take a camera's next frame and its `[N,4]` boxes in pixels; return N results, in order.

        Call it for frames without boxes too. `track_ids` are another tracker's, if there is one:
        they belong to this camera, and −1 is untracked. `time_s` is in seconds, since 1970 if the
        gallery is kept. With the detector's `scores`, from 0 to 1, doubtful boxes count for less.
        `usable` says whether colours are true; by default the light is measured.
        """
        seen = self._trackers.update(
            frame_bgr,
            boxes_xyxy,
            track_ids,
            camera=storable(str(camera)),
            time_s=time_s,
            scores=scores,
            usable=usable,
        )
        name, now, recogniser = seen.camera, seen.time_s, self._recogniser
        if name not in self._stitchers:
            self._stitchers[name] = Stitcher(self.matcher, self._trackers.numbers)
        if now < self._times_s.get(name, 0):
            recogniser.take(self._stitchers[name].finish())
            recogniser.note_set_back(name, now)
        self._times_s[name] = now
        for row, number in zip(np.flatnonzero(seen.sound), seen.caller_ids, strict=True):
            if number != UNTRACKED and (name, number) not in self._caller_ids:
                self._caller_ids[name, number] = camera, plain_id(track_ids, int(row))
        recogniser.note_time(name, now)
        self.gallery.footage.note_frame(name, now, seen.frame_bgr)
        boxes = dict(zip(seen.tracks, seen.boxes_xyxy, strict=True))
        self.gallery.pictures.note_frame(name, now, seen.frame_bgr, boxes, usable=seen.usable)
        recogniser.take(stitched := self._stitchers[name].update(seen))
        results, shown = recogniser.reporter.take(), iter(self._results(stitched))
        results += [next(shown) if sound else self._skipped(results) for sound in seen.sound]
        return results

    @locked
    def end(self, camera: str | int | None = None) -> Results:
        """End the tracks of a camera that has stopped, or of all. It may be updated again later.

        When all end, the latest sightings are decided once more, everyone departs, and the gallery
        is saved.
        """
        self._end_tracks(None if camera is None else storable(str(camera)))
        self._recogniser.tell_visits(final=camera is None)
        return self._recogniser.reporter.take()

    @locked
    def change_model(self, matcher: Matcher) -> None:
        """Go on with another model. Every sighting ends, as the next call's results say, and
        whoever is in view is recognised again from the gallery."""
        self._end_tracks(None)
        self._recogniser.tell_visits()
        ended, self.matcher = self._recogniser.reporter.take(), matcher
        for account in self._presence.accounts.values():  # The next has not seen earlier merges.
            account.person = self._recogniser.reporter.person_of(account)
        self.gallery.change_model(matcher)
        self._stitchers.clear()
        self._recogniser = self._new_recogniser()
        self._recogniser.reporter.results = ended

    @locked
    def track_people(self) -> dict[tuple[str | int, Hashable], int | None]:
        """For each camera and track id that `update` was given, the person of most of its boxes.

        Call `end` first for the final table.
        """
        votes: dict[tuple[str, int], Counter[int]] = defaultdict(Counter)
        accounts = sorted(self._recogniser.with_caller_ids, key=lambda each: each.start_s)
        people = {account.key: account.person for account in accounts}
        if accounts and not self.gallery.outage:  # A user may have moved a settled sighting.
            people |= {s.key: s.person for s in self.gallery.sightings(since_s=accounts[0].start_s)}
        resolved = {p: self.gallery.resolve(p) for p in set(people.values()) if p}
        final = {given: person for given, person in resolved.items() if person in self.gallery}
        for account in accounts:
            if person := final.get(people[account.key] or 0):
                for number, boxes in account.caller_ids.items():
                    votes[account.camera, number][person] += boxes
        return {
            track: votes[at].most_common(1)[0][0] if at in votes else None
            for at, track in self._caller_ids.items()
        }

    @locked
    def close(self) -> None:
        """End every track and save the gallery. One that was passed in stays open."""
        try:
            if self._stitchers:
                self.end()
                self._stitchers.clear()
        finally:
            if self._owns_gallery:
                self.gallery.close()

    def _new_recogniser(self) -> Recogniser:
        return Recogniser(self.gallery, self.matcher.info, self._rules, self._presence)

    def _end_tracks(self, camera: str | None) -> None:
        recogniser = self._recogniser
        recogniser.sync()
        for name in self._trackers.end(camera):
            recogniser.take(self._stitchers[name].finish())
            self.gallery.footage.end(name)
        if camera is None:
            for name in self._stitchers:
                self.gallery.pictures.save(name)
            recogniser.finish()
            recogniser.sync(wait=not self.gallery.outage)

    def _results(self, stitched: Stitched) -> list[Result]:
        """A person is shown once in a frame: a guess gives way, and so does the later sighting."""
        reporter, results = self._recogniser.reporter, {}
        taken: set[int] = set()
        known = [(track, sighting) for track, sighting in stitched.shown if sighting]
        for track, sighting in sorted(known, key=lambda at: (at[0] != at[1].tracks[-1], at[0])):
            if (account := self._recogniser.open.get(sighting)) is None:
                continue
            if (person := reporter.person_of(account)) is None:
                results[track] = Result(track, account.state)
            elif reporter.is_dismissed(account):
                results[track] = Result(track, "dismissed")
            elif person not in taken:
                taken.add(person)
                results[track] = Result(track, "identified", person, reporter.name_of(person))
        return [results.get(track, Result(track)) for track, _ in stitched.shown]

    def _skipped(self, results: Results) -> Result:
        """A box that cannot be used is a track that has ended at once."""
        results.finished[track := next(self._trackers.numbers)] = None
        return Result(track)


def _apart_pairs(apart: Iterable[Sequence[str | int]]) -> frozenset[tuple[str, str]]:
    pairs: set[tuple[str, str]] = set()
    for cameras in apart:
        is_list = isinstance(cameras, Iterable) and not isinstance(cameras, str)
        if not (is_list and len(names := {storable(str(camera)) for camera in cameras}) > 1):
            raise InputError(
                f"apart has {cameras!r}. Give lists of two or more cameras: [('hall', 'yard')]."
            )
        pairs.update(permutations(names, 2))
    return frozenset(pairs)
