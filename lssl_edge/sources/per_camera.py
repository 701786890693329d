"""Options that hold for all cameras or, written `CAMERA=VALUE`, for one."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from lssl_edge.base.errors import InputError
from lssl_edge.sources.names import split_name

_Value = TypeVar("_Value")


def for_cameras(
    values: Sequence[str], cameras: Collection[str], option: str, *, bare_is_all: bool = False
) -> dict[str, list[str]]:
    """Sort an option's `CAMERA=VALUE`s by camera. With one camera its name may be left out.

    With `bare_is_all`, a value without a name is every camera's, and comes before their own.
    """
    bare = [text for text in values if bare_is_all and split_name(text)[0] is None]
    found = {camera: bare.copy() for camera in cameras if bare}
    for text in values:
        name, value = split_name(text)
        if name is None and bare_is_all:
            continue
        if name is None and len(cameras) == 1:
            (name,) = cameras
        if name is None or name not in cameras:
            raise InputError(
                f"{option} {text}: does not name one of the cameras ({', '.join(cameras)}). "
                f"Write {option} CAMERA={value}."
            )
        found.setdefault(name, []).append(value)
    return found


def one_for_each(
    texts: Sequence[str], cameras: Sequence[str], option: str, parse: Callable[[str], _Value]
) -> dict[str, _Value]:
    """A camera's own value overrules the one for all, and a later one an earlier."""
    given = for_cameras(texts, cameras, option, bare_is_all=True)
    return {camera: [*map(parse, values)][-1] for camera, values in given.items()}
