"""A stripe descriptor in the few operators that accelerators take: no logarithm, floor or scatter.

A bin is a bump, Relu(1 − distance²), which is linear in a pixel's values and their squares. So one
matrix product gives every pixel's share of every bin, and a second gives the joint histograms.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.layout import Layout
from lssl_edge.features.stripes import constants as tables
from lssl_edge.features.stripes.correlations import PlainSummary
from lssl_edge.features.stripes.grid import Grid
from lssl_edge.features.stripes.ops import NumpyOps, Ops, Tensor
from lssl_edge.features.stripes.picture import CHROMA, MEAN_OF_RGB
from lssl_edge.features.stripes.stripes import GraphDescriptor, with_tuples

# (value − mid) / √(value + dark), times the slope, follows the default's logarithm within a tenth.
_MID, _DARK, _SLOPE = 118.0, 24.0, 0.09
_FLAT = 0.1  # added to the variance of the contrast, so that a picture of one colour stays grey
_VIEWS = 3  # raw colours, Retinex colours and gradients
_AXES = 4  # of each view: a brightness, a pair of signed values, and the constant 1
_SATURATED = 10.0  # its tanh is 1
_LAST_LEVEL, _LAST_BIN = 0.7, 0.8  # where the outermost bumps lie, between tanh's −1 and 1
_REACH = 1.2  # of a bump, in steps between bumps; above 1, so that corners are covered
_SUMMARY = PlainSummary(fixed=2, varying=6)
_CORRELATED = [0, 1, 2, 18, 21, 22]  # raw colour, the gradient down, and both gradients' squares


@dataclass(frozen=True)
class Dense(GraphDescriptor):
    """Soft joint histograms of raw colours, Retinex colours and gradients, then correlations."""

    kind: ClassVar[str] = "dense"

    levels: int
    bins: int
    """Along each of the two signed axes."""
    knees: tuple[tuple[float, float], ...]
    """For each view, the brightness and the signed value whose tanh is 0.76."""
    surround: tuple[float, float]
    """Retinex's σ, as shares of the height and the width."""
    weights: tuple[float, ...]
    stripe_axes: int
    components: int

    @cached_property
    def layout(self) -> Layout:
        sizes = (self.levels * self.bins**2,) * _VIEWS + (_SUMMARY.size,)
        return Layout(
            sizes,
            self.weights,
            self.stripes,
            stripe_axes=self.stripe_axes,
            components=self.components,
        )

    def measure(self, ops: Ops, planes: Tensor) -> Tensor:
        grid = Grid(self.height, self.width, self.bands, self.stripes, self.centre_sigma)
        with ops.scope("axes"):
            mix, one = self._mixing
            views = grid.banded(ops, self._views(ops, planes), 12)
            axes = ops.tanh(mix @ views + one.repeat(grid.run, axis=1))
            axes = ops.reshape(axes, self.bands * _VIEWS, _AXES, grid.run)
            terms = ops.concat([axes, axes * axes], 2)
        with ops.scope("histograms"):
            histograms = self._histograms(ops, terms, grid)
        with ops.scope("correlations"):
            terms = ops.reshape(terms, self.bands, 2 * _VIEWS * _AXES, grid.run)
            place = tables.place(self.height, self.width, _SUMMARY.channels)[None]
            channels = self._correlated @ terms + grid.banded(NumpyOps(), place, _SUMMARY.channels)
            summary = _SUMMARY(ops, *grid.moments(ops, channels, _SUMMARY.channels))
        return ops.reshape(ops.concat([histograms, *summary], 2), self.dim)

    def _views(self, ops: Ops, planes: Tensor) -> Tensor:
        """`[N,12,height,width]`: log RGB, its Retinex image, and its gradients across and down."""
        logs = (planes - _MID) / ops.sqrt(planes + _DARK)
        down, across = map(tables.blur, (self.height, self.width), self.surround)
        contrast = logs - down @ (logs @ across.T)
        # Over one axis, since OpenCV 4 gets a mean over these three wrong.
        variance = ops.mean(ops.reshape(contrast * contrast, 3 * self.height * self.width), 1)
        retinex = contrast / ops.reshape(ops.sqrt(variance + _FLAT), 1, 1, 1)
        gradients = logs @ tables.difference(self.width).T, tables.difference(self.height) @ logs
        return ops.concat([logs, retinex, *gradients], 1)

    def _histograms(self, ops: Ops, terms: Tensor, grid: Grid) -> Tensor:
        """`[N,stripes,3·levels·bins²]` from `[N,bands·3,8,pixels of a band]`."""
        levels, pairs = (ops.relu(bumps @ terms) for bumps in self._bumps)
        joint = (levels * grid.band_weights(self.levels)) @ ops.transpose(pairs, 0, 1, 3, 2)
        joint = ops.reshape(joint, self.bands, _VIEWS * self.levels * self.bins**2)
        if self.stripes != self.bands:
            joint = tables.stripe_weights(self.stripes, self.bands) @ joint
        return ops.sqrt(joint)

    @cached_property
    def _mixing(self) -> tuple[Floats, Floats]:
        """`[12,12]` and `[12,1]`: from the views' planes to their axes, in knees."""
        mix, opponents = np.zeros((_VIEWS, _AXES, 12)), np.vstack([MEAN_OF_RGB, CHROMA])
        mix[0, :3, :3], mix[1, :3, 3:6] = opponents * _SLOPE, opponents
        mix[2, 0, :3] = mix[2, 1, 6:9] = mix[2, 2, 9:] = MEAN_OF_RGB[0] * _SLOPE
        mix /= np.array(self.knees)[:, [0, 1, 1, 1], None]
        one = np.tile([0, 0, 0, _SATURATED], _VIEWS)[:, None]
        return tables.floats(mix.reshape(-1, 12)), tables.floats(one)

    @cached_property
    def _bumps(self) -> tuple[Floats, Floats]:
        """`[levels,8]` and `[bins²,8]`: from axes and their squares to 1 − distance²."""

        def bumps(axes: list[int], count: int, last: float) -> Floats:
            steps = np.linspace(-last, last, count)
            middles = np.array(list(product(steps, repeat=len(axes)))).T
            matrix = np.zeros((2, _AXES, middles.shape[1]))
            matrix[0, axes], matrix[1, axes] = 2 * middles, -1
            matrix[0, -1] = -(middles**2).sum(axis=0)
            matrix /= (_REACH * (steps[1] - steps[0])) ** 2
            matrix[0, -1] += 1
            return tables.floats(matrix.reshape(2 * _AXES, -1).T)

        return bumps([0], self.levels, _LAST_LEVEL), bumps([1, 2], self.bins, _LAST_BIN)

    @cached_property
    def _correlated(self) -> Floats:
        """`[8,24]`: two rows that place will fill, and then the terms that are correlated."""
        picked = np.eye(2 * _VIEWS * _AXES)[_CORRELATED]
        return tables.floats(np.pad(picked, ((2, 0), (0, 0))))

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> "Dense":
        return cls(**with_tuples(fields | {"knees": list(map(tuple, fields["knees"]))}))
