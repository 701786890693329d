"""What visits did at a place, by their stored paths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.database import Database, rows_among
from lssl_edge.gallery.trails import Trails
from lssl_edge.gallery.visits import Visit

_VISITS_AT_ONCE = 500  # This bounds the paths in memory.


@dataclass
class Passage:
    """One visit at one place."""

    visit: Visit
    dwell_s: float | None = None
    """None if it did not come there."""
    crossings: list[tuple[float, bool]] = field(default_factory=list)
    """The time of each, and whether it was inwards."""
    pathless_s: list[float] = field(default_factory=list)
    """The starts of the sightings of which it is unknown where they went."""


def passages(db: Database, place: Place, visits: Sequence[Visit]) -> Iterator[Passage]:
    """One for each visit that the place's camera has seen, in order."""
    if place.kind == "camera":
        yield from (Passage(v, _before(place.camera, v)) for v in _seen_by(place.camera, visits))
        return
    for found, trails in _trails(db, place, visits):
        if (shares_xy := place.shares_xy) is None:
            for each in found:
                each.pathless_s = [each.visit.start_s]
        elif place.kind == "line":
            crossings = (column.tolist() for column in trails.crossings(shares_xy))
            for owner, time_s, is_in in zip(*crossings, strict=True):
                each = found[owner]
                each.dwell_s = each.visit.end_s - each.visit.start_s
                each.crossings.append((time_s, is_in))
        else:
            for each, inside_s in zip(
                found, trails.seconds_inside(shares_xy, len(found)), strict=True
            ):
                each.dwell_s = float(inside_s) or None
        yield from found


def heat(db: Database, camera: Place, visits: Sequence[Visit], shape: tuple[int, int]) -> Floats:
    """`[rows,columns]`: the seconds for which feet were in each cell of a camera's picture."""
    seconds = np.zeros(shape)
    for _, trails in _trails(db, camera, visits):
        x, y = trails.points[:, 1:3].T.clip(0, 1)
        seconds += np.histogram2d(y, x, shape, [(0, 1), (0, 1)], weights=trails.seconds)[0]
    return seconds


def _seen_by(camera: str, visits: Sequence[Visit]) -> list[Visit]:
    return [visit for visit in visits if any(seen.camera == camera for seen in visit.sightings)]


def _before(camera: str, visit: Visit) -> float:
    """A visit's time before a camera. A gap counts unless it was spent before another."""
    dwell_s, until_s, was_elsewhere = 0.0, visit.start_s, False
    for seen in visit.sightings:
        if seen.camera == camera:
            since_s = max(until_s, seen.start_s) if was_elsewhere else until_s
            dwell_s += max(seen.end_s - since_s, 0)
            until_s, was_elsewhere = max(until_s, seen.end_s), False
        else:
            was_elsewhere |= seen.end_s >= until_s
    return dwell_s


def _trails(
    db: Database, place: Place, visits: Sequence[Visit]
) -> Iterator[tuple[list[Passage], Trails]]:
    """Some passages that are yet to be measured, and the trails of which they are the owners."""
    visits = _seen_by(place.camera, visits)
    for first in range(0, len(visits), _VISITS_AT_ONCE):
        found = [Passage(visit) for visit in visits[first : first + _VISITS_AT_ONCE]]
        own = [
            (owner, seen)
            for owner, each in enumerate(found)
            for seen in each.visit.sightings
            if seen.camera == place.camera
        ]
        query = "SELECT id, path FROM lssl_paths WHERE id IN ({})"
        paths = dict(rows_among(db, query, [seen.key for _, seen in own]))
        for owner, seen in own:
            if seen.key not in paths:
                found[owner].pathless_s.append(seen.start_s)
        own = [(owner, seen) for owner, seen in own if seen.key in paths]
        contents = [paths[seen.key] for _, seen in own]
        lengths = np.array([len(each) // codec.POINT_BYTES for each in contents], np.int64)
        starts_s = np.repeat([seen.start_s for _, seen in own], lengths)
        points = codec.decode_path(b"".join(contents), starts_s)
        owners = np.array([owner for owner, _ in own], np.int64)
        yield found, Trails.of(points, lengths, owners, place.aspect)
