"""`lssl-edge match`."""

from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.cli import options as shared
from lssl_edge.cli import video_options as video
from lssl_edge.cli.option_groups import with_option_groups
from lssl_edge.cli.options import Takes, option
from lssl_edge.cli.output import (
    note,
    print_json,
    print_table,
    progress_bars,
    remark,
    report_skipped,
    say,
)

if TYPE_CHECKING:
    from lssl_edge.apps.match import Match


_GALLERY = "Images, folders, manifests, feature files, videos, or one gallery file."
_FALSE_ACCEPT = 0.01  # as MATCH_FALSE_ACCEPT, whose module would make --help load NumPy
_RATE = f"The chance that a stranger is accepted as anyone ({_FALSE_ACCEPT}). Not for video."


@with_option_groups
def match(
    *,
    model: shared.Model,
    probe: Annotated[
        str, Argument(metavar="PROBE", help="A photo, or a folder or list of them."), Takes.PATH
    ],
    gallery: Annotated[list[str], Argument(metavar="GALLERY...", help=_GALLERY)],
    top: Annotated[int, Option(metavar="K", min=1, help="Matches for each probe.")] = 10,
    box: shared.Box = None,
    false_accept: Annotated[float | None, option("RATE", _RATE)] = None,
    sheet: Annotated[str | None, option("FILE", "Draw the sightings in video."), Takes.PATH] = None,
    footage: video.VideoOptions,
    threads: shared.Threads = None,
    provider: shared.Provider = None,
    json: shared.Json = False,
) -> None:
    """Find who a photo shows: in crops, a gallery or footage."""
    from lssl_edge.apps import match as lookup
    from lssl_edge.apps.photos import person_in
    from lssl_edge.base.gallery_location import is_gallery
    from lssl_edge.base.kinds import kind_of
    from lssl_edge.datasets import load_samples
    from lssl_edge.features.stripes.presets import WIDE
    from lssl_edge.model.evidence import acceptance_threshold

    rate = _FALSE_ACCEPT if false_accept is None else false_accept
    acceptance_threshold(1, rate)
    if is_gallery(probe) or kind_of(probe) == "a video":
        raise InputError(
            f"{probe}: is {kind_of(probe) or 'a gallery'}, but the photo comes first. "
            "Give MODEL, then the photo to search for, then where to search."
        )
    matcher = lssl_edge.Matcher(model, threads=threads, provider=provider)
    photos, box_xyxy, find = load_samples(probe), shared.parse_box(box), None
    if box is not None and len(photos.paths or ()) != 1:
        raise InputError(f"{photos.source}: --box is for one photo. Give a single image.")
    if box is None and footage.detector is not None and footage.detector.lower() != "motion":
        from lssl_edge.detection.network.yolo import Yolo

        classes = footage.for_library().classes
        find = Yolo(footage.detector, footage.min_score, threads, provider, classes).find
    is_upright = (matcher.info.descriptor or {}).get("name") not in {w.name for w in WIDE.values()}
    cut = partial(person_in, find=find, tell=note, box_xyxy=box_xyxy, is_upright=is_upright)
    probes = lookup.Probes.read(photos, cut, report_skipped)
    for warning in matcher.info.warnings:
        note(warning)
    in_gallery = any(map(is_gallery, gallery))
    if not in_gallery and video.all_video(gallery):
        from lssl_edge.cli.match_footage import search

        if false_accept is not None:
            raise InputError("sightings in video are only ranked. Leave --false-accept out.")
        options = footage.for_library(threads, provider)
        return search(matcher, probes, gallery, options, top, sheet, json)
    if footage.detector is not None:  # It has been used on the photo.
        footage = replace(footage, detector=None, classes=None, min_score=None)
    footage.refuse_without_video(sheet=sheet)
    if in_gallery:
        if len(gallery) > 1:
            raise InputError("a gallery cannot be searched together with anything. Give it alone.")
        matches, size = lookup.match_people(matcher, probes, gallery[0], top)
    else:
        samples = load_samples(*gallery)
        remark(samples.describe())
        with progress_bars() as progress:
            matches, size = lookup.match_samples(
                matcher, probes, samples, top, report_skipped, progress
            )
    needed = acceptance_threshold(size, rate)
    return (_print_json if json else _print)(probes.names, matches, size, needed)


def _print_json(names: list[str], matches: "list[list[Match]]", size: int, needed: float) -> None:
    rows = [
        {"probe": name, "rank": rank, **asdict(found), "accepted": found.evidence >= needed}
        for name, best in zip(names, matches, strict=True)
        for rank, found in enumerate(best, 1)
    ]
    print_json({"gallery_size": size, "threshold": needed, "matches": rows})


def _print(names: list[str], matches: "list[list[Match]]", size: int, needed: float) -> None:
    for name, best in zip(names, matches, strict=True):
        say(name)
        scored = any(found.score is not None for found in best)  # A gallery's people have none.
        labelled = scored and any(found.person for found in best)
        rows = []
        for rank, found in enumerate(best, 1):
            accepted = found.evidence >= needed
            # Rounding must not lift a refused match to the threshold.
            shown = found.evidence if accepted else min(found.evidence, round(needed, 2) - 0.01)
            figures = [f"{each:.2f}" for each in (found.score, shown) if each is not None]
            who = [*[found.person or ""] * labelled, found.name]
            rows.append((rank, *figures, "yes" if accepted else "no", *who))
        heads = (*["score"] * scored, "evidence", "accepted", *["person"] * labelled, "match")
        print_table(("rank", *heads), rows)
        say("")
    say(f"Among {size:,}, a match is accepted at evidence {needed:.2f} or more.")
