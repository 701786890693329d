"""The options of training, which `train` and `evaluate` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lssl_edge.cli.backbone_options import BackboneOptions
from lssl_edge.cli.options import Takes, option

if TYPE_CHECKING:
    from lssl_edge.training import Recipe

_METHODS = "lssl, mahalanobis-part, bilinear-part, kissme, ikissme, mahalanobis or euclidean."
_DESCRIPTORS = "default, fast, accurate, a paper's (lssl, kissme), or none for a backbone alone."
_TUNED = "chosen by cross-validation"


Input = Annotated[str | None, option("features|pixels", "What the graph takes.")]
Int8 = Annotated[bool, Option("--int8", help="Store the projection in 8 bits: smaller and faster.")]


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

    def recipe(self, seed: int) -> "Recipe":
        """The library's recipe. Mistakes that are quick to find are refused before slow imports."""
        from lssl_edge.learn.settings import Settings

        checked = Settings(
            method=self.method.lower(),
            dim=self.dim,
            lam=self.lam,
            ridge=self.ridge,
            intra_pca=self.intra_pca,
            l2_norm=self.l2_norm,
            seed=seed,
        )
        backbone = self.load_backbone()
        from lssl_edge.features import Descriptor
        from lssl_edge.training import Recipe

        descriptor = None
        if self.descriptor != "none":
            descriptor = Descriptor.named(self.descriptor, color_names=self.color_names)
        return Recipe(descriptor, backbone, self.input, self.int8, checked)
