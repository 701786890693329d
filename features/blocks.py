"""What is measured in each stripe. A block turns a picture into `[N,stripes,size]`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from lssl_edge.core.arrays import Floats
from lssl_edge.features import tables
from lssl_edge.features.grid import Grid
from lssl_edge.features.ops import Ops, Tensor
from lssl_edge.features.views import MEAN_OF_RGB, Light, Picture

_CHROMA = tables.floats([[1, -1, 0], [0.5, 0.5, -1]])  # red against green, yellow against blue
_OFF_THE_EDGE = 0.001  # of a cell: whole pixel values must not lie where rounding decides the cell


@dataclass(frozen=True, kw_only=True)
class Block(ABC):
    weight: float
    """Its share of the descriptor, applied in training."""
    light: Light = Light()  # noqa: RUF009 - it is frozen
    shrink: int = 1
    """It looks at a picture this many times smaller than the descriptor's."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def measure(self, ops: Ops, picture: Picture, grid: Grid) -> Tensor: ...


@dataclass(frozen=True, kw_only=True)
class _Histogram(Block):
    cells: tuple[int, ...]
    """Along each axis. A signed axis has an odd number, so that zero is not on an edge."""
    bins: tuple[int, ...]
    knee: float
    """A signed value of this size lies halfway to the end of its axis."""

    @property
    def size(self) -> int:
        return math.prod(self.bins)

    def _signed_cell(self, ops: Ops, pair: Tensor) -> Tensor:
        """`[N,1,pixels]` from `[N,2,pixels]` in knees, along the last two axes."""
        count = self.cells[-1]
        steps = ops.floor(ops.softsign(pair) * (count / 2) + count / 2)
        return tables.floats([[count, 1]]) @ steps


@dataclass(frozen=True, kw_only=True)
class Colours(_Histogram):
    """A joint histogram of brightness and two logarithmic colour ratios."""

    def measure(self, ops: Ops, picture: Picture, grid: Grid) -> Tensor:
        levels = self.cells[0]
        level = ops.floor((MEAN_OF_RGB * (levels / 256)) @ picture.rgb + _OFF_THE_EDGE)
        chroma = self._signed_cell(ops, (_CHROMA / self.knee) @ picture.log_rgb)
        cell = level * float(math.prod(self.cells[1:])) + chroma
        return grid.histograms(ops, cell, self.cells, self.bins)


@dataclass(frozen=True, kw_only=True)
class Gradients(_Histogram):
    """A joint histogram of the gradients across and down: texture, and its direction."""

    def measure(self, ops: Ops, picture: Picture, grid: Grid) -> Tensor:
        cell = self._signed_cell(ops, picture.gradients * (1 / self.knee))
        return grid.histograms(ops, cell, self.cells, self.bins)


@dataclass(frozen=True, kw_only=True)
class Correlations(Block):
    """How colour, gradients and position vary together, and the logarithm of each one's spread.

    A histogram forgets where its pixels were; this keeps "darker towards the sides".
    """

    _COUNT = 9

    @property
    def size(self) -> int:
        return self._COUNT * (self._COUNT + 1) // 2

    def measure(self, ops: Ops, picture: Picture, grid: Grid) -> Tensor:
        # Centred on mid-grey, since a variance is found here as the difference of two means.
        colour = np.vstack([MEAN_OF_RGB, _CHROMA]) @ (picture.log_rgb - math.log(128))
        place = ops.repeat(_one_and_place(grid.height, grid.width), colour)
        gradients = picture.gradients
        channels = ops.concat([place, colour, gradients, ops.abs(gradients)], 1)
        products = grid.products(ops, channels, self._COUNT + 1)
        return _correlations(ops, products, self._COUNT)


@cache
def _one_and_place(height: int, width: int) -> Floats:
    """`[3,pixels]`. Across is the distance from the middle, which a mirror image shares."""
    across, down = np.meshgrid(tables.centres(width) - 0.5, tables.centres(height) - 0.5)
    return tables.floats([np.ones(across.size), np.abs(across).ravel(), down.ravel()])


def _correlations(ops: Ops, products: Tensor, count: int) -> Tensor:
    """From the mean products of a constant 1 and `count` channels."""
    side = count + 1
    first, second = zip(*combinations(range(count), 2), strict=True)
    each = tuple(range(count))

    def covariance(rows: tuple[int, ...], columns: tuple[int, ...]) -> Tensor:
        pairs = tuple((row + 1) * side + column + 1 for row, column in zip(rows, columns))  # noqa: B905
        one, other = (means @ tables.selection(count, picked) for picked in (rows, columns))
        return products @ tables.selection(side * side, pairs) - one * other

    means = products @ tables.selection(side * side, tuple(range(1, side)))
    spread = ops.sqrt(covariance(each, each) + 1e-4)
    spreads = spread @ tables.selection(count, first), spread @ tables.selection(count, second)
    correlation = covariance(first, second) / (spreads[0] * spreads[1])
    return ops.concat([correlation, ops.log(spread) * 0.3], 2)
