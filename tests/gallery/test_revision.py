"""What automatic revision may do, and that it never overrules a user."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from lssl_edge.gallery import Gallery, Person
from tests.gallery.people import (
    MATCHER,
    device,
    give,
    move,
    recognised,
    seen,
    stay,
    sync,
    whose,
)

T = 1_750_000_000.0


@pytest.fixture
def mixed(gallery):
    """Person 1 has sightings 11 and 12 of one pattern and 13 of another, which is person 2's."""
    stay(gallery, 1, None, 11, T), stay(gallery, 1, 1, 12, T + 100)
    stay(gallery, 2, 1, 13, T + 200), stay(gallery, 2, None, 21, T + 300)
    sync(gallery)
    return gallery


@pytest.mark.parametrize(("person", "expected"), [(2, 2), (None, 3)])
def test_a_move_mends_both_people(mixed, open_gallery, person, expected):
    other = device(open_gallery())
    assert move(mixed, 13, person) == move(mixed, 13, expected) == expected
    assert (recognised(mixed, 1), recognised(mixed, 2)) == ([1], sorted({2, expected}))
    assert mixed.people()[0] == Person(1, None, T, T + 110, 2)
    assert mixed.people()[expected - 1].first_s == T + 200
    assert [(held.key, held.person) for held in other.sync().held] == [(13, expected)]


def test_whoever_loses_their_last_sighting_is_merged_into_its_person(mixed):
    move(mixed, 21, 1)
    assert (sync(mixed).merged, len(mixed), mixed.find(2)) == ({2: 1}, 1, 1)


def test_nobody_is_merged_away_who_gains_a_sighting_at_the_same_time(mixed):
    move(mixed, 21, 1), move(mixed, 13, 2)
    assert (sync(mixed).merged, whose(mixed)) == ({}, {11: 1, 12: 1, 13: 2, 21: 1})


@pytest.mark.parametrize(
    "say",
    [
        lambda user: user.confirm(13),
        lambda user: user.rename(1, "Ann"),
        lambda user: user.differ(1, 2),
        lambda user: user.dismiss(1),
    ],
)
def test_a_move_does_not_overrule_a_user_of_whom_it_has_not_heard(mixed, open_gallery, say):
    say(open_gallery(None))
    move(mixed, 13, 2)
    assert {held.key: held.person for held in sync(mixed).held}[13] == 1
    assert [each.key for each in mixed.sightings(1)] == [11, 12, 13]


def test_a_sighting_that_becomes_nobodys_keeps_no_crop(mixed):
    give(mixed, seen(2, None, T + 200, key=13))
    assert sync(mixed).gone == [13]
    assert [each.key for each in mixed.templates()] == [11, 12, 21]
    assert (mixed.people()[0].last_s, mixed.visits().total.unmatched) == (T + 110, 1)
    stay(mixed, 2, 2, 13, T + 200)
    assert [each.key for each in mixed.templates(2)] == [13, 21]


def test_revisions_wait_out_an_outage_and_a_kill(tmp_path):
    with Gallery(path := tmp_path / "people.db", MATCHER) as gallery:
        stay(gallery, 1, None, 11, T)
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN EXCLUSIVE")
            first, second = (stay(gallery, 1, None, key, T + 10 * key) for key in (12, 13))
            move(gallery, 12, 1), device(gallery).follower.merge(1, first)
            stay(gallery, 2, None, 21, T)
            [waiting] = tmp_path.glob("*.jsonl")
            shutil.copytree(tmp_path, killed := tmp_path / "killed")
        for each in (gallery, restarted := Gallery(killed / "people.db", MATCHER)):
            people = [person.id for person in each.people()]
            assert [whose(each)[key] for key in (11, 12, 13, 21)] == [1, *people]
            assert (each.resolve(first), each.resolve(second)) == tuple(people[:2])
        restarted.close()
        assert not waiting.exists()


@pytest.mark.parametrize(
    "say",
    [
        lambda user: user.split(1, [13], to=2),
        lambda user: user.differ(2, 1),
        lambda user: user.dismiss(2),
        lambda user: (user.rename(1, "Ann"), user.rename(2, "Bo")),
    ],
)
def test_a_merge_does_not_overrule_a_user_of_whom_it_has_not_heard(mixed, open_gallery, say):
    say(open_gallery(None))
    (camera := device(mixed).follower).merge(1, 2)
    assert camera.resolve(2) == 1
    assert {held.key: held.person for held in sync(mixed).held}[21] == 2
    assert (camera.resolve(2), mixed.find(2), 2 in camera.people) == (2, 2, True)


def test_people_stay_apart_through_later_merges(mixed):
    mixed.differ(1, 2)
    (camera := device(mixed).follower).merge(stay(mixed, 2, None, 31, T + 400), 2)
    assert (sync(mixed).merged, mixed.apart()) == ({}, {(1, 3)})
    assert {person: own.apart for person, own in camera.people.items()} == {1: {3}, 3: {1}}


def test_a_camera_hears_of_corrections_and_of_their_undoing(mixed, open_gallery):
    def heard():
        changes = {held.key: (held.person, held.certain) for held in sync(mixed).held}
        return changes, device(mixed).follower.people[2].name

    user = open_gallery(None)
    user.split(1, [13], to=2), user.confirm(11), user.rename(2, "Bo")
    assert heard() == ({11: (1, True), 13: (2, True), 21: (2, True)}, "Bo")
    user.undo(), user.undo(), user.undo()
    assert heard() == ({11: (1, False), 13: (1, False), 21: (2, False)}, None)
    move(mixed, 13, 2)
    assert whose(mixed)[13] == 2


def test_an_open_sighting_goes_on_with_the_person_that_a_user_gave_it(mixed, open_gallery):
    open_gallery(None).split(1, [13], to=2)
    stay(mixed, 2, 1, 13, T + 200, seconds=50)
    assert [(s.key, s.end_s) for s in mixed.sightings(2)] == [(13, T + 250), (21, T + 310)]
    assert mixed.people()[0] == Person(1, None, T, T + 110, 2)
    assert recognised(mixed, 1) == [1]
