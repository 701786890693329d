"""The values of a request, checked where they enter."""

import math
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from lssl_edge.base.errors import InputError

Text = TypeVar("Text", bound=str)

_LARGEST_KEY = 2**63 - 1
_MOST_ITEMS = 10_000


class Fields:
    """A query's or a JSON body's values. A number may come as text."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, Mapping):
            raise InputError("The request holds no JSON object where one belongs.")
        self._values: Mapping[str, Any] = values

    def has(self, name: str) -> bool:
        return self._values.get(name) is not None

    def text(self, name: str, default: str | None = None) -> str:
        if not isinstance(value := self._values.get(name, default), str):
            raise _wrong(name, "text")
        return value.encode(errors="replace").decode()

    def choice(self, name: str, choices: Collection[Text]) -> Text:
        """The first choice is the default."""
        value = self.text(name, next(iter(choices)))
        for choice in choices:
            if choice == value:
                return choice
        raise _wrong(name, f"one of {', '.join(choices)}")

    def flag(self, name: str) -> bool:
        if not isinstance(value := self._values.get(name), bool):
            raise _wrong(name, "true or false")
        return value

    def whole(self, name: str, default: int | None = None, most: int = _LARGEST_KEY) -> int:
        text = str(self._values.get(name, default))
        if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
            raise _wrong(name, f"a whole number from 0 to {most}")
        return int(text)

    def number(self, name: str, least: float, most: float) -> float:
        try:
            value = float(self._values.get(name, math.nan))
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not least <= value <= most:
            raise _wrong(name, f"a number from {least:g} to {most:g}")
        return value

    def items(self, name: str) -> list[Any]:
        if not isinstance(value := self._values.get(name, []), list) or len(value) > _MOST_ITEMS:
            raise _wrong(name, f"a list of at most {_MOST_ITEMS:,}")
        return value

    def wholes(self, name: str) -> list[int]:
        return [Fields({name: item}).whole(name) for item in self.items(name)]


def _wrong(name: str, kind: str) -> InputError:
    return InputError(f"The request's {name} must be {kind}.")
