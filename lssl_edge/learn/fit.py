"""From labelled features to a calibrated model: the steps of a fit, in order."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.base.layout import Layout
from lssl_edge.base.progress import Progress, silent
from lssl_edge.learn.balance import balanced
from lssl_edge.learn.calibration import usual_cosine_line
from lssl_edge.learn.cosine import fit_cosine, measured
from lssl_edge.learn.folds import make_folds, some_rows
from lssl_edge.learn.headcount import count_people
from lssl_edge.learn.holdout import Calibration, calibrate
from lssl_edge.learn.pca import Principal
from lssl_edge.learn.prior import adjusted, adjusted_line, cautious, favouring, only_adjusts
from lssl_edge.learn.pseudo_labels import Link, link_tracks
from lssl_edge.learn.reduction import Reduction, fit_reduction
from lssl_edge.learn.settings import METHODS, Settings
from lssl_edge.learn.similarity import Similarity, fit_space
from lssl_edge.learn.streaming import stream_moments
from lssl_edge.learn.supervision import Supervision
from lssl_edge.learn.tuning import can_tune, first_guess, tune
from lssl_edge.model.cosine import Cosine
from lssl_edge.model.parameters import Correction, Parameters

Read = Callable[[Ints], tuple[Floats, Ints]]
"""Given row numbers, the finite float32 features of those that can be read, and their numbers."""

_AUTOMATIC_DIMS = (320, 512)  # more add bytes and time, and little accuracy
# With this many labelled people and samples, more axes pay: on a third of Market-1501's training
# people, 448 gain as much as 512. Tracks keep the fewer, since counting was tuned with those.
_LARGE_DIM, _LARGE_FROM_PEOPLE, _LARGE_FROM_SAMPLES = 448, 400, 5000
_REPEAT_FOLDS_FOR = range(25, 100)  # people: four folds hold out only a quarter of their pairs
_SAMPLE_ROWS = 16_384  # PCA, tuning and calibration see at most these; the moments see all
_SAMPLE_VALUES = 2**27  # and at most half a gigabyte


@dataclass(frozen=True)
class Fit:
    """The parameters, and the rest in the terms of `ModelInfo`."""

    parameters: Parameters
    calibrated: bool
    settings: dict[str, Any]
    training: dict[str, Any]
    held_out: dict[str, Any]
    warnings: list[str]
    linked: Labels | None = None
    """For tracks: the labels with one number for each person's tracks."""


