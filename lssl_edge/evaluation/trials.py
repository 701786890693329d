"""One model on one split, by each protocol."""

import numpy as np

from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.datasets import Role
from lssl_edge.evaluation.figures import Trial
from lssl_edge.evaluation.open_set import open_set
from lssl_edge.evaluation.ranking import Search, run_searches, single_shot
from lssl_edge.evaluation.scorer import Scorer
from lssl_edge.evaluation.splits import Split, is_across_cameras
from lssl_edge.evaluation.verification import all_pairs, listed_pairs
from lssl_edge.learn.metrics import accuracy, best_threshold


def run_trial(scorer: Scorer, split: Split) -> Trial:
    labels = scorer.samples.dataset.labels
    if isinstance(labels, Pairs):
        return _verify(scorer, split, labels)
    assert labels is not None
    return _rank(scorer, split, labels)


def _rank(scorer: Scorer, split: Split, labels: Labels) -> Trial:
    rng = np.random.default_rng([*split.seed, 2])
    across = is_across_cameras(labels, split)
    probes, gallery = split.probes, split.gallery
    if np.array_equal(probes, gallery):
        searches = run_searches(scorer, list(single_shot(probes, labels, across, rng)), labels)
        asked = stored = scorer.embed(probes)
        itself = np.arange(len(probes))
    else:
        searches = run_searches(scorer, [Search(probes, gallery, across)], labels)
        roles = scorer.samples.dataset.roles
        if roles is not None:  # a distractor need not be a person at all
            gallery = gallery[roles[gallery] != Role.DISTRACTOR]
        asked, stored = scorer.embed(probes), scorer.embed(gallery)
        itself = np.full(len(probes), -1)
    sides = asked.probe, labels.take(probes), stored.gallery, labels.take(gallery)
    return Trial(all_pairs(*sides, across, itself, rng), searches, open_set(*sides, rng))


def _verify(scorer: Scorer, split: Split, pairs: Pairs) -> Trial:
    scores = scorer.score_pairs(pairs.first, pairs.second)
    is_known = np.ones(len(scores), bool)
    is_known[split.probes] = False
    threshold = best_threshold(scores[is_known], pairs.same[is_known])
    tested, scores = pairs.take(split.probes), scores[split.probes]
    first, second = scorer.embed(tested.first), scorer.embed(tested.second)
    evidence = np.einsum("ij,ij->i", first.probe, second.gallery)
    return Trial(
        listed_pairs(scores, evidence, tested.same),
        accuracy=accuracy(scores, tested.same, threshold),
        pair_evidence=(split.probes, evidence),
    )
