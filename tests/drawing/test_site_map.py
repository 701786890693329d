from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest

from lssl_edge.drawing.site_links import main_links
from lssl_edge.drawing.site_map import site_map_svg


def summary(*routes, alone=()):
    """Each route is its origin, its goal, its walks and its seconds; 0 s is an overlap."""
    names = dict.fromkeys([*(name for route in routes for name in route[:2]), *alone])
    return {
        "cameras": [
            {"camera": name, "sightings": 9, "new_per_hour": 41.6, "returning_share": 0.25}
            for name in names
        ],
        "routes": [
            {"from": origin, "to": goal, "walks": walks, "median_s": time_s, "overlap": not time_s}
            for origin, goal, walks, time_s in routes
        ],
    }


def drawn(site):
    return ElementTree.fromstring(site_map_svg(site))


def texts(site):
    return [text.text for text in drawn(site).findall(".//{*}text")]


def test_rare_and_indirect_routes_are_left_out_but_a_cameras_only_link_stays():
    site = summary(
        *[("a", "b", 100, 10), ("b", "c", 90, 20), ("c", "d", 80, 20)],
        ("a", "c", 40, 35),  # past b, which missed them
        ("a", "d", 3, 5),
        ("d", "cellar", 2, 60),
        ("a", "a", 500, 300),
    )
    assert ["-".join(link.ends) for link in main_links(site)] == ["a-b", "b-c", "c-d", "d-cellar"]


def test_a_short_cut_is_not_indirect():
    site = summary(("a", "b", 100, 10), ("b", "c", 90, 20), ("a", "c", 40, 12))
    assert len(main_links(site)) == 3


def test_directions_share_a_time_only_if_they_agree():
    level = [("a", "b", 9, 10), ("b", "a", 8, 12)]
    stairs = [("b", "c", 9, 20), ("c", "b", 8, 75)]
    shown = texts(summary(*level, *stairs, ("c", "d", 9, 0)))
    assert shown[:4] == ["11s", "20s", "1m 15s", "overlap"]
    assert {"9 sightings", "25% seen before"} < set(shown)


def test_names_stay_text():
    assert {"<b>&\"' x", "unnamed"} < set(texts(summary(("<b>&\"'\0x", "", 5, 5))))


@pytest.mark.parametrize("count", [0, 1, 2, 7, 16])
@pytest.mark.parametrize("shape", ["apart", "corridor", "star", "all"])
def test_cameras_lie_apart_and_inside_the_picture(count, shape):
    names = [f"camera {number}" for number in range(count)]
    pairs = {
        "apart": [],
        "corridor": pairwise(names),
        "star": [(names[0], name) for name in names[1:]],
        "all": combinations(names, 2),
    }[shape]
    svg = drawn(summary(*((*pair, 10, 30) for pair in pairs), alone=names))
    keys = ("x", "y", "width", "height")
    boxes = [[float(box.get(key)) for key in keys] for box in svg.findall("{*}g/{*}rect")]
    assert len(boxes) == count
    for x, y, width, height in boxes:
        assert 0 < x < float(svg.get("width")) - width
        assert 0 < y < float(svg.get("height")) - height
    for first, second in combinations(boxes, 2):
        assert abs(first[0] - second[0]) > first[2] or abs(first[1] - second[1]) > first[3]
