"""Guards on real footage, a little under what benchmarks/sites.md shows."""

from dataclasses import replace

import pytest

from benchmarks import site_replays as replays
from benchmarks.site_scenes import behind_true_tracks, load_scene, train_scene, watch_scene
from benchmarks.site_search import search_for_returners


@pytest.mark.parametrize(
    ("name", "idf1", "most_people"),
    [
        ("high-street", 0.6, 25),
        ("sunny-day", 0.74, 36),
        ("one-by-one", 0.98, 6),
        ("stadtmitte", 0.86, 11),
        ("pets09", 0.83, 13),
    ],
)
def test_a_scene_is_counted_with_starter(shared_data, tmp_path, name, idf1, most_people):
    score = watch_scene(load_scene(shared_data, name), "starter", tmp_path)
    assert score.idf1 >= idf1
    assert score.given_people <= most_people


def test_training_without_labels_beats_starter_on_two_cameras(shared_data, tmp_path):
    scene = load_scene(shared_data, "terrace")
    models = "starter", train_scene(scene, tmp_path)
    untrained, trained = (watch_scene(scene, model, tmp_path) for model in models)
    assert trained.idf1 >= 0.7 > untrained.idf1
    assert trained.given_people <= 13


def test_a_trained_model_finds_more_returns_from_one_photo(shared_data, tmp_path):
    model = train_scene(load_scene(shared_data, "pets09"), tmp_path)
    assert sum(search_for_returners(shared_data, model).values()) >= 6  # `starter` finds 5.


def test_another_trackers_true_tracks_give_the_true_people(shared_data, tmp_path):
    for score in behind_true_tracks(load_scene(shared_data, "terrace"), tmp_path, "starter"):
        assert score.idf1 >= 0.96
        assert score.given_people <= 11


def test_people_who_pass_alone_are_known_again_and_strangers_seldom_are(shared_data):
    _, first, second = replays.ward_sightings(shared_data, camera=1, seed=0)
    wrong, found = replays.announced_alone(first, second, "starter")
    assert wrong <= 0.08
    assert found >= 0.8


def test_restarts_and_yesterdays_visitors_change_little(shared_data, tmp_path):
    yesterday, first, second = replays.ward_sightings(shared_data, camera=1, seed=0)
    today = [replace(each, time_s=each.time_s + 16 * 3600) for each in first + second]
    replays.identify_in_runs(yesterday, "starter", tmp_path / "2.db")
    for number, runs in enumerate((1, 6, 1)):
        people = replays.identify_in_runs(today, "starter", tmp_path / f"{number}.db", runs)
        assert replays.score_sightings(today, people)[0] >= 0.9
