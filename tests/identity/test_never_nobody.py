"""Odd clocks and odd footage give the right people, or a message that names the cause."""

import warnings

import pytest

from lssl_edge import Reidentifier
from tests.stage import START_S, Stage


class Retimed:
    """Hands each frame on with another time."""

    def __init__(self, reid, clock):
        self.reid, self.clock, self.frames = reid, clock, 0

    def update(self, *arguments, time_s, **options):
        self.frames += 1
        time_s = self.clock(time_s - START_S, self.frames)
        return self.reid.update(*arguments, time_s=time_s, **options)


def three_walks(clock, fps=10):
    """The kinds of announcement for two people, of whom one comes back; and the warnings."""
    with Reidentifier("starter") as reid, warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        stage = Stage(Retimed(reid, clock), fps)
        for person in (0, 1, 0):
            stage.play(lambda t, person=person: [(person, 50 + 40 * t, 230, 120)], 6)
            stage.play(lambda t: [], 6)
        kinds = stage.kinds() + [event.kind for event in reid.end().events]
    return [kind for kind in kinds if kind not in ("left", "arrived", "departed")], [
        str(each.message) for each in told
    ]


@pytest.mark.parametrize(
    ("clock", "cause"),
    [
        (lambda t, frame: 5.0, "constant or rounded"),
        (lambda t, frame: START_S + int(t), "constant or rounded"),
        (lambda t, frame: START_S + t + (0.15 if frame % 2 else -0.1), "out of order"),
    ],
)
def test_a_poor_clock_gives_the_same_people_and_is_named_once(clock, cause):
    kinds, [warning] = three_walks(clock)
    assert kinds == ["new", "new", "returned"]
    assert cause in warning


def test_the_time_of_reading_a_file_is_named():
    _, [warning] = three_walks(lambda t, frame: START_S + frame / 400)
    assert "not time.time()" in warning


def test_milliseconds_since_the_start_are_named():
    _, [warning] = three_walks(lambda t, frame: 1000 * t)
    assert "milliseconds" in warning


@pytest.mark.parametrize("fps", [1, 0.5])
def test_a_slow_camera_finds_its_people(fps):
    assert three_walks(lambda t, frame: START_S + t, fps) == (["new", "new", "returned"], [])


def test_a_camera_that_is_too_slow_is_told_so():
    with Reidentifier("starter") as reid, pytest.warns(UserWarning, match="a frame a second"):
        Stage(reid, fps=0.2).play(lambda t: [(0, 200, 230, 120)], 100)


def test_forty_people_a_second_apart_at_night_are_forty_unmatched_visits():
    def queue(t):
        places = [(person, 40 + 100 * (t - person)) for person in range(40)]
        return [(person % 3, x, 230, 120) for person, x in places if 40 <= x <= 440]

    with Reidentifier("starter") as reid:
        stage = Stage(reid)
        stage.play(queue, 44, grey=True)
        stage.wait(5)
        assert stage.kinds() == ["unmatched"] * 40
        assert (len(reid.gallery), len(reid.gallery.sightings())) == (0, 40)


@pytest.mark.parametrize("pause_s", [1, 6])
def test_people_who_each_stand_for_three_seconds_in_mid_picture_are_people(pause_s):
    with Reidentifier("starter") as reid:
        stage = Stage(reid)
        for person in range(6):
            stage.play(lambda t, person=person: [(person, 240, 230, 120)], 3)
            stage.play(lambda t: [], pause_s)
        reid.end()
        assert len(reid.gallery) == 6
