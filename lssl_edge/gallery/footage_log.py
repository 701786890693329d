"""The footage that a run is processing, and what earlier runs have stored of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.gallery.delivery_queue import DeliveryQueue
from lssl_edge.gallery.records import Sighting, content_key, storable
from lssl_edge.gallery.storage import codec, footage, reads
from lssl_edge.gallery.storage.changes import Footage, RecordingStart
from lssl_edge.gallery.storage.database import Database
from lssl_edge.gallery.storage.footage import BREAK_S, JITTER_S, Seal, camera_key

_SAME_PLACE = 0.2  # body heights between two runs' feet; people side by side are further apart


@dataclass
class _Camera:
    footage: Footage
    sealed_s: list[tuple[float, float]]
    processed_s: float
    """How far any earlier footage of this camera reaches."""
    is_saved: bool = False
    has_ended: bool = False

    @property
    def is_finished_stream(self) -> bool:
        return self.has_ended and not self.footage.is_recording

    def leads_to(self, time_s: float) -> bool:
        end_s = self.footage.end_s
        return end_s - JITTER_S <= time_s <= max(end_s + BREAK_S, self.footage.until_s)


class FootageLog:
    """Each camera's footage is a recording that has been announced with `begin`, or a stream."""

    def __init__(self, queue: DeliveryQueue, seals: list[Seal]) -> None:
        """`seals` are those at opening, which must do if the database is away later."""
        self._queue, self._seals = queue, seals
        self._cameras: dict[str, _Camera] = {}
        self._next: dict[str, Footage] = {}

    def recording_start(self, fingerprint: str, start_s: float) -> float:
        """The start that a recording was first given. While the database is away, this one."""
        given = RecordingStart(content_key(ascii(fingerprint).encode()), float(start_s))
        stored_s = self._queue.ask_unless_away(partial(reads.recording_start, key=given.key), None)
        if stored_s is None:
            self._queue.put(given)
        return given.start_s if stored_s is None else stored_s

    def free_from(self, cameras: Sequence[str], start_s: float, seconds: float) -> float:
        """The first time from `start_s` on at which these cameras have no footage for so long."""
        return self._queue.ask_unless_away(
            partial(footage.free_from, cameras=cameras, start_s=start_s, seconds=seconds), start_s
        )

    def begin(self, camera: str, fingerprint: str, start_s: float, seconds: float) -> None:
        """Note the recording from which a camera's next frames come."""
        begun = _footage(camera, ascii(fingerprint).encode(), start_s)
        self._next[camera] = replace(begun, until_s=float(start_s + seconds), is_recording=True)

    def note_frame(self, camera: str, time_s: float, frame_bgr: Image) -> None:
        """Note how far a camera has got."""
        own = self._cameras.get(camera)
        goes_on = own is not None and own.leads_to(time_s)
        if own is None or camera in self._next or not goes_on or own.is_finished_stream:
            self.end(camera)
            begun = self._next.pop(camera, None) or _footage(
                camera, b"%.3f" % time_s + frame_bgr[::4, ::4].tobytes(), time_s
            )
            # A sighting that began in the previous footage may still be undecided.
            earlier_s = own.sealed_s if own and goes_on else []
            own = self._cameras[camera] = self._look_back(camera, begun, earlier_s)
            if begun.is_recording:  # A recording takes up its time, whether or not anyone appears.
                self.save(camera)
        own.footage = replace(own.footage, end_s=max(own.footage.end_s, float(time_s)))
        own.has_ended = False

    def save(self, camera: str) -> None:
        """Queue how far a camera has got. It goes with each sighting."""
        if own := self._cameras.get(camera):
            own.is_saved = True
            until_s = own.footage.end_s if own.is_finished_stream else own.footage.until_s
            self._queue.put(replace(own.footage, until_s=until_s))

    def end(self, camera: str) -> None:
        """Note that a camera has stopped, and that no more of its sightings are to come."""
        if (own := self._cameras.get(camera)) and not own.has_ended:
            own.has_ended = True
            if own.is_saved:
                self.save(camera)

    def is_sealed(self, camera: str, start_s: float) -> bool:
        """Whether a sighting that begins now could be of someone who has been forgotten."""
        own = self._cameras.get(camera)
        return own is not None and any(since <= start_s <= until for since, until in own.sealed_s)

    def recall(self, key: int, camera: str, path: Floats) -> Sighting | None:
        """What an earlier run stored of the same person at the same time, however it cut them.

        One that has been erased has the key 0, and a person only if its template was kept.
        """
        if camera not in self._cameras or path[0, 0] > self._cameras[camera].processed_s:
            return None
        read = partial(_recall, key=int(key), camera=storable(camera), path=path)
        return self._queue.ask_briefly(read, None)

    def _look_back(
        self, camera: str, begun: Footage, earlier_s: list[tuple[float, float]]
    ) -> _Camera:
        def read(db: Database) -> tuple[list[Seal], float]:
            return footage.seals(db), footage.processed_until_s(db, camera)

        self._seals, processed_s = self._queue.ask_briefly(read, (self._seals, math.inf))
        if begun.is_recording:  # Another recording shows other people, at whatever time.
            earlier_s = [(since, min(until, begun.start_s - 1e-3)) for since, until in earlier_s]
        sealed_s = {period_s for seal in self._seals if (period_s := seal.period_in(begun))}
        return _Camera(begun, sorted(sealed_s.union(earlier_s)), processed_s)


def _footage(camera: str, content: bytes, start_s: float) -> Footage:
    key = content_key(b"%.3f %d " % (start_s, camera_key(camera)) + content)
    return Footage(key, camera_key(camera), float(start_s), float(start_s), content_key(content))


def _recall(db: Database, key: int, camera: str, path: Floats) -> Sighting | None:
    start_s, end_s = path[[0, -1], 0].tolist()
    if same := reads.recorded(db, key):
        return same
    if footage.is_erased(db, key, camera, start_s):
        owners = db.run("SELECT person FROM lssl_looks WHERE id = ?", key)
        return Sighting(0, owners[0][0] if owners else None, camera, start_s, end_s)
    in_view = [each for each in reads.sightings(db, None, start_s, end_s) if each.camera == camera]
    in_view.sort(key=lambda stored: abs(stored.start_s - start_s))
    return next((stored for stored in in_view if _coincide(db, stored, path)), None)


def _coincide(db: Database, stored: Sighting, path: Floats) -> bool:
    """Before format 3 no path was stored, so the time alone must tell."""
    if not (rows := db.run("SELECT spans, path FROM lssl_paths WHERE id = ?", stored.key)):
        return bool(stored.end_s >= path[-1, 0])
    spans_s = codec.decode_spans(rows[0][0], stored.start_s) + np.array([-0.1, 0.1])
    theirs = codec.decode_path(rows[0][1], stored.start_s)
    both = path[((spans_s[:, :1] <= path[:, 0]) & (path[:, 0] <= spans_s[:, 1:])).any(axis=0)]
    offsets = [np.interp(both[:, 0], theirs[:, 0], theirs[:, n]) - both[:, n] for n in (1, 2)]
    return bool(2 * np.count_nonzero(np.hypot(*offsets) < _SAME_PLACE * both[:, 3]) > len(path))
