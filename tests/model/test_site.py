import json

import numpy as np
import pytest

from lssl_edge.model.site import UNKNOWN_CELL, Site, cell_of, gap_bins

DOORWAY, MIDDLE = 16, 27


def shop(walks_s, arrivals=200):
    """In an hour, new people come in at the door, and some reach the till after these gaps."""
    site = Site()
    door, till = site.cameras["door"], site.cameras["till"]
    door.watched_s = till.watched_s = 3600.0
    door.dwell_s, till.dwell_s = 5.0 * arrivals, 5.0 * len(walks_s)
    door.cells[1, DOORWAY], till.cells[0, MIDDLE] = arrivals, len(walks_s)
    np.add.at(till.walks["door"], gap_bins(walks_s), 1)
    return site


def about_40_s(count):
    return np.random.default_rng(0).normal(40, 4, count)


def test_the_stored_form_is_the_documented_one():
    stored = json.loads(json.dumps(shop([-2, 1, 100, 100, 1e9], arrivals=7).to_dict()))
    assert stored["till"] == {
        "watched_s": 3600,
        "dwell_s": 25,
        "places": [[0] * 27 + [5] + [0] * 21, [0] * 49],
        "walks": {"door": [[0, 4, 40, 1176], [1, 1, 2, 1]]},
    }
    assert Site(stored).to_dict() == stored


def test_stored_sites_add_up():
    parts = shop([30, 40], arrivals=5).to_dict(), None, shop([40], arrivals=3).to_dict()
    both = shop([30, 40, 40], arrivals=8).to_dict()
    assert Site(*parts).to_dict() == {name: c | {"watched_s": 7200} for name, c in both.items()}


def test_cells_are_read_row_by_row_and_stay_in_the_picture():
    centres = [(-50, -50), (790, 10), (10, 110), (900, 700)]
    cells = [cell_of(np.array([x - 5, y - 5, x + 5, y + 5]), (800, 600)) for x, y in centres]
    assert cells == [0, 7, 8, UNKNOWN_CELL - 1]


@pytest.mark.parametrize("walks", [50, 150])
def test_the_rates_add_up_to_the_share_who_take_a_walk(walks):
    rates = shop(about_40_s(walks)).rates("door", "till")
    assert rates[gap_bins(np.arange(20, 60))].sum() == pytest.approx(walks / 200, rel=0.15)


def test_only_the_usual_time_and_direction_speak_for_one_person():
    site, gaps_s = shop(about_40_s(100)), np.array([40, 10, 200, -40])
    ratios = site.time_log_ratios("door", "till", gaps_s)
    assert ratios[0] > 4
    assert (ratios[1:] < 1).all()
    assert site.time_log_ratios("till", "door", -gaps_s) == pytest.approx(ratios)


def test_one_walk_makes_a_lower_peak_than_many():
    one, many = (shop([40] * n, n).rates("door", "till")[gap_bins(40)] for n in (1, 100))
    assert Site().rates("door", "till")[gap_bins(40)] < one < many / 10


def test_unknown_cameras_expect_short_gaps_and_rule_out_none():
    site = shop(about_40_s(100))
    rates = site.rates("yard", "roof")
    assert (np.diff(rates) < 0).all()
    assert rates[-1] > 0
    assert list(site.to_dict()) == ["door", "till"]


def test_the_summary_gives_rates_walking_times_and_overlaps():
    summary = shop(about_40_s(100)).summary()
    shares = [(each["new_per_hour"], each["returning_share"]) for each in summary["cameras"]]
    assert shares == [(200, 0), (0, 1)]
    (route,) = summary["routes"]
    assert [route[key] for key in ("from", "to", "walks", "overlap")] == [
        "door",
        "till",
        100,
        False,
    ]
    assert [route["low_s"], route["median_s"], route["high_s"]] == pytest.approx([37, 40, 43], 0.06)
    assert shop([-3, -1, 0, 2]).summary()["routes"][0]["overlap"]
