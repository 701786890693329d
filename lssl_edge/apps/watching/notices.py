"""What `watch` announces: the re-identifier's events and the cameras' health, in one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timezone
from typing import Any

from lssl_edge.base.credentials import without_credentials
from lssl_edge.base.times import duration_text, local_time
from lssl_edge.identity.results import Event
from lssl_edge.sources.frame import Frame, Health

_SENTENCES = {
    "new": "{who} is new.",
    "returned": "{who} is recognised.",
    "left": "{who} went out of view after {duration}.",
    "merged": "person {former} is {who}.",
    "revised": "the sighting of {previous} that began at {began} shows {who}.",
    "forgotten": "{who} is forgotten.",
    "unknown": "someone who is not enrolled.",
    "unmatched": "someone who was seen too poorly to be matched.",
    "arrived": "{who} arrived.",
    "departed": "{who} departed after {duration}.",
    "crossed": "{who} crossed {line}, going {direction}.",
}
KINDS = (
    *_SENTENCES,
    *("camera_up", "camera_lost", "camera_back", "night", "day", "light", "truncated", "damaged"),
    *("frame_rate", "detector", "repeat", "gap", "ended", "gallery_lost", "gallery_back"),
)
"""Those that a receiver can ask for."""


@dataclass(frozen=True)
class Notice:
    """One event. docs/events.md lists the kinds and their details."""

    kind: str
    time_s: float
    camera: str | None
    message: str
    details: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", without_credentials(self.message))

    def as_json(self) -> dict[str, Any]:
        """What `watch --json` prints."""
        return {
            "event": self.kind,
            "time": local_time(self.time_s, timezone.utc).isoformat(timespec="milliseconds"),
            "time_s": round(self.time_s, 3),
            "camera": self.camera,
            **self.details,
            "message": self.message,
        }


def health_notice(health: Health) -> Notice:
    return Notice(health.kind, health.time_s, health.camera, health.message, health.figures)


def event_notice(event: Event, frame: Frame | None) -> Notice:
    """`frame` is the newest of the event's camera."""
    duration_s = None if event.start_s is None else max(event.time_s - event.start_s, 0)
    details = {
        "track": event.track,
        "former": event.former,
        "previous": event.previous,
        "role": event.role,
        "line": event.line,
        "direction": event.direction,
        "evidence": None if event.evidence is None else round(event.evidence, 2),
        "start_s": None if event.start_s is None else round(event.start_s, 3),
        "frame": frame and frame.number,
        "file": frame and frame.file and str(frame.file),
    }
    message = _SENTENCES[event.kind].format(
        who=_title_or_unmatched(event.person, event.name),
        former=event.former,
        line=event.line,
        direction=event.direction,
        previous=_title_or_unmatched(event.previous, None),
        began=f"{local_time(event.start_s or 0):%H:%M:%S}",
        duration=duration_text(duration_s or 0),
    )
    known = {key: value for key, value in details.items() if value is not None}
    who = {"person": event.person, "name": event.name}
    return Notice(event.kind, event.time_s, event.camera, message, who | known)


def title_of(person: int | None, name: str | None) -> str:
    """What a person is called in a sentence."""
    return name or f"person {person}"


def _title_or_unmatched(person: int | None, name: str | None) -> str:
    return "someone unmatched" if person is None else title_of(person, name)
