"""Lines, areas, cameras and roles in the reports."""

import time
from datetime import timezone

import numpy as np
import pytest

from lssl_edge import InputError
from lssl_edge.gallery.storage import codec, places
from tests.gallery.people import crop, device, see, sync, walk

T = 1_740_992_400.0  # 2025-03-03 09:00 UTC
IN, OUT, PAST = [(0.1, 0.6), (0.9, 0.6)], [(0.9, 0.6), (0.1, 0.6)], [(0.1, 0.6), (0.3, 0.6)]
UTC = {"zone": timezone.utc}


@pytest.fixture
def shop(gallery):
    """Ann, who is staff, stays for an hour. One visitor comes twice, and one does not enter."""
    gallery.pictures.note_frame("door", T, np.zeros((200, 400, 3), np.uint8), {}, usable=True)
    ann = gallery.enroll("Ann", [crop(1)])
    walk(gallery, ann, T, IN)
    for minute in range(2, 62, 2):
        walk(gallery, ann, T + 60 * minute, PAST, "till")
    walk(gallery, ann, T + 3700, OUT)
    visitor = walk(gallery, 0, T + 100, IN)
    walk(gallery, visitor, T + 200, OUT)
    walk(gallery, visitor, T + 4 * 3600, IN)
    walk(gallery, 0, T + 300, PAST)
    walk(gallery, None, T + 400, IN)
    gallery.line("way in", "door", "200,200 200,0")
    gallery.area("inside", "door", "0.5,0 1,1")
    return gallery


def figures(gallery, by="hour", **options):
    """Each row's values, without its start."""
    return [list(row.values())[1:] for row in gallery.visits(by, **UTC, **options).as_rows(None)]


def test_a_line_drawn_later_counts_crossings_when_they_happened(shop):
    assert figures(shop, line="way in") == [
        [2, 2, 0, 1910.0, 1, 3, 1],
        [0, 0, 0, None, 0, 0, 1],
        [1, 1, 1, 10.0, 0, 1, 0],
        [2, 3, 1, 1276.7, 1, 4, 2],
    ]
    assert figures(shop, line="way in", staff=False)[-1] == [1, 2, 1, 60.0, 1, 3, 1]
    assert figures(shop, line="way in", since_s=T + 3600, until_s=T + 7200)[-1][-2:] == [0, 1]


def test_an_area_counts_those_who_entered_and_their_time_inside(shop):
    total = shop.visits(area="inside", staff=False).total
    assert (total.visitors, total.visits, total.crossed_in) == (1, 2, None)
    assert total.mean_dwell_s == pytest.approx(7.5, abs=0.3)


def test_a_camera_counts_the_time_that_was_not_spent_before_another(shop):
    assert figures(shop, camera="till")[-1] == [1, 1, 0, 3490.0, 0]
    assert figures(shop, camera="door", until_s=T + 60)[-1] == [1, 1, 0, 20.0, 0]


@pytest.mark.parametrize("cutoff_s", [T + 2 * 3600, T + 9 * 3600])
def test_retention_keeps_every_total(shop, cutoff_s):
    def reports():
        places = {"line": "way in"}, {"area": "inside"}, {"camera": "door"}, {"camera": "till"}
        return [figures(shop, staff=staff, **each) for each in places for staff in (True, False)]

    shop.footage.begin("till", "monday", T, 60)
    shop.footage.note_frame("till", T, crop(1))
    before = reports()
    shop.set_retention(time.time() - cutoff_s)
    assert len(shop.sightings()) <= 1
    assert reports() == before


def test_what_expired_before_a_line_was_drawn_is_unknown(shop):
    shop.set_retention(time.time() - T - 2 * 3600)
    shop.line("later", "door", "200,200 200,0")
    assert figures(shop, line="later") == [[None] * 7, [1, 1, 1, 10.0, 0, 1, 0], [None] * 7]
    assert shop.visits(line="later", since_s=T + 7200).total.crossed_in == 1


def test_a_sighting_without_a_path_makes_its_hour_unknown(shop):
    see(shop, None, T + 2 * 3600)
    assert [row[0] for row in figures(shop, area="inside")] == [2, None, 1, None]


