"""Pooling pixels into overlapping horizontal stripes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.features.stripes import constants as tables
from lssl_edge.features.stripes.ops import Ops, Tensor


@dataclass(frozen=True)
class Grid:
    """An image cut into thin bands, which overlapping stripes then share.

    Summing over bands first lets each pixel be counted once, not once for each stripe.
    """

    height: int
    width: int
    bands: int
    stripes: int
    centre_sigma: float

    @property
    def pixels(self) -> int:
        return self.height * self.width

    @property
    def run(self) -> int:
        """The pixels in a band."""
        return self.pixels // self.bands

    @property
    def pixel_weights(self) -> Floats:
        """`[pixels]`, which sum to 1 in each band."""
        return tables.column_weights(self.height, self.width, self.centre_sigma, self.bands)

    def band_weights(self, rows: int) -> Floats:
        """`[rows,run]`: those of one band. Repeating them is faster than broadcasting them."""
        return np.tile(self.pixel_weights[: self.run], (rows, 1))

    def histograms(
        self,
        ops: Ops,
        level: Tensor,
        steps: Tensor,
        cells: tuple[int, ...],
        bins: Sequence[tuple[int, ...]],
    ) -> Tensor:
        """`[N,stripes,all bins]`: the square roots of V soft joint histograms, each of its `bins`.

        Each pixel lies in a fine grid of shape `cells`: at `level` `[N,V,pixels]` along the first
        axis, and `steps` `[N,V·axes,pixels]` along the others. Sharing the cells'
        counts among coarser bins costs far less than sharing each pixel. Only the first axis may
        have different bins in each histogram.
        """
        size = math.prod(cells[1:])
        per_level = size * self.bands
        # The index is ((level · size + cell) · bands + band). bfloat16 counts only to 256, so it is
        # added up in integers from parts that it holds exactly: small numbers times a power of two.
        # OpenCV 4 reads an integer constant as zero, so the parts are made as floats.
        index = (
            ops.whole(level * (per_level - self.bands))
            + ops.whole(_strides(cells[1:], self.bands, len(bins)) @ steps)
            + ops.whole(level * self.bands + _bands_of_pixels(self.pixels, self.bands))
        )
        fine = ops.histograms(index, level, self.pixel_weights, len(bins), cells[0] * per_level)
        by_level = [
            tables.sharing(cells[:1], own[:1]) @ ops.reshape(counts, cells[0], per_level)
            for counts, own in zip(fine, bins, strict=True)
        ]
        counts = ops.concat(by_level, 1)
        if cells[1:] != bins[0][1:]:
            counts = ops.reshape(counts, sum(own[0] for own in bins), size, self.bands)
            counts = tables.sharing(cells[1:], bins[0][1:]) @ counts
        counts = ops.reshape(counts, sum(map(math.prod, bins)), self.bands)
        pool = tables.stripe_weights(self.stripes, self.bands)
        return ops.sqrt(pool @ ops.transpose(counts, 0, 2, 1))

    def banded(self, ops: Ops, channels: Tensor, count: int) -> Tensor:
        """`[N,bands,count,run]` from `count` channels of every pixel."""
        return ops.transpose(ops.reshape(channels, count, self.bands, self.run), 0, 2, 1, 3)

    def moments(self, ops: Ops, banded: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Of `count` banded channels: `[N,stripes,count]` means, and `count`² covariances.

        A covariance is the part within bands plus the part between them. The mean product less
        the product of the means would be shorter, but leaves no digits in 16 bits.
        """
        # With a third axis, ONNX Runtime does not pad this one column to sixteen.
        means = banded @ self.band_weights(1)[..., None]
        centred = banded - means
        within = (centred * self.band_weights(count)) @ ops.transpose(centred, 0, 1, 3, 2)
        within = ops.reshape(within, self.bands, count * count)
        means = ops.reshape(means, self.bands, count)
        if self.stripes == self.bands:
            return means, within
        to_offsets, to_stripes = tables.band_offsets(self.stripes, self.bands)
        offsets, (first, second) = to_offsets @ means, tables.pair_columns(count)
        between = (offsets @ first) * (offsets @ second)
        pool = tables.stripe_weights(self.stripes, self.bands)
        return pool @ means, to_stripes @ ops.concat([within, between], 1)


@cache
def _bands_of_pixels(pixels: int, bands: int) -> Floats:
    return tables.floats([[np.arange(pixels) * bands // pixels]])


@cache
def _strides(shape: tuple[int, ...], unit: int, copies: int) -> Floats:
    strides = [unit * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return tables.floats(np.kron(np.eye(copies), strides))
