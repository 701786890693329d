from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from lssl_edge import Matcher, evaluate
from lssl_edge.apps.match import Match, Probes, match_samples
from lssl_edge.apps.photos import person_in
from lssl_edge.cli.match import _print
from lssl_edge.datasets import load_samples
from lssl_edge.model.evidence import acceptance_threshold
from lssl_edge.training import fit_model
from tests.evaluation.test_protocols import RECIPE, site


@pytest.fixture(scope="module")
def model():
    data = site(300, signal=4, seed=1)
    return fit_model(data.features, data.labels, RECIPE, own=True)


def test_several_samples_of_each_person_are_named_at_the_rate_that_evaluate_predicts(model):
    data, rng, named = site(20, shots=6, signal=4), np.random.default_rng(0), []
    person, camera = data.labels.person, data.labels.camera
    for _ in range(50):
        enrolled = np.isin(person, rng.choice(20, 10, replace=False))
        stored = camera == rng.integers(2, size=20)[person]
        rows, gallery = np.flatnonzero(enrolled & ~stored), data.take(enrolled & stored)
        probes = Probes(list(map(data.person_of, rows)), data.features[rows])
        matches, size = match_samples(Matcher(model), probes, gallery, 1, print)
        for name, [best] in zip(probes.names, matches, strict=True):
            named.append(best.person == name and best.evidence >= acceptance_threshold(size, 0.01))
    predicted = evaluate(data, model=model, trials=4).figures["named_by_rule"]
    assert 20 < predicted < 80
    assert 100 * np.mean(named) == pytest.approx(predicted, abs=3)


def test_a_person_has_their_mean_evidence_and_best_sample_and_the_unlabelled_stay_apart(model):
    data, matcher = site(2, signal=4), Matcher(model)
    gallery, probe = replace(data, person_names=("Ann", "")), data.features[1:2]
    [found], size = match_samples(matcher, Probes(["probe"], probe), gallery, 5, print)
    assert (size, [each.person for each in found]) == (3, ["Ann", None, None])
    assert found[0].name == "site:1"
    mean = matcher.evidence(probe, data.features[:2]).mean()
    assert found[0].evidence == pytest.approx(mean, abs=1e-4)


def test_one_scene_among_crops_is_skipped_and_stops_nothing(tmp_path):
    for name, width in (("crop.png", 48), ("scene.png", 200)):
        cv2.imwrite(str(tmp_path / name), np.zeros((128, width, 3), np.uint8))
    cut, skipped = partial(person_in, find=None, tell=print), []
    assert Probes.read(load_samples(tmp_path), cut, skipped.append).names == [
        f"{tmp_path}/crop.png"
    ]
    assert ["whole scene" in entry.reason for entry in skipped] == [True]


def test_a_refused_match_is_printed_below_the_threshold(capsys):
    _print(["probe"], [[Match("Ann", 1, None, 2.601)]], 4, 2.602)
    assert capsys.readouterr().out.splitlines()[2].split() == ["1", "2.59", "no", "Ann"]
