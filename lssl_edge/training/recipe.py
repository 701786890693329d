"""Everything that a user may choose about training, apart from the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.export.backbone.backbone import Backbone
from lssl_edge.export.encoder import Encoder
from lssl_edge.features import Descriptor
from lssl_edge.features.shape import shaped
from lssl_edge.learn.settings import Settings
from lssl_edge.model.metadata import INPUTS


@dataclass(frozen=True)
class Recipe:
    """The descriptor, the backbone, the form of the file and the settings of the fit."""

    descriptor: Descriptor | None = field(default_factory=Descriptor.named)
    """None for a backbone alone. Training gives a named one the shape of its crops."""
    backbone: Backbone | None = None
    input: str | None = None
    """`features` or `pixels`. Unless given, `pixels` with a backbone and otherwise `features`."""
    int8: bool = False
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        if self.descriptor is None and self.backbone is None:
            raise InputError("with no descriptor there is nothing to match by. Add a backbone.")
        if not isinstance(self.descriptor, Descriptor | None):
            raise InputError(f"{self.descriptor!r} is not a descriptor. Use Descriptor.named().")
        if not isinstance(self.backbone, Backbone | None):
            raise InputError(f"{self.backbone!r} is not a backbone. Use Backbone.load().")
        if self.input not in (None, *INPUTS):
            raise InputError(f"there is no input {self.input!r}. Use features or pixels.")
        if self.backbone and self.input == "features":
            raise InputError("a model with a backbone always takes pixels. Leave --input out.")
        if self.takes_pixels:
            self.encoder.check_takes_pixels()

    @property
    def takes_pixels(self) -> bool:
        """Whether the model file will take pixels."""
        return self.input == "pixels" or self.backbone is not None

    @property
    def graph_input(self) -> str:
        """`input`, with its default filled in."""
        return "pixels" if self.takes_pixels else "features"

    @property
    def encoder(self) -> Encoder:
        """The descriptor and the backbone together."""
        return Encoder(self.descriptor, self.backbone)

    def shaped_by(self, crops_bgr: Iterable[Image]) -> "Recipe":
        """With its descriptor in the shape that suits these training crops."""
        return replace(self, descriptor=self.descriptor and shaped(self.descriptor, crops_bgr))

    def describe(self, crops_bgr: Sequence[Image]) -> Floats:
        """float32 `[N,D]`: the features that training learns from."""
        return self.encoder.describe(crops_bgr)