def fit(
    read: Read,
    count: int,
    labels: Labels | Pairs,
    layout: Layout,
    settings: Settings,
    progress: Progress = silent,
    prior: Parameters | None = None,
    link: Link | None = None,
) -> Fit:
    """Fit a model to `count` rows, of which memory holds only a sample.

    `prior` is a cosine model of the same features, towards which the fit shrinks. `link` finds
    the people among tracks.
    """
    rng = np.random.default_rng(settings.seed)
    dim = min(settings.dim or _automatic_dim(layout, labels, count), layout.dim)
    everyone = Supervision.of(labels, count)
    most = min(_SAMPLE_ROWS, _SAMPLE_VALUES // layout.dim)
    features, rows = read(some_rows(np.arange(count), everyone.person, most, rng))
    _check_learnable(features, everyone.take(rows), labels)

    progress("Finding principal axes", 0, None)
    prior = prior if prior and dim <= len(prior.mean) else None
    reduction = favouring(prior) if prior else fit_reduction(features, layout, dim, rng)
    features = reduction(features)
    linked, people = None, everyone.take(rows).people
    if isinstance(labels, Labels) and labels.tracks_only:
        people = count_people(features, labels.person[rows], labels.camera[rows])
        linked = link and link_tracks(features, labels, rows, people, rng, progress, link)
        # Links within a camera add little to what tracks show, and some of them are wrong.
        if linked and (across := Supervision.of(linked, count)).crossing:
            everyone = across
    supervision = everyone.take(rows)
    if not supervision.has_similar_pairs():
        raise InputError("no person has two samples. Give at least two of each, or of most.")
    choice = first_guess(settings, supervision, dim, pretrained=layout.embedding > 0)
    if layout.embedding and layout.sizes:
        reduction, features = balanced(
            reduction, features, layout.embedding, supervision, settings, choice, progress
        )
    # Links would reward the settings that made them.
    tuning = can_tune(supervision) and not (linked and everyone.crossing)
    if prior and dim <= len(prior.diagonal) and only_adjusts(labels, people):
        principal = adjusted(prior, reduction, features, supervision, people, dim)
        choice, tuning = cautious(choice, settings, supervision), False
        line = adjusted_line(prior, supervision)
    else:
        principal, line = Principal.fit(features, dim, rng), usual_cosine_line(people)
    folds = list(make_folds(principal.coordinates, supervision, dim, rng))
    if tuning:
        choice = tune(folds, settings, choice, progress)
    if layout.embedding and not can_tune(supervision):
        # So few people's mean is largely their own look. The network's cosine subtracts none.
        principal.mean[-layout.embedding :] /= 2
    coordinates = principal.project(features)
    space, moments = fit_space(coordinates, supervision, settings, choice)
    if count > most:

        def samples(wanted: Ints) -> tuple[Floats, Ints]:
            more, kept = read(wanted)
            return space(principal.project(reduction(more))), kept

        streamed = stream_moments(samples, everyone, rng, progress)
        moments = replace(streamed, dissimilar_difference=moments.dissimilar_difference)
    similarity = Similarity.solve(space, moments, settings.method, choice)

    for _ in range(2 if supervision.people in _REPEAT_FOLDS_FOR else 0):
        folds += make_folds(principal.coordinates, supervision, dim, rng)
    fold_similarities = [(fold, fold.similarity(settings, choice)) for fold in folds]
    calibration = calibrate(
        similarity, coordinates, supervision, people, line, fold_similarities, rng
    )
    cosine = None
    if layout.weights or layout.embedding:  # only a model of images can become an embedder
        cosine = fit_cosine(space(coordinates), moments, choice)
        if calibration.figures:
            cosine = measured(cosine, fold_similarities, choice, people)
    parameters = _parameters(reduction, principal, similarity, calibration, cosine)
    chosen = {name: getattr(choice, name) for name in METHODS[settings.method]}
    # Unlinked tracks of one person fall into different folds, which flatters the figures.
    by_track = calibration.figures and isinstance(labels, Labels) and labels.tracks_only
    return Fit(
        parameters,
        calibration.trusted,
        {key: value for key, value in (asdict(settings) | chosen).items() if value is not None},
        dict(_counts(labels, everyone, people), stranger_correction=bool(calibration.correction)),
        calibration.figures | ({"by_track": True} if by_track else {}),
        calibration.warnings,
        linked,
    )


def _automatic_dim(layout: Layout, labels: Labels | Pairs, count: int) -> int:
    """A tenth of the stripes; or a backbone's whole embedding, so that its cosine is in reach.

    Stripes stay under half the samples: nearer to them, folds stop resembling the final model.
    """
    low, high = _AUTOMATIC_DIMS
    if isinstance(labels, Labels) and not labels.tracks_only and count >= _LARGE_FROM_SAMPLES:
        low = _LARGE_DIM if len(np.unique(labels.person)) >= _LARGE_FROM_PEOPLE else low
    low = layout.components or low
    stripes = min((layout.dim - layout.embedding) // 10, count // 2) // 16 * 16
    return min(max(low, 0 if layout.components else stripes, layout.embedding), high)


def _check_learnable(features: Floats, supervision: Supervision, labels: Labels | Pairs) -> None:
    if supervision.people < 2:
        unit = "track" if isinstance(labels, Labels) and labels.tracks_only else "person"
        raise InputError(f"there is only one {unit} to learn from. Give at least two, best 30.")
    if (features == features[0]).all():
        raise InputError("all samples are the same. Check that the data shows different people.")


def _parameters(
    reduction: Reduction,
    principal: Principal,
    similarity: Similarity,
    calibration: Calibration,
    cosine: Cosine | None,
) -> Parameters:
    """Fold every linear step into one projection, turned so that Mb + 2Md is diagonal."""
    diagonal, turn = np.linalg.eigh(similarity.cross)
    diagonal, turn = diagonal[::-1], turn[:, ::-1]
    after_pca = turn if similarity.space.whitening is None else similarity.space.whitening @ turn
    mean, axes = reduction.before(principal.mean, principal.axes[:, : similarity.space.dim])
    correction = calibration.correction
    if correction is not None:
        quadratic, linear = turn.T @ correction.quadratic @ turn, correction.linear @ turn
        correction = Correction(_stored(quadratic), _stored(linear))
    return Parameters(
        mean=_stored(mean),
        projection=_stored(axes @ after_pca),
        diagonal=_stored(diagonal),
        mahalanobis=_stored(turn.T @ similarity.mahalanobis @ turn),
        l2_norm=similarity.space.l2_norm,
        scale=calibration.line.scale,
        offset=calibration.line.offset,
        correction=correction,
        basis=reduction.basis,
        cosine=cosine and replace(cosine, axes=_stored(turn.T @ cosine.axes)),
    )


def _stored(array: Floats) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def _counts(
    labels: Labels | Pairs, everyone: Supervision, people: int
) -> Iterator[tuple[str, Any]]:
    yield "samples", len(everyone.person)
    if isinstance(labels, Pairs):
        yield "similar_pairs", int(labels.same.sum())
        return
    given = len(np.unique(labels.person))
    yield "tracks" if labels.tracks_only else "people", given
    if everyone.people < given:
        yield "linked_into", everyone.people
    if labels.tracks_only:
        yield "distinct_looks", people
    yield "cameras", len(np.unique(labels.camera))
