"""What a device sends to the database. Their names and fields are the outbox's format too.

Each is a whole row, so a newer version replaces one that is still waiting, and sending it twice
does the same as sending it once.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Look:
    """A template as bytes."""

    jpegs: tuple[bytes, ...]
    weight: float = 1.0
    model: str = ""
    vector: bytes = b""


@dataclass(frozen=True)
class Seen:
    """A sighting and its present person, whose number may be provisional."""

    key: int
    person: int | None
    camera: str
    start_s: float
    end_s: float
    is_new: bool = False
    """Only its first version may add it, so that no later one brings back what has been erased."""
    spans: bytes = b""
    path: bytes = b""
    look: Look | None = None
    """Each of these three is left out if it has not changed."""

    def after(self, older: "Seen") -> "Seen":
        """One version in place of both. As in the database, a sighting never gets shorter."""
        longer = (
            self
            if self.path and self.start_s == older.start_s and self.end_s >= older.end_s
            else older
        )
        return replace(
            self,
            is_new=self.is_new or older.is_new,
            camera=older.camera,
            start_s=older.start_s,
            end_s=max(self.end_s, older.end_s),
            spans=longer.spans,
            path=longer.path,
            look=self.look or older.look,
        )


@dataclass(frozen=True)
class Merge:
    """`other` turned out to be `keep`."""

    keep: int
    other: int


@dataclass(frozen=True)
class Footage:
    """What one camera has processed without a break: a recording, or part of a stream."""

    key: int
    camera: int
    """A hash of its name."""
    start_s: float
    end_s: float
    content: int | None = None
    """A hash by which the same footage is known again."""
    until_s: float = 0.0
    """Where a recording ends, however far it has been processed; or where a stream has ended."""
    is_recording: bool = False


@dataclass(frozen=True)
class RecordingStart:
    """The start that a recording without one was given. The first that arrives is kept."""

    key: int
    start_s: float


Change = Seen | Merge | Footage | RecordingStart