def test_empty_hours_get_rows_when_asked(shop):
    assert [row[1] for row in figures(shop, empty=True)] == [3, 0, 0, 0, 1, 4]
    assert len(figures(shop, empty=True, since_s=T - 3600, until_s=T + 6 * 3600)) == 8
    assert figures(shop, "day", empty=True, since_s=0.0, until_s=86400.0)[0] == [0, 0, 0, None, 0]
    assert len(figures(shop, empty=True, since_s=time.time() - 7200)) in (4, 5)
    with pytest.raises(InputError, match="limit"):
        shop.visits("hour", empty=True, since_s=0.0)


def test_a_role_overrules_a_name_and_can_be_undone(shop):
    def visitors():
        return shop.visits(staff=False).total.visitors

    assert (visitors(), shop.role("Ann", "visitor"), visitors()) == (2, 1, 3)
    assert (shop.role(2, "staff"), visitors()) == (2, 2)
    shop.undo()
    assert [person.role for person in shop.people()] == ["visitor"] * 3
    shop.enroll("Bo", [crop(2)], "visitor")
    assert shop.people()[-1].role == "visitor"


def test_a_merge_keeps_the_role_that_goes_with_the_name(shop):
    shop.role("Ann", "visitor")
    shop.role(2, "staff")
    device(shop).follower.merge(1, 2)
    sync(shop)
    assert len(shop.people()) == 3, "revision never joins staff and a visitor"
    shop.merge(2, "Ann")
    assert (shop.people()[0].name, shop.people()[0].role) == ("Ann", "visitor")
    shop.undo()
    assert [person.role for person in shop.people()] == ["visitor", "staff", "visitor"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g: g.line("a", "dor", "1,2 3,4"), "no camera 'dor'. Did you mean 'door'"),
        (lambda g: g.line("a", "door", "1,2 3,4 5,6"), "line 'a' .* two different points"),
        (lambda g: g.line("a", "door", "1,2 1,2"), "two different points"),
        (lambda g: g.line("a", "door", "1,2 nan,4"), "is not a line"),
        (lambda g: g.line("a", "door", "500,2 600,100"), "outside the 400x200 picture"),
        (lambda g: g.area("a", "door", "1,1 2,2 3,3"), "area 'a' .* has no area"),
        (lambda g: g.line("a", "door", "0.5,0 0.5,1.01"), "share above 1"),
        (lambda g: g.area(" ", "door", "1,1 20,20"), "cannot be a name"),
        (lambda g: g.visits(line="inside"), "no line 'inside'. It has 'way in'"),
        (lambda g: g.visits(camera="yard"), "no camera 'yard'"),
        (lambda g: g.visits(line="way in", area="inside"), "Give one"),
        (lambda g: g.remove_place("area", "till"), "no area 'till'"),
        (lambda g: g.role("Ann", "boss"), "'boss' is not a role"),
    ],
)
@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_mistake_is_refused_by_name(shop, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(shop)
    assert len(shop.places()) == 2


def test_a_camera_loop_hears_of_places_from_another_process(shop, open_gallery):
    open_gallery().remove_place("area", "inside")
    sync(shop)
    assert [place.name for place in shop.followed_places] == ["way in"]


def test_the_heat_map_holds_the_seconds_of_the_paths(shop):
    heat = shop.heat("door", (2, 2), T, T + 3600, staff=False)
    np.testing.assert_allclose(heat, [[0, 0], [25, 15]], atol=0.5)


def test_a_cameras_picture_shows_nobody_whether_detected_or_not(gallery):
    for step in range(20):
        frame = np.full((120, 240, 3), 40, np.uint8)
        frame[30:90, 20:40] = frame[30:90, 80 + 7 * step : 90 + 7 * step] = 255
        boxes = {1: np.array([20.0, 30, 40, 90])} if step % 3 == 0 else {}
        gallery.pictures.note_frame("door", T + step / 2, frame, boxes, usable=True)
    gallery.pictures.save("door")
    picture = codec.decode_crop(gallery.ask(lambda db: places.picture(db, "door")), "")
    assert picture.shape == frame.shape
    assert (picture.max() < 150, np.median(picture)) == (True, 40)
