"""`lssl-edge gallery`: the commands that only read a gallery."""

from datetime import tzinfo
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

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
from lssl_edge.cli.output import note, print_csv, print_json, print_table, report

_TIME_HELP = "2026-03-01, '2026-03-01 09:30', today, yesterday, or an age such as 7d."

_UNKNOWN = (
    "a part of this period is unknown: its sightings have no paths, or expired before this was "
    "counted. For a total, give a --since after the last unknown row."
)

Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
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
            {"person": p.id, "name": p.name, "role": p.role, "sightings": p.sightings}
            | {"first_seen": _iso(p.first_s, zone), "last_seen": _iso(p.last_s, zone)}
            for p in everyone
        ]
        return print_json({"people": rows})
    return print_table(
        ["person", "name", "sightings", "first seen", "last seen", "role"],
        [
            (
                p.id,
                p.name or "-",
                p.sightings,
                _clock(p.first_s, zone),
                _clock(p.last_s, zone),
                p.role,
            )
            for p in everyone
        ],
    )


def sightings(
    file: File,
    person: Annotated[str | None, Argument(metavar="[PERSON]", help=PERSON_HELP)] = None,
    since: Since = None,
    until: Until = None,
    timezone: TimeZone = None,
    csv: Csv = False,
    json: Json = False,
) -> None:
    """List who was seen on which camera, and when."""
    from lssl_edge.gallery.storage import reads

    _check_one_format(csv=csv, json=json)
    zone = parse_zone(timezone)
    since_s, until_s = _period(since, until, zone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        seen = gallery.sightings(person, since_s=since_s, until_s=until_s)
        names, roles = gallery.ask(reads.names), gallery.ask(reads.roles)
    rows = (
        # JavaScript would round an id of 19 digits, and so would a spreadsheet without the letter.
        {"id": f"{'s' * csv}{s.key}", "person": s.person, "name": names.get(s.person)}
        | {"role": s.person and roles.get(s.person, "visitor"), "camera": s.camera}
        | {"start": iso_time(s.start_s, zone), "end": iso_time(s.end_s, zone)}
        for s in seen
    )
    if json:
        return print_json({"sightings": list(rows)})
    if csv:
        header = "id", "person", "name", "role", "camera", "start", "end"
        return print_csv([header, *(row.values() for row in rows)])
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
    staff: Annotated[bool, Option(help="Count staff too, or only visitors.")] = True,
    camera: Annotated[str | None, option("NAME", "Only the visits that this camera saw.")] = None,
    line: Annotated[str | None, option("NAME", "Those that crossed it, with in and out.")] = None,
    area: Annotated[str | None, option("NAME", "Those that entered it, and their stay.")] = None,
    empty: Annotated[bool, Option("--empty", help="Give empty hours or days a row too.")] = False,
    gap: Annotated[
        str, Option(metavar="DURATION", help="A visit ends after this long out of view.")
    ] = "5m",
    csv: Csv = False,
    json: Json = False,
) -> None:
    """Count unique visitors, returns, stays and crossings."""
    _check_one_format(csv=csv, json=json)
    zone, gap_s = parse_zone(timezone), parse_duration(gap)
    since_s, until_s = _period(since, until, zone)
    with lssl_edge.Gallery(file, mode="read") as gallery:
        counts = gallery.visits(
            by.value,
            since_s=since_s,
            until_s=until_s,
            zone=zone,
            staff=staff,
            gap_s=gap_s,
            camera=camera,
            line=line,
            area=area,
            empty=empty,
        )
    *rows, total = counts.as_rows(zone)
    if json:
        print_json({"by": by.value, "rows": rows, "total": total})
    elif csv:
        print_csv([total, *(row.values() for row in rows)])
    else:
        header = [by.value, *("mean stay" if key == "mean_dwell_s" else key for key in total)]
        pattern = "%Y-%m-%d" if by is By.DAY else "%Y-%m-%d %H:%M %Z"
        labels = [local_time(row.start_s or 0, zone).strftime(pattern) for row in counts.rows]
        cells = zip([*labels, "total"], [*rows, total], strict=True)
        print_table(header[:1] + header[2:], [[label, *_cells(row)] for label, row in cells])
    if counts.total.visits is None:
        note(_UNKNOWN)
    elif (line or area) and not (counts.total.visits or counts.total.unmatched or since or until):
        note("nobody came there. `gallery serve` shows it on the picture, with where people walk.")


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


def _check_one_format(*, csv: bool, json: bool) -> None:
    if csv and json:
        raise InputError("--csv and --json are two formats. Give one.")


def _period(
    since: str | None, until: str | None, zone: tzinfo | None
) -> tuple[float | None, float | None]:
    return (
        None if since is None else parse_time(since, zone),
        None if until is None else parse_time(until, zone, end_of_day=True),
    )


def _iso(time_s: float | None, zone: tzinfo | None) -> str | None:
    return None if time_s is None else iso_time(time_s, zone)


def _clock(time_s: float | None, zone: tzinfo | None) -> str:
    return "-" if time_s is None else clock_text(time_s, zone)


def _cells(row: dict[str, Any]) -> list[object]:
    if row["visits"] is None:
        return ["unknown"] * (len(row) - 1)
    stay = "-" if row["mean_dwell_s"] is None else duration_text(row["mean_dwell_s"])
    return list((row | {"mean_dwell_s": stay}).values())[1:]
