"""`lssl-edge check`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.cli import options as shared
from lssl_edge.cli.output import print_json, print_table, say


def check(
    model: Annotated[Path, Argument(metavar="FILE", help="A model file, or an embedder.")],
    runtime: Annotated[
        str | None,
        shared.option(
            "NAME", "Run it here: onnxruntime[:PROVIDER], openvino[:DEVICE[:PRECISION]] or opencv."
        ),
    ] = None,
    save: Annotated[
        Path | None, shared.option("DIR", "Write sample inputs, and the outputs to expect.")
    ] = None,
    outputs: Annotated[
        Path | None,
        shared.option("DIR", "Judge what another runtime gave for them: NAME.npy or NAME.bin."),
    ] = None,
    json: shared.Json = False,
) -> None:
    """Check that your runtime gives a model's results. It fails if they differ."""
    if sum(given is not None for given in (runtime, save, outputs)) != 1:
        raise InputError("there are three ways to check. Give one: --runtime, --save or --outputs.")
    from lssl_edge.apps.check import Sample
    from lssl_edge.apps.runtimes import run_in

    sample = Sample.of(model)
    if save is not None:
        sample.save(save)
        if json:
            print_json({"inputs": list(sample.inputs), "outputs": list(sample.expected)})
        else:
            say(f"Wrote {save / 'inputs'} and {save / 'expected'}. Run the inputs, and then:")
            say(f"  lssl-edge check {model} --outputs YOUR_FOLDER")
        return
    if outputs is not None:
        differences = sample.compare(sample.read_outputs(outputs))
    else:
        differences = sample.compare(run_in(str(runtime), model, sample.inputs, [*sample.expected]))
    passed = all(each.passed for each in differences)
    if json:
        print_json({"passed": passed, "differences": list(map(asdict, differences))})
    else:
        rows = [
            (
                each.output,
                "NaN" if each.largest is None else f"{each.largest:.3f}",
                f"{each.limit} of {each.unit}",
                "right" if each.passed else "WRONG",
            )
            for each in differences
        ]
        print_table(("output", "differs by", "allowed", ""), rows)
    if not passed:
        raise LsslEdgeError(
            f"{model}: gives other results in that runtime. Run it in float32, or export it again."
        )
