"""Accuracy on real data, with few trials. The floors lie a few points below the full runs."""

from dataclasses import replace

import pytest

from benchmarks.accuracy import spoiled
from lssl_edge import Descriptor, Recipe, evaluate, load_dataset
from lssl_edge.evaluation import run
from lssl_edge.evaluation.protocols import plan_trials


def test_the_int8_pixel_graph_beats_the_paper_on_viper(shared_data):
    figures = evaluate(shared_data / "viper", Recipe(input="pixels", int8=True), trials=2).figures
    assert figures["rank1"] > 51
    assert figures["rank5"] > 80
    assert figures["named_at_10"] > 48  # without the correction for strangers it is about 43
    assert 0.5 < figures["false_matches_at_2"] < 2
    assert 0.05 < figures["false_matches_at_3"] < 0.2


def test_the_accurate_descriptor_on_viper(shared_data):
    recipe = Recipe(Descriptor.named("accurate"))
    assert evaluate(shared_data / "viper", recipe, trials=1).figures["rank1"] > 54


@pytest.mark.parametrize(("labels", "floor"), [("people", 80), ("noisy tracks", 75)])
def test_ward(shared_data, labels, floor):
    dataset = load_dataset(shared_data / "ward")
    plan = plan_trials(dataset, trials=2, tracks_only=labels != "people")
    if labels == "noisy tracks":
        plan = replace(plan, splits=list(map(spoiled, plan.splits)))
    samples = run.describe_dataset(dataset, Recipe())
    result = run.run_plan(plan, samples, {"lssl": run.trainer(samples, Recipe())})
    assert result.figures["rank1"] > floor
