"""ONNX nodes written as arithmetic, so that a graph's source reads like its formula."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from lssl_edge.base.arrays import Floats
from lssl_edge.model.metadata import IR_VERSION, OPSET

TABLE = "table_"
"""How the name of an unnamed constant begins."""


def _operator(op_type: str, *, reflected: bool = False) -> Any:
    def apply(self: "Value", other: Any) -> "Value":
        return self.builder.op(op_type, *((other, self) if reflected else (self, other)))

    return apply


@dataclass(frozen=True)
class Value:
    """A tensor in a graph."""

    builder: "Builder"
    name: str

    __array_ufunc__ = None  # so that `array @ value` comes here, not to NumPy
    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", reflected=True)


class Builder:
    """Collects nodes and constants. It is also the recording twin of the stripes' `NumpyOps`."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, TensorProto] = {}
        self._prefix = ""
        self._uses: Counter[str] = Counter()

    def op(self, op_type: str, *inputs: Any, name: str | None = None, **attributes: Any) -> Value:
        """Add a node with one output. Arrays and numbers among its inputs become constants."""
        name = name or self.new_name(op_type.lower())
        names = [(x if isinstance(x, Value) else self.constant(x)).name for x in inputs]
        self.nodes.append(helper.make_node(op_type, names, [name], name, **attributes))
        return Value(self, name)

    def constant(self, values: Any, name: str | None = None) -> Value:
        """Store an array once. Python's numbers and float64 become float32; its lists, int64."""
        array = np.asarray(values, np.int64 if isinstance(values, list) else None)
        if isinstance(values, int) or array.dtype == np.float64:
            array = array.astype(np.float32)
        if name is None:
            content = f"{array.dtype}{array.shape}".encode() + array.tobytes()
            name = TABLE + hashlib.sha256(content).hexdigest()[:10]
        if name not in self.constants:
            self.constants[name] = numpy_helper.from_array(array, name)
        return Value(self, name)

    def rename(self, value: Value, name: str) -> None:
        """Call a node's output by another name, which is cheaper than an `Identity` node."""
        _rename(self.nodes, value.name, name)

    def new_name(self, word: str) -> str:
        """An unused name in the current scope."""
        name = self._prefix + word
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        outer, self._prefix = self._prefix, f"{self._prefix}{name}/"
        yield
        self._prefix = outer

    @contextmanager
    def subgraph(self) -> Iterator[list[onnx.NodeProto]]:
        """Collect the nodes within apart from the rest. Constants stay in the main graph."""
        outer, self.nodes = self.nodes, []
        yield self.nodes
        self.nodes = outer

    def model(
        self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]
    ) -> onnx.ModelProto:
        """Everything so far as a model."""
        constants = list(self.constants.values())
        return helper.make_model(
            helper.make_graph(self.nodes, "lssl_edge", inputs, outputs, constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="lssl-edge",
        )

    def size(self, x: Value, axis: int) -> Value:
        """int64 `[1]`: the length of one axis."""
        return self.op("Shape", x, start=axis, end=axis + 1)

    def log(self, x: Value) -> Value:
        return self.op("Log", x)

    def exp(self, x: Value) -> Value:
        return self.op("Exp", x)

    def mean(self, x: Value, *axes: int) -> Value:
        return self.op("ReduceMean", x, axes=axes)

    def sqrt(self, x: Value) -> Value:
        return self.op("Sqrt", x)

    def abs(self, x: Value) -> Value:
        return self.op("Abs", x)

    def floor(self, x: Value) -> Value:
        return self.op("Floor", x)

    def tanh(self, x: Value) -> Value:
        return self.op("Tanh", x)

    def relu(self, x: Value) -> Value:
        return self.op("Relu", x)

    def softsign(self, x: Value) -> Value:
        return self.op("Softsign", x)

    def clip(self, x: Value, low: float, high: float) -> Value:
        return self.op("Clip", x, low, high)

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.op("Reshape", x, [0, *shape])

    def transpose(self, x: Value, *axes: int) -> Value:
        return self.op("Transpose", x, perm=axes)

    def concat(self, parts: Sequence[Any], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=axis)

    def floats(self, x: Value) -> Value:
        return self.op("Cast", x, to=TensorProto.FLOAT)

    def whole(self, x: Value) -> Value:
        return self.op("Cast", x, to=TensorProto.INT32)

    def histograms(
        self, index: Value, like: Value, weights: Floats, count: int, bins: int
    ) -> list[Value]:
        # OpenCV wants at least as many bins as votes, and its version 4 fixes what `Shape` says
        # when it loads a file, so the batch's size comes by arithmetic.
        each = self.mean(like, 1, 2)
        empty = each * np.zeros((1, 1, max(bins, len(weights))))
        votes = each * 0 + weights[None, None]
        results = []
        for row in range(count):  # in one node, the counts of a batch would fall out of the cache
            own = self.op("Slice", index, [row], [row + 1], [1])
            counts = self.op("ScatterElements", empty, own, votes, axis=2, reduction="add")
            padded = bins < len(weights)
            results.append(self.op("Slice", counts, [0], [bins], [2]) if padded else counts)
        return results


def _rename(nodes: Iterable[onnx.NodeProto], old: str, new: str) -> None:
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
        for attribute in node.attribute:
            _rename(attribute.g.node, old, new)


def tensor_type(name: str, shape: Sequence[int | str] | None, *, pixels: bool = False) -> Any:
    """The declaration of a float32 input or output, or of a uint8 one."""
    element = TensorProto.UINT8 if pixels else TensorProto.FLOAT
    return helper.make_tensor_value_info(name, element, shape)
