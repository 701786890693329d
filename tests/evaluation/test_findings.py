"""What `evaluate` tells a user to expect."""

from dataclasses import replace

import numpy as np
import pytest

from lssl_edge import Matcher, evaluate, load_dataset, train
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.evaluation.figures import spread
from lssl_edge.evaluation.findings import verdict, winner
from lssl_edge.evaluation.open_set import open_set
from lssl_edge.training import fit_model
from tests.evaluation.test_protocols import RECIPE, site


@pytest.fixture(scope="module")
def tested():
    return evaluate(site(80), RECIPE, trials=1)


@pytest.mark.parametrize(("evidence", "named"), [(2.99, 0), (3.01, 1)])
def test_the_rule_needs_evidence_3_among_ten_whatever_hindsight_allows(evidence, named):
    person, camera = np.indices((20, 2)).reshape(2, -1)
    labels, vectors = Labels(person, camera), np.eye(20)[person]
    found = open_set(evidence * vectors, labels, vectors, labels, np.random.default_rng(0))
    by_rule = {"enrolled": 10, "named_by_rule": named, "strangers_named_by_rule": 0}
    assert found == by_rule | {"named_at_1": 1, "named_at_10": 1}


def test_strangers_who_pass_the_rule_are_counted():
    labels, vectors = Labels(*np.indices((20, 2)).reshape(2, -1)), np.full((40, 1), 2.0)
    found = open_set(vectors, labels, vectors, labels, np.random.default_rng(0))
    assert (found["named_by_rule"], found["strangers_named_by_rule"]) == (0, 1)


@pytest.mark.parametrize(
    ("figures", "grade", "outcome", "said"),
    [
        ({}, "good", "kept", "first 60.0% of the time, and starter 25.0%"),
        ({}, "good", "kept", "misses enrolled people 80.0%"),
        ({"false_matches_at_2": 0.2}, "good", "strict", "higher --false-accept"),
        ({"false_matches_at_2": 2.5}, "doubtful", "broken", "2.50% of pairs"),
        ({"false_matches_at_2": 3.8, "strangers_named_by_rule": 41}, "bad", "broken", "to 41.0%"),
        ({"strangers_named_by_rule": 14.8}, "bad", "broken", "14.8% of strangers"),
        ({"rank1": 30}, "doubtful", "kept", "not clearly better"),
        ({"rank1": 22}, "doubtful", "kept", "Check that the training labels"),
        ({"rank1": 5}, "bad", "poor", "worse than the untrained starter"),
        ({"eer": 46, "starter": None}, "bad", "poor", "guessing"),
        ({"method": "starter", "starter": None}, "doubtful", "kept", "Untrained"),
    ],
)
def test_only_a_model_that_beats_starter_and_keeps_its_promise_is_good(
    tested, figures, grade, outcome, said
):
    good = {"method": "lssl", "rank1": 60, "eer": 5, "starter": {"rank1": {"mean": 25}}}
    good |= {"false_matches_at_2": 1.1, "named_by_rule": 20, "strangers_named_by_rule": 0.5}
    found = verdict(good | figures, tested._trials["lssl"], tested._plan)
    assert (found.grade, found.outcome) == (grade, outcome)
    assert said in found.title + found.text


def test_on_viper_right_labels_are_good_and_all_wrong_ones_are_bad(shared_data, tmp_path):
    data = load_dataset(shared_data / "viper")
    first = data.take(data.labels.person % 2 == 0)
    shifted = (first.labels.person + 200 * first.labels.camera) % 632
    wrong = replace(first, labels=replace(first.labels, person=shifted))
    others, results = data.take(data.labels.person % 2 == 1), []
    for training in (first, wrong):
        train(training, tmp_path / "model.onnx")
        results.append(evaluate(others, model=tmp_path / "model.onnx").to_dict())
    assert [result["verdict"]["grade"] for result in results] == ["good", "bad"]
    assert results[0]["warnings"] == []


def test_few_pairs_give_no_verdict():
    assert evaluate(site(12), RECIPE, trials=1).to_dict()["verdict"]["outcome"] == "unknown"


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ([50, 60, 70], [55, 64, 76], "b wins: rank-1 65.0% against 60.0% for a, and ahead in 3 of"),
        ([50, 60, 70], [56, 55, 72], "No method wins"),
        ([50, 60], [52, 65], "No method wins"),
        ([50], [50], "No method wins"),
        ([51], [50], "a is ahead of b in the one trial"),
    ],
)
def test_a_method_wins_only_by_more_than_the_luck_of_the_split(first, second, said):
    pairs = zip("ab", (first, second), strict=True)
    methods = {name: {"rank1": spread(each) | {"trials": each}} for name, each in pairs}
    assert winner({"trials": len(first), "methods": methods}).startswith(said)


@pytest.mark.parametrize(
    ("own", "warned", "judged"),
    [
        (0, None, True),
        (2, "at least 2 of these 60 people", True),
        (59, "at least 59 of these 60 people", False),
        (60, "holds 60 of these 60 people", False),
    ],
)
def test_training_people_are_counted_whatever_the_datas_size(tmp_path, own, warned, judged):
    data, others = site(60), site(60, seed=3)
    train(data, tmp_path / "model.onnx", RECIPE)
    mixed = np.where(data.labels.person[:, None] < own, data.features, others.features)
    result = evaluate(replace(data, features=mixed), model=tmp_path / "model.onnx").to_dict()
    said = [warning for warning in result["warnings"] if "training data" in warning]
    assert [warned in warning for warning in said] == [True] * bool(warned)
    assert (result["verdict"]["grade"] != "unknown") == judged


def test_nothing_is_guessed_about_a_model_without_hashes():
    data = site(60)
    model = fit_model(data.features, data.labels, RECIPE, own=True)
    assert "training data" not in str(evaluate(data, model=model).to_dict())


def test_a_model_on_its_own_pair_list_is_warned_of_too(tmp_path):
    first, same = np.arange(0, 120, 2), np.arange(60) % 2 == 0
    pairs = Pairs(first, np.where(same, first + 1, (first + 41) % 120), same)
    data = replace(site(60).take(np.arange(120)), labels=pairs)
    train(data, tmp_path / "model.onnx", RECIPE)
    result = evaluate(data, model=tmp_path / "model.onnx").to_dict()
    assert "training data holds 120 of these 120 samples" in result["warnings"][0]


def test_times_add_figures_and_change_no_other():
    data = site(60, signal=0.7)
    model = fit_model(site(200, seed=1).features, site(200, seed=1).labels, RECIPE, own=True)
    assert not Matcher(model).info.site
    time_s = 600.0 * data.labels.person + 10 * data.labels.camera
    timed = replace(data, labels=replace(data.labels, time_s=time_s, camera_names=("a", "b")))
    without, result = (evaluate(each, model=model).to_dict() for each in (data, timed))
    assert "timed" not in without
    assert (result["rank1"], result["map"]) == (without["rank1"], without["map"])
    assert result["timed"]["map"] > result["timed"]["rank1"] > result["rank1"] + 20
    assert "knows no walking times for camera 'a'" in " ".join(result["notes"])
