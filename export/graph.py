"""The graph of the contract: projection → l2 norm → xᵀMb y − eᵀMd e, as an inner product."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import onnx
from onnx import helper

from lssl_edge.export.builder import Builder, Value, tensor_type
from lssl_edge.export.weights import Weights
from lssl_edge.model.metadata import COSINE_KEY, INPUTS, OUTPUTS, ModelInfo
from lssl_edge.model.parameters import TINY_NORM, Parameters

Describe = Callable[[Builder, Value], Value]
"""Adds the nodes that turn uint8 `[N,H,W,3]` RGB into `[N,D]` descriptors."""

_ZERO = helper.make_tensor("zero", onnx.TensorProto.FLOAT, [1], [0])  # tract assumes none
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
    """The model file. With `describe` it takes pixels.

    Each side has nodes of its own: OpenVINO silently mixes up a batch that is joined and split.
    """
    b = Builder()
    weights = Weights(b, parameters, int8=info.int8, integers=describe is not None)

    probes, gallery = (Value(b, name) for name in INPUTS[info.input])

    end = info.vector_dim

    def embed(role: str, given: Value) -> list[Value]:
        with b.scope(role):
            x = projected(b, describe(b, given) if describe else given, parameters, weights)
            return [_vector(b, x, weights, role), x]

    def compare(probe_vector: Value, x: Value) -> list[Value]:
        with b.scope("compare"):
            evidence = probe_vector @ b.transpose(gallery_vector, 1, 0)
            score = (evidence - weights["offset"]) / weights["scale"]
            if parameters.correction:  # it belongs to evidence alone, and is added back
                forms = weights["correction_quadratic"], weights["correction_linear"]
                # A first probe's constant 1 makes y `[1,G,d]`. With no probes it makes y empty, so
                # that embedding a gallery does not pay for the product.
                one = b.op("Slice", probe_vector, [0, end - 1], [1, end], [0, 1])
                of_y = _quadratic_terms(b.reshape(one, 1, 1) * y, *forms)
                of_x = b.op("ReduceSum", _quadratic_terms(x, *forms), [1])
                score = score + of_x + b.op("ReduceSum", of_y, [2], keepdims=0)
            return [score, evidence]

    if describe is None:  # with no `If`, a graph of features loads in any runtime
        (probe_vector, x), (gallery_vector, y) = embed("probe", probes), embed("gallery", gallery)
        results = [*compare(probe_vector, x), probe_vector]
    else:
        p, g = b.size(probes, 0), b.size(gallery, 0)
        pairs, vectors = [b.concat([p, g], 0)] * 2, [0, info.vector_dim]
        shapes = vectors, [0, len(parameters.diagonal)]
        gallery_vector, y = _unless_empty(b, g, partial(embed, "gallery", gallery), shapes)

        def search() -> list[Value]:
            probe_vector, x = embed("probe", probes)
            return [*_unless_empty(b, g, partial(compare, probe_vector, x), pairs), probe_vector]

        results = _unless_empty(b, p, search, [*pairs, vectors])
    for name, value in zip(OUTPUTS, [*results, gallery_vector], strict=True):
        b.rename(value, name)
    model = b.model(_inputs(info), _outputs(info))
    model.doc_string = _HOW_TO_CALL.format(
        inputs=_INPUT_HELP[info.input].format(d=info.feature_dim),
        k=info.vector_dim,
        caveat="" if info.calibrated else "\nThis model is not calibrated: its evidence is rough.",
    )
    # As metadata, since a runtime would load, and warn of, a constant that no node uses.
    cosine = {COSINE_KEY: parameters.cosine.to_json()} if parameters.cosine else {}
    helper.set_model_props(model, info.to_metadata() | cosine)
    return model


def unit_length(b: Builder, x: Value, name: str | None = None) -> Value:
    """Each row divided by its l2 norm."""
    return b.op("Div", x, b.sqrt(b.op("ReduceSum", x * x, [1])) + TINY_NORM, name=name)


def projected(b: Builder, features: Value, parameters: Parameters, weights: Weights) -> Value:
    """x: the projected, normalised sample."""
    with b.scope("projection"):
        if parameters.basis:
            stripes, (size, kept) = parameters.basis.stripes, parameters.basis.axes.shape
            own, rest = features, []
            if parameters.feature_dim > stripes * size:
                own = b.op("Slice", features, [0], [stripes * size], [1])
                rest = [b.op("Slice", features, [stripes * size], [parameters.feature_dim], [1])]
            reduced = b.reshape(own, stripes, size) @ weights["stripe_basis"]
            reduced = b.reshape(reduced, stripes * kept)
            features = b.concat([reduced, *rest], 1) if rest else reduced
        x = weights.project(features - weights["mean"])
    with b.scope("l2_norm"):
        return unit_length(b, x) if parameters.l2_norm else x


def _vector(b: Builder, x: Value, weights: Weights, role: str) -> Value:
    """[gains · x, own, 1] for a probe and [gains · x, 1, own] for the gallery."""
    with b.scope("mahalanobis"):
        terms = _quadratic_terms(x, *weights.own_forms)
    with b.scope("vector"):
        return b.concat([weights.scaled(x, role), weights.last_two(terms, role)], 1)


def _quadratic_terms(x: Value, matrix: Value, linear: Value | None = None) -> Value:
    """What sums to xᵀ matrix x + linearᵀx along the last axis."""
    terms: Value = (x @ matrix + linear if linear else x @ matrix) * x
    return terms


def _unless_empty(
    b: Builder, rows: Value, work: Callable[[], list[Value]], empty_shapes: Sequence[Any]
) -> list[Value]:
    """Do `work` only if there are rows: it is slow, and cannot resize an empty batch."""

    def branch(name: str, build: Callable[[], list[Value]]) -> onnx.GraphProto:
        with b.subgraph() as nodes:
            outputs = [tensor_type(value.name, None) for value in build()]
        return helper.make_graph(nodes, b.new_name(name), [], outputs)

    has_rows = b.op("Greater", rows, [0])
    names = [b.new_name("result") for _ in empty_shapes]
    then = branch("some", work)
    otherwise = branch(
        "none", lambda: [b.op("ConstantOfShape", s, value=_ZERO) for s in empty_shapes]
    )
    b.nodes.append(
        helper.make_node(
            "If", [has_rows.name], names, b.new_name("if"), then_branch=then, else_branch=otherwise
        )
    )
    return [Value(b, name) for name in names]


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
