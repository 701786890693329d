"""What goes into a gallery and what comes out. Times are seconds since 1970 in UTC."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from lssl_edge.base.arrays import Floats

Role = Literal["staff", "visitor"]

FIRST_PROVISIONAL = 10**14
"""Until the database has numbered someone, they have 15 digits: too many to be real, and few
enough to be exact in JSON."""


@dataclass(frozen=True)
class Person:
    """Someone in the gallery. The times are None for an enrolled person who was never seen."""

    id: int
    name: str | None
    first_s: float | None
    last_s: float | None
    sightings: int
    role: Role = field(default="visitor", compare=False)


@dataclass(frozen=True)
class Sighting:
    """One stay before one camera. An unmatched one, as at night, has no person."""

    key: int
    person: int | None
    camera: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Template:
    """How someone looked in one sighting or photo. A photo, or an expired one, has no camera."""

    key: int
    """That of its sighting, if it came from one."""
    person: int
    name: str | None
    camera: str | None
    start_s: float
    end_s: float
    certain: bool
    """A user has placed or confirmed it, enrolled it, or named its person while they had it."""
    jpegs: dict[int, bytes] = field(repr=False)
    """Its crops by their places, best first."""
    vector: Floats | None = field(repr=False, compare=False)
    """`[2,K]`, as a probe and as a gallery item, if one is stored for the gallery's matcher."""


@dataclass(frozen=True)
class Edit:
    """Something that a user did to a gallery."""

    id: int
    kind: str
    """The name of the method that did it."""
    time_s: float
    people: tuple[int, ...]
    undoable: bool


def role_of(name: str | None, given: Role | None) -> Role:
    """Someone with a name is staff, unless a user has given them another role."""
    return given or ("visitor" if name is None else "staff")


def sighting_key(camera: str, start_s: float, first_box_xyxy: Iterable[float]) -> int:
    """A number for a sighting that is the same whenever the same footage is processed."""
    corners = [round(float(value)) for value in first_box_xyxy]
    return content_key(ascii((camera, round(float(start_s) * 1000), corners)).encode())


def content_key(content: bytes) -> int:
    """A hash that fits a signed 64-bit column."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "big") >> 1


def storable(camera: str) -> str:
    """A camera's name, without the characters that a database refuses."""
    return camera.encode(errors="replace").decode().replace("\0", "?")
