"""Options that every command that reads video shares."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lssl_edge.cli.output import remark

if TYPE_CHECKING:
    from lssl_edge.runtime.footage import FootageOptions
    from lssl_edge.video.frames import Health


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


Detections = Annotated[
    list[str] | None, _option("[CAMERA=]MOT.txt", "Take the boxes from a MOT detections file.")
]
Detector = Annotated[
    str | None,
    _option("ONNX", "A YOLOX or YOLOv8 detector. Without one, the camera must not move."),
]
MinScore = Annotated[
    float | None, _option("X", "Drop boxes below this score (--detector: 0.4; --detections: none).")
]
Fps = Annotated[float | None, _option("N", "Use at most N frames a second of each camera.")]
SourceFps = Annotated[
    float | None,
    _option("N", "The true frame rate of image folders, or of files that misstate it."),
]
Seconds = Annotated[float | None, _option("N", "Stop after N seconds of each camera.")]
StartTime = Annotated[
    list[str] | None,
    _option("[CAMERA=]TIME", "When a recording began, such as 2025-03-01T09:30:00."),
]
Zone = Annotated[
    list[str] | None,
    _option("[CAMERA=]POLYGON", "Count only people who stand inside 'X,Y X,Y X,Y ...'."),
]


def footage_options(**given: Any) -> "FootageOptions":
    """The library's options from those above. None stands for the default."""
    from lssl_edge.runtime.footage import FootageOptions

    return FootageOptions(**{name: value for name, value in given.items() if value is not None})


def report_health(health: "Health") -> None:
    """Print what happened to a camera, unless it is routine."""
    if health.kind not in ("health", "ended"):
        remark(f"{health.camera}: {health.message}" if health.camera else health.message)
