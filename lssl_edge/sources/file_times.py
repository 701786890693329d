"""When a recording began, as its path says: by a recorder's documented layout, or a pattern."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cache
from pathlib import Path

from lssl_edge.base.errors import InputError

# What each of strftime's terms matches. With `-`, a number may lack its leading zero.
_TERMS = {
    **dict.fromkeys("ymdHIMS", r"\d\d"),
    **{f"-{term}": r"\d\d?" for term in "mdHIMS"},
    "Y": r"(?:19[7-9]|20\d)\d",
    "b": "[A-Za-z]{3}",
    "B": "[A-Za-z]{3,9}",
    "p": "[AaPp][Mm]",
    "f": r"\d{1,6}",
    # A bare minus may as well begin a counter, so it must be followed by a real zone's offset.
    "z": r"Z(?![a-z])|(?:UTC|GMT)(?:[-+]\d\d?(?:[-_:]?\d\d)?)?|\+\d\d(?:[-_:]?\d\d)?"
    r"|-(?:0\d|1[0-2]):?[03]0",
    "s": r"1\d{9}",
}
_TERM = re.compile("%(-?.?)")

_DATE, _CLOCK = "%Y[-_.]?%m[-_.]?%d", "%H[-_.: ]?%M[-_.: ]?%S"
_FRACTION = r"(?:(?:\.|-(?=\d{6})|(?=\d{3}))%f)?"
_END = r"(?:[-_]\d{8}[-_T]?\d{6}Z?)?"
# Regular expressions with those terms, each with whether it is in UTC. The first that fits is
# taken. docs/watch.md has an example of each.
_RECORDERS = {
    "Frigate": (r"(?<=/)%Y-%m[-/]%d/%H/(?P<camera>[^/]+)/%M\.%S$", True),
    "Frigate's clips": (r"-%s\.%f-\w+$", True),
    "Dahua": (r"%Y-%m-%d/(?P<camera>\d+)/dav/\d\d/%H\.%M\.%S-[^/]*", False),
    "Dahua's exports": (rf"_(?:main|(?P<substream>sub|extra\d?))_%Y%m%d%H%M%S{_END}$", False),
    "Reolink's cards": (r"Rec(?:M|(?P<substream>S))\w\w_(?:DST)?%Y%m%d_%H%M%S_[^/]*", False),
    "motion": (r"(?<=/)(?P<camera>\d+-)?\d+-%Y%m%d%H%M%S$", False),
    "UniFi Protect": (r"%-m-%-d-%Y, %-I\.%M\.%S%p(?: - [\d-]+, [\d.]+[ap]m)?$", False),
    "year first": (
        rf"{_DATE}[-_T ]?{_CLOCK}{_FRACTION}(?:[ _]?%z)?{_END}",
        False,
    ),
    "a folder a day": (r"%Y-%m-%d/(?P<camera>[^/]*[-_ ])??%H[-.]%M[-.]%S(?:-[\d.]{8})?", False),
}
_HALF_OF_DAY = re.compile(r"[ _]?[AP]M(?![a-z])", re.IGNORECASE)

# These only make a suggestion to the user, and date nothing.
_LIKELY_DATES = ("%Y %m %d", "%Y %-m %-d", "%-d %-m %Y", "%-m %-d %Y", "%-d %b %Y", "%y %m %d")
_LIKELY_CLOCKS = (
    "%-I %M %S %p %z",
    "%-I %M %S %p",
    "%-I %M %p",
    "%-H %M %S %z",
    "%-H %M %S",
    "%H %M",
)
_LIKELY_GAP = r"(?:/(?P<camera>[^/]+)/|/|[^\d/]{0,5})"


@dataclass(frozen=True)
class DatedFile:
    """What a file's path says."""

    path: Path
    start_s: float | None = None
    """UTC. None if the path does not tell."""
    folders: tuple[tuple[int, str], ...] = ()
    """The depths and names of those above it that are not a part of its time."""
    label: str = ""
    """The rest of its name, which tells the cameras in one folder apart."""
    is_substream: bool = False


def read_path(path: Path, pattern: str | None = None) -> DatedFile:
    """Take a path apart by the user's pattern, or else by a recorder's layout."""
    text = _as_text(path)
    layouts = [*([(_expression(pattern), False)] if pattern else []), *_RECORDERS.values()]
    for expression, is_utc in layouts:
        found = _compiled(expression).search(text)
        if found and (start_s := _start_s(found, is_utc)) is not None:
            return _dated(path, found, start_s)
    return DatedFile(path, None, tuple(_folders(text, r"\d\d")))


def fits(pattern: str, path: Path) -> bool:
    """Whether `--file-times` reads a time in a path."""
    found = _compiled(_expression(pattern)).search(_as_text(path))
    return found is not None and _start_s(found, False) is not None


