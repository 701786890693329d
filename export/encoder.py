"""The encoder, which turns crops into features: a descriptor, a backbone, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.layout import Layout
from lssl_edge.export.backbone.backbone import Backbone
from lssl_edge.export.builder import Builder, Value
from lssl_edge.export.resize import fixed_planes, resized_planes
from lssl_edge.features import Descriptor, describe
from lssl_edge.features.stripes.stripes import GraphDescriptor


@dataclass(frozen=True)
class Encoder:
    """At least one of the two is present. The backbone's columns come last."""

    descriptor: Descriptor | None
    backbone: Backbone | None = None

    @property
    def layout(self) -> Layout:
        layout = self.descriptor.layout if self.descriptor else Layout(())
        return replace(layout, embedding=self.backbone.dim if self.backbone else 0)

    def describe(self, crops_bgr: Sequence[Image]) -> Floats:
        """float32 `[N,D]`, as training sees them."""
        parts = [describe(crops_bgr, self.descriptor)] if self.descriptor else []
        return np.hstack(parts + ([self.backbone.embed(crops_bgr)] if self.backbone else []))

    def check_takes_pixels(self) -> None:
        """Refuse a descriptor that has no graph."""
        if self.descriptor and not isinstance(self.descriptor, GraphDescriptor):
            raise InputError(
                f"the descriptor {self.descriptor.name} cannot go into a graph that takes pixels. "
                "Use default, fast or accurate."
            )

    def add_nodes(self, b: Builder, rgb: Value) -> Value:
        """`[N,D]` from uint8 `[N,H,W,3]`, in a graph."""
        self.check_takes_pixels()
        parts = []
        if isinstance(stripes := self.descriptor, GraphDescriptor):
            planes = resized_planes(b, rgb, stripes.height, stripes.width, smooth=False)
            with b.scope("stripes"):
                parts.append(stripes.measure(b, planes))
        if self.backbone:
            parts.append(self.backbone.add_nodes(b, rgb))
        return b.concat(parts, 1)

    def add_fixed_nodes(
        self, b: Builder, images: Value, size: tuple[int, int], scaling: str
    ) -> Value:
        """`[N,D]` from an embedder's input, `[N,3,*size]`, in a graph with no dynamic shape."""
        self.check_takes_pixels()
        parts = []
        if isinstance(stripes := self.descriptor, GraphDescriptor):
            wanted = stripes.height, stripes.width
            planes = fixed_planes(b, images, size, wanted, scaling, smooth=False)
            with b.scope("stripes"):
                parts.append(stripes.measure(b, planes))
        if self.backbone:
            planes = fixed_planes(b, images, size, self.backbone.size, scaling, smooth=True)
            parts.append(self.backbone.add_nodes_after_resizing(b, planes))
        return b.concat(parts, 1)
