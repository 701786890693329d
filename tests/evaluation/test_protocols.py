"""The protocols on features whose answers are known, against arithmetic written out here."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from lssl_edge.base.errors import InputError
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.datasets import Dataset, Role
from lssl_edge.evaluation import evaluate, ranking, run, scorer
from lssl_edge.evaluation import verification as separation
from lssl_edge.evaluation.open_set import named_share, open_set
from lssl_edge.evaluation.protocols import plan_trials
from lssl_edge.learn.settings import Settings
from lssl_edge.model.matcher import Matcher
from lssl_edge.training import Recipe, fit_model

RECIPE = Recipe(settings=Settings(dim=6, lam=1.5, ridge=0.1))


def site(people=40, cameras=2, shots=1, *, signal=1.2, seed=0):
    rng = np.random.default_rng(seed)
    person, camera, _ = np.indices((people, cameras, shots)).reshape(3, -1)
    features = signal * rng.normal(size=(people, 6))[person] + rng.normal(size=(len(person), 6))
    return Dataset(
        "site",
        "feature matrix",
        features=features.astype(np.float32),
        labels=Labels(person, camera, camera_names=tuple(map(str, range(cameras)))),
        person_names=tuple(f"p{at}" for at in range(people)),
    )


def listed_pairs(folds=4):
    data, first = site(80), np.arange(0, 160, 2)
    second = np.r_[first + 1, (first + 1) ^ 2]
    fold = np.tile(first // 40, 2) if folds else None
    return replace(data, labels=Pairs(np.tile(first, 2), second, np.arange(160) < 80, fold))


@pytest.fixture(scope="module")
def model():
    data = site(200, seed=1)
    return fit_model(data.features, data.labels, RECIPE, own=True)


def test_a_half_split_trains_and_tests_on_different_halves():
    data = site(41, 3, 2)
    splits = plan_trials(data, trials=5).splits
    tested = [frozenset(data.labels.person[split.probes]) for split in splits]
    for split, people in zip(splits, tested, strict=True):
        assert len(people) == 20
        assert set(split.labels.person) == set(range(41)) - people
    assert len(set(tested)) == 5
    assert np.array_equal(plan_trials(data, trials=2).splits[1].probes, splits[1].probes)
    assert not np.array_equal(plan_trials(data, seed=1).splits[1].probes, splits[1].probes)


def test_tracks_only_hides_who_is_who_across_cameras():
    data = site(40, 2, 3)
    split = plan_trials(data, trials=1, tracks_only=True).splits[0]
    tracks = split.labels.person.reshape(20, 2, 3)
    assert split.labels.tracks_only
    assert (tracks == tracks[..., :1]).all()
    assert len(np.unique(tracks)) == 40
    assert abs(np.corrcoef(tracks[:, 0, 0], tracks[:, 1, 0])[0, 1]) < 0.6


def test_a_trials_figures_are_those_of_a_model_trained_on_its_half():
    data = site()
    split = plan_trials(data, trials=1).splits[0]
    trained = fit_model(data.features[split.training], split.labels, RECIPE, own=True)
    alone = evaluate(data.take(split.probes), model=trained).figures
    for key in ("rank1", "map", "false_matches_at_2", "auc"):
        assert evaluate(data, RECIPE, trials=1).figures[key] == pytest.approx(alone[key])


def test_labels_that_mean_nothing_give_chance():
    figures = evaluate(site(60, signal=0), RECIPE, trials=4).figures
    assert figures["rank1"] < 10
    assert 42 < figures["auc"] < 58


def test_single_shot_figures_are_the_graphs_over_every_ordered_camera_pair(model):
    data, matcher = site(30, 3), Matcher(model)
    views = [data.features[camera::3] for camera in range(3)]
    scores = np.vstack([matcher.score(*two) for two in permutations(views, 2)])
    evidence = np.vstack([matcher.evidence(*two) for two in permutations(views, 2)])
    same = np.tile(np.eye(30, dtype=bool), (6, 1))
    ranks = (scores >= scores[same][:, None]).sum(axis=1)
    figures = evaluate(data, model=model).figures
    for rank in (1, 5, 10, 20):
        assert figures[f"rank{rank}"] == pytest.approx(100 * np.mean(ranks <= rank))
    assert figures["false_matches_at_2"] == pytest.approx(100 * np.mean(evidence[~same] >= 2))
    assert figures["missed_at_2"] == pytest.approx(100 * np.mean(evidence[same] < 2))
    assert figures["auc"] == pytest.approx(100 * roc_auc_score(same.ravel(), evidence.ravel()))


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_fixed_split_ignores_the_probes_camera_and_keeps_distractors(
    model, in_pieces, monkeypatch
):
    if in_pieces:
        monkeypatch.setattr(scorer, "_ROWS_AT_ONCE", 7)
        monkeypatch.setattr(ranking, "_SCORES_AT_ONCE", 3000)
        monkeypatch.setattr(ranking, "_PROBES_RANKED_AT_ONCE", 4)
        monkeypatch.setattr(separation, "_PAIRS_AT_ONCE", 500)
    data, matcher = site(30, 3, 3), Matcher(model)
    person, camera = data.labels.person, data.labels.camera
    roles = np.where(np.arange(270) % 3, Role.GALLERY, Role.QUERY)
    roles[person >= 25] = Role.DISTRACTOR
    firsts, precisions, false = [], [], []
    for probe in np.flatnonzero(roles == Role.QUERY):
        same = person == person[probe]
        searched = (roles != Role.QUERY) & ~(same & (camera == camera[probe]))
        scores = matcher.score(data.features[[probe]], data.features[searched])[0]
        firsts.append(same[searched][scores.argmax()])
        precisions.append(average_precision_score(same[searched], scores))
        others = (roles == Role.GALLERY) & ~same & (camera != camera[probe])
        false += list(matcher.evidence(data.features[[probe]], data.features[others])[0] >= 2)
    result = evaluate(replace(data, roles=roles), model=model)
    assert result.protocol == "fixed split"
    assert result.figures["rank1"] == pytest.approx(100 * np.mean(firsts))
    assert result.figures["map"] == pytest.approx(100 * np.mean(precisions))
    assert result.figures["false_matches_at_2"] == pytest.approx(100 * np.mean(false))


def test_with_one_camera_a_crop_is_never_its_own_match(model):
    result = evaluate(site(30, 1, 2, signal=0), model=model, trials=3)
    assert result.figures["rank1"] < 15
    assert result.figures["auc"] < 62
    assert "named_at_1" not in result.figures
    assert any("within cameras" in note for note in result.notes)


def test_the_open_sets_threshold_lets_just_the_allowed_non_mated_probes_in():
    non_mated = np.arange(100.0)  # 1% pass above 98, and 10% above 89
    right, best_wrong = np.array([99, 98, 90, 89, 99.0]), np.array([0, 0, 0, 0, 100.0])
    assert named_share(right, best_wrong, non_mated).tolist() == [1 / 5, 3 / 5]


def test_the_open_set_probes_only_from_other_cameras():
    labels, rng = site(10, 2, 2).labels, np.random.default_rng(0)
    by_person, by_track = np.eye(20)[labels.person], np.eye(20)[labels.person * 2 + labels.camera]
    assert open_set(by_person, labels, by_person, labels, rng)["named_at_1"] == 1
    assert open_set(by_track, labels, by_track, labels, rng)["named_at_10"] == 0


def test_verification_takes_its_threshold_from_the_other_folds(model):
    data = listed_pairs()
    pairs, right = data.labels, []
    scores = (
        Matcher(model).score(data.features[pairs.first], data.features[pairs.second]).diagonal()
    )
    for fold in range(4):
        known = pairs.fold != fold
        falling = np.sort(scores[known])[::-1]
        middles = (falling[1:] + falling[:-1]) / 2
        best = max(middles, key=lambda t: np.mean(((scores >= t) == pairs.same)[known]))
        right.append(100 * np.mean(((scores >= best) == pairs.same)[~known]))
    result = evaluate(data, model=model).to_dict()
    assert result["methods"]["model"]["accuracy"]["trials"] == pytest.approx(right)
    assert result["standard_error"] == pytest.approx(np.std(right, ddof=1) / 2)


@pytest.mark.parametrize("folds", [4, None])
def test_a_folds_rows_stay_out_of_its_training(folds):
    plan = plan_trials(listed_pairs(folds))
    pairs = plan.dataset.labels
    assert sorted(at for split in plan.splits for at in split.probes) == list(range(160))
    for split in plan.splits:
        assert not {*pairs.first[split.probes], *pairs.second[split.probes]} & {*split.training}
        known = np.delete(pairs.first, split.probes)
        assert np.array_equal(split.training[split.labels.first], known)


def test_methods_meet_the_same_splits_and_are_paired():
    data = site(40, 2, 2)
    both = evaluate(data, RECIPE, methods=["lssl", "euclidean"], trials=3).to_dict()
    alone = evaluate(data, RECIPE, methods=["euclidean"], trials=3).to_dict()
    assert both["methods"]["euclidean"] == alone["methods"]["euclidean"]
    first, second = (figures["map"]["trials"] for figures in both["methods"].values())
    gaps, reported = np.subtract(second, first), both["differences"]["euclidean"]["map"]
    assert reported["mean"] == pytest.approx(gaps.mean())
    assert reported["standard_error"] == pytest.approx(gaps.std(ddof=1) / 3**0.5)
    assert both["map"] == pytest.approx(np.mean(first))


def test_a_train_and_test_split_fits_once_and_draws_often(monkeypatch):
    fits = []
    monkeypatch.setattr(run, "fit_model", lambda *a, **k: fits.append(a) or fit_model(*a, **k))
    data = replace(site(40, 2, 3), roles=np.repeat([Role.TRAIN, Role.TEST], 120))
    maps = evaluate(data, RECIPE, trials=3).to_dict()["methods"]["lssl"]["map"]["trials"]
    assert len(set(maps)) == 3
    assert [features.tolist() for features, *_ in fits] == [data.features[:120].tolist()]


def test_test_people_who_also_train_are_pointed_out():
    data = site(10, 2, 2)
    plan = plan_trials(replace(data, roles=np.tile([Role.TRAIN, Role.TEST], 20)))
    assert any("10 test people, such as 'p0', are also" in note for note in plan.warnings)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (site(3), {}, "3 people have two or more"),
        (site(10, 1, 1), {"model": True}, "nothing to rank"),
        (site(), {"trials": 0}, "trials is 0"),
        (site(), {"methods": ["lssl", "magic"]}, "no method 'magic'"),
        (site(), {"model": True, "tracks_only": True}, "not trained again"),
        (site(), {"recipe": Recipe(input="pixels")}, "holds features"),
        (replace(site(), roles=np.full(80, Role.TEST)), {}, "no training part"),
        (listed_pairs(), {"tracks_only": True}, "has no tracks"),
        (replace(site(80), labels=listed_pairs().labels.take(np.arange(80))), {}, "same = 0"),
    ],
)
def test_what_cannot_be_evaluated_is_told_why(model, data, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(data, **options | ({"model": model} if "model" in options else {}))
