"""The options that describe an embedding network, which `train`, `evaluate` and `watch` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lssl_edge.base.errors import InputError
from lssl_edge.cli.options import Takes, option, parse_size

if TYPE_CHECKING:
    from lssl_edge.export.backbone.backbone import Backbone


@dataclass(frozen=True)
class BackboneOptions:
    """Each field is an option."""

    backbone: Annotated[
        Path | None, option("ONNX", "An embedding network, such as OSNet."), Takes.PATH
    ] = None
    backbone_mean: Annotated[
        str | None, option("R,G,B", "What it subtracts from pixel / 255.", default="ImageNet's")
    ] = None
    backbone_std: Annotated[
        str | None, option("R,G,B", "What it then divides by.", default="ImageNet's")
    ] = None
    backbone_bgr: Annotated[
        bool, Option("--backbone-bgr", help="It takes BGR; give its mean and std in that order.")
    ] = False
    backbone_size: Annotated[
        str | None, option("WxH", "Its input, if that is not fixed.", default="128x256")
    ] = None

    def load_backbone(self) -> "Backbone | None":
        """The network, if one was given. Quick mistakes are refused before slow imports."""
        given: dict[str, Any] = {
            "mean": self.backbone_mean and _numbers("--backbone-mean", self.backbone_mean),
            "std": self.backbone_std and _numbers("--backbone-std", self.backbone_std),
            "size": self.backbone_size and parse_size("--backbone-size", self.backbone_size),
            "bgr": self.backbone_bgr,
        }
        given = {name: value for name, value in given.items() if value}
        if given and self.backbone is None:
            raise InputError(f"--backbone-{next(iter(given))} describes a network. Add --backbone.")
        if self.backbone is None:
            return None
        from lssl_edge.model.metadata import read_onnx

        read_onnx(self.backbone)
        from lssl_edge.export.backbone.backbone import Backbone

        return Backbone.load(self.backbone, **given)

    def in_place_of(self, model: str) -> str | bytes:
        """`model`; or, for `starter` with a backbone, a model of that network's cosine."""
        if self.backbone is not None and model != "starter":
            raise InputError(
                f"{model}: a trained model takes no --backbone. Give 'starter' for the network's "
                "plain cosine, or train with --backbone."
            )
        if (backbone := self.load_backbone()) is None:
            return model
        from lssl_edge.export.backbone.untrained import backbone_model

        return backbone_model(backbone)


def _numbers(option: str, text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3):
        raise InputError(f"{option} is {text!r}. Give one number or three, such as 0.5,0.5,0.5.")
    if max(numbers) > 1.5:
        raise InputError(f"{option} is {text!r}, but applies to pixel / 255. Divide it by 255.")
    return numbers * (3 // len(numbers))
