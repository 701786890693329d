"""What `evaluate` tells a user to expect."""

from dataclasses import replace

import numpy as np
import pytest

from lssl_edge import Matcher, evaluate
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.evaluation.figures import spread
from lssl_edge.evaluation.findings import findings, verdict, winner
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
    ("pairs", "strangers", "outcome"),
    [(1.1, 0.5, "kept"), (0.2, 0, "strict"), (2.5, 0.5, "broken"), (1.1, 14.8, "broken")],
)
def test_there_is_one_verdict_and_named_strangers_count_in_it(tested, pairs, strangers, outcome):
    result = {"false_matches_at_2": pairs, "strangers_named_by_rule": strangers}
    assert verdict(result, tested._trials["lssl"], on_training_data=False)[0] == outcome


def test_a_figure_below_what_users_get_is_not_called_the_best_case():
    result = {"enrolled": 50, "named_by_rule": 40, "strangers_named_by_rule": 6}
    assert "the best case is 45.0%" in findings(result | {"named_at_1": 45})[0]
    assert findings(result | {"named_at_1": 22})[0].endswith("it would name 22.0%.")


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


def test_a_model_on_its_own_training_data_is_warned_of_first(tmp_path):
    pytest.importorskip("matplotlib", reason="needs the report extra")
    data = site(60)
    model = fit_model(data.features, data.labels, RECIPE, own=True)
    own = evaluate(data, model=model)
    assert own.to_dict()["verdict"]["outcome"] == "unknown"
    own.write_report(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    order = ("own training data", "names <b>", "the best case is", "<table>", "<h2>Terms")
    assert [page.index(text) for text in order] == sorted(map(page.index, order))
    other = evaluate(site(50, seed=3), model=model).to_dict()
    assert "only if the model was not trained on" in other["warnings"][0]


def test_a_model_on_its_own_pair_list_is_warned_of_too():
    first, same = np.arange(0, 120, 2), np.arange(60) % 2 == 0
    pairs = Pairs(first, np.where(same, first + 1, (first + 41) % 120), same)
    data = replace(site(60).take(np.arange(120)), labels=pairs)
    model = fit_model(data.features, pairs, RECIPE, own=True)
    assert "own training data" in evaluate(data, model=model).to_dict()["warnings"][0]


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
    assert "knows no walking times for camera 'a'" in result["notes"][-1]
