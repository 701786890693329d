import threading

import cv2
import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_BOXES_PER_FRAME
from lssl_edge.detection.footage import read_footage
from tests.clips import grey, kinds, passing, read, room, write_numbered, write_video

pytestmark = pytest.mark.filterwarnings("ignore:.*boxes that lie outside")


@pytest.fixture
def clip(tmp_path):
    return write_numbered(tmp_path / "door.avi", 4)


@pytest.fixture
def listed(tmp_path):
    rows = [
        "3,-1,150,50,60,80,0.9",
        "1,-1,10,10,20,40,0.9",
        "1,-1,120,10,20,40,0.2",
        "4,-1,900,0,9,9,1",
    ]
    (tmp_path / "det.txt").write_text("\n".join(rows))
    return tmp_path / "det.txt"


def boxes(views):
    return [view.boxes_xyxy.tolist() for view in views]


def test_listed_boxes_reach_their_frames_clipped(clip, listed):
    views, _ = read(clip, detections=listed, min_score=0.5)
    assert boxes(views) == [[[10, 10, 30, 50]], [], [[150, 50, 192, 96]], []]


def test_listed_boxes_keep_their_frames_when_frames_are_thinned(clip, listed):
    assert boxes(read(clip, detections=listed, fps=5)[0])[1] == [[150, 50, 192, 96]]


@pytest.mark.parametrize("zone", ["100,0 192,0 192,96 100,96", "(100, 0); (192, 96)", "0.5,0 1,1"])
def test_a_zone_keeps_those_who_stand_in_it(clip, listed, zone):
    views, _ = read(clip, detections=listed, zone=zone)
    assert boxes(views) == [[[120, 10, 140, 50]], [], [[150, 50, 192, 96]], []]


def test_a_zone_limits_only_the_camera_that_it_names(clip, listed):
    views, _ = read(f"a={clip}", f"b={clip}", detections=[listed] * 2, zone="b=0,0 60,96")
    assert [(view.frame.camera, len(view.boxes_xyxy)) for view in views[:2]] == [("a", 2), ("b", 1)]


@pytest.mark.parametrize("area", ["100,40 192,96", "118,0 142,46"], ids=["feet", "most of it"])
def test_an_excluded_area_drops_those_in_it_for_every_camera(clip, listed, area):
    views, _ = read(f"a={clip}", f"b={clip}", detections=[listed] * 2, exclude=area)
    assert boxes(views[:2]) == [[[10, 10, 30, 50]]] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"zone": "1,2 3"}, "not a polygon"),
        ({"zone": "nan,0 5,5"}, "not a polygon"),
        ({"zone": "0,0 5,5 9,9"}, "no area"),
        ({"zone": "500,0 900,50"}, "outside the 192x96 picture"),
        ({"zone": "till=0,0 9,9"}, "does not name one of the cameras"),
        ({"exclude": "1,2 3"}, "--exclude 1,2 3: is not a polygon"),
        ({"exclude": "0,0 1,1"}, "covers all"),
        ({"fps": 0}, "--fps"),
        ({"seconds": float("nan")}, "--seconds"),
        ({"detections": "gone.txt"}, "gone.txt"),
        ({"detections": "a.txt", "detector": "b.onnx"}, "Leave one out"),
        ({"box_size": "640x360"}, "are for --detections"),
        ({"detections": "a.txt", "box_size": "small"}, "--box-size small"),
        ({"detections": "a.txt", "box_frames": "1,0"}, "--box-frames 1,0"),
        ({"detector": "gone.onnx"}, "gone.onnx"),
    ],
)
def test_a_wrong_option_is_refused(clip, options, cause):
    with pytest.raises(InputError, match=cause):
        read(clip, **options)


def test_too_many_boxes_in_a_frame_are_refused(clip, listed):
    listed.write_text("1,-1,5,5,5,5\n" * (MAX_BOXES_PER_FRAME + 1))
    with pytest.raises(InputError, match="limit"):
        read(clip, detections=listed)


def test_reading_ends_when_it_is_asked_to(clip):
    stop = threading.Event()
    assert len([stop.set() for _ in read_footage([clip], stop=stop)]) == 1


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.8, 0.55, 0.7)])
def test_night_is_noticed_and_people_are_still_found(tmp_path, tint):
    day = list(passing(2))
    night = [cv2.convertScaleAbs(grey(image) * tint) for image in day]
    views, news = read(write_video(tmp_path / "night.avi", day + night + day, fps=8))
    before, during, after = (views[n * len(day) : (n + 1) * len(day)] for n in range(3))
    assert [kind for kind in kinds(news) if kind != "light"] == ["night", "day", "ended"]
    assert all(view.usable for view in before + after[10:])
    assert not any(view.usable for view in during)
    assert [len(part[14].boxes_xyxy) for part in (before, during, after)] == [1, 1, 1]


def test_a_lamp_that_is_switched_on_is_nobody_and_spoils_colours_for_a_moment(tmp_path):
    lamp = np.linspace(0.25, 0.6, 480)[:, None]
    images = [cv2.convertScaleAbs(room() * lamp)] * 5 + [room()] * 12
    views, news = read(write_video(tmp_path / "lamp.avi", images, fps=8))
    assert kinds(news) == ["light", "ended"]
    assert not any(len(view.boxes_xyxy) for view in views)
    assert [view.usable for view in views] == [True] * 5 + [False] * 8 + [True] * 4
