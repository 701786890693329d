"""What is measured in each stripe. A block turns a picture into `size` numbers for each."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lssl_edge.features.stripes import constants as tables
from lssl_edge.features.stripes.correlations import Summary
from lssl_edge.features.stripes.grid import Grid
from lssl_edge.features.stripes.ops import Ops, Tensor
from lssl_edge.features.stripes.picture import CHROMA, MEAN_OF_RGB, Light, Picture, levels

_PLACE_AND_OPPONENTS = tables.floats(np.vstack([np.zeros((2, 3)), MEAN_OF_RGB, CHROMA]))
_SUMMARY = Summary(fixed=2, varying=6)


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

    @property
    def family(self) -> Hashable:
        """Neighbours of one family are measured together, since each step has a fixed cost."""
        return type(self), self.shrink

    @classmethod
    @abstractmethod
    def measure(cls, ops: Ops, seen: Sequence[tuple[Any, Picture]], grid: Grid) -> list[Tensor]:
        """The `[N,stripes,…]` parts of some blocks of one family, each with its picture."""


@dataclass(frozen=True, kw_only=True)
class _Histogram(Block):
    """A soft joint histogram of brightness and a pair of signed values."""

    cells: tuple[int, int, int]
    """Along each axis. The signed axes have one odd number, so that zero is not on an edge."""
    bins: tuple[int, int, int]
    knee: float
    """A signed value of this size lies halfway to the end of its axis."""

    @property
    def size(self) -> int:
        return math.prod(self.bins)

    @property
    def family(self) -> Hashable:
        return self.cells, self.bins[1:], self.shrink

    @classmethod
    def measure(cls, ops: Ops, seen: Sequence[tuple[Any, Picture]], grid: Grid) -> list[Tensor]:
        cells = seen[0][0].cells
        level = levels(ops, [picture for _, picture in seen], cells[0])
        pairs = ops.concat([block._pair(picture) for block, picture in seen], 1)
        steps = ops.floor(ops.softsign(pairs) * (cells[1] / 2) + cells[1] / 2)
        return [grid.histograms(ops, level, steps, cells, [block.bins for block, _ in seen])]

    @abstractmethod
    def _pair(self, picture: Picture) -> Tensor:
        """`[N,2,pixels]`, in knees."""


@dataclass(frozen=True, kw_only=True)
class Colours(_Histogram):
    """Brightness and two logarithmic colour ratios."""

    def _pair(self, picture: Picture) -> Tensor:
        return (CHROMA / self.knee) @ picture.log_rgb


@dataclass(frozen=True, kw_only=True)
class Gradients(_Histogram):
    """Brightness and the gradients across and down: texture, and its direction."""

    def _pair(self, picture: Picture) -> Tensor:
        return picture.gradients * (1 / self.knee)


@dataclass(frozen=True, kw_only=True)
class Patterns(Block):
    """A histogram of ternary patterns: is each of four neighbours darker, alike or brighter?"""

    threshold: float
    """The difference in log brightness that counts."""

    @property
    def size(self) -> int:
        return 3**4

    @classmethod
    def measure(cls, ops: Ops, seen: Sequence[tuple[Any, Picture]], grid: Grid) -> list[Tensor]:
        differences = []
        for block, picture in seen:
            grey = picture.log_grey * (0.5 / block.threshold)
            differences += [grey @ tables.to_neighbour(grid.width, side).T for side in (-1, 1)]
            differences += [tables.to_neighbour(grid.height, side) @ grey for side in (-1, 1)]
        steps = ops.reshape(ops.concat(differences, 1), len(differences), grid.pixels)
        level, shape = levels(ops, [picture for _, picture in seen], 1), (1, 3, 3, 3, 3)
        steps = ops.floor(ops.clip(steps + 1.5, 0, 2))
        return [grid.histograms(ops, level, steps, shape, [shape] * len(seen))]


@dataclass(frozen=True, kw_only=True)
class Correlations(Block):
    """How colour, gradients and place vary together, with each one's mean and log variance.

    A histogram forgets where its pixels were; this keeps "darker towards the sides". Nothing in
    it tells left from right, since people turn round.
    """

    @property
    def size(self) -> int:
        return _SUMMARY.size

    @classmethod
    def measure(cls, ops: Ops, seen: Sequence[tuple[Any, Picture]], grid: Grid) -> list[Tensor]:
        place, parts = tables.place(grid.height, grid.width, len(_PLACE_AND_OPPONENTS)), []
        for _, picture in seen:
            colour = _PLACE_AND_OPPONENTS @ picture.log_rgb + place
            down = tables.floats([[0, 1]]) @ picture.gradients
            channels = ops.concat([colour, down, ops.abs(picture.gradients)], 1)
            banded = grid.banded(ops, channels, _SUMMARY.channels)
            parts += _SUMMARY(ops, *grid.moments(ops, banded, _SUMMARY.channels))
        return parts
