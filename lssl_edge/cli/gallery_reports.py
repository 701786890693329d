"""`lssl-edge gallery`: the commands that only read a gallery."""

from dataclasses import asdict
from datetime import tzinfo
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.base.text import counted
from lssl_edge.base.times import (
    clock_text,
    duration_text,
    iso_time,
    local_time,
    parse_duration,
    parse_time,
    parse_zone,
)
from lssl_edge.cli.options import PERSON_HELP, File, Json, TimeZone, Who, option
from lssl_edge.cli.output import print_json, print_table, report, say

if TYPE_CHECKING:
    from lssl_edge.gallery import VisitCounts

_TIME_HELP = "2026-03-01, '2026-03-01 09:30', today, yesterday, or an age such as 7d."

Since = Annotated[str | None, Option(metavar="TIME", help=f"From {_TIME_HELP}")]
Until = Annotated[str | None, Option(metavar="TIME", help="Up to this time, or this day's end.")]


class By(str, Enum):
    HOUR = "hour"
    DAY = "day"


def people(
    file: File,
    sheet: Annotated[str | None, option("IMAGE", "Also save a picture of the people.")] = None,
    dismissed: Annotated[
        bool, Option("--dismissed", help="List what has been dismissed instead.")
    ] = False,
    timezone: TimeZone = None,
    json: Json = False,
) -> None:
    """List everyone, with when they were first and last seen."""
    from lssl_edge.apps.people_sheet import write_people_sheet

    zone = parse_zone(timezone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        everyone = gallery.dismissed() if dismissed else gallery.people()
        if sheet is not None:
            write_people_sheet(gallery, everyone, sheet)
    if json:
        rows = [
            {"person": p.id, "name": p.name, "sightings": p.sightings}
            | {"first_seen": _iso(p.first_s, zone), "last_seen": _iso(p.last_s, zone)}
            for p in everyone
        ]
        return print_json({"people": rows})
    return print_table(
        ["person", "name", "sightings", "first seen", "last seen"],
        [
            (p.id, p.name or "-", p.sightings, _clock(p.first_s, zone), _clock(p.last_s, zone))
            for p in everyone
        ],
    )


def sightings(
    file: File,
    person: Annotated[str | None, Argument(metavar="[PERSON]", help=PERSON_HELP)] = None,
    since: Since = None,
    until: Until = None,
    timezone: TimeZone = None,
    json: Json = False,
) -> None:
    """List who was seen on which camera, and when."""
    from lssl_edge.gallery.storage import reads

    zone = parse_zone(timezone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        seen = gallery.sightings(person, **_period(since, until, zone))
        names = gallery.ask(reads.names)
    if json:
        rows = [
            # The id is a string, since JavaScript would round a number of 19 digits.
            {"id": str(s.key), "person": s.person, "name": names.get(s.person), "camera": s.camera}
            | {"start": iso_time(s.start_s, zone), "end": iso_time(s.end_s, zone)}
            for s in seen
        ]
        return print_json({"sightings": rows})
    return print_table(
        ["start", "for", "camera", "person", "name", "id"],
        [
            (
                clock_text(s.start_s, zone),
                duration_text(s.end_s - s.start_s),
                s.camera,
                s.person or "unmatched",
                names.get(s.person) or "-",
                s.key,
            )
            for s in seen
        ],
    )


def visits(
    file: File,
    by: Annotated[By, Option(case_sensitive=False, help="One row for each.")] = By.DAY,
    since: Since = None,
    until: Until = None,
    timezone: TimeZone = None,
    staff: Annotated[bool, Option(help="Count enrolled people, or leave them out.")] = True,
    gap: Annotated[
        str, Option(metavar="DURATION", help="A visit ends after this long out of view.")
    ] = "5m",
    csv: Annotated[bool, Option("--csv", help="Print CSV, without the total.")] = False,
    json: Json = False,
) -> None:
    """Count unique visitors, returns and dwell times."""
    if csv and json:
        raise InputError("--csv and --json are two formats. Give one.")
    zone, gap_s = parse_zone(timezone), parse_duration(gap)
    period = _period(since, until, zone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        counts = gallery.visits(by.value, zone=zone, staff=staff, gap_s=gap_s, **period)
    rows, total = [_fields(row, zone) for row in counts.rows], _fields(counts.total, zone)
    if json:
        print_json({"by": by.value, "rows": rows, "total": total})
    elif csv:  # times and numbers only, so nothing needs quoting
        for row in (list(total), *(list(row.values()) for row in rows)):
            say(",".join("" if cell is None else str(cell) for cell in row))
    else:
        header = [by.value, "visitors", "visits", "returns", "mean stay", "unmatched"]
        print_table(header, [_cells(row, by, zone) for row in (*counts.rows, counts.total)])


def crops(
    file: File,
    person: Who,
    sheet: Annotated[str | None, option("IMAGE", "Also save a picture of them, numbered.")] = None,
    timezone: TimeZone = None,
    json: Json = False,
) -> None:
    """List a person's crops and photos. `remove` takes their ids."""
    from lssl_edge.apps.people_sheet import write_crops_sheet

    zone = parse_zone(timezone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        templates = list(gallery.templates(person))
        if sheet is not None:
            write_crops_sheet(gallery, templates, sheet)
    found = [(f"{t.key}-{place}", t) for t in templates for place in t.jpegs]
    if json:
        rows = [{"id": n, "camera": t.camera, "time": iso_time(t.start_s, zone)} for n, t in found]
        return print_json({"crops": rows})
    return print_table(
        ["crop", "time", "camera", "id"],
        [
            (number, clock_text(t.start_s, zone), t.camera or "-", crop)
            for number, (crop, t) in enumerate(found, 1)
        ],
    )


def export(
    file: File,
    folder: Annotated[str, Argument(metavar="DIR", help="A new or empty folder.")],
    json: Json = False,
) -> None:
    """Write the crops, with a manifest that `train` reads."""
    with lssl_edge.Gallery(file, mode="read") as gallery:
        count = gallery.export(folder)
    manifest = str(Path(folder, "manifest.csv"))
    report(json, f"Wrote {counted(count, 'crop')} and {manifest}", crops=count, manifest=manifest)


def backup(
    file: File,
    copy: Annotated[str, Argument(metavar="COPY", help="The file to write.")],
    json: Json = False,
) -> None:
    """Copy the gallery to a file that only you can read."""
    with lssl_edge.Gallery(file, mode="read") as gallery:
        gallery.backup(copy)
    report(json, f"Wrote {copy}", backup=copy)


def _period(since: str | None, until: str | None, zone: tzinfo | None) -> dict[str, float | None]:
    return {
        "since_s": None if since is None else parse_time(since, zone),
        "until_s": None if until is None else parse_time(until, zone, end_of_day=True),
    }


def _iso(time_s: float | None, zone: tzinfo | None) -> str | None:
    return None if time_s is None else iso_time(time_s, zone)


def _clock(time_s: float | None, zone: tzinfo | None) -> str:
    return "-" if time_s is None else clock_text(time_s, zone)


def _fields(row: "VisitCounts", zone: tzinfo | None) -> dict[str, Any]:
    fields = asdict(row)
    if row.mean_dwell_s is not None:
        fields["mean_dwell_s"] = round(row.mean_dwell_s, 1)
    return {"start": _iso(fields.pop("start_s"), zone), **fields}


def _cells(row: "VisitCounts", by: By, zone: tzinfo | None) -> list[object]:
    pattern = "%Y-%m-%d" if by is By.DAY else "%Y-%m-%d %H:%M %Z"
    label = "total" if row.start_s is None else local_time(row.start_s, zone).strftime(pattern)
    stay = "-" if row.mean_dwell_s is None else duration_text(row.mean_dwell_s)
    return [label, row.visitors, row.visits, row.returns, stay, row.unmatched]
