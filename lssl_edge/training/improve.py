"""Replace a model with a better one from a gallery. `watch --learn` runs this as a process."""

from dataclasses import asdict
from typing import Any

from lssl_edge.base.files import PathLike, write_atomically
from lssl_edge.base.times import DAY_S
from lssl_edge.export.model import Model
from lssl_edge.gallery import Gallery
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.metadata import STARTER
from lssl_edge.training.gallery import Examples
from lssl_edge.training.recipe import Recipe
from lssl_edge.training.validation import Comparison, validate


def improve(gallery: PathLike, model: bytes | None, output: PathLike) -> Comparison:
    """Write `output` if the gallery gives a better model than `model`, or with None `starter`.

    The new one is fitted afresh, on everybody, so nobody who is gone lives on in it.
    """
    current, recipe = Matcher(model or STARTER, threads=1), _recipe_of(model)
    with Gallery(gallery, mode="read") as opened:
        while True:
            examples = Examples.read(opened)
            if not (comparison := validate(examples, current, recipe)).is_better:
                return comparison
            content = examples.fit(recipe).to_bytes(recipe.graph_input, int8=recipe.int8)
            _store_vectors(gallery, Matcher(content, threads=1), examples.templates[-1].end_s)
            if not examples.are_outdated(opened):
                write_atomically(output, content)
                return comparison


def training_job(gallery: PathLike, model: bytes, output: PathLike) -> dict[str, Any]:
    """`improve` in plain types, so that a device need not import this. `starter` has no bytes."""
    return asdict(improve(gallery, model or None, output))


def _store_vectors(gallery: PathLike, matcher: Matcher, time_s: float) -> None:
    """Embed the templates of a day's window with the new model, to spare the cameras' process."""
    with Gallery(gallery, matcher, mode="edit") as opened:
        follower = opened.follow(DAY_S)
        follower.note_time("", time_s)
        for _ in follower.sync(wait=True):
            pass


def _recipe_of(content: bytes | None) -> Recipe:
    """The same descriptor, backbone and form, so that the new model costs what the old one did."""
    if content is None:
        return Recipe()
    model = Model.from_bytes(content, "the model in use")
    assert model.encoder is not None
    info = model.info
    return Recipe(model.encoder.descriptor, model.encoder.backbone, info.input, info.int8)
