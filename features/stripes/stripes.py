"""The stripe descriptor: blocks of measurements in overlapping horizontal stripes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.layout import Layout
from lssl_edge.features.descriptor import Descriptor
from lssl_edge.features.resize import rgb_planes
from lssl_edge.features.stripes.blocks import Block, Colours, Correlations, Gradients, Patterns
from lssl_edge.features.stripes.grid import Grid
from lssl_edge.features.stripes.ops import NumpyOps, Ops, Tensor
from lssl_edge.features.stripes.picture import Light, Picture
from lssl_edge.features.stripes.recorded import recorded_session, recording_path

_BLOCKS: dict[str, type[Block]] = {
    "colours": Colours,
    "gradients": Gradients,
    "patterns": Patterns,
    "correlations": Correlations,
}
_KIND_OF = {block: kind for kind, block in _BLOCKS.items()}


@dataclass(frozen=True)
class GraphDescriptor(Descriptor):
    """A descriptor that is written in `Ops`, and so can go into a graph."""

    height: int
    """Every crop is first averaged to `height` × `width`."""
    width: int
    bands: int
    stripes: int
    centre_sigma: float
    """Of the Gaussian that weighs columns, as a share of the width."""

    @abstractmethod
    def measure(self, ops: Ops, planes: Tensor) -> Tensor:
        """`[N,D]`, stripe after stripe, from `[N,3,height,width]` RGB planes.

        `default` and `fast` run as recordings of this: after a change, see `recorded.py`.
        """

    @cached_property
    def _recording(self) -> Path:
        return recording_path(self)

    def _compute(self, crops_bgr: Sequence[Image]) -> Floats:
        planes = rgb_planes(crops_bgr, self.height, self.width)
        session = recorded_session(self._recording)
        features: Floats = (
            session.run(["features"], {"planes": planes})[0]
            if session
            else self.measure(NumpyOps(), planes)
        )
        return features


@dataclass(frozen=True)
class Stripes(GraphDescriptor):
    """Blocks that count each pixel in one cell."""

    kind: ClassVar[str] = "stripes"

    blocks: tuple[Block, ...]

    @cached_property
    def layout(self) -> Layout:
        sizes = tuple(block.size for block in self.blocks)
        return Layout(sizes, tuple(block.weight for block in self.blocks), self.stripes)

    def measure(self, ops: Ops, planes: Tensor) -> Tensor:
        rgb = ops.reshape(planes, 3, self.height * self.width)
        whole = Picture(ops, rgb, self.height, self.width)

        @cache
        def picture(shrink: int, light: Light) -> Picture:
            if light != Light():
                return picture(shrink, Light()).lit(light)
            return whole if shrink == 1 else whole.shrunk(shrink)

        parts = []
        for _, family in groupby(self.blocks, lambda block: block.family):
            seen = [(block, picture(block.shrink, block.light)) for block in family]
            first, sized = seen[0]
            grid = Grid(sized.height, sized.width, self.bands, self.stripes, self.centre_sigma)
            with ops.scope(_KIND_OF[type(first)]):
                parts += first.measure(ops, seen, grid)
        return ops.reshape(ops.concat(parts, 2), self.dim)

    def to_dict(self) -> dict[str, Any]:
        blocks = [{"kind": _KIND_OF[type(block)], **asdict(block)} for block in self.blocks]
        return super().to_dict() | {"blocks": blocks}

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> "Stripes":
        blocks = []
        for block in map(with_tuples, fields.pop("blocks")):
            light = Light(**with_tuples(block.pop("light")))
            blocks.append(_BLOCKS[block.pop("kind")](light=light, **block))
        return cls(**fields, blocks=tuple(blocks))


def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields with their lists as tuples, as they were before JSON."""
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }
