"""What the commands that read video share: options, camera messages and a clean stop."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.cli.options import Takes, option
from lssl_edge.cli.output import remark

if TYPE_CHECKING:
    from lssl_edge.sources.frame import Health


ROUTINE = ("health", "gap", "ended")
"""The kinds of health event that a terminal shows only with `--json`."""

# A second signal kills the process only after this long, since `timeout` sends one signal twice.
_KILL_AFTER_S = 3.0


PerCamera = Annotated[list[str] | None, Takes.CAMERA]


def _by_camera(metavar: str, text: str) -> Any:
    return option(f"[CAMERA=]{metavar}", text)


@dataclass(frozen=True)
class VideoOptions:
    """Each field is an option of every video command, and a field of `FootageOptions`."""

    detections: Annotated[
        PerCamera, _by_camera("MOT.txt", "Take the boxes from a table or label folder."), Takes.PATH
    ] = None
    box_frames: Annotated[
        PerCamera, _by_camera("FIRST,STEP", "The video's frames that --detections counts 1, 2, ...")
    ] = None
    box_size: Annotated[
        PerCamera, _by_camera("WxH", "The size of the picture that --detections refers to.")
    ] = None
    detector: Annotated[
        str | None,
        option("NAME", "motion (built in), yolox-nano or fastestdet (fetched), or an ONNX file."),
        Takes.PATH,
    ] = None
    classes: Annotated[
        list[str] | None,
        option("NAMES", "The classes to follow, by name or number: 'customer,3'. Default: people."),
    ] = None
    min_score: Annotated[
        float | None, option("X", "Drop boxes below this score (YOLO: 0.4; fastestdet: 0.55).")
    ] = None
    zone: Annotated[
        PerCamera, _by_camera("POLYGON", "Count only people who stand inside 'X,Y X,Y X,Y ...'.")
    ] = None
    exclude: Annotated[
        PerCamera, _by_camera("POLYGON", "Ignore this area, such as a screen or a street.")
    ] = None
    rotate: Annotated[
        PerCamera, _by_camera("DEGREES", "Turn the picture clockwise by 90, 180 or 270.")
    ] = None
    aspect: Annotated[
        PerCamera, _by_camera("W:H", "Stretch the upright picture to its true shape, such as 16:9.")
    ] = None
    fps: Annotated[float | None, option("N", "Use at most N frames a second of a camera.")] = None
    source_fps: Annotated[
        float | None, option("N", "The true frame rate of images, or of files that misstate it.")
    ] = None
    seconds: Annotated[float | None, option("N", "Stop after N seconds of each camera.")] = None
    start_time: Annotated[
        PerCamera, _by_camera("TIME", "When a recording began, such as 2025-03-01T09:30:00.")
    ] = None
    file_times: Annotated[
        str | None, option("PATTERN", "How files' names give their times: '%d.%m.%Y %H-%M-%S'.")
    ] = None
    trust_cert: Annotated[
        PerCamera, _by_camera("FILE", "Trust a camera's certificate (PEM), or 'any'."), Takes.PATH
    ] = None
    proxy: Annotated[
        PerCamera, _by_camera("URL", "Reach http(s):// cameras through this proxy. Default: none.")
    ] = None

    def for_library(
        self, threads: int | None = None, provider: str | None = None
    ) -> "lssl_edge.FootageOptions":
        """The library's options, in which those that were not given keep their defaults."""
        import cv2

        cv2.setNumThreads(1)  # On pictures this small its threads cost more than they save.
        given = {name: value for name, value in vars(self).items() if value is not None}
        return lssl_edge.FootageOptions(**given, threads=threads, provider=provider)

    def as_flags(self) -> list[str]:
        """The options that were given, as words for another command."""
        return [
            f"--{name.replace('_', '-')}={each}"
            for name, value in vars(self).items()
            if value is not None
            for each in (value if isinstance(value, list | tuple) else [value])
        ]

    def refuse_without_video(self, **others: object) -> None:
        """With no video, these options and any `others` would be ignored, so refuse them."""
        for name, value in (vars(self) | others).items():
            if value not in (None, [], ()):
                raise InputError(
                    f"--{name.replace('_', '-')} is for video, and none was given. Leave it out; "
                    "or, to read a folder of frames as a camera, give it as NAME=FOLDER."
                )


def all_video(arguments: Sequence[str]) -> bool:
    """Whether the arguments are video. They may not be mixed with crops."""
    from lssl_edge.sources.names import is_video_source

    crops = [argument for argument in arguments if not is_video_source(argument)]
    if crops and len(crops) < len(arguments):
        raise InputError(f"{crops[0]}: is not video, but the rest is. Give video, or only crops.")
    return not crops


def report_health(health: "Health") -> None:
    """Print what happened to a camera, unless it is routine."""
    if health.kind not in ROUTINE:
        remark(f"{health.camera}: {health.message}" if health.camera else health.message)


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM or a hang-up sets. Another, seconds later, ends the process."""
    stop, asked_s = threading.Event(), []

    def ask(number: int, _: object) -> None:
        asked_s.append(time.monotonic())
        if len(asked_s) == 1:
            stop.set()
        elif asked_s[-1] - asked_s[0] > _KILL_AFTER_S:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    handlers = {number: signal.signal(number, ask) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
