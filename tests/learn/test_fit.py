import numpy as np
import pytest

from lssl_edge import Descriptor, InputError, Matcher, Settings
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.learn import fit as fitting
from lssl_edge.learn import streaming
from lssl_edge.learn.pca import Principal
from lssl_edge.learn.settings import METHODS
from tests.people import fitted, gaussian_people, rank1


def scores(model, features):
    return Matcher(model.to_bytes("features")).score(features, features)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_goes_through_the_graph_and_beats_chance(method):
    unseen, labels = gaussian_people(50, seed=1)
    model = fitted(*gaussian_people(120), method=method)
    assert rank1(scores(model, unseen), labels) > (0.1 if method == "euclidean" else 0.25)
    assert model.info.calibrated


def test_lssl_learns_which_columns_are_noise():
    unseen, labels = gaussian_people(50, seed=1)
    learned, plain = (fitted(*gaussian_people(120), method=m) for m in ("lssl", "euclidean"))
    assert rank1(scores(learned, unseen), labels) > rank1(scores(plain, unseen), labels) + 0.3


def test_given_settings_are_kept_and_the_rest_are_chosen():
    settings = fitted(*gaussian_people(60), dim=10, lam=0.7).info.settings
    assert (settings["dim"], settings["lam"]) == (10, 0.7)
    assert settings["ridge"] > 0


def test_intra_pca_whitens_the_variation_within_a_person():
    features, labels = gaussian_people(200, shots=2)
    model = fitted(features, labels, intra_pca=True, l2_norm=False, ridge=0, dim=24)
    x = model.parameters.project(features)
    e = x[::2] - x[1::2]
    assert e.T @ e / len(e) == pytest.approx(np.eye(24), abs=1e-3)


@pytest.mark.parametrize("people", [40, 300])
def test_evidence_keeps_its_promise_on_unseen_people(people):
    unseen, labels = gaussian_people(300, shots=2, seed=99)
    different = (labels.person[:, None] != labels.person) & (labels.camera[:, None] < labels.camera)
    rates = []
    for seed in range(4):
        matcher = Matcher(fitted(*gaussian_people(people, seed=seed)).to_bytes("features"))
        rates.append((matcher.evidence(unseen, unseen)[different] >= 2).mean())
    assert 0.005 < np.mean(rates) < 0.02


AWKWARD = {
    "fewer samples than dimensions": lambda: gaussian_people(5, shots=2, dim=300)[0],
    "duplicates": lambda: gaussian_people(5, shots=1)[0].repeat(2, axis=0),
    "constant columns": lambda: np.hstack([gaussian_people(5, shots=2)[0], np.ones((10, 9))]),
    "one column": lambda: gaussian_people(5, shots=2)[0][:, :1],
    "huge": lambda: gaussian_people(5, shots=2)[0] * 1e12,
    "tiny": lambda: gaussian_people(5, shots=2)[0] * 1e-12,
    "whole numbers": lambda: (gaussian_people(5, shots=2)[0] > 5).astype(np.uint8),
}


@pytest.mark.parametrize("make", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("settings", [{}, {"ridge": 0}, {"method": "kissme", "intra_pca": True}])
def test_awkward_data_gives_a_finite_model_that_admits_its_doubt(make, settings):
    features = make()
    model = fitted(features, Labels(np.arange(10) // 2, np.zeros(10, int)), **settings)
    matcher = Matcher(model.to_bytes("features"))
    assert np.isfinite(matcher.evidence(features, features)).all()
    assert not model.info.calibrated
    assert "about 30 people" in model.info.warnings[0]


def test_with_two_people_the_model_ranks_like_a_cosine():
    model = fitted(*gaussian_people(2, dim=100))
    unseen = gaussian_people(30, dim=100, seed=1)[0]
    x = model.parameters.project(unseen)
    assert np.corrcoef(scores(model, unseen).ravel(), (x @ x.T).ravel())[0, 1] > 0.8


@pytest.mark.parametrize(
    ("person", "spread", "cause"),
    [([0] * 6, 1, "only one person"), (range(6), 1, "two samples"), ([0, 1] * 3, 0, "the same")],
)
def test_data_with_nothing_to_learn_is_refused(person, spread, cause):
    features = gaussian_people(3, shots=2)[0] * spread
    with pytest.raises(InputError, match=cause):
        fitted(features, Labels(np.array(person), np.zeros(6, int)))


@pytest.mark.parametrize(
    "wrong", [{"dim": 0}, {"dim": 2.5}, {"lam": -1}, {"ridge": float("nan")}, {"method": "svm"}]
)
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(InputError, match=r"Give|Use"):
        Settings(**wrong)


def test_a_pair_list_gives_the_model_that_labels_give():
    features, labels = gaussian_people(60, shots=2)
    pairs = Pairs(np.arange(0, 120, 2), np.arange(1, 120, 2), np.ones(60, bool))
    one, other = (fitted(features, given, dim=20, ridge=0.1, lam=1) for given in (labels, pairs))
    assert scores(one, features) == pytest.approx(scores(other, features), abs=1e-2)


def test_the_same_seed_gives_the_same_bytes():
    first, second, third = (
        fitted(*gaussian_people(40), seed=seed).to_bytes("features") for seed in (3, 3, 4)
    )
    assert first == second != third


@pytest.mark.parametrize("shots", [4, 120])
def test_streaming_reads_few_rows_at_once_and_gives_the_model_of_all(monkeypatch, shots):
    features, labels = gaussian_people(4800 // shots, shots=shots)
    settings = {"dim": 24, "ridge": 0.01, "lam": 1}
    whole = fitted(features, labels, **settings)
    monkeypatch.setattr(fitting, "_SAMPLE_ROWS", 400)
    monkeypatch.setattr(streaming, "_ROWS_AT_ONCE", 100)
    sizes = []

    class Watched(np.ndarray):
        def __getitem__(self, rows):
            sizes.append(len(rows))
            return features[rows]

    streamed = fitted(features.view(Watched), labels, **settings)
    assert max(sizes) == 400
    assert sum(sizes) == 400 + 4800
    one, other = (scores(model, features[::20]).ravel() for model in (whole, streamed))
    assert np.corrcoef(one, other)[0, 1] > 0.99


def test_pca_of_a_large_matrix_finds_the_exact_axes(monkeypatch):
    rng = np.random.default_rng(0)
    features = (rng.standard_normal((300, 200)) * 0.9 ** np.arange(200)).astype(np.float32)
    exact = Principal.fit(features, 10, rng).axes
    monkeypatch.setattr("lssl_edge.learn.pca.EXACT_UP_TO", 50)
    monkeypatch.setattr("lssl_edge.learn.pca._SUBSPACE", 40)
    assert np.abs(Principal.fit(features, 10, rng).axes.T @ exact) == pytest.approx(
        np.eye(10), abs=0.02
    )


@pytest.mark.parametrize(
    ("people", "shots", "tracks", "dim"),
    [(750, 17, False, 448), (750, 17, True, 320), (632, 2, False, 320), (20, 500, False, 320)],
)
def test_only_many_labelled_people_with_many_crops_get_more_axes(people, shots, tracks, dim):
    person = np.repeat(np.arange(people), shots)
    labels = Labels(person, 0 * person, tracks_only=tracks)
    assert fitting._automatic_dim(Descriptor.named().layout, labels, len(person)) == dim
