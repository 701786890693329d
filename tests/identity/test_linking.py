"""The rule alone, on synthetic arrays."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from lssl_edge.identity.clustering import Chances, cluster
from lssl_edge.identity.linking import Sightings, link, seen_together

NONE = np.zeros((0, 2), int)


def sightings(person, *, noise=0.5, camera=None, start_s=None, clarity=None):
    """Strangers' evidence is about −2 ± 1.5, and one person's up to 6."""
    rng, size = np.random.default_rng(0), len(person)
    x = rng.standard_normal((max(person) + 1, 32))[person] + noise * rng.standard_normal((size, 32))
    x *= 8**0.5 / np.linalg.norm(x, axis=1, keepdims=True)
    start_s = np.full(size, np.nan) if start_s is None else start_s
    return Sightings(
        np.c_[x, np.ones(size), -np.ones(size)].astype(np.float32),
        0,
        np.arange(size) % 2 if camera is None else camera,
        np.c_[start_s, start_s + 2],
        np.ones(size) if clarity is None else np.array(clarity),
    )


def linked(given, groups=None, apart=NONE):
    return link(
        given, np.arange(len(given)) if groups is None else np.array(groups), np.array(apart)
    )


def agreement(found, person):
    """The share of the pairs that either joins, which both do."""
    ours, true = (np.triu(np.equal.outer(each, each), 1) for each in (found, person))
    return (ours & true).sum() / (ours | true).sum()


@pytest.mark.parametrize(("people", "each"), [(1, 30), (3, 20), (15, 10), (150, 3)])
def test_few_regulars_and_a_crowd_are_both_counted(people, each):
    person = np.arange(people).repeat(each)
    assert agreement(linked(sightings(person)), person) > 0.9


def test_a_model_whose_evidence_is_too_large_does_not_make_everyone_one():
    given = sightings(np.arange(24).repeat(3))
    given.vectors[:, :-2] *= 1.5
    assert len(set(linked(given))) >= 16


def test_people_who_each_pass_once_stay_apart():
    assert len(set(linked(sightings(np.arange(400))))) > 380


def test_those_who_are_apart_never_join_even_through_a_third():
    found = linked(sightings([0, 0, 0, 0, 1]), apart=[[0, 1]])
    assert found[0] != found[1]
    assert len(set(found)) == 3


def test_a_group_holds_whatever_it_looks_like():
    found = linked(sightings([0, 1, 2]), groups=[0, 0, 2])
    assert found[0] == found[1] != found[2]


def test_a_faint_sighting_joins_a_person_but_is_never_one_itself():
    assert linked(sightings([0, 0, 1], clarity=[1, 0.1, 0.1])).tolist() == [0, 0, -1]


def test_the_order_of_the_rows_does_not_matter():
    person, order = np.arange(40).repeat(3), np.random.default_rng(1).permutation(120)
    given = sightings(person, noise=0.9)
    arrays = given.camera[order], given.times_s[order], given.clarity[order]
    assert agreement(linked(Sightings(given.vectors[order], 0, *arrays)), linked(given)[order]) == 1


def test_a_usual_walk_helps_and_unrelated_times_do_little_harm():
    person, rng = np.arange(200).repeat(2), np.random.default_rng(1)
    walks_s = rng.uniform(0, 4000, 200)[person] + np.arange(400) % 2 * rng.normal(40, 1, 400)
    untimed, walked, unrelated = (
        agreement(linked(sightings(person, noise=0.85, start_s=start_s)), person)
        for start_s in (None, walks_s, rng.uniform(0, 40_000, 400))
    )
    assert walked > untimed + 0.15
    assert unrelated > untimed - 0.05


def test_only_spans_that_overlap_on_exclusive_cameras_are_together():
    spans_s = [np.array(each, float) for each in ([[0, 2], [6, 8]], [[3, 5]], [[7, 9]], [[4, 7]])]
    camera, exclusive = np.array([0, 0, 0, 1]), np.eye(2, dtype=bool)
    assert seen_together(camera, spans_s, exclusive).tolist() == [[0, 2]]
    assert len(seen_together(camera, spans_s, exclusive | True)) == 4


def test_clustering_is_average_linkage():
    first, second = np.triu_indices(60, 1)
    chance, ones = np.random.default_rng(0).random(len(first)) ** 4, np.ones(60)
    found = cluster(Chances(first, second, chance), ones, ones > 0, np.arange(60), NONE, 0.3)
    assert agreement(found, fcluster(linkage(1 - chance, "average"), 0.7, "distance")) == 1
