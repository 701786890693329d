"""A site's map of cameras and walking times, as SVG."""

import unicodedata
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.text import counted
from lssl_edge.base.times import duration_text
from lssl_edge.drawing.site_links import Link, main_links, place_cameras

# Sizes are in pixels.
_BOX = np.array([136.0, 62.0])
_LINK = np.array([230.0, 160.0])
_LABEL = np.array([80.0, 40.0])
_MARGIN, _LEGEND_HEIGHT, _LEAST_WIDTH = 16, 44, 400
_NAME_LETTERS = 15
_INK, _GREY, _BLUE, _GREEN = "#1c2127", "#555e68", "#0072b2", "#007a59"
_LEGEND = (
    "Usual walking times; thicker is busier. Dashed: views overlap.",
    "Rare and indirect routes are left out. This is not a floor plan.",
)


def site_map_svg(summary: Mapping[str, Any]) -> str:
    """One `<svg>` element that shows `Site.summary()`.

    It has no script, style sheet or id, so it can stand in a page as well as in a file.
    """
    cameras, links = summary["cameras"], main_links(summary)
    if not cameras:
        nothing = _text(np.array([_LEAST_WIDTH / 2, 30]), "No camera has seen anyone yet.")
        return _document(_LEAST_WIDTH, 60, [nothing])
    names = [camera["camera"] for camera in cameras]
    places = _apart(place_cameras(names, links) * _LINK)
    size = np.ptp(places, axis=0) + _BOX + 2 * _MARGIN
    width = max(size[0], _LEAST_WIDTH)
    places += np.array([width, size[1]]) / 2 - (places.min(axis=0) + places.max(axis=0)) / 2
    lines: list[str] = []
    labels: list[str] = []
    taken = [(place, _BOX) for place in places]
    for link in links:
        start, end = (places[names.index(name)] for name in link.ends)
        lines.append(_line(link, start, end, link.walks / max(links[0].walks, 1)))
        spot = _free_spot(start, end, taken)
        taken.append((spot, _LABEL))
        labels += _label(link, spot, end - start)
    boxes = [_box(*pair) for pair in zip(cameras, places, strict=True)]
    legend = [
        _text(np.array([width / 2, size[1] + 8 + 16 * row]), line, f'fill="{_GREY}"')
        for row, line in enumerate(_LEGEND)
    ]
    return _document(width, size[1] + _LEGEND_HEIGHT, [*lines, *labels, *boxes, *legend])


def _document(width: float, height: float, parts: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" role="img" font-family="system-ui, sans-serif" '
        f'font-size="12" text-anchor="middle" fill="{_INK}">\n'
        "<title>Cameras and walking times</title>\n"
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _apart(places: Floats) -> Floats:
    """Enlarge the map until a label fits between any two boxes."""
    room = (np.abs(places[:, None] - places) / (_BOX + _LABEL)).max(axis=2) + np.eye(len(places))
    return places / float(np.clip(room.min(), 0.4, 1))


def _free_spot(start: Floats, end: Floats, taken: list[tuple[Floats, Floats]]) -> Floats:
    """The point near a line's middle at which a label hides least."""
    centres, sizes = np.array(taken).transpose(1, 0, 2)
    spots = start + np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74])[:, None] * (end - start)
    hidden = np.maximum((sizes + _LABEL) / 2 - np.abs(spots[:, None] - centres), 0).prod(axis=2)
    spot: Floats = spots[hidden.sum(axis=1).argmin()]
    return spot


def _line(link: Link, start: Floats, end: Floats, share: float) -> str:
    stroke = f'stroke="{_GREEN}" stroke-dasharray="7 5"' if link.overlap else f'stroke="{_BLUE}"'
    return (
        f'<path d="M{start[0]:.0f} {start[1]:.0f}L{end[0]:.0f} {end[1]:.0f}" {stroke} '
        f'stroke-width="{1.2 + 4 * share:.1f}"><title>{link.walks:,} walks</title></path>'
    )


def _label(link: Link, spot: Floats, heading: Floats) -> Iterator[str]:
    """One time if both directions agree; otherwise each, with an arrow along the line."""
    times_s = [route["median_s"] for route in link.routes]
    rows = [(duration_text(time_s), way) for time_s, way in zip(times_s, (1, -1), strict=False)]
    if link.overlap:
        rows = [("overlap", 0)]
    elif len(times_s) == 2 and max(times_s) <= 1.5 * min(times_s) + 2:
        rows = [(duration_text(link.time_s), 0)]
    arrow_width = 16 * bool(rows[0][1])
    size = np.array([7 * max(len(text) for text, _ in rows) + 10 + arrow_width, 15 * len(rows) + 4])
    yield _rectangle(spot, size, 'fill="#fff" stroke="#d8dce0"')
    for row, (text, way) in enumerate(rows):
        y = spot[1] + 15 * row - 7.5 * (len(rows) - 1)
        yield _text(np.array([spot[0] + arrow_width / 2, y]), text)
        if way:
            degrees = np.degrees(np.arctan2(way * heading[1], way * heading[0]))
            yield (
                f'<path d="M-5 0H5M1-3.5L5 0L1 3.5" fill="none" stroke="{_INK}" transform='
                f'"translate({spot[0] - size[0] / 2 + 11:.0f} {y:.0f}) rotate({degrees:.0f})"/>'
            )


def _box(camera: Mapping[str, Any], place: Floats) -> str:
    name, down, grey = camera["camera"] or "unnamed", np.array([0, 1]), f'fill="{_GREY}"'
    return "".join(
        [
            f"<g><title>{_escaped(name)}</title>",
            _rectangle(place, _BOX, f'fill="#f3f6f9" stroke="{_INK}"'),
            _text(place - 17 * down, _shortened(name), 'font-size="13" font-weight="600"'),
            _text(place + 2 * down, counted(camera["sightings"], "sighting"), grey),
            _text(place + 17 * down, f"{camera['returning_share']:.0%} seen before", grey),
            "</g>",
        ]
    )


def _shortened(name: str) -> str:
    """Cameras' names often differ only at one end, so the middle goes."""
    wide = any(unicodedata.east_asian_width(letter) == "W" for letter in name)
    half = _NAME_LETTERS // (3 if wide else 2) - wide
    return name if len(name) <= 2 * half + 1 else f"{name[:half]}…{name[-half:]}"


def _rectangle(centre: Floats, size: Floats, look: str) -> str:
    (x, y), (width, height) = centre - size / 2, size
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" rx="6" {look}/>'
    )


def _text(centre: Floats, text: str, look: str = "") -> str:
    return f'<text x="{centre[0]:.0f}" y="{centre[1] + 4:.0f}" {look}>{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    """XML has no way to write most control characters."""
    return escape("".join(letter if letter.isprintable() else " " for letter in text))
