"""What training learns from times, on synthetic features."""

import json
from dataclasses import replace

import numpy as np
import pytest

from lssl_edge import Recipe
from lssl_edge.base.labels import Labels
from lssl_edge.identity.labelled import sightings_in, site_of
from lssl_edge.model.site import Site
from lssl_edge.training.fit import fit_features

CAMERAS = ("door", "till")


def shoppers(people=80, walk_s=40, dim=48, noise=0.5):
    """One comes every 20 s, and walks from the door to the till. Each camera takes four crops."""
    rng = np.random.default_rng(0)
    person, camera, shot = np.indices((people, 2, 4)).reshape(3, -1)
    features = rng.standard_normal((people, dim))[person] + rng.standard_normal((2, dim))[camera]
    features += noise * rng.standard_normal((people, 2, dim))[person, camera]
    features += 0.5 * rng.standard_normal(features.shape)
    walks_s = 3 + rng.normal(walk_s, 2, people)
    time_s = rng.uniform(0, 20 * people, people)[person] + camera * walks_s[person] + shot
    return features.astype(np.float32), Labels(person, camera, time_s=time_s, camera_names=CAMERAS)


def as_tracks(labels):
    return replace(labels, person=2 * labels.person + labels.camera, tracks_only=True)


def trained(features, labels):
    return fit_features(features, labels, Recipe(), own=True).info


def busiest_route(site):
    return max(site.summary()["routes"], key=lambda route: route["walks"])


def test_a_long_gap_or_another_camera_begins_a_sighting():
    time_s = np.array([100, 2, 0, 3, 1, np.nan])
    labels = Labels(np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 0, 0]), time_s=time_s)
    found = [(each.label, each.camera, list(each.rows)) for each in sightings_in(labels)]
    assert found == [(0, "0", [2, 1]), (0, "0", [0]), (0, "1", [3]), (1, "0", [4]), (1, "0", [5])]


def test_without_times_there_is_no_site():
    features, labels = shoppers(30)
    assert trained(features, replace(labels, time_s=None)).site == {}


def test_labels_give_the_site_by_counting():
    site = site_of(sightings_in(labels := shoppers()[1]), labels)
    door, till = site.summary()["cameras"]
    assert (door["sightings"], door["returning_share"], till["returning_share"]) == (80, 0, 1)
    assert door["new_per_hour"] == pytest.approx(180, rel=0.05)
    assert busiest_route(site)["walks"] == 80


@pytest.mark.parametrize(("walk_s", "start"), [(40, "door"), (900, "door"), (-300, "till")])
def test_tracks_alone_give_the_walking_time_even_if_a_clock_is_off(walk_s, start):
    features, labels = shoppers(walk_s=walk_s)
    route = busiest_route(Site(trained(features, as_tracks(labels)).site))
    assert route["from"] == start
    assert 70 <= route["walks"] <= 80
    assert route["median_s"] == pytest.approx(abs(walk_s), rel=0.06)


def test_cameras_that_share_nobody_get_no_busy_route():
    features, labels = shoppers(160)
    kept = labels.person % 2 == labels.camera
    site = Site(trained(features[kept], as_tracks(labels.take(kept))).site)
    assert busiest_route(site)["walks"] < 20  # Shared people give over 70.


def test_times_link_tracks_that_looks_alone_do_not():
    features, labels = shoppers(150, noise=1.3)
    tracks = as_tracks(labels)
    by_looks = trained(features, replace(tracks, time_s=None)).training["linked_into"]
    assert 140 <= trained(features, tracks).training["linked_into"] < by_looks - 10


def test_times_reach_the_model_file_and_its_map(cli, tmp_path):
    features, labels = shoppers(40)
    data, model, drawn = (tmp_path / name for name in ("tracks.npz", "site.onnx", "site.svg"))
    cameras = np.array(CAMERAS)[labels.camera]
    np.savez(data, features=features, track=labels.person, camera=cameras, time=labels.time_s)
    cli("train", data, "-o", model)
    routes = json.loads(cli("inspect", model, "--json").stdout)["site"]["routes"]
    route = max(routes, key=lambda route: route["walks"])
    assert route["median_s"] == pytest.approx(40, abs=3)
    printed = cli("inspect", model, "--map", drawn).stdout
    assert f"door till {route['walks']} {route['median_s']:.0f}s" in " ".join(printed.split())
    assert all(f">{name}<" in drawn.read_text(encoding="utf-8") for name in CAMERAS)
