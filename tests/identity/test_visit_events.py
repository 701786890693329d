"""`arrived`, `departed` and `crossed`."""

import pytest

from lssl_edge import Gallery, Reidentifier
from tests.stage import Stage, photo


def told(stage, *kinds):
    return [event for event in stage.events if event.kind in kinds]


def visits(stage):
    return [(e.kind, e.name or e.person, e.camera) for e in told(stage, "arrived", "departed")]


def test_a_visit_of_many_sightings_arrives_and_departs_once():
    with Reidentifier("starter") as reidentifier:
        stage = Stage(reidentifier)
        reidentifier.gallery.enroll("Ann", [photo(0)], "visitor")
        for camera in ("door", "till", "door", "till"):
            stage.walk(0, camera=camera)
        assert visits(stage) == [("arrived", "Ann", "door")]
        stage.wait(301)
        stage.walk(0)
        stage.events += reidentifier.end().events
    assert [each[::2] for each in visits(stage)] == [
        *[("arrived", "door"), ("departed", "till")],
        *[("arrived", "door"), ("departed", "door")],
    ]
    arrived, departed = told(stage, "arrived", "departed")[:2]
    assert (arrived.role, departed.start_s) == ("visitor", arrived.time_s)
    assert departed.time_s - departed.start_s == pytest.approx(26.8, abs=0.3)


@pytest.mark.parametrize(("after_s", "names"), [(0, ["Ann"]), (20, [None, "Ann"])])
def test_a_name_that_comes_later_is_announced_with_its_camera(after_s, names):
    with Reidentifier("starter") as reidentifier:
        stage, gallery = Stage(reidentifier), reidentifier.gallery
        gallery.enroll("Ann", [photo(3)])
        stranger = stage.walk(0)[0].person
        stage.wait(after_s)
        gallery.merge("Ann", stranger)
        stage.wait(1)
        stage.events += reidentifier.end().events
    assert [event.name for event in told(stage, "arrived")] == names
    assert told(stage, "arrived")[-1].previous == (stranger if after_s else None)
    assert visits(stage)[-2:] == [("arrived", "Ann", "door"), ("departed", "Ann", "door")]


def test_two_devices_announce_one_visit_once(tmp_path):
    with Reidentifier("starter", tmp_path / "a.db") as one:
        with Reidentifier("starter", tmp_path / "a.db") as other:
            door, till = Stage(one), Stage(other)
            door.walk(0)
            one.gallery.people()  # which delivers what waits
            till.time_s = door.time_s
            till.walk(0, camera="till")
            till.events += other.end().events
        door.events += one.end().events
    assert visits(door) + visits(till) == [("arrived", 1, "door"), ("departed", 1, "till")]
    assert told(till, "departed")[0].start_s == told(door, "arrived")[0].time_s


def test_someone_forgotten_does_not_depart():
    with Reidentifier("starter") as reidentifier:
        stage = Stage(reidentifier)
        reidentifier.gallery.forget(stage.walk(0)[0].person)
        stage.wait(400)
    assert visits(stage) == [("arrived", 1, "door")]


@pytest.mark.parametrize("grey", [False, True])
def test_crossings_are_told_as_the_report_counts_them(tmp_path, grey):
    def there_and_back(t):
        return [] if 2.2 < t < 3.6 else [(0, 350 - 50 * abs(t - 6), 230, 120)]

    with Reidentifier("starter", tmp_path / "a.db") as reidentifier:
        stage = Stage(reidentifier)
        stage.wait(1)
        reidentifier.gallery.line("way in", "door", "200,260 200,100")
        began_s = stage.time_s
        stage.play(there_and_back, 12, grey=grey)
        stage.wait(5)
    crossed = told(stage, "crossed")
    assert [(e.line, e.direction) for e in crossed] == [("way in", "in"), ("way in", "out")]
    assert [e.time_s - began_s for e in crossed] == pytest.approx([3.2, 9.2], abs=0.1)
    assert {(e.person, e.role) for e in crossed} == {(None, None) if grey else (1, "visitor")}
    with Gallery(tmp_path / "a.db") as gallery:
        total = gallery.visits(line="way in").total
    assert (total.crossed_in, total.crossed_out) == (1, 1)


@pytest.mark.parametrize("erase", [lambda g: g.forget(2), lambda g: g.set_retention(60)])
def test_erased_footage_still_shows_enrolled_people_and_stores_nothing(tmp_path, erase):
    with Reidentifier("starter", tmp_path / "a.db") as reidentifier:
        Stage(reidentifier).walk(0, 1)
    with Gallery(tmp_path / "a.db") as gallery:
        gallery.rename(1, "Ann")
        erase(gallery)
        before = gallery.sightings(), gallery.visits()
    with Reidentifier("starter", tmp_path / "a.db", known_only=True) as reidentifier:
        assert [each.name for each in Stage(reidentifier).walk(0, 1)] == ["Ann", None]
        assert (reidentifier.gallery.sightings(), reidentifier.gallery.visits()) == before


def crossed_and_counted(figures_at, seconds, **options):
    with Reidentifier("starter") as reidentifier:
        stage = Stage(reidentifier)
        stage.wait(1)
        reidentifier.gallery.line("way in", "door", "240,269 240,100")
        stage.play(figures_at, seconds, **options)
        stage.wait(5)
        total = reidentifier.gallery.visits(line="way in").total
    return sorted(e.direction for e in told(stage, "crossed")), (
        total.crossed_in,
        total.crossed_out,
    )


def test_two_who_are_hidden_as_they_cross_at_night_both_count():
    def passing(t):
        return [] if 3.2 < t < 4.8 else [(0, 40 + 50 * t, 200, 120), (1, 440 - 50 * t, 255, 120)]

    assert crossed_and_counted(passing, 8, grey=True) == (["in", "out"], (1, 1))


@pytest.mark.parametrize(
    ("way", "expected"), [(1, (["in"], (1, 0))), (-1, (["in", "out"], (0, 0)))]
)
def test_events_stay_balanced_for_someone_who_vanishes_on_the_line(way, expected):
    def walking(t):
        x = min(95 + 50 * t, 245) if t < 4 else 235 + way * 50 * (t - 9)
        return [] if 4 <= t < 9 else [(0, x, 230, 120)]

    assert crossed_and_counted(walking, 12) == expected


@pytest.mark.parametrize(("away_s", "count"), [(294.5, 1), (297, 2)])
def test_events_and_the_report_agree_on_where_a_visit_ends(away_s, count):
    with Reidentifier("starter") as reidentifier:
        stage = Stage(reidentifier)
        stage.walk(0), stage.wait(away_s), stage.walk(0)
        stage.events += reidentifier.end().events
        assert reidentifier.gallery.visits().total.visits == count
    assert [kind for kind, *_ in visits(stage)] == ["arrived", "departed"] * count
