"""`lssl-edge gallery line` and `area`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.cli.command import line_to_paste
from lssl_edge.cli.options import File, Json
from lssl_edge.cli.output import print_json, print_table, report

if TYPE_CHECKING:
    from lssl_edge.gallery.places import Place, PlaceKind

Name = Annotated[str | None, Argument(metavar="[NAME]", help="Without one, all are listed.")]
Camera = Annotated[str | None, Argument(metavar="[CAMERA]", help="As `watch` named it.")]
Corners = Annotated[
    list[str] | None,
    Argument(metavar="['X,Y X,Y']", help="In pixels or, if none is above 1, in shares."),
]
Remove = Annotated[bool, Option("--remove", help="Take it away, with its expired totals.")]


def line(
    file: File,
    name: Name = None,
    camera: Camera = None,
    corners: Corners = None,
    remove: Remove = False,
    json: Json = False,
) -> None:
    """Add or move a line. Seen from its first point, a crossing from left to right is `in`."""
    _place("line", file, name, camera, corners, remove=remove, json=json)


def area(
    file: File,
    name: Name = None,
    camera: Camera = None,
    corners: Corners = None,
    remove: Remove = False,
    json: Json = False,
) -> None:
    """Add or move an area. Give a polygon, or two opposite corners of a rectangle."""
    _place("area", file, name, camera, corners, remove=remove, json=json)


def _place(
    kind: "PlaceKind",
    file: str,
    name: str | None,
    camera: str | None,
    corners: list[str] | None,
    *,
    remove: bool,
    json: bool,
) -> None:
    from lssl_edge.gallery.places import Place

    if name is None and not remove:
        with lssl_edge.Gallery(file, mode="read") as gallery:
            rows = [_fields(place) for place in gallery.places() if place.kind == kind]
        if json:
            return print_json({f"{kind}s": rows})
        return print_table([kind, "camera", "corners"], [list(row.values()) for row in rows])
    if name is not None and remove:
        with lssl_edge.Gallery(file, mode="edit") as gallery:
            gallery.remove_place(kind, name)
        return report(json, f"Removed the {kind} {name}.", removed=name)
    if name is None or camera is None or not corners:
        raise InputError(f"Give the {kind}'s NAME, and either its CAMERA and corners or --remove.")
    place = Place.parse(kind, name, camera, " ".join(corners))
    with lssl_edge.Gallery(file, mode="edit") as gallery:
        place = gallery.draw(place)
    text = f"The {kind} {place.name} is on {camera}.{_direction(place)} To count:\n  "
    text += line_to_paste("gallery", "visits", gallery.location, f"--{kind}", place.name)
    return report(json, text, **_fields(place))


def _fields(place: "Place") -> dict[str, str]:
    return {"name": place.name, "camera": place.camera, "corners": place.text}


def _direction(place: "Place") -> str:
    if place.kind != "line":
        return ""
    (x0, y0), (x1, y1) = place.corners_xy
    if abs(y1 - y0) > abs(x1 - x0):
        return f" In is to the picture's {'left' if y1 > y0 else 'right'}."
    return f" In is {'down' if x1 > x0 else 'up'} the picture."
