"""Open-set identification: naming a few enrolled people among others, by `evidence`."""

import numpy as np

from lssl_edge.base.arrays import Floats
from lssl_edge.base.labels import Labels
from lssl_edge.model.evidence import MATCH_FALSE_ACCEPT, acceptance_threshold

FALSE_ACCEPTS = (0.01, 0.1)
_FIGURES = ("named_by_rule", "strangers_named_by_rule", "named_at_1", "named_at_10")
_ENROLLED, _DRAWS = 50, 50  # people enrolled at a time, and how often they are drawn


def open_set(
    probe_vectors: Floats,
    probes: Labels,
    gallery_vectors: Floats,
    gallery: Labels,
    rng: np.random.Generator,
) -> dict[str, float]:
    """How many crops get the right name, and how many strangers get one.

    Each draw enrols 50 people, or half of them if that is fewer, each as the mean of their gallery
    vectors from one camera. Empty if too few people are seen by two cameras.

    Gives the number `enrolled`, and shares of crops under `_FIGURES`: at the threshold that `match`
    would use, and at those chosen in hindsight to give each of `FALSE_ACCEPTS`.
    """
    choices: dict[int, list[tuple[int, Floats]]] = {}
    for person in np.intersect1d(probes.person, gallery.person):
        rows = np.flatnonzero(gallery.person == person)
        probed_from = probes.camera[probes.person == person]
        for camera in np.unique(gallery.camera[rows]):
            if (probed_from != camera).any():
                template = gallery_vectors[rows[gallery.camera[rows] == camera]].mean(axis=0)
                choices.setdefault(person, []).append((camera, template))
    count = min(_ENROLLED, len(choices) // 2)
    if count < 2:
        return {}
    needed, shares = acceptance_threshold(count, MATCH_FALSE_ACCEPT), []
    for _ in range(_DRAWS):
        people = rng.choice(list(choices), count, replace=False)
        drawn = [choices[person][rng.integers(len(choices[person]))] for person in people]
        cameras = np.array([camera for camera, _ in drawn])
        evidence = probe_vectors @ np.stack([template for _, template in drawn]).T
        own = probes.person[:, None] == people
        known = (own & (probes.camera[:, None] != cameras)).any(axis=1)
        best_wrong = np.max(evidence, axis=1, where=~own, initial=-np.inf)
        right, non_mated = evidence[known][own[known]], best_wrong[~own.any(axis=1)]
        by_rule = (right >= needed) & (right > best_wrong[known])
        best_case = named_share(right, best_wrong[known], non_mated)
        shares.append([by_rule.mean(), (non_mated >= needed).mean(), *best_case])
    return {"enrolled": count, **dict(zip(_FIGURES, np.mean(shares, axis=0), strict=True))}


def named_share(right: Floats, best_wrong: Floats, non_mated: Floats) -> Floats:
    """The share whose `right` evidence wins, and passes a threshold that few `non_mated` do."""
    allowed = (np.array(FALSE_ACCEPTS) * len(non_mated) + 1e-9).astype(int)
    first_refused = np.sort(non_mated)[::-1][allowed]
    share: Floats = ((right > first_refused[:, None]) & (right > best_wrong)).mean(axis=1)
    return share
