from lssl_edge.apps.watching.summary import SummaryBuilder
from lssl_edge.identity.results import Event
from lssl_edge.identity.window import SETTLE_S


def sightings_by_person(*events):
    builder = SummaryBuilder(lambda person: person)
    for event in events:
        builder.add(event)
    return {visitor.person: visitor.sightings for visitor in builder.summary(0).people}


def about(kind, start_s, track, person, camera="door"):
    return Event(kind, start_s + 5, camera, track, person, start_s=start_s)


def test_a_sighting_can_be_revised_however_many_have_come_since():
    others = [about("left", SETTLE_S * track / 20_000, track, 2) for track in range(2, 10_002)]
    events = about("left", 0, 1, 1), *others, about("revised", 0, 1, 3)
    assert sightings_by_person(*events) == {3: 1, 2: 10_000}


def test_another_cameras_clock_settles_nothing():
    events = about("left", 0, 1, 1), about("left", 1e9, 2, 2, "till"), about("revised", 0, 1, 3)
    assert sightings_by_person(*events) == {3: 1, 2: 1}


def test_settled_sightings_are_counted_and_those_of_earlier_runs_are_not():
    days = [about("left", 86_400 * day, day + 1, 1) for day in range(3)]
    assert sightings_by_person(*days, about("revised", 0, None, 2)) == {1: 3}
