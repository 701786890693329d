"""The constant matrices of the stripe descriptor: all float32, and each built once."""

from functools import cache

import numpy as np

from lssl_edge.base.arrays import Floats

_NEGLIGIBLE = 1e-5  # smaller weights lead to denormal numbers, which some processors crawl through


def floats(values: object) -> Floats:
    """A contiguous float32 array."""
    return np.ascontiguousarray(values, np.float32)


def centres(count: int) -> Floats:
    """The middles of `count` equal parts of 0 to 1."""
    return (np.arange(count) + 0.5) / count


@cache
def column_weights(height: int, width: int, sigma: float, total: int) -> Floats:
    """`[height·width]`: a Gaussian over columns, since the sides are mostly background."""
    weights = np.tile(np.exp(-0.5 * ((centres(width) - 0.5) / sigma) ** 2), height)
    return floats(weights * (total / weights.sum()))


@cache
def stripe_weights(stripes: int, bands: int) -> Floats:
    """`[stripes,bands]`: triangles that reach each neighbour's middle, and sum to 1."""
    weights = np.maximum(1 - np.abs(centres(stripes)[:, None] - centres(bands)) * stripes, 0)
    return floats(weights / weights.sum(axis=1, keepdims=True))


@cache
def sharing(cells: tuple[int, ...], bins: tuple[int, ...]) -> Floats:
    """`[∏bins,∏cells]`: along each axis, a fine cell's count is shared by its two nearest bins."""
    shares: Floats = np.ones((1, 1))
    for fine, coarse in zip(cells, bins, strict=True):
        place = centres(fine).clip(0.5 / coarse, 1 - 0.5 / coarse)
        share = 1 - np.abs(place[:, None] - centres(coarse)) * coarse
        shares = np.kron(shares, np.where(share > _NEGLIGIBLE, share, 0))
    return floats(shares.T)


@cache
def blur(size: int, sigma: float) -> Floats:
    """`[size,size]`: a Gaussian mean for each row, with `sigma` as a share of the size."""
    weights = np.exp(-0.5 * ((centres(size)[:, None] - centres(size)) / sigma) ** 2)
    weights[weights < _NEGLIGIBLE] = 0
    return floats(weights / weights.sum(axis=1, keepdims=True))


@cache
def to_neighbour(size: int, side: int) -> Floats:
    """`[size,size]`: the value `side` places along, less this one; the ends repeat."""
    identity = np.eye(size)
    return floats(identity[(np.arange(size) + side).clip(0, size - 1)] - identity)


@cache
def difference(size: int) -> Floats:
    """`[size,size]`: the next value less the previous one."""
    return to_neighbour(size, 1) - to_neighbour(size, -1)


@cache
def averaging(size: int, factor: int) -> Floats:
    """`[size/factor,size]`: the mean of each run of `factor` values."""
    return floats(np.kron(np.eye(size // factor), np.full(factor, 1 / factor)))


@cache
def place(height: int, width: int, rows: int) -> Floats:
    """`[rows,pixels]`: the distance from the middle column, the row, and then zeros."""
    across, down = np.meshgrid(centres(width) - 0.5, centres(height) - 0.5)
    return floats([np.abs(across).ravel(), down.ravel(), *np.zeros((rows - 2, across.size))])


@cache
def band_offsets(stripes: int, bands: int) -> tuple[Floats, Floats]:
    """`[M,bands]`: each of a stripe's bands less the stripe.

    And `[stripes,bands+M]`: the weights in each stripe of the bands, and then of those offsets.
    """
    weights = stripe_weights(stripes, bands)
    stripe, band = np.nonzero(weights > _NEGLIGIBLE)
    offsets = np.eye(bands)[band] - weights[stripe]
    of_offsets = np.eye(stripes)[:, stripe] * weights[stripe, band]
    return floats(offsets), floats(np.hstack([weights, of_offsets]))


@cache
def pair_columns(count: int) -> tuple[Floats, Floats]:
    """What picks the first and the second of each pair of `count` columns.

    A graph picks columns faster by a matrix product than by `Gather`.
    """
    return floats(np.eye(count).repeat(count, axis=1)), floats(np.tile(np.eye(count), count))
