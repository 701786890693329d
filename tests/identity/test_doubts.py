"""The review queue, on people who are synthetic."""

import time

import pytest

from lssl_edge.gallery import Gallery
from lssl_edge.identity import doubts
from lssl_edge.identity.doubts import answer, join, questions
from lssl_edge.model.matcher import Matcher
from tests.gallery import people
from tests.gallery.people import look_of, sync
from tests.stage import photo

START_S = time.time() - 20_000
MATCHER = Matcher("starter")


def stay(gallery, who, person, key, start_s, **options):
    look = None if who is None else look_of([photo(who)], matcher=MATCHER)
    return people.stay(gallery, who, person, key, start_s, look=look, **options)


@pytest.fixture
def crowd(tmp_path):
    """Persons 1 to 8 have two sightings each, under the keys 10, 11, 20, 21 and so on."""
    with Gallery(tmp_path / "people.db", MATCHER) as gallery:
        for who in range(1, 9):
            stay(gallery, who, None, 10 * who, START_S + 100 * who)
            stay(gallery, who, who, 10 * who + 1, START_S + 100 * who + 50)
        yield gallery


def asked(gallery):
    likely = (each for each in questions(gallery) if each.doubt > 0.5)
    return [(each.person, each.other, each.sighting) for each in likely]


@pytest.mark.parametrize("same", [True, False])
def test_doubles_and_misfits_are_asked_about_once_and_the_longest_first(crowd, same):
    assert asked(crowd) == []
    stay(crowd, 1, None, 100, START_S + 2000, seconds=3)
    stay(crowd, 2, None, 101, START_S + 3000, seconds=18)
    stay(crowd, 50, 3, 102, START_S + 4000, seconds=9)
    wrong = [(2, 10, None), (3, None, 102), (1, 9, None)]
    assert asked(crowd)[:3] == wrong
    for question in questions(crowd)[:3]:
        answer(crowd, question, same=same)
    assert {(q.person, q.other, q.sighting) for q in questions(crowd)}.isdisjoint(wrong)
    assert len(crowd) == (8 if same else 11)


def test_the_answer_same_confirms_one_sighting_of_each(crowd):
    answer(crowd, doubts.Question(1, 2, None), same=True)
    assert (crowd.find(2), sorted(key // 10 for key in crowd.confirmed())) == (1, [1, 2])


def test_nothing_is_asked_that_the_gallery_already_knows(crowd):
    stay(crowd, 1, None, 100, START_S + 105)  # beside person 1
    crowd.rename(stay(crowd, 2, None, 101, START_S + 3000), "Bea")
    crowd.rename(2, "Ann")
    crowd.dismiss(stay(crowd, 3, None, 102, START_S + 4000))
    elsewhere = stay(crowd, 4, None, 103, START_S + 405, camera="door, from above")
    assert asked(crowd) == [(4, elsewhere, None)]


def test_two_halves_of_a_person_are_asked_about_despite_a_wrong_sighting(crowd):
    double = stay(crowd, 1, None, 100, START_S + 111, seconds=38)
    stay(crowd, None, double, 101, START_S + 152, seconds=3)  # beside person 1
    assert asked(crowd) == [(1, double, None)]


def test_only_the_latest_people_and_those_with_names_are_compared(crowd, monkeypatch):
    monkeypatch.setattr(doubts, "LATEST_SIGHTINGS", 8)
    stay(crowd, 1, None, 100, START_S + 2000)
    crowd.enroll("Bea", [photo(2)])
    stay(crowd, 2, None, 101, START_S + 3000)
    assert asked(crowd) == [(10, 11, None)]


def test_a_merge_keeps_the_named_number_and_a_camera_loop_hears_of_it(crowd):
    crowd.rename(5, "Ann")
    sync(crowd)
    join(crowd, 2, 5)
    join(crowd, 4, 3)
    assert sync(crowd).merged == {2: 5, 4: 3}


def test_a_gallery_of_nobody_or_of_one_has_no_questions():
    with Gallery(None, MATCHER) as gallery:
        assert asked(gallery) == []
        stay(gallery, 1, stay(gallery, 1, None, 1, START_S), 2, START_S + 60)
        assert asked(gallery) == []
