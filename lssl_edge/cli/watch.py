"""`lssl-edge watch`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output
from lssl_edge.base.progress import silent
from lssl_edge.base.times import clock_text, duration_text
from lssl_edge.cli import options as shared
from lssl_edge.cli import video_options as video
from lssl_edge.cli.command import line_to_paste
from lssl_edge.cli.gallery_retention import agree_to_period, parse_period
from lssl_edge.cli.listener_options import ListenerOptions
from lssl_edge.cli.option_groups import with_option_groups
from lssl_edge.cli.options import Takes, option
from lssl_edge.cli.output import print_json, print_table, progress_bars, remark, say
from lssl_edge.cli.serve import announce, open_server
from lssl_edge.cli.train_options import BackboneOptions

if TYPE_CHECKING:
    from lssl_edge.apps.watching import Notice, Summary
    from lssl_edge.gallery.places import Place, PlaceKind


_SOURCES = "Videos, folders, webcam numbers, or rtsp://, rtmp:// or http:// addresses."
_RATE = "The chance that a stranger is taken for a returning person (0.05). Names get a fifth."
_APART = "Cameras that do not overlap, so that nobody is on two at once. It may be repeated."
_LEARN = "Train on --gallery from time to time. Keep each better model in this file, and use it."
_NOBODY = "note: nobody was found. --video out.mp4 shows the picture, the boxes and the zones."
_NOTHING_MOVED = (
    " The built-in detector needs a fixed camera, and people who walk upright and are not tiny; "
    "otherwise add --detector yolox-nano."
)


# Only a site's file gives these, each as CAMERA=NAME=CORNERS.
_Places = Annotated[list[str] | None, Option(hidden=True), Takes.CAMERA, Takes.NAMES]


@with_option_groups
def watch(
    *,
    model: shared.Model,
    sources: Annotated[list[str], Argument(metavar="[NAME=]SOURCE...", help=_SOURCES)],
    gallery: Annotated[
        str | None,
        option("FILE", "Remember people in this file, or at a postgresql:// URL."),
        Takes.PATH,
    ] = None,
    tracks: Annotated[
        str | None, option("FILE", "Write MOT tracks with final identities."), Takes.PATH
    ] = None,
    video_file: Annotated[
        str | None, option("FILE", "Write annotated .mp4, .webm or .avi.", "--video"), Takes.PATH
    ] = None,
    sheet: Annotated[
        str | None, option("FILE", "Draw people and their sightings as a .png."), Takes.PATH
    ] = None,
    show: Annotated[bool, Option("--show", help="Show each camera in a window; q ends.")] = False,
    known_only: Annotated[
        bool, Option("--known-only", help="Name enrolled people, and store nothing of others.")
    ] = False,
    apart: Annotated[list[str] | None, option("CAMERA,CAMERA", _APART)] = None,
    false_accept: Annotated[float | None, option("RATE", _RATE)] = None,
    window: Annotated[
        str, Option(metavar="TIME", help="Match people seen within this time, or 'forever'.")
    ] = "1d",
    retention: Annotated[
        str | None,
        option("TIME", "Set how long the gallery keeps sightings, such as 7d, or 'forever'."),
    ] = None,
    learn: Annotated[str | None, option("MODEL", _LEARN), Takes.PATH] = None,
    lines: _Places = None,
    areas: _Places = None,
    audience: ListenerOptions,
    footage: video.VideoOptions,
    network: BackboneOptions,
    threads: shared.Threads = None,
    provider: shared.Provider = None,
    json: shared.Json = False,
) -> None:
    """Follow people in video, and say who is new and who came back."""
    if "://" in model:
        raise InputError("the first argument is a stream. Give a model or 'starter' before it.")
    with video.stop_on_signals() as stop:
        from lssl_edge.apps.watching.learner import Learner, model_to_begin_with
        from lssl_edge.apps.watching.loop import watch_feed
        from lssl_edge.apps.watching.outputs import Outputs, check_outputs
        from lssl_edge.base.kinds import refuse_replacing
        from lssl_edge.cli.detector_choice import settle_detector
        from lssl_edge.detection.footage import input_files, plan_feed

        options = footage.for_library(threads, provider)
        window_s = _period("--window", window)
        retention_s = None if retention is None else _period("--retention", retention)
        if known_only and gallery is None:
            raise InputError("--known-only needs enrolled people. Give their --gallery.")
        if known_only:  # The gallery must exist: a mistyped name would create an empty one.
            lssl_edge.Gallery(gallery, mode="read").close()
        outputs = Outputs(tracks, video_file, sheet, show)
        feed = plan_feed(sources, options)
        separate = [_apart_cameras(text, feed.cameras) for text in apart or ()]
        places = [*_places("line", lines, feed.cameras), *_places("area", areas, feed.cameras)]
        # This comes before the gallery is opened, so that a mistake neither creates nor changes it.
        check_outputs(outputs, feed, options, model, gallery, learn, network.backbone)
        if tracks is not None:
            refuse_replacing(tracks, "a table")
        if learn is not None:
            others = [*input_files(feed, options), network.backbone]
            _check_learning(learn, gallery, others, known_only=known_only)
        listeners = audience.senders()
        notify = partial(_print_notice, json)

        load = partial(lssl_edge.Matcher, threads=threads, provider=provider)
        with ExitStack() as stack:
            if audience.serve is not None:  # first, so that a taken port makes no gallery
                server = stack.enter_context(closing(open_server(audience.serve, gallery)))
            first, learners = network.in_place_of(model), []
            first = first if learn is None else model_to_begin_with(first, learn)
            reidentifier = lssl_edge.Reidentifier(
                load(first),
                gallery,
                false_accept=false_accept,
                window_s=window_s,
                known_only=known_only,
                apart=separate,
            )
            stack.enter_context(reidentifier)
            if learn is not None and gallery is not None:
                learners = [Learner(reidentifier, first, gallery, learn, load)]
                stack.callback(learners[0].finish)
            if audience.serve is not None:
                from lssl_edge.apps.serving.page import serving_cameras

                page = serving_cameras(server, reidentifier, gallery, feed.cameras, options)
                listeners.append(stack.enter_context(page))
                announce(server)
            if retention is not None:
                agree_to_period(reidentifier.gallery, retention, yes=False)
                reidentifier.gallery.set_retention(retention_s)
            options = settle_detector(options, sources, reidentifier.matcher.info)
            # On a terminal the events show the progress, and a bar would break their lines.
            with nullcontext(silent) if sys.stdout.isatty() else progress_bars() as progress:
                summary = watch_feed(
                    reidentifier,
                    feed,
                    options,
                    outputs,
                    notify=notify,
                    progress=progress,
                    stop=stop,
                    listeners=[*listeners, *learners],
                    places=places,
                )
            for learner in learners:
                learner.learn_once_more(notify, stop)
                summary = replace(summary, files=(*summary.files, *learner.written))
        if json:
            print_json(summary.as_json())
            return
        print_summary(summary)
        for path in summary.files:
            say(f"Wrote {path}")
        if not (summary.people or summary.unknown or summary.unmatched):
            remark(_NOBODY + _NOTHING_MOVED if summary.detector == "motion" else _NOBODY)
        if audience.serve is not None and not (feed.live or stop.is_set()):
            _say_that_the_page_closed(gallery, model)


def _say_that_the_page_closed(gallery: str | None, model: str) -> None:
    """A short recording ends before the user has opened a browser."""
    again = line_to_paste("gallery", "serve", gallery or "people.db", "--model", model)
    first = "" if gallery else "watch with --gallery people.db, and then "
    remark(f"note: the page closed when the footage ended. To see the people, {first}run: {again}")


def print_summary(summary: "Summary") -> None:
    """The people of a run as a table."""
    say(f"\n{summary.headline}, in {summary.frames:,} frames.")
    if summary.people:
        print_table(
            ("person", "name", "sightings", "in view", "first seen", "last seen", "cameras"),
            [
                (
                    *(v.person, v.name or "-", v.sightings, duration_text(v.seen_s)),
                    *(clock_text(v.first_s), clock_text(v.last_s), ", ".join(v.cameras)),
                )
                for v in sorted(summary.people, key=lambda v: v.person)
            ],
        )


def _check_learning(
    learn: str, gallery: str | None, others: list[PathLike | None], *, known_only: bool
) -> None:
    if gallery is None:
        raise InputError("--learn trains on the people in a gallery. Add --gallery people.db.")
    if known_only:
        raise InputError("--known-only stores no crops for --learn to train on. Leave one out.")
    if (
        check_output(learn, unlike=others).resolve() == Path(gallery).resolve()
        or learn == "starter"
    ):
        raise InputError(f"--learn {learn}: that name is taken. Give another, such as site.onnx.")


def _apart_cameras(text: str, cameras: Sequence[str]) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(set(names)) < 2 or not set(names) <= set(cameras):
        raise InputError(
            f"--apart {text}: give two or more of this run's cameras, with commas between them. "
            f"They are: {', '.join(cameras)}."
        )
    return names


def _places(kind: "PlaceKind", texts: list[str] | None, cameras: Sequence[str]) -> "list[Place]":
    from lssl_edge.gallery.places import Place
    from lssl_edge.gallery.storage.reads import clean_name

    places = []
    for text in texts or ():
        camera, _, rest = text.partition("=")
        name, _, corners = rest.rpartition("=")
        if camera not in cameras or not name:
            raise InputError(f"{kind} {text}: has no camera. Move it under its [cameras.NAME].")
        places.append(Place.parse(kind, clean_name(name), camera, corners))
    if len({place.name for place in places}) < len(places):
        raise InputError(f"Two {kind}s have one name. Rename one: {', '.join(texts or ())}.")
    return places


def _period(name: str, text: str) -> float | None:
    try:
        return parse_period(text)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _print_notice(json: bool, notice: "Notice") -> None:
    """Who came goes to stdout and all else to stderr, so that a service can log only the latter."""
    is_logged = notice.kind == "health" and not sys.stderr.isatty()  # It would flood a terminal.
    if json:
        print_json(notice.as_json())
    elif is_logged or notice.kind not in video.ROUTINE:
        camera = f"{notice.camera}: " if notice.camera else ""
        line = f"{clock_text(notice.time_s)}  {camera}{notice.message}"
        (say if "person" in notice.details else remark)(line)
