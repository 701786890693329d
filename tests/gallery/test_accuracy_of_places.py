import pytest

from benchmarks import places, site_scenes


def test_crossings_and_stays_on_pets09_are_near_those_of_the_true_boxes(shared_data, tmp_path):
    scene = site_scenes.load_scene(shared_data, "pets09")
    (line, area), seen = places.PLACES["pets09"]["vtest"], (scene.truths[0], scene.videos[0])
    path, arrived = places.counted("pets09", tmp_path, "starter")
    crossings, inside_s = places.our_figures(path, "vtest")
    assert crossings == pytest.approx(places.true_crossings(seen[0], line, seen[1]), rel=0.15)
    assert inside_s == pytest.approx(places.seconds_inside(seen[0], area, seen[1]), rel=0.1)
    assert 10 <= arrived <= 15