def pattern_to_try(path: Path) -> str | None:
    """A pattern for a name that seems to hold a time."""
    text = _as_text(path)
    likely = (f"{date}{_LIKELY_GAP}{clock}" for date in _LIKELY_DATES for clock in _LIKELY_CLOCKS)
    for expression in (*likely, "%s", "%s%f"):
        found = _compiled(expression.replace(" ", r"\D?")).search(text)
        if found and _start_s(found, False) is not None:
            pattern, at = "", found.end("before")
            for name, value in found.groupdict().items():
                if value and name not in ("before", "after"):
                    pattern += text[at : found.start(name)]
                    pattern += "{camera}" if name == "camera" else f"%{name}"
                    at = found.end(name)
            return pattern
    return None


def _as_text(path: Path) -> str:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - links keep their own names
    return "/".join((*(part.strip("/\\") for part in whole.parent.parts), whole.stem))


@cache
def _expression(pattern: str) -> str:
    """The user's pattern in the form of `_RECORDERS`."""
    terms = {term.lstrip("-") for term in _TERM.findall(pattern)}
    if unknown := sorted(set(_TERM.findall(pattern)) - _TERMS.keys()):
        known = " ".join(f"%{term}" for term in _TERMS if len(term) == 1)
        raise InputError(f"--file-times {pattern}: %{unknown[0]} is not read. Use {known}.")
    has_date = "s" in terms or (terms & {"Y", "y"} and terms & {"m", "b", "B"} and "d" in terms)
    if not has_date or ("I" in terms) != ("p" in terms) or pattern.count("{camera}") > 1:
        raise InputError(
            f"--file-times {pattern}: does not give one time. Write a year, a month and a day, or "
            "%s; %I together with %p; and {camera} at most once."
        )
    pattern = re.sub(r"\.[A-Za-z]\w{1,4}$", "", pattern)  # the file's suffix
    # A number that stands alone may have one digit.
    pattern = re.sub(r"(?<!%[YymdHIMS])%([mdHI])(?!%[YymdHIMS])", r"%-\1", pattern)
    expression = re.escape(pattern).replace(r"%\-", "%-").replace(r"\*", "[^/]*?")
    end = "$" if pattern.endswith(("*", "{camera}")) else ""
    return expression.replace(r"\{camera\}", "(?P<camera>[^/]+?)") + end


@cache
def _compiled(expression: str) -> re.Pattern[str]:
    """It finds the time at a path's end. Of a term that is given twice, the first counts."""
    seen = set()

    def group(term: re.Match[str]) -> str:
        name = term[1].lstrip("-")
        start = "(?:" if name in seen else f"(?P<{name}>"
        seen.add(name)
        return f"{start}{_TERMS[term[1]]})"

    # No number may be cut in two.
    edge = r"(?!(?<=\d)\d)"
    body = _TERM.sub(group, expression)
    return re.compile(rf"/(?P<before>[^/]*?){edge}{body}{edge}(?P<after>[^/]*)$")


def _start_s(found: re.Match[str], is_utc: bool) -> float | None:
    terms = {term: value for term, value in found.groupdict().items() if value and term in _TERMS}
    if "s" in terms:
        return float(f"{terms['s']}.{terms.get('f', 0)}")
    if _HALF_OF_DAY.match(found["after"]):  # Then the hour that was read is not the time.
        return None
    zone = terms.pop("z", "Z" if is_utc else None)
    try:
        moment = datetime.strptime(" ".join(terms.values()), " ".join(f"%{t}" for t in terms))
        return moment.replace(tzinfo=_offset(zone) if zone else None).timestamp()
    except ValueError:
        return None


def _offset(zone: str) -> timezone:
    if not (found := re.search(r"([-+])(\d\d?)\D?(\d\d)?$", zone)):
        return timezone.utc
    sign = found[1]
    return timezone(timedelta(hours=int(sign + found[2]), minutes=int(sign + (found[3] or "0"))))


def _dated(path: Path, found: re.Match[str], start_s: float) -> DatedFile:
    text, groups = found.string, found.groupdict()
    folders = list(_folders(text[: found.start() + 1], groups.get("H") or ""))
    camera = groups.get("camera") or ""
    if camera and "/" in text[found.end("camera") :]:
        folders.append((text.count("/", 0, found.start("camera")), camera))
        camera = ""
    words = (part.strip("-_. ") for part in (found["before"], camera, found["after"]))
    label = "-".join(filter(None, words))
    return DatedFile(path, start_s, tuple(folders), label, bool(groups.get("substream")))


def _folders(text: str, hour: str) -> Iterator[tuple[int, str]]:
    """A path's folders with their depths, but for those of a day and of this hour in it."""
    day = rf"(?<=/){_TERMS['Y']}[-_./]?[01]\d[-_./]?[0-3]\d(?:[-_/]?{hour})?(?=/)"
    names = re.sub(day, lambda found: "/" * found[0].count("/"), text).split("/")[:-1]
    return ((depth, name) for depth, name in enumerate(names) if name)
