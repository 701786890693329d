"""Notices when a camera sees no colour, and when its light changes at a stroke."""

from dataclasses import dataclass

import cv2
import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Image, Ints

_THUMBNAIL = (80, 60)
_GREY_LEVELS = 4.0  # compression leaves about 2 levels of false colour in a grey picture
_COLOURED_SHARE = 0.002  # one distant person in colour before a grey wall is about this much
_CHANGED_LEVELS = 20
_CHANGED_SHARE = 0.7  # someone close to a webcam covers up to about half the picture
_CHANGE_WITHIN_S = 0.5
_SQUARE = np.ones((3, 3), np.uint8)
_SETTLE_S = 1.0  # automatic exposure and white balance take about this long
_MIDDLE = np.s_[15:45, 16:64]  # Of the thumbnail. Clocks, names and logos keep outside it.
_LARGEST_OVERLAY = 0.08  # of the picture; more colour than this belongs to the scene
_OVERLAY_AFTER_S = 5.0  # Someone who walks has left the spot by then.
_NEAR = np.ones((3, 5), np.uint8)  # A clock's digits change within about this many cells.


@dataclass(frozen=True)
class Light:
    """The light in one frame."""

    monochrome: bool
    changed: bool
    """It changed just now, so what was learned about the background is void."""
    settled: bool

    @property
    def usable(self) -> bool:
        """Whether clothes have their true colours."""
        return self.settled and not self.monochrome


class LightMeter:
    """Follows one camera's light, except where `hidden`, `[H,W]`, is not 0."""

    def __init__(self, hidden: Image | None = None) -> None:
        self._seen = np.ones(_THUMBNAIL[::-1], bool)
        if hidden is not None:
            shrunk = cv2.resize(255 * hidden, _THUMBNAIL, interpolation=cv2.INTER_AREA)
            self._seen = shrunk == 0 if not shrunk.all() else self._seen
        middle = np.zeros_like(self._seen)
        middle[_MIDDLE] = self._seen[_MIDDLE]
        self._scenery = np.flatnonzero(middle if middle.any() else self._seen)
        self._overlay = _Overlay()
        self._reference: Image | None = None
        self._reference_s = 0.0
        self._changed_s = -float("inf")
        self._chroma: list[Image] = []  # when colour was last looked for
        self._monochrome = False

    def measure(self, frame_bgr: Image, time_s: float) -> Light:
        """The light of the camera's next frame."""
        double = cv2.resize(frame_bgr, (160, 120), interpolation=cv2.INTER_NEAREST)
        thumbnail = cv2.cvtColor(
            cv2.resize(double, _THUMBNAIL, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2YCrCb
        )
        luma, *chroma = cv2.split(thumbnail)
        reference = luma if self._reference is None else self._reference
        changed = self._share(cv2.absdiff(luma, reference) > _CHANGED_LEVELS) > _CHANGED_SHARE
        if changed:
            self._changed_s = time_s
        is_due = self._reference is None or abs(time_s - self._reference_s) > _CHANGE_WITHIN_S
        if changed or is_due:
            self._reference, self._reference_s = luma, time_s
        if changed or is_due or self._monochrome or self._has_other_colours(chroma):
            cells = self._overlay.removed(
                _coloured(luma, chroma, self._scenery) & self._seen, time_s
            )
            self._chroma, self._monochrome = chroma, self._share(cells) < _COLOURED_SHARE
        settled = not 0 <= time_s - self._changed_s < _SETTLE_S
        return Light(self._monochrome, changed, settled)

    def _share(self, cells: Bools) -> float:
        return int(np.count_nonzero(cells & self._seen)) / int(np.count_nonzero(self._seen))

    def _has_other_colours(self, chroma: list[Image]) -> bool:
        """Whether they have changed by a level on average, as when a camera turns to infrared."""
        pairs = zip(chroma, self._chroma, strict=True)
        return any(cv2.norm(now, before, cv2.NORM_L1) > now.size for now, before in pairs)


class _Overlay:
    """A little colour that keeps its place near an edge is burnt in, and is there at night too."""

    def __init__(self) -> None:
        self._stay: Floats | None = None  # how much of the recent time each cell had colour near it
        self._time_s = 0.0

    def removed(self, coloured: Bools, time_s: float) -> Bools:
        near = cv2.dilate(coloured.view(np.uint8), _NEAR).astype(np.float32)
        near[_MIDDLE] = 0
        if self._stay is None:
            self._stay = near
        rate = min(abs(time_s - self._time_s) / _OVERLAY_AFTER_S, 0.25)
        self._stay += rate * (near - self._stay)
        self._time_s = time_s
        burnt_in = coloured & (self._stay > 0.5)
        return coloured & ~burnt_in if burnt_in.mean() < _LARGEST_OVERLAY else coloured


def _coloured(luma: Image, chroma: list[Image], scenery: Ints) -> Bools:
    """Infrared pictures are grey or have one tint: their colour follows from their brightness."""
    brightness, *colours = (p - p.take(scenery).mean(dtype=np.float32) for p in (luma, *chroma))
    edges = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, _SQUARE).astype(np.float32)
    middle, coloured = brightness.take(scenery), np.zeros(luma.shape, bool)
    for colour in colours:
        tint = float(middle @ colour.take(scenery) / (middle @ middle + 1))
        # Video stores colour more coarsely than brightness, so a tint bleeds across edges.
        coloured |= np.abs(colour - tint * brightness) > _GREY_LEVELS + abs(tint) / 2 * edges
    return coloured
