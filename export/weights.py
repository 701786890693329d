"""A model's parameters as a graph's named constants, in float32 or int8, and back."""

from collections.abc import Mapping

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from lssl_edge.base.arrays import Floats
from lssl_edge.export.builder import Builder, Value
from lssl_edge.model.cosine import Cosine
from lssl_edge.model.metadata import COSINE_KEY
from lssl_edge.model.parameters import TINY_NORM, Correction, Parameters, StripeBasis

# Without VNNI, x86 adds pairs of u8 × s8 products in 16 bits, which 255 · 2 · 63 just fits.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_SHRINK = 32  # brings the integer products within float16's range, and is below their noise
_SHORT_ROW = 512  # up to here, the nodes that quantise a row cost more than its integers save
_PROJECTING = ("stripe_basis", "mean", "projection")
_HALVED = ("stripe_basis", "mahalanobis", "correction_quadratic")  # to float16, in an int8 file
_HALF_RANGE = (1e-2, 6e4)  # of a matrix's largest entry, for float16 to keep its digits


class Weights:
    """The constants of one model, which both sides of its graph share.

    With `integers`, a long int8 projection is multiplied as such, which is faster but which
    OpenCV 4 and accelerators cannot do. Otherwise a runtime widens it when it loads the file.
    Without `scores`, only what projects is stored.
    """

    def __init__(
        self, b: Builder, parameters: Parameters, *, int8: bool, integers: bool, scores: bool = True
    ) -> None:
        integers = integers and len(parameters.projection) > _SHORT_ROW
        self._b, self._int8, self._integers = b, int8, int8 and integers
        self._values: dict[str, Value] = {}
        for name, array in _arrays(parameters).items():
            if not scores and name not in _PROJECTING:
                continue
            if int8 and name == "projection":
                whole, step = quantised(array)
                self._values["projection_step"] = b.constant(step, "projection_step")
                stored = b.constant(whole, name)
                self._values[name] = stored if integers else b.floats(stored)
            elif int8 and name in _HALVED and _HALF_RANGE[0] < abs(array).max() < _HALF_RANGE[1]:
                self._values[name] = b.floats(b.constant(array.astype(np.float16), name))
            else:
                self._values[name] = b.constant(array, name)
        self._gains, self._scale = parameters.gains, parameters.scale
        self._l2_norm, self._half_offset = parameters.l2_norm, parameters.offset / 2
        self.own_forms = [self["mahalanobis"]] if scores else []
        """The matrix, and perhaps the vector, of what a sample alone takes from its score."""
        if scores and parameters.correction:  # a runtime adds them once, when it loads the file
            quadratic = self["mahalanobis"] + self["correction_quadratic"]
            self.own_forms = [quadratic, self["correction_linear"]]

    def __getitem__(self, name: str) -> Value:
        return self._values[name]

    def scaled(self, x: Value, role: str) -> Value:
        """x times the gains; for a probe, with the signs of the diagonal."""
        if role == "gallery":
            return self._b.op("Mul", x, self._gains)
        # Two steps, since OpenCV 4 can neither take a constant's sign nor multiply two vectors.
        rest = self._scale / np.where(self._gains > 0, self._gains, 1)
        return self._b.op("Mul", x * self["diagonal"], rest)

    def last_two(self, terms: Value, role: str) -> Value:
        """[own, 1] for a probe and [1, own] for the gallery: own = offset / 2 − scale · Σ terms."""
        own = np.array([[1.0, 0.0] if role == "probe" else [0.0, 1.0]])
        sums = self._b.op("MatMul", terms, np.repeat(-self._scale * own, len(self._gains), axis=0))
        return self._b.op("Add", sums, own[0] * self._half_offset + 1 - own[0])

    def project(self, centred: Value) -> Value:
        """`centred @ projection`. Before an l2 norm, each row may be off by a factor.

        A row is quantised alone, so its batch cannot change it.
        """
        b = self._b
        if not self._integers:
            product = b.op("MatMul", centred, self["projection"])
            return b.op("Mul", product, self["projection_step"]) if self._int8 else product
        largest, middle = b.op("ReduceMax", b.abs(centred), axes=[1]) + TINY_NORM, np.uint8(128)
        rounded = b.op("QuantizeLinear", centred / largest, 1 / _LARGEST_INPUT, middle)
        product = b.op("MatMulInteger", rounded, self["projection"], middle)
        product = b.floats(product / np.int32(_SHRINK))
        scaled = b.op("Mul", product, self["projection_step"] * (_SHRINK / _LARGEST_INPUT))
        return scaled if self._l2_norm else b.op("Mul", scaled, largest)


def quantised(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """An int8 matrix, and the step of each of its columns."""
    step = np.maximum(np.abs(matrix).max(axis=0), TINY_NORM**2) / _LARGEST_WEIGHT
    return np.rint(matrix / step).astype(np.int8), step


def read_parameters(model: onnx.ModelProto, *, l2_norm: bool, stripes: int) -> Parameters:
    """The parameters in a graph. Raises `KeyError`, `TypeError` or `ValueError` if damaged."""
    stored: Mapping[str, Floats] = {
        tensor.name: numpy_helper.to_array(tensor).astype(np.float32)
        for tensor in model.graph.initializer
    }
    correction, cosine = None, None
    for entry in model.metadata_props:
        if entry.key == COSINE_KEY:
            cosine = Cosine.from_json(entry.value, len(stored["diagonal"]))
    if "correction_linear" in stored:
        correction = Correction(stored["correction_quadratic"], stored["correction_linear"])
    return Parameters(
        mean=stored["mean"],
        projection=stored["projection"] * stored.get("projection_step", np.float32(1)),
        diagonal=stored["diagonal"],
        mahalanobis=stored["mahalanobis"],
        l2_norm=l2_norm,
        scale=float(stored["scale"]),
        offset=float(stored["offset"]),
        correction=correction,
        basis=StripeBasis(stripes, stored["stripe_basis"]) if "stripe_basis" in stored else None,
        cosine=cosine,
    )


def _arrays(parameters: Parameters) -> dict[str, Floats]:
    names = ("mean", "projection", "diagonal", "mahalanobis", "scale", "offset")
    arrays = {name: getattr(parameters, name) for name in names}
    if parameters.basis:
        arrays["stripe_basis"] = parameters.basis.axes
    if parameters.correction:
        arrays |= {f"correction_{key}": value for key, value in vars(parameters.correction).items()}
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}
