"""Places in a camera's picture: the lines and areas of reports, and zones drawn on the page."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.errors import InputError
from lssl_edge.detection.zones import Zone, parse_points
from lssl_edge.gallery.records import content_key

PlaceKind = Literal["line", "area", "zone", "exclude", "camera"]
"""A `camera` is its whole picture. It is not stored as a place."""

_USUAL_ASPECT = 4 / 3


@dataclass(frozen=True)
class Place:
    """A shape in one camera's picture. No two of one kind have the same name."""

    kind: PlaceKind
    name: str
    camera: str
    corners_xy: tuple[tuple[float, float], ...] = ()
    """As they were given: in pixels or, if no number is above 1, in shares of the picture."""
    size: tuple[float, float] | None = None
    """That picture's width and height, once they are known."""

    @classmethod
    def parse(cls, kind: PlaceKind, name: str, camera: str, text: str) -> "Place":
        """Read `x,y x,y ...`, as for `--zone`."""
        label = f"{kind} {name!r} at"
        if kind != "line":
            return cls(kind, name, camera, Zone.parse(text, label).corners_xy)
        ends = tuple(parse_points(text, label, "line"))
        if len(ends) != 2 or ends[0] == ends[1]:
            raise InputError(f"{label} {text}: is not a line. Give two different points.")
        return cls(kind, name, camera, ends)

    @property
    def key(self) -> int:
        """What stands for it in the totals."""
        return content_key(ascii((self.kind, self.name)).encode())

    @property
    def text(self) -> str:
        """Its corners as they are typed."""
        return " ".join(f"{x:g},{y:g}" for x, y in self.corners_xy)

    @property
    def shares_xy(self) -> Floats | None:
        """`[N,2]` corners as shares of the picture; None for pixels of an unknown picture."""
        corners: Floats = np.array(self.corners_xy)
        if corners.max() <= 1:
            return corners
        return None if self.size is None else corners / self.size

    @property
    def aspect(self) -> float:
        """The picture's width over its height."""
        return _USUAL_ASPECT if self.size is None else self.size[0] / self.size[1]

    def check_in_picture(self) -> None:
        """Refuse a shape that nobody could reach."""
        shares = self.shares_xy
        if shares is not None and ((shares.min(axis=0) >= 1) | (shares.max(axis=0) <= 0)).any():
            size = "" if self.size is None else "{:.0f}x{:.0f} ".format(*self.size)
            raise InputError(
                f"{self.kind} {self.name!r} at {self.text}: lies outside the {size}picture of "
                f"{self.camera}, or on its edge. Give its corners in that picture's pixels."
            )
