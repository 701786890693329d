"""Accuracy on real data, with few trials. The floors lie a few points below the full runs."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import spoiled
from benchmarks.cold_start import gains
from lssl_edge import Descriptor, Recipe, evaluate, load_dataset
from lssl_edge.base.labels import Labels
from lssl_edge.evaluation import run
from lssl_edge.evaluation.protocols import plan_trials
from lssl_edge.learn.moments import renumber
from lssl_edge.training.fit import fit_features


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


def test_vehicles_gain_from_their_own_shape(shared_data):
    assert evaluate(shared_data / "vehicles", trials=2).figures["rank1"] > 80  # upright, about 77


@pytest.fixture(scope="module")
def ward(shared_data):
    return run.describe_dataset(load_dataset(shared_data / "ward"), Recipe())


@pytest.mark.parametrize(("labels", "floor"), [("people", 80), ("noisy tracks", 75)])
def test_ward(ward, labels, floor):
    plan = plan_trials(ward.dataset, trials=2, tracks_only=labels != "people")
    if labels == "noisy tracks":
        plan = replace(plan, splits=list(map(spoiled, plan.splits)))
    result = run.run_plan(plan, ward, {"lssl": run.trainer(ward, Recipe())})
    assert result.figures["rank1"] > floor


@pytest.mark.parametrize(("people", "way"), [(2, "tracks"), (4, "Collector"), (8, "tracks")])
def test_a_few_peoples_tracks_give_a_better_model_than_starter(ward, people, way):
    assert gains(ward, people, cameras=2, way=way, trials=1).min() > 0


def test_tracks_are_not_counted_as_people(ward):
    labels = ward.dataset.labels
    rows = np.flatnonzero(labels.person < 20)
    track = renumber((3 * labels.person[rows] + labels.camera[rows]) * 4 + rows % 4)
    tracks = Labels(track, labels.camera[rows], tracks_only=True)
    info = fit_features(ward.features_of(rows), tracks, Recipe()).info
    assert (info.training["tracks"], info.calibrated) == (240, False)
    assert 15 < info.training["distinct_looks"] < 25
