"""Which of a detector's classes to follow: those that the user names, or all that mean people."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from unicodedata import normalize

from lssl_edge.base.errors import InputError

_MOST_LISTED = 20
# The names in COCO, Open Images, VisDrone, KITTI, BDD100K, CrowdHuman, WiderPerson and MOT16.
_PEOPLE = re.compile(
    r"((static|sitting|standing|walking|other|partially visible) )?"
    r"(persons?|people|pedestrians?|ped|humans?|human body|full body|fbox|"
    r"m[ae]n|wom[ae]n|boys?|girls?|adults?|child|children|kids?)"
    r"( (sitting|standing|walking))?"
)


def parse_classes(given: str | int | Iterable[str | int]) -> tuple[str, ...]:
    """One entry for each name or number, from values that may hold several between commas."""
    values = [given] if isinstance(given, str | int) else list(given)
    parts = [part.strip() for value in values for part in re.split("[,;]", str(value).strip("[]"))]
    if values and not any(parts):
        raise InputError("--classes is empty. Give names or numbers, such as 'customer,3'.")
    return tuple(dict.fromkeys(filter(None, parts)))


def plain_name(name: str) -> str:
    """A class's name as it is compared: `Person_Sitting` is `person sitting`."""
    return " ".join(re.split(r"[\s_-]+", normalize("NFKC", name).strip(" .").casefold()))


def means_people(name: str) -> bool:
    """Whether a class of this name holds whole people."""
    return _PEOPLE.fullmatch(plain_name(name)) is not None


def list_classes(classes: Sequence[tuple[int | str, str]]) -> str:
    """The first few numbers and names, for a message. Either may be empty."""
    shown = ", ".join(f"{number} {name}".strip() for number, name in classes[:_MOST_LISTED])
    return shown + ", ..." * (len(classes) > _MOST_LISTED)


def choose_classes(names: Mapping[int, str], count: int | None, wanted: Sequence[str]) -> list[int]:
    """The numbers of a network's classes to follow. `count` is how many it has, if that is known.

    A network that names no classes is taken to have COCO's, whose first is `person`.
    """
    listed = list_classes(list(names.items()))
    if not wanted:
        people = [number for number, name in names.items() if means_people(name)]
        if not people and len(names) > 1:
            raise InputError(f"has no class named person. Choose with --classes from: {listed}.")
        return people or [0]
    chosen: list[int] = []
    for each in wanted:
        found = [number for number, name in names.items() if plain_name(name) == plain_name(each)]
        if not found and each.isdecimal() and len(each) < 7 and int(each) < (count or math.inf):
            found = [int(each)]
        if not found and means_people(each) and not names:
            found = [0]
        if not found:
            numbers = f"numbers from 0 to {count - 1}" if count else "numbers"
            choice = f"from: {listed}" if names else f"by {numbers}, since it names none"
            raise InputError(f"has no class {each!r}. Choose --classes {choice}.")
        chosen += found
    return sorted(set(chosen))
