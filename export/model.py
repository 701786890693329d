"""A whole model in memory: turned into a checked file, or read back from one."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.files import PathLike, write_atomically
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.base.limits import MAX_MODEL_BYTES
from lssl_edge.export.backbone.backbone import Backbone
from lssl_edge.export.encoder import Encoder
from lssl_edge.export.graph import build_graph
from lssl_edge.export.weights import read_parameters
from lssl_edge.features import Descriptor
from lssl_edge.model.metadata import INPUTS, ModelInfo, read_info
from lssl_edge.model.parameters import Parameters
from lssl_edge.model.session import open_session

# Of the largest score in the check. Rounding may move a pixel to the next cell of a histogram.
_TOLERANCE = {"features": 1e-3, "pixels": 2e-2, "int8": 0.2}


@dataclass(frozen=True)
class Model:
    """`encoder` is None for a model of the user's own features."""

    parameters: Parameters
    info: ModelInfo
    encoder: Encoder | None

    @classmethod
    def fitted(cls, parameters: Parameters, encoder: Encoder | None, **facts: Any) -> "Model":
        """A new model that takes features. `facts` are the rest of its `ModelInfo`."""
        descriptor = encoder.descriptor.to_dict() if encoder and encoder.descriptor else None
        backbone = encoder.backbone.spec if encoder and encoder.backbone else None
        specs = json.dumps([descriptor, backbone])
        info = ModelInfo(
            fingerprint=parameters.fingerprint(specs),
            input="features",
            feature_dim=parameters.feature_dim,
            vector_dim=len(parameters.diagonal) + 2,
            negative_dims=parameters.negative_dims,
            evidence_scale=float(np.float32(parameters.scale)),
            descriptor=json.loads(specs)[0],
            backbone=backbone,
            **facts,
        )
        return cls(parameters, info, encoder)

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> "Model":
        """The model in a file. An int8 file gives its rounded weights."""
        info = read_info(open_session(content, name), name)
        model = onnx.load_from_string(content)
        descriptor = Descriptor.from_dict(info.descriptor) if info.descriptor else None
        backbone = Backbone.recover(model, info.backbone) if info.backbone else None
        stripes = descriptor.layout.stripes if descriptor else 1
        try:
            parameters = read_parameters(model, l2_norm=info.settings["l2_norm"], stripes=stripes)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{name}: another tool has changed its graph. Give the file that lssl-edge wrote."
            ) from error
        return cls(
            parameters, info, Encoder(descriptor, backbone) if descriptor or backbone else None
        )

    def with_training(self, **facts: int | str) -> "Model":
        """The same model, with more to say of the data that it was fitted to."""
        return replace(self, info=replace(self.info, training=self.info.training | facts))

    def to_bytes(self, input: str, *, int8: bool = False) -> bytes:
        """The ONNX file, once it has been run and has given the NumPy model's scores."""
        if input not in INPUTS:
            raise InputError(f"there is no input {input!r}. Use features or pixels.")
        info = replace(self.info, input=input, int8=int8)
        encoder = self.encoder if input == "pixels" else None
        if input == "pixels" and encoder is None:
            raise InputError(
                "the model was trained on your own features, so it cannot take pixels. "
                "Train on images, or use --input features."
            )
        content = serialised(
            build_graph(self.parameters, info, encoder.add_nodes if encoder else None)
        )
        self._check(content, info, encoder)
        return content

    def save(self, path: PathLike, input: str, *, int8: bool = False) -> ModelInfo:
        """Write the file, and return what it says about itself."""
        refuse_replacing(path, "a model")
        write_atomically(path, self.to_bytes(input, int8=int8))
        return replace(self.info, input=input, int8=int8)

    def _check(self, content: bytes, info: ModelInfo, encoder: Encoder | None) -> None:
        given: Floats | Image
        if encoder:
            crops = patchwork()
            given, features = crops[..., ::-1].copy(), encoder.describe(list(crops))
        else:
            given = features = spread_features(self.parameters, 6)
        session = open_session(content, "the new graph", threads=1)
        got = session.run(["score", "evidence"], dict.fromkeys(INPUTS[info.input], given))
        x = self.parameters.project(features.astype(np.float64))
        vectors = self.parameters.vectors(x)
        expected = self.parameters.score(x, x), vectors.probe @ vectors.gallery.T
        tolerance = _TOLERANCE["int8" if info.int8 else info.input]
        for actual, wanted in zip(got, expected, strict=True):
            if not np.abs(actual - wanted).max() <= tolerance * np.abs(wanted).max() + 1e-4:
                raise LsslEdgeError(
                    "the graph does not give the fitted model's scores, so nothing was written. "
                    "Standardise the features, or try another version of ONNX Runtime."
                )


def serialised(graph: onnx.ModelProto) -> bytes:
    """The bytes of a graph that is within the limit."""
    if graph.ByteSize() > MAX_MODEL_BYTES:
        raise InputError(
            f"the model would be past the limit of {MAX_MODEL_BYTES // 2**20} MB. "
            "Give a smaller --dim or backbone."
        )
    return bytes(graph.SerializeToString())


def spread_features(parameters: Parameters, count: int) -> Floats:
    """Made-up float32 `[count,D]` features that lie all round the model's mean."""
    directions = np.random.default_rng(0).standard_normal((count, len(parameters.diagonal)))
    projection = parameters.projection.astype(np.float64)
    offsets = directions @ (projection / np.maximum((projection**2).sum(axis=0), 1e-60)).T
    # Far enough from the mean to survive being added to it in float32.
    offsets *= max(1.0, np.abs(parameters.mean).max() / (np.abs(offsets).max() or 1.0))
    reduced = parameters.mean + offsets
    if parameters.basis:
        stripes, kept = parameters.basis.stripes, parameters.basis.axes.shape[1]
        own = reduced[:, : stripes * kept].reshape(-1, kept) @ np.linalg.pinv(parameters.basis.axes)
        reduced = np.hstack([own.reshape(count, -1), reduced[:, stripes * kept :]])
    return np.asarray(reduced, np.float32)


def patchwork() -> Image:
    """Three crops of coloured patches and noise, of a size that no descriptor divides."""
    rng = np.random.default_rng(0)
    patches = rng.integers(0, 226, (3, 7, 3, 3)).repeat(19, axis=1).repeat(17, axis=2)
    return (patches + rng.integers(0, 30, patches.shape)).astype(np.uint8)
