"""Times are seconds since 1970 in UTC. Zones matter only where people type or read them."""

import math
import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo

from lssl_edge.base.errors import InputError

DAY_S = 86_400.0
LAST_TIME_S = 32_503_680_000.0  # the year 3000: past it, the caller passed milliseconds

_UNITS = {
    name: seconds
    for names, seconds in (
        ("s sec second seconds", 1.0),
        ("m min mins minute minutes", 60.0),
        ("h hour hours", 3_600.0),
        ("d day days", DAY_S),
        ("w week weeks", 7 * DAY_S),
        ("mo month months", 30 * DAY_S),
        ("y yr year years", 365 * DAY_S),
    )
    for name in names.split()
}
_DURATION = re.compile(r"(\d+(?:\.\d+|,\d\d?)?)\s*([a-z]+)")  # 1,000 could be either number
_LONE_DIGIT = re.compile(r"(?<=[- T])(\d)(?=[-: T]|$)")  # as in 2026-3-1 9:30
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_duration(text: str) -> float:
    """Seconds, from text such as `90s`, `36h` or `7 days`. A month is 30 days."""
    found = _DURATION.fullmatch(text.strip().lower())
    if found and found[2] == "m" and "M" in text:
        raise InputError(
            f"{text!r} is ambiguous. Write {found[1]}min for minutes, or {found[1]}mo for months."
        )
    if found and found[2] in _UNITS:
        seconds = float(found[1].replace(",", ".")) * _UNITS[found[2]]
        if math.isfinite(seconds):
            return seconds
    raise InputError(f"{text!r} is not a duration. Give a number and a unit: 90s, 36h, 7d or 6mo.")


def parse_zone(name: str | None) -> tzinfo | None:
    """A zone such as `Europe/Paris`. None stands for the machine's own, here and below."""
    if name is None:
        return None
    if name.upper() in ("UTC", "Z"):
        return timezone.utc
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"{name!r} is not a time zone known here. Give a name such as Europe/Paris or UTC "
            "(on Windows, pip install tzdata)."
        ) from None


def parse_time(text: str, zone: tzinfo | None = None, *, end_of_day: bool = False) -> float:
    """UTC seconds, from an ISO date or time, `now`, `today`, `yesterday` or an age such as `7d`.

    A time without an offset is in `zone`. A bare day is its start, or its end with `end_of_day`.
    """
    word = text.strip().lower()
    now = datetime.now(zone)
    if word == "now":
        return now.timestamp()
    if _DURATION.fullmatch(word):
        return max(now.timestamp() - parse_duration(text), 0.0)
    try:
        if word in _DAYS_BACK:
            return midnight(now.date() + timedelta(end_of_day - _DAYS_BACK[word]), zone)
        moment = read_iso(word)
        if len(word) <= len("2026-03-01"):
            return midnight(moment.date() + timedelta(end_of_day), zone)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        first, second = (moment.replace(fold=fold).timestamp() for fold in (0, 1))
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{text!r} is not a time. Write it as 2026-03-01, '2026-03-01 09:30' or "
            "2026-03-01T09:30+01:00."
        ) from None
    if first != second:
        raise InputError(f"{text!r} falls in a clock change. Add its UTC offset, such as +01:00.")
    return first


def read_iso(text: str) -> datetime:
    """ISO 8601, or the same with the date as `2026/3/1`. Raises `ValueError`."""
    text = _LONE_DIGIT.sub(r"0\1", text.upper().replace("/", "-"))
    # Python 3.10 reads no `Z`, and only fractions of three or six digits.
    text = re.sub(r"(?<=:\d\d)[.,](\d+)", lambda fraction: f".{fraction[1]:0<6.6}", text)
    return datetime.fromisoformat(re.sub(" ?(Z|UTC)$", "+00:00", text))


def midnight(day: date, zone: tzinfo | None) -> float:
    """When a day begins."""
    return datetime.combine(day, time(), zone).timestamp()


def local_time(time_s: float, zone: tzinfo | None = None) -> datetime:
    """The time on a clock in `zone`, with the offset that held then."""
    return datetime.fromtimestamp(time_s, timezone.utc).astimezone(zone)


def iso_time(time_s: float, zone: tzinfo | None = timezone.utc) -> str:
    """ISO 8601 to the second, with its offset."""
    return local_time(time_s, zone).isoformat(timespec="seconds")


def clock_text(time_s: float, zone: tzinfo | None = None) -> str:
    """A time for people to read: `2026-03-01 09:30:00`."""
    return f"{local_time(time_s, zone):%Y-%m-%d %H:%M:%S}"


def duration_text(seconds: float) -> str:
    """A duration for people to read, in its two largest units: `7d`, `2m 5s`."""
    left = round(seconds)
    parts: list[str] = []
    for unit in "dhms":
        count, left = divmod(left, int(_UNITS[unit]))
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(parts[:2]).strip() or "0s"
