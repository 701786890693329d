"""The iterative learners of `benchmarks.papers`, run in an environment that has metric-learn.

    python papers_peers.py TRAINING.npz JOBS_JSON RESULTS.npz

A job is a peer's name and its settings. Its result is M of the distance eᵀMe or, for the SVM,
the weights of |x − y| and x·y; and the CPU time of the fit.
"""

import json
import sys
import time
import warnings

import numpy as np
from metric_learn import ITML, LMNN, MMC
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.svm import LinearSVC


def itml(pairs, same, squared_bounds=False, **settings):
    """Its bounds apply to squared distances; metric-learn's default takes them from plain ones."""
    squared = pdist(pairs[:500, 0], "sqeuclidean")
    bounds = np.percentile(squared, (5, 95)) if squared_bounds else None
    learner = ITML(random_state=0, **settings)
    return learner.fit(pairs, 2 * same - 1, bounds=bounds).get_mahalanobis_matrix()


def mmc(pairs, same, **settings):
    return MMC(random_state=0, **settings).fit(pairs, 2 * same - 1).get_mahalanobis_matrix()


def lmnn(x, person, **settings):
    """It needs classes, and a person has one other crop for a neighbour."""
    learner = LMNN(n_neighbors=1, init="identity", random_state=0, **settings)
    return learner.fit(x, person).get_mahalanobis_matrix()


def ldml(pairs, same, iterations):
    """Guillaumin et al.: maximise the likelihood of p = σ(b − eᵀLᵀLe), from L = I.

    It has no regulariser but to stop early.
    """
    e = pairs[:, 0] - pairs[:, 1]
    dim = e.shape[1]
    weight = 0.5 / np.where(same, same.sum(), (~same).sum())

    def loss(parameters):
        mapped = e @ parameters[1:].reshape(dim, dim)
        logit = parameters[0] - (mapped**2).sum(axis=1)
        error = weight * (expit(logit) - same)
        gradient = np.r_[error.sum(), (-2 * (e.T * error) @ mapped).ravel()]
        return weight @ (np.logaddexp(0, logit) - same * logit), gradient

    start = np.r_[(e**2).sum(axis=1).mean(), np.eye(dim).ravel()]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations})
    root = found.x[1:].reshape(dim, dim)
    return root @ root.T


def svm(pairs, same, **settings):
    """On the absolute difference and the product of a pair, as Kumar et al. verify faces."""
    x, y = pairs[:, 0], pairs[:, 1]
    learner = LinearSVC(class_weight="balanced", dual=False, **settings)
    return learner.fit(np.hstack([np.abs(x - y), x * y]), same).coef_[0]


def main(training, jobs, output):
    warnings.simplefilter("ignore")  # of early stops, which are meant
    data, results = np.load(training), {}
    similar, dissimilar = data["similar"], data["dissimilar"]
    for at, (name, settings) in enumerate(json.loads(jobs)):
        deviation = data["x"].std(axis=0) ** settings.pop("whiten", 0)
        scale = 1 / deviation / np.linalg.norm((data["x"] / deviation).std(axis=0))
        x = data["x"] * scale
        rows = np.vstack([similar, dissimilar[: settings.pop("negatives", 1) * len(similar)]])
        inputs = x[rows], np.arange(len(rows)) < len(similar)
        if name == "LMNN":
            inputs = x[np.unique(similar)], data["person"][np.unique(similar)]
        learner = {"ITML": itml, "LMNN": lmnn, "MMC": mmc, "LDML": ldml, "SVM": svm}[name]
        start = time.process_time()
        weights = learner(*inputs, **settings)
        results[f"seconds{at}"] = time.process_time() - start
        undone = np.r_[scale, scale**2] if name == "SVM" else np.outer(scale, scale)
        results[f"weights{at}"] = weights * undone
    np.savez(output, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
