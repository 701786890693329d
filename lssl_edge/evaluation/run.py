"""`evaluate`: describe the data once, then fit and score each method on each split."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress, silent
from lssl_edge.datasets import Dataset, Role
from lssl_edge.datasets.hashes import rows_among
from lssl_edge.datasets.images import map_images
from lssl_edge.datasets.load import as_dataset
from lssl_edge.evaluation.figures import Trial
from lssl_edge.evaluation.outcome import Evaluation
from lssl_edge.evaluation.protocols import Plan, plan_trials
from lssl_edge.evaluation.scorer import Samples, Scorer
from lssl_edge.evaluation.splits import Split
from lssl_edge.evaluation.trials import run_trial
from lssl_edge.features import Descriptor
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.metadata import STARTER, ModelInfo
from lssl_edge.training import Recipe, describe_files, fit_model
from lssl_edge.training.files import shaped_by_files

MatcherFor = Callable[[Split], Matcher]

_MOST_TRIALS = 10_000  # the papers run 100
_TOLERATED_TRAINING = 0.05  # of the test people: they can lift a figure by 5 points at most


def evaluate(
    data: PathLike | Sequence[PathLike] | Dataset,
    recipe: Recipe | None = None,
    *,
    model: PathLike | bytes | None = None,
    methods: Sequence[str] = (),
    trials: int | None = None,
    seed: int = 0,
    tracks_only: bool = False,
    splits: PathLike | None = None,
    threads: int | None = None,
    provider: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Measure how well unseen people are matched, by the protocol that suits `data`.

    Each trial trains by `recipe`, once for each of `methods` if they are given, and scores the
    exported graph. With `model` nothing is trained, and all of `data` is for testing. `seed` fixes
    the splits and the draws; `splits` names a file of your own. Images are also given to `starter`.
    """
    _check_numbers(trials, seed)
    if model is not None and (recipe or methods or tracks_only):
        raise InputError("a finished model is not trained again. Leave out training's options.")
    load = partial(Matcher, threads=threads, provider=provider)
    matcher = None if model is None else load(model)
    recipe = recipe or Recipe()
    names = [methods] if isinstance(methods, str) else methods or [recipe.settings.method]
    settings = {name: replace(recipe.settings, method=name) for name in names}
    dataset = as_dataset(data)
    make_plan = partial(
        plan_trials,
        trains=not matcher,
        trials=trials,
        seed=seed,
        tracks_only=tracks_only,
        splits=splits,
    )
    plan = make_plan(dataset)  # refuses what cannot be evaluated, before the long work

    if matcher is None:
        recipe = shaped_for(plan, recipe)
        samples = describe_dataset(dataset, recipe, progress)
        recipes = {name: replace(recipe, settings=each) for name, each in settings.items()}
        trainers = {name: trainer(samples, each, load) for name, each in recipes.items()}
        evaluation = run_plan(make_plan(samples.dataset), samples, trainers, progress)
        return _with_starter(evaluation, samples, recipe, progress)
    if splits is None and dataset.roles is not None and (dataset.roles != Role.TRAIN).any():
        dataset = dataset.take(dataset.roles != Role.TRAIN)
    describer = _describer_of(matcher, dataset)
    samples = describe_dataset(dataset, describer, progress)
    plan = make_plan(samples.dataset)
    _note_unknown_cameras(plan, matcher.info)
    if model == STARTER:
        return run_plan(plan, samples, {STARTER: lambda _: matcher}, progress)
    file = "model" if isinstance(model, bytes) else str(model)
    plan.warnings.extend(f"{file}: {text.rstrip('.')}" for text in matcher.info.warnings)
    plan = _with_training_warning(plan, matcher.info)
    evaluation = run_plan(plan, samples, {"model": lambda _: matcher}, progress)
    facts = {"file": file, "fingerprint": matcher.info.fingerprint}
    return _with_starter(replace(evaluation, _model=facts), samples, describer, progress)


def shaped_for(plan: Plan, recipe: Recipe) -> Recipe:
    """All trials share one description, so the first one's training crops decide its shape."""
    paths = plan.dataset.paths
    if paths is None:
        return recipe
    return shaped_by_files(recipe, [paths[row] for row in plan.splits[0].training])


def describe_dataset(
    dataset: Dataset, recipe: Recipe | None, progress: Progress = silent
) -> Samples:
    """Read every image once. Without a recipe, only find out which can be read."""
    if dataset.paths is None:
        return Samples(dataset, dataset.features)
    if recipe:
        features, kept, skipped = describe_files(dataset.paths, recipe, progress)
    else:
        features, kept, skipped = map_images(
            dataset.paths, lambda crops: np.empty((len(crops), 0)), 0, progress
        )
    if not len(kept):
        raise InputError(f"no image can be read. {skipped[0].path}: {skipped[0].reason}")
    readable = replace(dataset.take(kept), skipped=(*dataset.skipped, *skipped))
    return Samples(readable, features)


