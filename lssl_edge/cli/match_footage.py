"""`lssl-edge match` with videos as the gallery."""

from collections.abc import Sequence
from pathlib import Path

from lssl_edge.apps.match import Probes
from lssl_edge.apps.search import Hit, clock, search_footage, write_hits
from lssl_edge.base.errors import InputError
from lssl_edge.base.times import clock_text, duration_text, iso_time
from lssl_edge.cli.detector_choice import settle_detector
from lssl_edge.cli.output import print_json, print_table, progress_bars, remark, say
from lssl_edge.cli.video_options import report_health, stop_on_signals
from lssl_edge.detection.footage import FootageOptions, detector_name
from lssl_edge.drawing.sheet import check_sheet_path
from lssl_edge.model.matcher import Matcher


def search(
    matcher: Matcher,
    probes: Probes,
    sources: Sequence[str],
    options: FootageOptions,
    top: int,
    sheet: str | None,
    json: bool,
) -> None:
    """Print one row for each of the best sightings, and draw them if asked."""
    if not isinstance(crops := probes.samples, list):
        raise InputError("features cannot be searched for in video. Give a photo as the probe.")
    if sheet is not None and any(
        check_sheet_path(sheet).resolve() == Path(name).resolve() for name in probes.names
    ):
        raise InputError(f"{sheet}: is the photo to search for. Write to another file.")
    options = settle_detector(options, sources, matcher.info)
    with stop_on_signals() as stop, progress_bars() as progress:
        hits = search_footage(
            matcher,
            crops,
            sources,
            options,
            top=top,
            progress=progress,
            notify=report_health,
            stop=stop,
        )
    if sheet is not None:
        write_hits(sheet, crops, hits)
    if json:
        rows = [
            {"probe": name, "rank": rank, **_as_json(hit)}
            for name, best in zip(probes.names, hits, strict=True)
            for rank, hit in enumerate(best, 1)
        ]
        return print_json({"matches": rows, "sheet": sheet, "detector": detector_name(options)})
    for name, best in zip(probes.names, hits, strict=True):
        say(name)
        header = "rank", "evidence", "at", "for", "time", "camera", "file"
        print_table(header, [(rank, *_as_row(hit)) for rank, hit in enumerate(best, 1)])
        say("")
    if not any(hits):
        return remark("Nobody was seen in colour. If the camera moves, add --detector.")
    return say(f"Wrote {sheet}") if sheet else remark("Add --sheet FILE.png to see the sightings.")


def _as_row(hit: Hit) -> tuple[object, ...]:
    times = clock(hit.offset_s), duration_text(hit.end_s - hit.start_s), clock_text(hit.start_s)
    return f"{hit.evidence:.2f}", *times, hit.camera, hit.file or "-"


def _as_json(hit: Hit) -> dict[str, object]:
    return {
        "evidence": round(hit.evidence, 3),
        "camera": hit.camera,
        "file": hit.file and str(hit.file),
        "offset_s": round(hit.offset_s, 3),
        "duration_s": round(hit.end_s - hit.start_s, 3),
        "time": iso_time(hit.start_s),
        "start_s": round(hit.start_s, 3),
        "end_s": round(hit.end_s, 3),
        "box_xyxy": [round(side) for side in hit.boxes_xyxy[0]],
        "box_s": round(hit.times_s[0], 3),
    }
