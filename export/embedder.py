"""The embedder: one image input and one unit vector, as trackers and accelerators want them."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.base.limits import MAX_EMBEDDER_SIDE
from lssl_edge.export.builder import Builder, Value, tensor_type
from lssl_edge.export.encoder import Encoder
from lssl_edge.export.graph import projected, unit_length
from lssl_edge.export.model import Model, patchwork, serialised
from lssl_edge.export.portable import unshare_constants, use_convolutions
from lssl_edge.export.weights import Weights
from lssl_edge.features.stripes.presets import WIDE
from lssl_edge.model.cosine import Cosine
from lssl_edge.model.metadata import EMBEDDER_KEY, SCALINGS, scaled_images
from lssl_edge.model.session import open_session

_USUAL_SIZE = (128, 48)  # a tracker's resizing skips pixels, so the graph's averaging does the rest
_WIDE_SIZE = (80, 80)
_SMALLEST_SIDE = 8
_LEAST_AGREEMENT = 0.98  # the cosine of the graph's vector with NumPy's; int8 costs about 0.001
_HOW_TO_CALL = """\
Person re-identification by lssl-edge, as an embedder for a tracker.
Input: images, float32 [N,3,{height},{width}], RGB crops of whole people, as {scaling}.
Output: output0, float32 [N,{dim}], of unit length. Compare two by their inner product."""
_IN_WORDS = {
    "raw": "0 to 255",
    "unit": "0 to 1",
    "imagenet": "(pixel / 255 - mean) / std of ImageNet",
}


@dataclass(frozen=True)
class Embedder:
    """A model with a cosine, and the images that it will be fed."""

    model: Model
    encoder: Encoder
    cosine: Cosine
    scaling: str
    size: tuple[int, int]
    """Height and width."""

    @classmethod
    def of(
        cls, model: Model, scaling: str, size: tuple[int, int] | None, samples: Floats
    ) -> "Embedder":
        """`samples` `[N,d]` are typical ones, for a model that has no cosine of its own."""
        assert model.encoder is not None
        if scaling not in SCALINGS:
            raise InputError(f"there is no embedder {scaling!r}. Use {', '.join(SCALINGS)}.")
        backbone = model.encoder.backbone
        usual = _WIDE_SIZE if model.encoder.descriptor in WIDE.values() else _USUAL_SIZE
        height, width = size or (backbone.size if backbone else usual)
        if size and not _SMALLEST_SIDE <= min(size) <= max(size) <= MAX_EMBEDDER_SIDE:
            raise InputError(
                f"the embedder's size is {width}x{height}. Give a width and a height from "
                f"{_SMALLEST_SIDE} to {MAX_EMBEDDER_SIDE:,}."
            )
        cosine = model.parameters.cosine or Cosine.spread(_recovered_axes(model), samples)
        return cls(model, model.encoder, cosine, scaling, (height, width))

    @property
    def facts(self) -> dict[str, Any]:
        """What the file says about itself."""
        return {
            "fingerprint": self.model.info.fingerprint,
            "scaling": self.scaling,
            "height": self.size[0],
            "width": self.size[1],
            "dim": self.cosine.axes.shape[1] + 1,
        }

    def to_bytes(self, *, int8: bool = False) -> bytes:
        """The ONNX file, once it has been run and has given the NumPy model's vectors."""
        content = serialised(self._graph(int8))
        crops = self._sized(patchwork())
        images = scaled_images(crops[..., ::-1], self.scaling)
        (got,) = open_session(content, "the new graph", threads=1).run(None, {"images": images})
        wanted = self.cosine(self.model.parameters.project(self.encoder.describe(list(crops))))
        if not (got * wanted).sum(axis=1).min() >= _LEAST_AGREEMENT:
            raise LsslEdgeError(
                "the graph does not give the fitted model's vectors, so nothing was written. "
                "Try another version of ONNX Runtime."
            )
        return content

    def _graph(self, int8: bool) -> onnx.ModelProto:
        b, parameters, facts = Builder(), self.model.parameters, self.facts
        features = self.encoder.add_fixed_nodes(b, Value(b, "images"), self.size, self.scaling)
        weights = Weights(b, parameters, int8=int8, integers=False, scores=False)
        x = projected(b, features, parameters, weights)
        with b.scope("cosine"):
            axes, one = np.pad(self.cosine.axes, ((0, 0), (0, 1))), np.eye(facts["dim"])[-1:]
            stored = b.floats(b.constant(axes.astype(np.float16))) if int8 else axes
            unit_length(b, x @ stored + one, name="output0")
        inputs = [tensor_type("images", ["N", 3, *self.size])]
        use_convolutions(b, inputs)
        unshare_constants(b)
        graph = b.model(inputs, [tensor_type("output0", ["N", facts["dim"]])])
        graph.doc_string = _HOW_TO_CALL.format(**facts | {"scaling": _IN_WORDS[self.scaling]})
        helper.set_model_props(graph, {EMBEDDER_KEY: json.dumps(facts)})
        return graph

    def _sized(self, crops: Image) -> Image:
        rows, columns = (
            np.arange(new) * old // new
            for new, old in zip(self.size, crops.shape[1:3], strict=True)
        )
        sized: Image = np.ascontiguousarray(crops[:, rows][:, :, columns])
        return sized


def _recovered_axes(model: Model) -> Floats:
    """`[d,k]`, from Mb and Md alone.

    On the axes that LSSL's A and B share, let μ be Σm over Σe. Then B − A is (μ − 1)² / (μ² + μ)
    and B is μ / (μ − 1) times that. The cosine's matrix is A + B = Σe⁻¹ − Σm⁻¹, where μ > 1.
    """
    from scipy.linalg import eigh

    parameters, settings = model.parameters, model.info.settings
    diagonal, md = parameters.diagonal.astype(np.float64), parameters.mahalanobis.astype(np.float64)
    if settings.get("method") == "lssl" and settings.get("lam"):
        a = (np.diag(diagonal) - 2 * md) / 4
        b = (md + a) / settings["lam"]
        gap = b - a + 1e-5 * np.abs(b).max() * len(b) ** 0.5 * np.eye(len(b))
        ratios, axes = eigh(b, gap)
        if (kept := ratios > 1).any():
            return np.asarray(gap @ axes[:, kept] * np.sqrt(2 * ratios[kept] - 1))
    if not (diagonal > 0).any():
        raise InputError("its matrices give no cosine. Train it again.")
    return np.diag(np.sqrt(np.maximum(diagonal, 0)))[:, diagonal > 0]
