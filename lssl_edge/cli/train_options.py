"""The options that choose a model: a backbone, which `watch` takes too, and training's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.cli.options import Takes, option, parse_size

_METHODS = "lssl, mahalanobis-part, bilinear-part, kissme, ikissme, mahalanobis or euclidean."
_DESCRIPTORS = "default, fast, accurate, a paper's (lssl, kissme), or none for a backbone alone."
_TUNED = "chosen by cross-validation"


Input = Annotated[str | None, option("features|pixels", "What the graph takes.")]
Int8 = Annotated[bool, Option("--int8", help="Store the projection in 8 bits: smaller and faster.")]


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

    def load_backbone(self) -> "lssl_edge.Backbone | None":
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
        return lssl_edge.Backbone.load(self.backbone, **given)

    def in_place_of(self, model: str) -> str | bytes:
        """`model`; or, for `starter` with a backbone, a model of that network's cosine."""
        if self.backbone is not None and model != "starter":
            raise InputError(
                f"{model}: a trained model takes no --backbone. Give 'starter' for the network's "
                "plain cosine, or train with --backbone."
            )
        backbone = self.load_backbone()
        return model if backbone is None else lssl_edge.backbone_model(backbone)


@dataclass(frozen=True)
class TrainOptions(BackboneOptions):
    """Each field is an option of both commands."""

    method: Annotated[str, option("NAME", _METHODS, default=True)] = "lssl"
    descriptor: Annotated[str, option("NAME", _DESCRIPTORS, default=True)] = "default"
    color_names: Annotated[
        Path | None, option("FILE", "van de Weijer's w2c table, for --descriptor lssl."), Takes.PATH
    ] = None
    dim: Annotated[int | None, option("N", "The dimension after PCA.", default=_TUNED)] = None
    lam: Annotated[
        float | None, option("X", "The weight of difference, λ.", "--lambda", default=_TUNED)
    ] = None
    ridge: Annotated[
        float | None, option("X", "Regularisation; the paper has 0.", default=_TUNED)
    ] = None
    intra_pca: Annotated[
        bool, Option("--intra-pca", help="Whiten the variation within a person.")
    ] = False
    l2_norm: Annotated[bool, Option("--l2-norm/--no-l2-norm", help="Normalise after PCA.")] = True
    input: Input = None
    int8: Int8 = False

    def recipe(self, seed: int) -> "lssl_edge.Recipe":
        """The library's recipe. Mistakes that are quick to find are refused before slow imports."""
        settings = lssl_edge.Settings(
            method=self.method.lower(),
            dim=self.dim,
            lam=self.lam,
            ridge=self.ridge,
            intra_pca=self.intra_pca,
            l2_norm=self.l2_norm,
            seed=seed,
        )
        backbone, descriptor = self.load_backbone(), None
        if self.descriptor != "none":
            descriptor = lssl_edge.Descriptor.named(self.descriptor, color_names=self.color_names)
        return lssl_edge.Recipe(descriptor, backbone, self.input, self.int8, settings)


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
