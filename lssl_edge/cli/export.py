"""`lssl-edge export`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.cli import options as shared
from lssl_edge.cli import train_options as choose
from lssl_edge.cli.inspect import report_model
from lssl_edge.cli.options import option
from lssl_edge.cli.output import note, print_json, print_table, say

if TYPE_CHECKING:
    from lssl_edge.apps.embedder import EmbedderInfo


def export(
    model: shared.Model,
    output: shared.Output,
    input: choose.Input = None,
    int8: choose.Int8 = False,
    embedder: Annotated[
        str | None,
        option(
            "raw|unit|imagenet",
            "For a tracker: images in, a unit vector out. Its RGB is 0 to 255, 0 to 1 "
            "(Ultralytics) or scaled as for ImageNet (boxmot).",
        ),
    ] = None,
    size: Annotated[
        str | None, option("WxH", "The embedder's input.", default="48x128, or a backbone's")
    ] = None,
    false_match_rate: Annotated[
        float | None, option("X", "Print the embedder's threshold for this.", default="0.01")
    ] = None,
    json: shared.Json = False,
) -> None:
    """Write a model again: with pixels in, in int8, or for a tracker."""
    if output.suffix.lower() != ".onnx":
        note(f"{output}: export writes only ONNX, whatever the name. Convert that.")
    if embedder is None:
        if size is not None or false_match_rate is not None:
            raise InputError("--size and --false-match-rate describe an embedder. Add --embedder.")
        info = lssl_edge.export_model(model, output, input=input, int8=int8)
        report_model(output, info, json, verb="Wrote ")
        if info.int8 and not int8:
            note(f"{model} is int8, so the result is too. For float, export the original.")
        return
    if input is not None:
        raise InputError("an embedder always takes images. Leave --input out.")
    written = lssl_edge.export_embedder(
        model,
        output,
        embedder.lower(),
        size=None if size is None else shared.parse_size("--size", size),
        int8=int8,
        false_match_rate=0.01 if false_match_rate is None else false_match_rate,
    )
    _report_embedder(output, written, json)


def _report_embedder(path: Path, info: "EmbedderInfo", json: bool) -> None:
    size = path.stat().st_size
    if json:
        print_json({"model": str(path), "bytes": size, **asdict(info)})
    else:
        say(f"Wrote {path} ({size / 1e6:.2f} MB)")
        threshold = (
            f"cosine {info.threshold:.3f} (distance {1 - info.threshold:.3f}) for "
            f"{100 * info.false_match_rate:g}% false matches"
        )
        cost = "not measured, since no people were held out for the cosine"
        if info.matches_by_cosine is not None:
            cost = (
                f"at 1% false matches, the cosine finds {info.matches_by_cosine}% of held-out "
                f"matches and evidence {info.matches_by_evidence}%"
            )
        rows = [
            ("  takes", f"images: float32 [N,3,{info.height},{info.width}], RGB, {info.scaling}"),
            ("  gives", f"output0: float32 [N,{info.dim}], of unit length"),
            ("  threshold", threshold + ("" if info.calibrated else ", as a rough guess")),
            ("  cost", cost),
        ]
        print_table((), rows)
    for warning in info.warnings:
        note(warning)
