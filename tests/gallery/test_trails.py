import numpy as np
import pytest

from lssl_edge.gallery.trails import Trails

UPWARDS = np.array([[0.5, 0.9], [0.5, 0.4]])  # so that inwards is to the picture's right
RIGHT_HALF = np.array([[0.5, 0], [1, 0], [1, 1], [0.5, 1]])


def path(start_s, *xs, y=0.6):
    """A second from each x to the next, for someone 0.3 tall."""
    times_s = np.arange(0, len(xs) - 0.9, 0.25)
    x = np.interp(times_s, range(len(xs)), xs)
    return np.column_stack([start_s + times_s, x, y + 0 * x, 0.3 + 0 * x])


def trails(*paths, owners=None):
    lengths = np.array([len(each) for each in paths])
    return Trails.of(np.concatenate(paths), lengths, np.array(owners or [0] * len(paths)), 1.0)


def crossings(*paths, **options):
    return trails(*paths, **options).crossings(UPWARDS)[2].tolist()


@pytest.mark.parametrize(
    ("xs", "expected"),
    [
        ((0.2, 0.8), [True]),
        ((0.8, 0.2), [False]),
        ((0.2, 0.8, 0.2, 0.8), [True, False, True]),
        ((0.2, 0.53, 0.47, 0.53, 0.47, 0.8), [True]),
        ((0.2, 0.53, 0.47, 0.53, 0.2), []),
        ((0.49, 0.51, 0.49, 0.51), []),
        ((0.2, 0.51), [True]),
        ((0.49, 0.8), [True]),
        ((0.2, 0.49), []),
    ],
)
def test_a_crossing_counts_once_however_someone_dithers(xs, expected):
    assert crossings(path(0, *xs)) == expected


def test_only_the_drawn_segment_counts():
    assert crossings(path(0, 0.2, 0.8, y=0.95)) == []
    back_round_its_end = np.r_[path(0, 0.2, 0.8), path(2, 0.8, 0.2, y=0.3), path(4, 0.2, 0.8)]
    assert crossings(back_round_its_end) == [True, True]


def test_a_crossing_has_its_owner_and_its_moment():
    both = trails(path(0, 0.2, 0.4), path(7, 0.8, 0.4), owners=[0, 1])
    owner, time_s, _ = both.crossings(UPWARDS)
    assert (owner.tolist(), time_s.tolist()) == ([1], [pytest.approx(7.75)])


def test_a_crossing_while_hidden_counts_but_one_after_leaving_does_not():
    assert crossings(path(0, 0.2, 0.4), path(3, 0.6, 0.8)) == [True]
    assert crossings(path(0, 0.2, 0.4), path(30, 0.6, 0.8)) == []
    assert crossings(path(0, 0.2, 0.4), path(3, 0.6, 0.8), owners=[0, 1]) == []
    assert crossings(path(0, 0.2, 0.8), path(6, 0.2, 0.8)) == [True, True]


def test_a_trail_that_goes_on_has_not_crossed_until_it_is_clear_of_the_line():
    assert trails(path(0, 0.2, 0.51)).crossings(UPWARDS, has_ended=False)[0].size == 0


def test_a_stay_counts_time_hidden_in_an_area_but_not_time_away():
    def inside_s(*paths):
        return trails(*paths).seconds_inside(RIGHT_HALF, 1)[0]

    assert inside_s(path(0, 0.2, 0.82, 0.82, 0.1, 0.1, 0.8)) == pytest.approx(2.5, abs=0.3)
    assert inside_s(path(0, 0.7, 0.7), path(8, 0.7, 0.7)) == pytest.approx(9)
    assert inside_s(path(0, 0.7, 0.99), path(8, 0.99, 0.7)) == pytest.approx(2)
    assert inside_s(path(0, 0.7, 0.8, y=1.02)) == pytest.approx(1)
