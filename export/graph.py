"""The graph of the contract: projection → l2 norm → xᵀMb y − eᵀMd e, as an inner product."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
from onnx import helper

from lssl_edge.core.modelfile import INPUTS, ModelInfo
from lssl_edge.core.parameters import TINY_NORM, Parameters
from lssl_edge.export.builder import Builder, Value, tensor_type
from lssl_edge.export.weights import Weights

Describe = Callable[[Builder, Value], Value]
"""Adds the nodes that turn uint8 `[N,H,W,3]` RGB into `[N,D]` descriptors."""

_HOW_TO_CALL = """\
Person re-identification by lssl-edge: which of G gallery people do P probes show?
Inputs: {inputs} P or G may be 0.
Outputs, float32: score [P,G], higher for the same person; evidence [P,G], where 2 means that
1 in 100 pairs of different people match this well, and 3 means 1 in 1,000; probe_vector [P,{k}]
and gallery_vector [G,{k}], whose inner product is the evidence.
Embed a gallery once, with no probes, and keep gallery_vector. To take a stranger for one of G
people with chance a, accept the best match at evidence >= log10(G / a).{caveat}"""
_INPUT_HELP = {
    "features": "probe [P,{d}] and gallery [G,{d}], float32 features like those it was trained "
    "on ('lssl-edge extract' makes them from crops).",
    "pixels": "probe_rgb [P,H,W,3] and gallery_rgb [G,H',W',3], uint8 RGB crops of whole people, "
    "of any size, with no scaling.",
}


def build_graph(
    parameters: Parameters, info: ModelInfo, describe: Describe | None = None
) -> onnx.ModelProto:
    """The model file. With `describe` it takes pixels."""
    b = Builder()
    weights = Weights(b, parameters, int8=info.int8)
    with b.scope("gains"):  # constants, which a runtime folds when it loads the file
        gallery_gains = b.sqrt(b.abs(weights["diagonal"]) * weights["scale"])
        gains = {"probe": gallery_gains * b.op("Sign", weights["diagonal"])}
        gains["gallery"] = gallery_gains

    def side(role: str, given: Value) -> list[Value]:
        x = _sample(b, describe(b, given) if describe else given, parameters, weights)
        return _vector(b, x, gains[role], parameters, weights, is_probe=role == "probe")

    widths = [info.vector_dim] + [1] * bool(parameters.correction)
    probe, gallery = (
        _unless_empty(b, role, Value(b, name), side, widths)
        for role, name in zip(("probe", "gallery"), INPUTS[info.input], strict=True)
    )
    _compare(b, probe, gallery, weights)
    model = b.model(_inputs(info), _outputs(info))
    model.doc_string = _HOW_TO_CALL.format(
        inputs=_INPUT_HELP[info.input].format(d=info.feature_dim),
        k=info.vector_dim,
        caveat="" if info.calibrated else "\nThis model is not calibrated: its evidence is rough.",
    )
    helper.set_model_props(model, info.to_metadata())
    return model


def unit_length(b: Builder, x: Value) -> Value:
    """Each row divided by its l2 norm."""
    return b.op("Div", x, b.op("Max", b.sqrt(_row_products(b, x, x)), TINY_NORM))


def _sample(b: Builder, features: Value, parameters: Parameters, weights: Weights) -> Value:
    """x: the projected, normalised sample."""
    with b.scope("projection"):
        if parameters.basis:
            stripes, size = parameters.basis.stripes, len(parameters.basis.axes)
            own, rest = features, []
            if parameters.feature_dim > stripes * size:
                own = b.op("Slice", features, [0], [stripes * size], [1])
                rest = [b.op("Slice", features, [stripes * size], [parameters.feature_dim], [1])]
            reduced = b.reshape(b.reshape(own, stripes, size) @ weights["stripe_basis"], -1)
            features = b.concat([reduced, *rest], 1) if rest else reduced
        x = weights.project(features - weights["mean"])
    with b.scope("l2_norm"):
        return unit_length(b, x) if parameters.l2_norm else x


def _vector(
    b: Builder, x: Value, gains: Value, parameters: Parameters, weights: Weights, *, is_probe: bool
) -> list[Value]:
    """The vector of x, and its correction if the model has one."""
    with b.scope("mahalanobis"):
        bias = _row_products(b, x @ weights["mahalanobis"], x)
    corrections = []
    if parameters.correction:
        with b.scope("stranger_correction"):
            slope = x @ weights["correction_quadratic"] + weights["correction_linear"]
            corrections = [_row_products(b, slope, x)]
            bias = bias + corrections[0]
    with b.scope("vector"):
        own = weights["offset"] * 0.5 - weights["scale"] * bias
        one = b.repeat(np.ones(1, np.float32), x)
        return [b.concat([x * gains, *((own, one) if is_probe else (one, own))], 1), *corrections]


def _compare(b: Builder, probe: list[Value], gallery: list[Value], weights: Weights) -> None:
    b.op("Identity", probe[0], name="probe_vector")
    b.op("Identity", gallery[0], name="gallery_vector")
    evidence = b.op("MatMul", probe[0], b.transpose(gallery[0], 1, 0), name="evidence")
    with b.scope("undo_calibration"):
        score = (evidence - weights["offset"]) / weights["scale"]
        for of_probe, of_gallery in zip(probe[1:], gallery[1:], strict=True):
            score = score + of_probe + b.transpose(of_gallery, 1, 0)
    b.op("Identity", score, name="score")


def _unless_empty(
    b: Builder,
    role: str,
    given: Value,
    side: Callable[[str, Value], list[Value]],
    widths: Sequence[int],
) -> list[Value]:
    """Run one side only if it has rows: most runtimes fail on an empty batch in `MatMul`."""
    with b.scope(role):
        with b.subgraph() as work:
            results = side(role, given)
        with b.subgraph() as nothing:
            empty = [b.op("ConstantOfShape", [0, width]) for width in widths]
        has_rows = b.op("Greater", b.size(given, 0), [0])
        names = [b.new_name("result") for _ in widths]

    def branch(name: str, nodes: list[onnx.NodeProto], outputs: list[Value]) -> onnx.GraphProto:
        return helper.make_graph(nodes, name, [], [tensor_type(o.name, None) for o in outputs])

    branches = {
        "then_branch": branch(f"{role}_rows", work, results),
        "else_branch": branch(f"{role}_empty", nothing, empty),
    }
    b.nodes.append(helper.make_node("If", [has_rows.name], names, f"embed_{role}", **branches))
    return [Value(b, name) for name in names]


def _row_products(b: Builder, x: Value, y: Value) -> Value:
    return b.op("ReduceSum", x * y, [1])


def _inputs(info: ModelInfo) -> list[onnx.ValueInfoProto]:
    probe, gallery = INPUTS[info.input]
    if info.input == "pixels":
        return [
            tensor_type(probe, ["P", "H", "W", 3], pixels=True),
            tensor_type(gallery, ["G", "gallery_H", "gallery_W", 3], pixels=True),
        ]
    return [
        tensor_type(probe, ["P", info.feature_dim]),
        tensor_type(gallery, ["G", info.feature_dim]),
    ]


def _outputs(info: ModelInfo) -> list[onnx.ValueInfoProto]:
    return [
        tensor_type("score", ["P", "G"]),
        tensor_type("evidence", ["P", "G"]),
        tensor_type("probe_vector", ["P", info.vector_dim]),
        tensor_type("gallery_vector", ["G", info.vector_dim]),
    ]
