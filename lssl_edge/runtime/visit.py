"""A visit: one person's unbroken stay in one camera's view."""

from dataclasses import dataclass, field

from lssl_edge.runtime.templates import Template

_SPANS_KEPT = 32


@dataclass
class Spans:
    """When someone was in view, in order. Short gaps between the spans are occlusions."""

    times_s: list[list[float]]
    """The first and the last moment of each."""

    def begin(self, start_s: float, end_s: float) -> None:
        """Add a span. The oldest gaps are closed, so that a long stay takes no more memory."""
        self.times_s.append([start_s, end_s])
        if len(self.times_s) > _SPANS_KEPT:
            self.times_s[0][1] = self.times_s.pop(1)[1]

    def overlap(self, other: "Spans") -> bool:
        """Whether both were in view at any moment."""
        return any(a <= d and c <= b for a, b in self.times_s for c, d in other.times_s)


@dataclass(eq=False)
class Visit:
    """One or more tracklets of one person."""

    key: int
    camera: str
    spans: Spans
    track: int
    """The latest of its tracklets."""
    fragment: bool
    """It began in mid-picture beside someone else, so it may be a poor view of them."""
    template: Template = field(default_factory=Template)
    confirmed: bool = False
    """It is more than a glimpse. Only such visits are reported."""
    closed: bool = False
    """No tracklet may continue it."""

    @property
    def start_s(self) -> float:
        return self.spans.times_s[0][0]

    @property
    def end_s(self) -> float:
        return self.spans.times_s[-1][1]

    @property
    def seen_s(self) -> float:
        """How long it has been in view."""
        return sum(end_s - start_s for start_s, end_s in self.spans.times_s)

    def extend(self, end_s: float) -> None:
        """Note that its latest tracklet goes on."""
        self.spans.times_s[-1][1] = end_s
