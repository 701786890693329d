"""A MOT file in which every box has its track's final identity."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from struct import Struct
from typing import IO

from lssl_edge.base.files import atomic_output
from lssl_edge.detection.footage import View
from lssl_edge.detection.mot import format_mot
from lssl_edge.identity.results import Result

_ROW = Struct("<2q5f")  # frame, track, box, score


class TracksFile:
    """Holds one camera's boxes in a temporary file until identities are final."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, view: View, results: Sequence[Result]) -> None:
        # Other tools decode the stored pixels, whether or not those are square.
        stored_xyxy = view.boxes_xyxy / (2 * view.frame.stretch_xy)
        rows = zip(results, stored_xyxy.tolist(), view.scores.tolist(), strict=True)
        for result, box, score in rows:
            self._file.write(_ROW.pack(view.frame.number, result.track, *box, score))

    def lines(
        self, people: Mapping[int, int], resolve: Callable[[int], int | None]
    ) -> Iterator[str]:
        """The boxes of the tracks in `people`. An identity has one box in a frame."""
        self._file.seek(0)
        present: set[int] = set()
        current = None
        while block := self._file.read(4096 * _ROW.size):
            for frame, track, *box, score in _ROW.iter_unpack(block):
                if frame != current:
                    current, present = frame, set()
                person = resolve(people[track]) if track in people else None
                if person is not None and person not in present:
                    present.add(person)
                    yield format_mot(frame, person, box, score)


@contextmanager
def open_tracks(
    path: Path, people: Mapping[int, int], resolve: Callable[[int], int | None]
) -> Iterator[TracksFile]:
    """Write `path` on exit, when `people` maps tracks to people and `resolve` applies merges."""
    with atomic_output(path) as partial, tempfile.TemporaryFile(dir=partial.parent) as file:
        yield (tracks := TracksFile(file))
        with partial.open("w", encoding="ascii", newline="") as text:
            text.writelines(tracks.lines(people, cache(resolve)))
