"""Choose the protocol that suits the data, and say what weakens its figures."""

from dataclasses import dataclass, field, replace

import numpy as np

from lssl_edge.base.arrays import Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.datasets import Dataset, Role
from lssl_edge.datasets.splits import read_splits
from lssl_edge.evaluation import splits as make
from lssl_edge.evaluation.splits import Split
from lssl_edge.learn.supervision import crosses_cameras

DEFAULT_TRIALS = 10
_FEW_PEOPLE = 20


@dataclass(frozen=True)
class Plan:
    protocol: str
    dataset: Dataset
    splits: list[Split]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Why the figures may be better than those of real use."""
    on_training_data: bool = False
    """Whether a finished model was trained on enough of the test data to spoil its figures."""

    def scored_rows(self) -> Ints:
        """The rows that any trial gives a model to compare."""
        if isinstance(self.dataset.labels, Pairs):
            return np.union1d(self.dataset.labels.first, self.dataset.labels.second)
        return np.unique(np.concatenate([np.r_[one.probes, one.gallery] for one in self.splits]))

    def cases(self) -> int:
        """What a figure's luck depends on: each sought person in each camera, or each pair."""
        probes = np.unique(np.concatenate([split.probes for split in self.splits]))
        if not isinstance(labels := self.dataset.labels, Labels):
            return len(probes)
        return len(np.unique(np.c_[labels.person, labels.camera][probes], axis=0))


def plan_trials(
    dataset: Dataset,
    *,
    trains: bool = True,
    trials: int | None = None,
    seed: int = 0,
    tracks_only: bool = False,
    splits: PathLike | None = None,
) -> Plan:
    """The splits to run. Unless it `trains`, a finished model is tested."""
    if splits is not None:
        sides = read_splits(splits, dataset)[:trials]
        labels = make.people_of(dataset)
        listed = [make.split_rows(labels, *side, (seed, at)) for at, side in enumerate(sides)]
        plan = Plan("given splits", dataset, listed)
    elif isinstance(dataset.labels, Pairs):
        if tracks_only:
            raise InputError(
                f"{dataset.source}: a pair list has no tracks. Leave --tracks-only out."
            )
        plan = _verification(dataset, dataset.labels, seed)
    elif dataset.roles is not None and (dataset.roles != Role.TRAIN).any():
        plan = Plan(
            "fixed split", dataset, _redrawn(dataset, make.given_split(dataset, seed), trials)
        )
    elif trains:
        plan = Plan(
            "half split", dataset, make.half_splits(dataset, trials or DEFAULT_TRIALS, seed)
        )
    else:
        everyone = np.ones(len(dataset), bool)
        split = make.split_rows(make.people_of(dataset), ~everyone, everyone, (seed, 0))
        plan = Plan("all people", dataset, _redrawn(dataset, split, trials))
    if trials not in (None, len(plan.splits)):
        plan.notes.append(
            f"the data fixes the number of trials at {len(plan.splits)}, not {trials}"
        )
    if plan.protocol != "verification":
        _check_people(plan, trains)
    if tracks_only:
        plan.notes.append(
            "training saw only tracks, each one person in one camera; they are perfect, so the "
            "figures are an upper bound for real tracks"
        )
        return replace(plan, splits=list(map(make.as_tracks, plan.splits)))
    return plan


def _redrawn(dataset: Dataset, split: Split, trials: int | None) -> list[Split]:
    """The same people for each trial, with other crops drawn; one trial if there is no choice."""
    tested = make.people_of(dataset).take(split.probes)
    cells = len(np.unique(np.c_[tested.person, tested.camera], axis=0))
    if not np.array_equal(split.probes, split.gallery) or cells == len(split.probes):
        return [split]
    return [replace(split, seed=(split.seed[0], at)) for at in range(trials or DEFAULT_TRIALS)]


def _verification(dataset: Dataset, pairs: Pairs, seed: int) -> Plan:
    if min(pairs.same.sum(), (~pairs.same).sum()) < 2:
        raise InputError(
            f"{dataset.source}: verification needs two or more pairs of one person (same = 1), "
            "and as many of different people (same = 0). Add them to the pair list."
        )
    notes, warnings = [], []
    if pairs.fold is None or len(np.unique(pairs.fold)) < 2:
        pairs, apart = make.with_folds(pairs, seed)
        notes.append("the pair list has no folds, so they were drawn at random")
        if not apart:
            warnings.append("samples recur between the folds, which flatters a trained model")
    splits = make.fold_splits(pairs, seed)
    for number, split in enumerate(splits, 1):
        if len(np.unique(pairs.same[split.probes])) < 2:
            raise InputError(
                f"{dataset.source}: fold {number} of {len(splits)} has only one kind of pair. "
                "Give every fold pairs of one person and pairs of different people."
            )
    return Plan("verification", replace(dataset, labels=pairs), splits, notes, warnings)


def _check_people(plan: Plan, trains: bool) -> None:
    source, labels = plan.dataset.source, make.people_of(plan.dataset)
    for split in plan.splits:
        if trains and not len(split.training):
            raise InputError(f"{source}: the split has no training part. Add one, or give --model.")
        if not len(split.probes) or len(np.unique(labels.person[split.gallery])) < 2:
            raise InputError(
                f"{source}: the split needs probes, and a gallery of two or more people. Add them."
            )
    first = plan.splits[0]
    tested = np.unique(labels.person[first.probes])
    across = make.is_across_cameras(labels, first)
    crosses = crosses_cameras(labels.person, labels.camera)
    sought = crosses[tested].sum() if across else len(tested)
    if sought < _FEW_PEOPLE:
        plan.notes.append(f"with only {sought} people to find, the figures are rough")
    if trains and (seen := np.intersect1d(tested, labels.person[first.training])).size:
        name = plan.dataset.person_names[seen[0]]
        plan.warnings.append(
            f"{len(seen)} test people, such as {name!r}, are also in the training part, which "
            "flatters the figures"
        )
    if not across:
        plan.warnings.append(
            "too few people are seen by two cameras, so matches were sought within cameras, "
            "which is far easier"
        )
    if labels.tracks_only:
        plan.notes.append(
            "the labels are tracks, so finding a person's other track counts as wrong"
        )
