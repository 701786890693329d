"""Embedded samples, which need no model to be compared."""

from dataclasses import dataclass

from lssl_edge.core.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    """N samples in both roles, each float32 `[N,K]`. `a.probe @ b.gallery.T` is the evidence."""

    probe: Floats
    gallery: Floats

    def __len__(self) -> int:
        return len(self.probe)
