"""The contact sheet of a run: the clearest crop of each sighting of each person."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lssl_edge.apps.watching.notices import title_of
from lssl_edge.apps.watching.per_person import PerPerson
from lssl_edge.apps.watching.summary import Summary
from lssl_edge.base.arrays import Image
from lssl_edge.base.boxes import edge_gaps, hidden_shares
from lssl_edge.base.text import counted
from lssl_edge.base.times import clock_text, duration_text, local_time
from lssl_edge.detection.footage import View
from lssl_edge.drawing.annotate import colour_of
from lssl_edge.drawing.sheet import TILES_IN_A_ROW, Card, Tile, fit_crop, write_sheet
from lssl_edge.identity.results import Event, Results

MOST_PEOPLE = 100
"""A sheet shows those who were seen last."""

_USUAL_ASPECT = 0.38  # A standing person's width divided by their height.
_MARGIN = 0.04  # This share of the height is added around a box, since boxes are tight.


@dataclass(frozen=True)
class _Photo:
    camera: str
    merit: float
    crop_bgr: Image


@dataclass(frozen=True, eq=False)
class _Sighting:
    track: int | None
    start_s: float
    caption: tuple[str, ...]
    jpeg: Image | None


class ContactSheet:
    """Keeps in memory the crops of only as many sightings as a sheet has room for."""

    def __init__(self) -> None:
        self._of_track: dict[int, _Photo] = {}
        self._in_view: dict[str | None, PerPerson[_Photo]] = defaultdict(lambda: PerPerson(_better))
        self._ended = PerPerson(_latest)

    def add(self, view: View | None, results: Results) -> None:
        if view is not None and results:
            self._photograph(view, results)
        for track, person in results.finished.items():
            if (photo := self._of_track.pop(track, None)) and person is not None:
                self._in_view[photo.camera].add(person, photo)
        for event in results.events:
            self._ended.follow(event)
            for photos in self._in_view.values():
                photos.follow(event)
            if event.kind == "left" and event.person is not None and event.start_s is not None:
                self._end_sighting(event, event.person, event.start_s)
            elif event.kind == "revised" and event.previous and event.track is not None:
                self._move(event, event.previous, event.person)

    def write(self, path: Path, summary: Summary) -> None:
        shown = [visitor for visitor in summary.people if visitor.person in self._ended]
        cards = [
            Card(
                f"{title_of(v.person, v.name)}: {counted(v.sightings, 'sighting')}",
                [_tile(sighting) for sighting in self._ended[v.person]],
                colour_of(v.person),
            )
            for v in shown
        ]
        heading = summary.headline
        if shown:
            heading += f", from {clock_text(summary.people[0].first_s)}"
        if len(shown) < len(summary.people):
            heading += f"; the last {len(shown)} people are shown"
        write_sheet(path, heading, cards)

    def _photograph(self, view: View, results: Results) -> None:
        """Keep each track's best crop: large, upright, confidently detected and in full view."""
        image, boxes = view.frame.image_bgr, view.boxes_xyxy
        widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
        merits = heights**0.5 * np.exp(-2 * np.abs(np.log(widths / heights / _USUAL_ASPECT)))
        merits *= np.clip(view.scores, 0.1, 1) ** 2
        merits *= np.exp(-8 * hidden_shares(boxes)) * (1 if view.usable else 0.1)
        merits *= np.where(edge_gaps(boxes, image.shape[1], image.shape[0]) < 1, 0.2, 1)
        for result, box, height, merit in zip(results, boxes, heights, merits, strict=True):
            best = self._of_track.pop(result.track, None)
            if result.state in ("unknown", "unmatched"):
                continue
            if best is None or merit > best.merit:
                grown = box + _MARGIN * height * np.array([-1, -1, 1, 1])
                left, top, right, bottom = np.maximum(grown, 0).round().astype(int)
                best = _Photo(view.frame.camera, merit, fit_crop(image[top:bottom, left:right]))
            self._of_track[result.track] = best
            if result.person is not None:
                self._in_view[best.camera].add(result.person, best)

    def _end_sighting(self, event: Event, person: int, start_s: float) -> None:
        best = self._in_view[event.camera].pop(person, None)
        duration = duration_text(max(event.time_s - start_s, 0))
        caption = (f"{local_time(start_s):%H:%M:%S}", duration, event.camera or "")
        jpeg = cv2.imencode(".jpg", best.crop_bgr)[1] if best else None
        self._ended.add(person, [_Sighting(event.track, start_s, caption, jpeg)])
        if len(self._ended) > MOST_PEOPLE:
            del self._ended[next(iter(self._ended))]

    def _move(self, event: Event, previous: int, person: int | None) -> None:
        shown = self._ended.get(previous, [])
        if moved := [sighting for sighting in shown if sighting.track == event.track]:
            shown.remove(moved[0])
            if person:
                self._ended.add(person, moved)
        elif (photo := self._in_view[event.camera].pop(previous, None)) and person:
            self._in_view[event.camera].add(person, photo)


def _better(new: _Photo, old: _Photo) -> _Photo:
    return new if new.merit > old.merit else old


def _latest(new: list[_Sighting], old: list[_Sighting]) -> list[_Sighting]:
    return sorted(old + new, key=lambda sighting: sighting.start_s)[-TILES_IN_A_ROW:]


def _tile(sighting: _Sighting) -> Tile:
    crop = None if sighting.jpeg is None else cv2.imdecode(sighting.jpeg, cv2.IMREAD_COLOR)
    return Tile(crop, sighting.caption)
