"""The few array operations in which the stripe descriptor is written, once.

`NumpyOps` carries them out. The exporter has a twin that records them as ONNX nodes, so the
OpenCV path and the pixel graph cannot drift apart.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import numpy as np

from lssl_edge.base.arrays import Floats

Tensor = Any
"""float32, with the crops along its first axis. It has the operators `+ - * / @`."""


class Ops(Protocol):
    """What a tensor's own operators do not cover."""

    def scope(self, name: str) -> AbstractContextManager[None]:
        """Name the steps within."""

    def log(self, x: Tensor) -> Tensor: ...

    def exp(self, x: Tensor) -> Tensor: ...

    def mean(self, x: Tensor, *axes: int) -> Tensor:
        """The axes stay, with length 1."""

    def sqrt(self, x: Tensor) -> Tensor: ...

    def abs(self, x: Tensor) -> Tensor: ...

    def floor(self, x: Tensor) -> Tensor: ...

    def tanh(self, x: Tensor) -> Tensor: ...

    def relu(self, x: Tensor) -> Tensor: ...

    def softsign(self, x: Tensor) -> Tensor:
        """x / (1 + |x|)"""

    def clip(self, x: Tensor, low: float, high: float) -> Tensor: ...

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """Give each crop's values this shape."""

    def transpose(self, x: Tensor, *axes: int) -> Tensor: ...

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor: ...

    def whole(self, x: Tensor) -> Tensor:
        """Whole numbers as int32."""

    def histograms(
        self, index: Tensor, like: Tensor, weights: Floats, count: int, bins: int
    ) -> list[Tensor]:
        """Each `[N,1,bins]`: the sums of `weights` `[P]` at a row of int32 `index` `[N,count,P]`.

        `like` is any finite float32 tensor of that shape.
        """


class NumpyOps:
    """`Ops` on arrays."""

    def scope(self, name: str) -> AbstractContextManager[None]:
        return nullcontext()

    def log(self, x: Tensor) -> Tensor:
        return np.log(x)

    def exp(self, x: Tensor) -> Tensor:
        return np.exp(x)

    def mean(self, x: Tensor, *axes: int) -> Tensor:
        return np.add.reduce(x, axes, keepdims=True) / math.prod(x.shape[axis] for axis in axes)

    def sqrt(self, x: Tensor) -> Tensor:
        return np.sqrt(x)

    def abs(self, x: Tensor) -> Tensor:
        return np.abs(x)

    def floor(self, x: Tensor) -> Tensor:
        return np.floor(x)

    def tanh(self, x: Tensor) -> Tensor:
        return np.tanh(x)

    def relu(self, x: Tensor) -> Tensor:
        return x.clip(0, np.inf)

    def softsign(self, x: Tensor) -> Tensor:
        divisor = np.abs(x)
        divisor += 1
        return np.divide(x, divisor, out=divisor)

    def clip(self, x: Tensor, low: float, high: float) -> Tensor:
        return x.clip(low, high)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return x.reshape(len(x), *shape)

    def transpose(self, x: Tensor, *axes: int) -> Tensor:
        return x.transpose(axes)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        return np.concatenate(parts, axis)

    def whole(self, x: Tensor) -> Tensor:
        return x.astype(np.int32)

    def histograms(
        self, index: Tensor, like: Tensor, weights: Floats, count: int, bins: int
    ) -> list[Tensor]:
        counts = np.zeros((count, len(index), 1, bins), np.float32)
        for crop, view in np.ndindex(len(index), count):
            np.add.at(counts[view, crop, 0], index[crop, view], weights)
        return list(counts)
