"""What the page shows of a site: its figures, and each camera's places and heat map."""

import secrets
import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta, timezone, tzinfo
from typing import Any

import cv2
import numpy as np

from lssl_edge.apps.serving.fields import Fields
from lssl_edge.apps.serving.people import Json
from lssl_edge.base.arrays import Floats
from lssl_edge.base.errors import InputError
from lssl_edge.base.text import csv_text
from lssl_edge.base.times import DAY_S, LAST_TIME_S, parse_zone
from lssl_edge.detection.zones import Areas
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.places import Place, PlaceKind
from lssl_edge.gallery.report import Granularity, VisitReport
from lssl_edge.gallery.storage import browsing, places, reads
from lssl_edge.sources.frame import Frame

_DRAWN: tuple[PlaceKind, ...] = "line", "area", "zone", "exclude"
_LONGEST_S = 8 * DAY_S  # a week in which the clocks go back fits
_HEAT_CELLS, _HEAT_BLUR_CELLS = (72, 96), 1.5  # chosen by eye: a path is about a person wide


@dataclass(frozen=True)
class Period:
    """Some of the viewer's days, and whether staff count."""

    since_s: float
    until_s: float
    zone: tzinfo | None
    staff: bool

    @classmethod
    def read(cls, given: Fields, gallery: Gallery) -> "Period":
        """It ends by now, since an hour that has not begun has no figures."""
        since_s = given.number("since_s", 0, LAST_TIME_S - _LONGEST_S)
        until_s = given.number("until_s", since_s, since_s + _LONGEST_S)
        now_s = max(time.time(), (gallery.ask(browsing.last_seen_s) or 0) + 1, since_s)
        try:
            zone = parse_zone(given.text("zone"))
        except InputError:  # A browser knows zones that a small device does not.
            zone = timezone(timedelta(seconds=given.number("offset_s", 1 - DAY_S, DAY_S - 1)))
        return cls(since_s, min(until_s, now_s), zone, given.choice("staff", ("1", "0")) == "1")

    def report(self, gallery: Gallery, by: Granularity, place: str) -> VisitReport:
        """`place` is `KIND:NAME`, or empty for the whole site."""
        kind, _, name = place.partition(":")
        if kind not in ("", "camera", "line", "area"):
            raise InputError("The request's place must be a camera, a line or an area.")
        where: dict[str, Any] = {kind: name} if kind else {}
        return gallery.visits(by, empty=True, **vars(self), **where)


def figures(gallery: Gallery, given: Fields) -> Json:
    """A period's rows by the hour and by the day."""
    period, place = Period.read(given, gallery), given.text("place", "")
    hours, days = period.report(gallery, "hour", place), period.report(gallery, "day", place)
    return {"hours": list(map(asdict, hours.rows)), "days": list(map(asdict, days.rows))}


def figures_csv(gallery: Gallery, given: Fields) -> str:
    """What `gallery visits --by hour --empty --csv` prints."""
    period = Period.read(given, gallery)
    *rows, total = period.report(gallery, "hour", given.text("place", "")).as_rows(period.zone)
    return csv_text([total, *(row.values() for row in rows)])


def cameras(gallery: Gallery, fixed: Sequence[Place]) -> list[Json]:
    """Each camera with its places. Those that are `fixed` come from the run's options."""
    everywhere = [*gallery.places(), *fixed]
    return [
        {
            "name": camera,
            "places": [_shape(p) | {"fixed": p in fixed} for p in everywhere if p.camera == camera],
        }
        for camera in gallery.ask(places.cameras)
    ]


def camera_day(gallery: Gallery, given: Fields) -> Json:
    """A camera's heat map, and its lines and areas with their totals."""
    camera, period = given.text("camera"), Period.read(given, gallery)
    seconds = gallery.heat(camera, _HEAT_CELLS, period.since_s, period.until_s, staff=period.staff)
    counted = [
        _shape(p) | {"total": asdict(period.report(gallery, "day", f"{p.kind}:{p.name}").total)}
        for p in gallery.places()
        if p.camera == camera and p.kind in ("line", "area")
    ]
    return {"heat": _heat_png(seconds) if seconds.any() else None, "places": counted}


def draw(gallery: Gallery, given: Fields) -> None:
    """Add one place, or with `moved` change its corners. Zones need no name from the user."""
    kind, camera = given.choice("kind", _DRAWN), given.text("camera")
    name = reads.clean_name(given.text("name") if given.has("name") else secrets.token_hex(4))
    others = {place.name: place for place in gallery.places() if place.kind == kind}
    if (taken := others.pop(name, None)) and not given.flag("moved"):
        raise InputError(f"{taken.camera} already has a {kind} called {name}. Give another name.")
    text = " ".join(map(_corner, given.items("corners")))
    excluded = [p.text for p in others.values() if kind == "exclude" and p.camera == camera]
    try:
        place = Place.parse(kind, name, camera, text)
        place.check_in_picture()
    except InputError:
        raise InputError("That shape is flat, or lies on the edge. Drag its corners.") from None
    try:
        frame = Frame(camera, np.zeros((1000, 1000, 3), np.uint8), 1, 0.0)
        Areas(frame, [], [*excluded, text] if kind == "exclude" else [])
    except InputError:
        raise InputError(f"That would ignore all that {camera} sees. Leave a part free.") from None
    gallery.draw(place)


def remove(gallery: Gallery, given: Fields) -> None:
    """Take one place away, unless another browser has."""
    kind, name = given.choice("kind", _DRAWN), given.text("name")
    if any((place.kind, place.name) == (kind, name) for place in gallery.places()):
        gallery.remove_place(kind, name)


def _shape(place: Place) -> Json:
    """Corners are in shares of the picture. There are none while its size is unknown."""
    corners = [] if (shares := place.shares_xy) is None else shares.round(4).tolist()
    return {"kind": place.kind, "name": place.name, "corners": corners}


def _corner(pair: Any) -> str:
    if not (isinstance(pair, list) and len(pair) == 2):
        raise InputError("A corner must be two numbers.")
    return ",".join(f"{round(Fields({'corner': x}).number('corner', 0, 1), 3):g}" for x in pair)


def _heat_png(seconds: Floats) -> str:
    """The square root keeps a way that people walk visible beside a till where they stand."""
    smooth = cv2.GaussianBlur(seconds, (0, 0), _HEAT_BLUR_CELLS)
    level = np.sqrt(smooth / smooth.max())
    colour = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_PLASMA)
    opacity = (210 * np.minimum(3 * level, 1)).astype(np.uint8)
    png = cv2.imencode(".png", np.dstack([colour, opacity]))[1]
    return f"data:image/png;base64,{b64encode(png.tobytes()).decode()}"
