"""Synthetic features and crops that the tests of training and export share."""

from functools import cache

import numpy as np

from lssl_edge import Descriptor, Recipe, Settings
from lssl_edge.base.labels import Labels
from lssl_edge.features.stripes.presets import WIDE
from lssl_edge.synthetic.crops import render_crops
from lssl_edge.training.fit import fit_features


def gaussian_people(people, shots=4, dim=24, seed=0, cameras=2):
    """Identity shows in the first half of the columns, and the second half is mostly noise."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), shots)
    noise = np.where(np.arange(dim) < dim // 2, 0.6, 2.0)
    features = rng.standard_normal((people, dim))[person] + 5
    features += noise * rng.standard_normal(features.shape)
    return features.astype(np.float32), Labels(person, np.arange(len(person)) % cameras)


def fitted(features, labels, **settings):
    return fit_features(features, labels, Recipe(settings=Settings(**settings)), own=True)


@cache
def crops_and_labels(people=40, first=0):
    return render_crops(people, cameras=2, shots=2, first_person=first)


@cache
def stripe_model(descriptor="default"):
    crops, labels = crops_and_labels()
    chosen = Descriptor.named(descriptor.removeprefix("wide-"))
    chosen = WIDE[chosen] if descriptor.startswith("wide-") else chosen
    recipe = Recipe(chosen, settings=Settings(dim=48, ridge=0.5, lam=2))
    return fit_features(recipe.describe(crops), labels, recipe)


def rank1(scores, labels):
    """The share of rows whose best match in another camera is right."""
    across = np.where(labels.camera[:, None] != labels.camera, scores, -np.inf)
    return (labels.person[across.argmax(axis=1)] == labels.person).mean()