def trainer(
    samples: Samples, recipe: Recipe, load: Callable[[bytes], Matcher] = Matcher
) -> MatcherFor:
    """Fit and export a model for a split.

    Unless pixels are asked for, a backbone stays out of the graph, and runs once for all trials.
    """

    def train(split: Split) -> Matcher:
        try:
            content = fit_model(
                samples.features_of(split.training),
                split.labels,
                recipe,
                own=samples.dataset.paths is None,
                takes_features=recipe.input != "pixels",
            )
        except InputError as error:
            raise InputError(f"{samples.dataset.source}: {error}") from error
        return load(content)

    return train


def run_plan(
    plan: Plan, samples: Samples, matchers: Mapping[str, MatcherFor], progress: Progress = silent
) -> Evaluation:
    """Score each named source of models on the same splits."""
    samples = replace(samples, dataset=plan.dataset)
    trials: dict[str, list[Trial]] = {name: [] for name in matchers}
    total = len(plan.splits) * len(matchers)
    progress("Trials", 0, total)
    for name, matcher_for in matchers.items():
        labels = None
        for split in plan.splits:
            if split.labels is not labels:  # trials that only draw other crops share a model
                scorer, labels = Scorer(matcher_for(split), samples), split.labels
            trials[name].append(run_trial(scorer, split))
            progress("Trials", sum(map(len, trials.values())), total)
    return Evaluation(plan.protocol, (*plan.warnings, *plan.notes), plan, trials)


def _with_starter(
    evaluation: Evaluation, samples: Samples, described_by: Recipe | None, progress: Progress
) -> Evaluation:
    """Add `starter`'s figures on the same splits, if the samples are images."""
    plan, paths, starter = evaluation._plan, samples.dataset.paths, Matcher(STARTER)
    if paths is None:
        return evaluation
    recipe = _describer_of(starter, plan.dataset)
    assert recipe is not None
    if described_by is None or described_by.encoder != recipe.encoder:
        rows = plan.scored_rows()
        features = np.zeros((len(paths), starter.info.feature_dim), np.float32)
        described, kept, _ = describe_files([paths[row] for row in rows], recipe, progress)
        features[rows[kept]] = described
        samples = replace(samples, features=features)
    trials = run_plan(plan, samples, {STARTER: lambda _: starter}, progress)._trials[STARTER]
    return replace(evaluation, _starter=trials)


def _with_training_warning(plan: Plan, info: ModelInfo) -> Plan:
    """Say how many of the test people the model is known to have been trained on."""
    rows, labels = plan.scored_rows(), plan.dataset.labels
    found = rows_among(info.training_hashes, plan.dataset, rows, info.fingerprint)
    if not len(found):
        plan.notes.append("the figures hold only for people whom the model was not trained on")
        return plan
    unit = "samples"
    if isinstance(labels, Labels):
        unit = "tracks" if labels.tracks_only else "people"
        found, rows = np.unique(labels.person[found]), np.unique(labels.person[rows])
    warning = (
        f"the model's own training data holds {'at least ' * (len(found) < len(rows))}"
        f"{len(found):,} of these {len(rows):,} {unit}, which flatters the figures. Test on "
        "others, or leave --model out"
    )
    spoiled = len(found) > _TOLERATED_TRAINING * len(rows)
    return replace(plan, warnings=[warning, *plan.warnings], on_training_data=spoiled)


def _note_unknown_cameras(plan: Plan, info: ModelInfo) -> None:
    labels = plan.dataset.labels
    if not isinstance(labels, Labels) or labels.time_s is None:
        return
    if unknown := [name for name in labels.camera_names if name not in info.site]:
        plan.notes.append(
            f"the model knows no walking times for camera {unknown[0]!r}, so there the figures "
            "with times assume only that one person's crops are close in time"
        )


def _describer_of(matcher: Matcher, dataset: Dataset) -> Recipe | None:
    info = matcher.info
    if dataset.features is not None:
        if info.input == "pixels":
            raise InputError(
                f"{dataset.source}: holds features, and the model takes pixels. Give images."
            )
        return None
    if info.input == "pixels":
        return None
    if info.descriptor is None:
        raise InputError(
            f"{dataset.source}: holds images, and the model was trained on your own features. "
            f"Give rows of {info.feature_dim} features."
        )
    return Recipe(Descriptor.from_dict(info.descriptor))


def _check_numbers(trials: int | None, seed: int) -> None:
    if trials is not None and not (isinstance(trials, Integral) and 1 <= trials <= _MOST_TRIALS):
        raise InputError(f"trials is {trials}. Give a whole number from 1 to {_MOST_TRIALS:,}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed is {seed}. Give a whole number from 0.")
