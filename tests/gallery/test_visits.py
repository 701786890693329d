import time
from dataclasses import astuple
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lssl_edge.base.times import DAY_S, iso_time
from lssl_edge.gallery import Gallery, VisitCounts
from tests.gallery.people import (
    MATCHER,
    arrive,
    crop,
    see,
)

UTC = timezone.utc
MONDAY = datetime(2025, 3, 3, tzinfo=UTC).timestamp()
HOUR = 3600.0


@pytest.fixture
def shop(gallery):
    first = arrive(gallery, 1, MONDAY + 9 * HOUR, 60)
    see(gallery, first, MONDAY + 9 * HOUR + 180, 60, "till")  # the same visit, of 240 s
    see(gallery, first, MONDAY + 15 * HOUR, 30)
    see(gallery, first, MONDAY + 33 * HOUR, 100)
    arrive(gallery, 2, MONDAY + 9.5 * HOUR, 90)
    see(gallery, gallery.enroll("Staff", [crop(3)]), MONDAY + 8 * HOUR, 1000)
    see(gallery, None, MONDAY + 23 * HOUR, 10)
    see(gallery, None, MONDAY + 23 * HOUR + 11, 10)  # a broken track
    see(gallery, None, MONDAY + 23 * HOUR + 5, 3)  # someone beside them
    return gallery


@pytest.mark.parametrize("expired", [False, True])
def test_a_shop_worked_out_by_hand(shop, expired):
    if expired:
        shop.set_retention(DAY_S)
        assert [person.name for person in shop.people()] == ["Staff"]
        assert shop.sightings() == []
    days = shop.visits(zone=UTC, staff=False)
    assert days.rows == [
        VisitCounts(MONDAY, visitors=2, visits=3, returns=1, mean_dwell_s=120, unmatched=2),
        VisitCounts(MONDAY + DAY_S, visitors=1, visits=1, returns=1, mean_dwell_s=100, unmatched=0),
    ]
    assert days.total == VisitCounts(None, 2, 4, 2, 115, 2)
    assert shop.visits(zone=UTC).total == VisitCounts(None, 3, 5, 2, 292, 2)
    hours = shop.visits("hour", zone=UTC, since_s=MONDAY + 9 * HOUR, until_s=MONDAY + 16 * HOUR)
    assert hours.rows == [
        VisitCounts(MONDAY + 9 * HOUR, 2, 2, 0, 165, 0),
        VisitCounts(MONDAY + 15 * HOUR, 1, 1, 1, 30, 0),
    ]
    assert shop.visits(since_s=MONDAY + DAY_S).total == VisitCounts(None, 1, 1, 1, 100, 0)


def test_the_gap_decides_where_a_visit_ends(shop):
    assert [shop.visits(staff=False, gap_s=gap).total.visits for gap in (60, 6 * HOUR)] == [5, 3]


def test_days_and_hours_follow_the_clock_through_its_change(gallery):
    paris = ZoneInfo("Europe/Paris")
    midnight_utc = datetime(2025, 10, 26, tzinfo=UTC).timestamp()  # 03:00 became 02:00 at 01:00 UTC
    for who, hours in enumerate([-1.9, 0.9, 1.5, 22.9, 23.1], 1):
        arrive(gallery, who, midnight_utc + hours * HOUR, 600)
    days, hours = (gallery.visits(by, zone=paris).rows for by in ("day", "hour"))
    assert [(iso_time(row.start_s, paris), row.visitors) for row in days] == [
        ("2025-10-26T00:00:00+02:00", 4),
        ("2025-10-27T00:00:00+01:00", 1),
    ]
    assert [(iso_time(row.start_s, paris), row.mean_dwell_s) for row in hours[1:3]] == [
        ("2025-10-26T02:00:00+02:00", 600),
        ("2025-10-26T02:00:00+01:00", 600),
    ]


SIGHTINGS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 240).map(lambda n: n * 100), st.integers(0, 900)),
    max_size=25,
)


@given(SIGHTINGS, st.lists(st.integers(0, 26_000), max_size=3), st.integers(0, 24))
def test_counts_are_those_of_the_people_whatever_has_expired(sightings, cutoffs, quarter):
    since_s, kathmandu = MONDAY + 900 * quarter, ZoneInfo("Asia/Kathmandu")
    with Gallery(None, MATCHER) as gallery:
        people, ends, came = {0: None}, {}, set()
        for who, start, seconds in sorted(sightings, key=lambda sighting: sighting[1]):
            if who in people:
                see(gallery, people[who], MONDAY + start, seconds)
            else:
                people[who] = arrive(gallery, who, MONDAY + start, seconds)
            if who and start - ends.get(who, -1000) > 300 and MONDAY + start >= since_s:
                came.add(who)
            ends[who] = max(ends.get(who, 0), start + seconds)
        expected = gallery.visits("hour", since_s=since_s, zone=kathmandu)
        assert expected.total.visitors == len(came)
        for cutoff in sorted(cutoffs):
            gallery.set_retention(time.time() - MONDAY - cutoff)
            report = gallery.visits("hour", since_s=since_s, zone=kathmandu)
            assert list(map(astuple, report.rows)) == list(map(astuple, expected.rows))
            assert report.total == expected.total
