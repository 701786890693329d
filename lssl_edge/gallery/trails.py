"""Where paths cross a line, and how long they stay in an area. Many paths are taken at once."""

from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.model.site import SHORT_GAP_S

HIDDEN_S = 10.0  # Someone who vanishes inside the picture for no longer was behind something.

# Distances are in body heights, so that they hold near the camera and far from it.
_BAND = 0.11  # on each side of a line: about a foot's length, and more than a box's feet jitter
_STRIDE = 0.5
_FASTEST = 1.5  # a second: a run
_HEADING_POINTS = 5  # about a second of a path
_EDGE = 0.999  # Feet that the picture cuts off are in an area that is drawn up to its edge.


@dataclass(frozen=True)
class Trails:
    """Paths of one camera, end to end. One that soon follows another of its owner continues it."""

    points: Floats
    """`[N,4]` rows of a time, the feet's x and y, and the height, as shares of the picture."""
    owner: Ints
    """`[N]`."""
    joined: Bools
    """`[N-1]`: whether someone went from each point to the next."""
    aspect: float

    @classmethod
    def of(cls, points: Floats, lengths: Ints, owners: Ints, aspect: float) -> "Trails":
        """From paths of these lengths, each owner's together and in order."""
        joined, after = np.ones(max(len(points) - 1, 0), bool), np.cumsum(lengths)[:-1]
        end, start = points[after - 1], points[after]
        earlier = points[after - np.minimum(lengths[:-1], _HEADING_POINTS)]
        later = points[after + np.minimum(lengths[1:], _HEADING_POINTS) - 1]
        steps = np.diff([earlier, end, start, later], axis=0)[..., 1:3] * (aspect, 1)
        before, unseen, since = steps / end[:, 3:]
        gap_s, distance = start[:, 0] - end[:, 0], np.hypot(*unseen.T)
        # Someone who would have had to turn round twice has left, and come again by another way.
        goes_on = np.maximum((before * unseen).sum(axis=1), (since * unseen).sum(axis=1)) >= 0
        is_near = (distance <= _STRIDE) | goes_on & (distance <= _FASTEST * gap_s)
        is_hidden = _is_inside(end, aspect) | _is_inside(start, aspect)
        is_soon = (gap_s > 0) & (gap_s <= np.where(is_hidden, HIDDEN_S, SHORT_GAP_S))
        joined[after - 1] = (np.diff(owners) == 0) & is_soon & is_near
        return cls(points, np.repeat(owners, lengths), joined, aspect)

    def crossings(self, ends_xy: Floats, *, has_ended: bool = True) -> tuple[Ints, Floats, Bools]:
        """Each crossing's owner, its time, and whether it is inwards: from left to right.

        A side is taken only beyond a band around the line, or at a trail's end. So someone who
        dithers crosses once. The last trail's end counts only if it `has_ended`.
        """
        times_s, x, y, heights = self.points.T
        start, (dx, dy) = ends_xy[0], (ends_xy[1] - ends_xy[0]) * (self.aspect, 1)
        x, y = (x - start[0]) * self.aspect, y - start[1]
        right = (y * dx - x * dy) / np.hypot(dx, dy)  # The picture's y points down.
        is_right = right > 0
        # The steps through the drawn segment, and not through the line beyond its ends.
        steps = np.flatnonzero((is_right[1:] != is_right[:-1]) & self.joined)
        share = right[steps] / (right[steps] - right[steps + 1])
        x, y, through_s = (v[steps] + share * (v[steps + 1] - v[steps]) for v in (x, y, times_s))
        along = (x * dx + y * dy) / (dx * dx + dy * dy)
        steps, through_s = (each[(along >= 0) & (along <= 1)] for each in (steps, through_s))
        is_end = np.r_[True, ~self.joined] | np.r_[~self.joined, has_ended]
        firm = np.flatnonzero(is_end | (abs(right) > _BAND * heights))
        trail = np.r_[0, np.cumsum(~self.joined)][firm]
        passed = np.searchsorted(steps, firm)  # how many of those steps lie before each
        inwards = np.diff(np.r_[0, np.cumsum(np.where(is_right[steps], -1, 1))][passed])
        is_far = abs(np.diff(right[firm])) > _BAND * heights[firm[1:]]
        at = np.flatnonzero((np.diff(trail) == 0) & (inwards != 0) & (is_far | (abs(inwards) > 1)))
        return self.owner[firm[at]], through_s[passed[at + 1] - 1], inwards[at] > 0

    def seconds_inside(self, corners_xy: Floats, owners: int) -> Floats:
        """`[owners]`: each one's time with their feet in a polygon."""
        x, y = self.points[:, 1:3].T.clip(1 - _EDGE, _EDGE)
        inside = np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in zip(corners_xy, np.roll(corners_xy, 1, axis=0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return np.bincount(self.owner, self.seconds * inside, owners).astype(np.float64)

    @property
    def seconds(self) -> Floats:
        """`[N]`: the time that each point stands for."""
        halves_s = np.diff(self.points[:, 0]) * self.joined / 2
        seconds: Floats = (np.r_[0, halves_s] + np.r_[halves_s, 0])[: len(self.points)]
        return seconds


def _is_inside(points: Floats, aspect: float) -> Bools:
    """Whether people are clear of the picture's sides and bottom, by which they leave."""
    _, x, y, heights = points.T
    inside: Bools = (np.minimum(x, 1 - x) * aspect > _STRIDE / 2 * heights) & (y < _EDGE)
    return inside
