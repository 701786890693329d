"""A crop under several corrections of its light. Raw and corrected together beat either alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lssl_edge.features.stripes import constants as tables
from lssl_edge.features.stripes.ops import Ops, Tensor

_DARK = 16.0  # added before a logarithm, so that the noise in shadows is not magnified
_MID_GREY = 128.0
_FLAT = 1e-4  # added to a variance, so that a picture of one colour stays grey
_OFF_THE_EDGE = 0.001  # of a cell: whole pixel values must not lie where rounding decides the cell
MEAN_OF_RGB = tables.floats([[1 / 3, 1 / 3, 1 / 3]])
CHROMA = tables.floats([[1, -1, 0], [0.5, 0.5, -1]])  # red against green, yellow against blue


@dataclass(frozen=True)
class Light:
    """`raw`; `retinex`, each pixel against its surround; or `grey-world`, against the mean."""

    kind: str = "raw"
    gain: float = 0.0
    """The spread (Retinex) or the mean (grey world) of the result, on the scale of 0 to 255."""
    surround: tuple[float, float] = (0.0, 0.0)
    """Retinex's σ, as shares of the height and the width."""

    def __post_init__(self) -> None:
        if self.kind not in ("raw", "retinex", "grey-world"):
            raise ValueError(f"unknown light {self.kind!r}")


@dataclass(frozen=True)
class Picture:
    """RGB values from 0 to 255, `[N,3,pixels]`, and what several blocks derive from them."""

    ops: Ops
    rgb: Tensor
    height: int
    width: int

    @cached_property
    def log_rgb(self) -> Tensor:
        """`[N,3,pixels]`. A change of light shifts these, and leaves their differences.

        Mid-grey is zero, where 16 bits are finest.
        """
        return self.ops.log(self.rgb * (1 / _MID_GREY) + _DARK / _MID_GREY)

    @cached_property
    def log_grey(self) -> Tensor:
        """`[N,height,width]`"""
        return self.ops.reshape(MEAN_OF_RGB @ self.log_rgb, self.height, self.width)

    @cached_property
    def gradients(self) -> Tensor:
        """`[N,2,pixels]`: of the log brightness, across and down."""
        ops, grey, pixels = self.ops, self.log_grey, self.height * self.width
        across, down = grey @ tables.difference(self.width).T, tables.difference(self.height) @ grey
        return ops.reshape(ops.concat([across, down], 1), 2, pixels)

    def shrunk(self, factor: int) -> "Picture":
        """The picture with each square of `factor` × `factor` pixels averaged."""
        down, across = (tables.averaging(size, factor) for size in (self.height, self.width))
        rgb = self._filtered(self.rgb, down, across)
        return Picture(self.ops, rgb, self.height // factor, self.width // factor)

    def lit(self, light: Light) -> "Picture":
        """The picture under a correction other than `raw`."""
        if light.kind == "retinex":
            down, across = map(tables.blur, (self.height, self.width), light.surround)
            contrast = self.log_rgb - self._filtered(self.log_rgb, down, across)
            spread = self.ops.sqrt(self.ops.mean(contrast * contrast, 1, 2) + _FLAT)
            rgb = contrast * (light.gain / spread) + _MID_GREY
        else:
            rgb = self.rgb * (light.gain / (self.ops.mean(self.rgb, 2) + 1.0))
        return Picture(self.ops, self.ops.clip(rgb, 0, 255), self.height, self.width)

    def _filtered(self, planes: Tensor, down: Tensor, across: Tensor) -> Tensor:
        both = down @ (self.ops.reshape(planes, 3, self.height, self.width) @ across.T)
        return self.ops.reshape(both, 3, len(down) * len(across))


def levels(ops: Ops, pictures: Sequence[Picture], count: int) -> Tensor:
    """`[N,pictures,pixels]`: which of `count` equal steps of brightness each pixel is on."""
    level = ops.concat([(MEAN_OF_RGB * (count / 256)) @ picture.rgb for picture in pictures], 1)
    level = ops.clip(level + _OFF_THE_EDGE, 0, count - 1)  # 16 bits may round white up to `count`
    return ops.floor(level)
