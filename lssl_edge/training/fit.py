"""Train on labelled crops, or on their features."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output, write_atomically
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.base.layout import Layout
from lssl_edge.base.matrix import checked_matrix
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Dataset, Skipped
from lssl_edge.datasets.hashes import hashes_of
from lssl_edge.datasets.load import as_dataset
from lssl_edge.export.encoder import Encoder
from lssl_edge.export.model import Model
from lssl_edge.features import Descriptor
from lssl_edge.identity.labelled import Labelled, link_tracks_of, sightings_in, site_of
from lssl_edge.learn.fit import Fit, Read, fit
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.model.parameters import Parameters
from lssl_edge.model.site import Site
from lssl_edge.model.starter import starter
from lssl_edge.training.files import describe_files, shaped_by_files
from lssl_edge.training.recipe import Recipe


def train(
    data: PathLike | Sequence[PathLike] | Dataset,
    output: PathLike,
    recipe: Recipe | None = None,
    *,
    progress: Progress = silent,
    on_skip: Callable[[Skipped], None] | None = None,
) -> ModelInfo:
    """Train on folders, manifests or feature files, and write the model to `output`.

    `on_skip` is called for each image that cannot be read; the model's `training` counts them.
    """
    check_output(output)
    recipe = recipe or Recipe()
    dataset = as_dataset(data)
    check_output(output, unlike=dataset.inputs)
    refuse_replacing(output, "a model")
    dataset = dataset.for_training()
    assert dataset.labels is not None
    try:
        if dataset.features is None:
            model = _fit_files(dataset.paths or [], dataset.labels, recipe, progress, on_skip)
        else:
            model = fit_features(dataset.features, dataset.labels, recipe, progress, own=True)
        hashes = hashes_of(dataset, model.info.fingerprint)
        model = replace(model, info=replace(model.info, training_hashes=hashes))
        content = model.to_bytes(recipe.graph_input, int8=recipe.int8)
    except InputError as error:
        raise InputError(f"{dataset.source}: {error}") from error
    write_atomically(output, content)
    return replace(model.info, input=recipe.graph_input, int8=recipe.int8)


def fit_model(
    features: Floats,
    labels: Labels | Pairs,
    recipe: Recipe,
    progress: Progress = silent,
    *,
    own: bool = False,
    takes_features: bool = False,
) -> bytes:
    """The file of what `fit_features` fits.

    `takes_features` leaves the encoder out even of a model with a backbone, so that many
    trials can share one run of the network.
    """
    model = fit_features(features, labels, recipe, progress, own=own)
    return model.to_bytes("features" if takes_features else recipe.graph_input, int8=recipe.int8)


def fit_features(
    features: Floats,
    labels: Labels | Pairs,
    recipe: Recipe,
    progress: Progress = silent,
    *,
    own: bool = False,
    sightings: list[Labelled] | None = None,
) -> Model:
    """A model of what `recipe.describe` gave, or with `own` of a user's own features.

    `sightings` say more of where and when than the labels' times can.
    """
    if own and (recipe.takes_pixels or recipe.descriptor != Recipe().descriptor):
        raise InputError(
            "holds features, not images, so --descriptor, --backbone and --input pixels do not "
            "apply. Leave them out."
        )
    encoder = None if own else recipe.encoder
    layout = encoder.layout if encoder else Layout((features.shape[1],))

    def read(rows: Ints) -> tuple[Floats, Ints]:
        whole = len(rows) == len(features) and (rows[1:] > rows[:-1]).all()
        part = features if whole else features[rows]
        return checked_matrix(part, columns=layout.dim, owner="the descriptor"), rows

    return _fit(read, len(features), labels, layout, encoder, recipe, progress, sightings)


def _fit_files(
    paths: list[str],
    labels: Labels | Pairs,
    recipe: Recipe,
    progress: Progress,
    on_skip: Callable[[Skipped], None] | None,
) -> Model:
    recipe = shaped_by_files(recipe, paths)
    unreadable: set[Skipped] = set()

    def read(rows: Ints) -> tuple[Floats, Ints]:
        features, kept, skipped = describe_files([paths[row] for row in rows], recipe, progress)
        if not len(kept) and not unreadable and len(rows) == len(paths):
            raise InputError(f"no image can be read. {skipped[0].path}: {skipped[0].reason}")
        for entry in skipped:
            if on_skip and entry not in unreadable:
                on_skip(entry)
            unreadable.add(entry)
        return features, rows[kept]

    encoder = recipe.encoder
    model = _fit(read, len(paths), labels, encoder.layout, encoder, recipe, progress)
    if not unreadable:
        return model
    return model.with_training(samples=len(paths) - len(unreadable), unreadable=len(unreadable))


def _fit(
    read: Read,
    count: int,
    labels: Labels | Pairs,
    layout: Layout,
    encoder: Encoder | None,
    recipe: Recipe,
    progress: Progress,
    sightings: list[Labelled] | None = None,
) -> Model:
    """Fit the matcher and, if times are known, the site."""
    fitting = partial(fit, read, count, labels, layout, recipe.settings, progress, _prior(encoder))
    if isinstance(labels, Pairs):
        return _as_model(fitting(), encoder, Site())
    sightings = sightings or sightings_in(labels)
    fitted = fitting(partial(link_tracks_of, sightings, labels.together))
    return _as_model(fitted, encoder, site_of(sightings, fitted.linked or labels))


def _prior(encoder: Encoder | None) -> Parameters | None:
    """`starter`, for the features that it takes."""
    return starter()[0] if encoder == Encoder(Descriptor.named()) else None


def _as_model(fitted: Fit, encoder: Encoder | None, site: Site) -> Model:
    return Model.fitted(
        fitted.parameters,
        encoder,
        calibrated=fitted.calibrated,
        settings=fitted.settings,
        training=fitted.training,
        held_out=fitted.held_out,
        warnings=fitted.warnings,
        site=site.to_dict(),
    )
