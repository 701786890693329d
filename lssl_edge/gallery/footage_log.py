"""The footage that a run is processing, and what earlier runs have stored of it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.records import Sighting, content_key, storable
from lssl_edge.gallery.storage import codec, footage, reads
from lssl_edge.gallery.storage.changes import Footage, RecordingStart
from lssl_edge.gallery.storage.database import AwayError, Database
from lssl_edge.gallery.storage.footage import BREAK_S, JITTER_S, camera_key

_SAME_PLACE = 0.2  # body heights between two runs' feet; people side by side are further apart


class FootageLog:
    """A recording is known again by its file, and other footage by its first frame and its time."""

    def __init__(self, queue: DeliveryQueue) -> None:
        self._queue = queue
        self._present: dict[str, Footage] = {}
        self._next: dict[str, Footage] = {}
        self._sealed: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._processed_s: dict[str, float] = {}

    def recording_start(self, fingerprint: str, start_s: float) -> float:
        """The start that a recording was first given. While the database is away, this one."""
        given = RecordingStart(content_key(ascii(fingerprint).encode()), float(start_s))
        stored_s = self._queue.ask_briefly(partial(reads.recording_start, key=given.key), None)
        if stored_s is None:
            self._queue.put(given)
        return given.start_s if stored_s is None else stored_s

    def free_from(self, cameras: Sequence[str], start_s: float, seconds: float) -> float:
        """The first time from `start_s` on at which these cameras have no footage for so long."""
        names = [storable(camera) for camera in cameras]
        with suppress(AwayError):
            return self._queue.ask(lambda db: footage.free_from(db, names, start_s, seconds))
        return start_s

    def begin(self, camera: str, fingerprint: str, start_s: float, seconds: float) -> None:
        """Note the recording from which a camera's next frames come."""
        begun = _footage(storable(camera), ascii(fingerprint).encode(), start_s)
        self._next[storable(camera)] = replace(begun, until_s=start_s + seconds)
        self._queue.put(self._next[storable(camera)])

    def note_frame(self, camera: str, time_s: float, frame_bgr: Image) -> None:
        """Note how far a camera has got."""
        last = self._present.get(camera)
        goes_on = last is not None and last.end_s - JITTER_S <= time_s <= last.end_s + BREAK_S
        if camera in self._next or not goes_on:
            self.end(camera)
            first = b"%.3f" % time_s + frame_bgr[::4, ::4].tobytes()
            last = self._next.pop(camera, None) or _footage(camera, first, time_s)
            sealed, self._processed_s[camera] = self._queue.ask_briefly(
                partial(_earlier, camera=camera, begun=last), ([], math.inf)
            )
            self._sealed[camera] = [p for p in self._sealed[camera] if goes_on] + sealed
        assert last is not None
        self._present[camera] = replace(last, end_s=max(last.end_s, time_s))

    def save(self, camera: str) -> None:
        """Queue how far a camera has got. It goes with each sighting."""
        if camera in self._present:
            self._queue.put(self._present[camera])

    def end(self, camera: str) -> None:
        """Note that what a camera gives next is other footage."""
        if (last := self._present.pop(camera, None)) and last.until_s:
            self._queue.put(last)

    def is_sealed(self, camera: str, start_s: float) -> bool:
        """Whether a sighting that begins now could be of someone who has been forgotten."""
        return any(since_s <= start_s <= until_s for since_s, until_s in self._sealed[camera])

    def recall(self, key: int, camera: str, path: Floats) -> Sighting | None:
        """What an earlier run stored of the same person at the same time, however it cut them.

        One that has been erased is given with no person, and with the key 0.
        """
        if path[0, 0] > self._processed_s.get(camera, 0):
            return None
        return self._queue.ask_briefly(partial(_recall, key=key, camera=camera, path=path), None)


def _footage(camera: str, content: bytes, start_s: float) -> Footage:
    key = content_key(b"%.3f" % start_s + camera.encode() + content)
    return Footage(key, camera_key(camera), start_s, start_s, content_key(content))


def _earlier(db: Database, camera: str, begun: Footage) -> tuple[list[tuple[float, float]], float]:
    return footage.sealed_periods(db, begun), footage.processed_until_s(db, camera)


def _recall(db: Database, key: int, camera: str, path: Floats) -> Sighting | None:
    start_s, end_s = path[[0, -1], 0].tolist()
    if same := reads.recorded(db, key):
        return same
    if footage.is_forgotten(db, key):
        return Sighting(0, None, camera, start_s, end_s)
    for stored in reads.sightings(db, None, start_s, end_s):
        if stored.camera == camera and _coincide(db, stored, path):
            return stored
    return None


def _coincide(db: Database, stored: Sighting, path: Floats) -> bool:
    """Before format 3 no place was stored, so the time alone must tell."""
    if not (rows := db.run("SELECT spans, path FROM lssl_paths WHERE id = ?", stored.key)):
        return stored.end_s >= path[-1, 0]
    spans_s = codec.decode_spans(rows[0][0], stored.start_s) + np.array([-0.1, 0.1])
    theirs = codec.decode_path(rows[0][1], stored.start_s)
    both = path[((spans_s[:, :1] <= path[:, 0]) & (path[:, 0] <= spans_s[:, 1:])).any(axis=0)]
    offsets = [np.interp(both[:, 0], theirs[:, 0], theirs[:, n]) - both[:, n] for n in (1, 2)]
    return bool(2 * np.count_nonzero(np.hypot(*offsets) < _SAME_PLACE * both[:, 3]) > len(path))
