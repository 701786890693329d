"""Embedded samples, which need no model to be compared."""

from dataclasses import dataclass

import numpy as np

from lssl_edge.base.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    """N samples in both roles, each float32 `[N,K]`. `a.probe @ b.gallery.T` is the evidence."""

    probe: Floats
    gallery: Floats

    def __len__(self) -> int:
        return len(self.probe)

    @classmethod
    def from_gallery(cls, gallery: Floats, negative_dims: int) -> "Vectors":
        """Both roles from one: a probe's vector differs by some signs and the last two entries."""
        probe = gallery.copy()
        if negative_dims:
            probe[:, -2 - negative_dims : -2] *= -1
        probe[:, -2:] = gallery[:, :-3:-1]
        return cls(probe, gallery)

    def mean(self, weights: Floats | None = None) -> Floats:
        """`[2,K]`: one vector for all the samples, as a probe and as a gallery item."""
        shares = np.ones(len(self)) if weights is None else weights
        shares = (shares / shares.sum()).astype(np.float32)
        squared = float(shares @ np.square(self.gallery[:, :-2]).sum(axis=1))
        return stretched(np.stack([shares @ self.probe, shares @ self.gallery]), squared)


def stretched(mean: Floats, squared_length: float) -> Floats:
    """A `[...,K]` mean, as long as its samples were.

    Averaging shortens a vector by how much its crops differ, which says nothing about who it is.
    The last two entries are a constant and the sample's bias, and stay as they are.
    """
    result = mean.astype(np.float32)
    length = np.linalg.norm(result[..., :-2], axis=-1, keepdims=True)
    result[..., :-2] *= squared_length**0.5 / np.maximum(length, 1e-12)
    return result
