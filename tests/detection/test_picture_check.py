"""Two synthetic people cross a room, and their boxes come as other tools write them."""

import warnings

import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from tests.clips import read, room, write_video

FRAMES = range(1, 73)


def figures(frame):
    if frame < 7:
        return []
    return [(0, 6 * frame, 250, 110), (1, 450 - 300 * np.sin(frame / 50), 130, 80)]


def boxes(frame):
    return [[x - tall / 5, y - tall, x + tall / 5, y] for _, x, y, tall in figures(frame)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    images = (room(*figures(frame), phase=0.7 * frame) for frame in FRAMES)
    return write_video(tmp_path_factory.mktemp("room") / "room.avi", images)


@pytest.fixture
def found(video, write):
    """The boxes by frame, from a table of `(its frame, the true frame)` with its pixels changed."""

    def found(frames, pixels=lambda box: box, **options):
        rows = [[own, *pixels(np.array(box))] for own, true in frames for box in boxes(true)]
        table = "frame,x1,y1,x2,y2,id\n" + "".join(",".join(map(str, r)) + ",1\n" for r in rows)
        views, _ = read(video, detections=write(table), **options)
        return {view.frame.number: view.boxes_xyxy for view in views}

    return found


def check(by_frame, frames):
    assert list(by_frame) == list(frames)
    for frame, given in by_frame.items():
        np.testing.assert_allclose(given, np.reshape(boxes(frame), (-1, 4)), atol=1)


def counted(frames, first=1):
    return list(enumerate(frames, first))


def test_right_boxes_are_left_alone(found):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check(found(counted(FRAMES)), FRAMES)


@pytest.mark.parametrize(
    ("frames", "watched", "note"),
    [
        pytest.param(counted(FRAMES, 0), FRAMES, "2, 3, 4", id="from 0"),
        pytest.param(counted(FRAMES, 5001), FRAMES, "-4999, ", id="of a longer video"),
        pytest.param(counted(FRAMES[2::3]), FRAMES[2::3], "3, 6, 9", id="a stride"),
        pytest.param(counted(np.arange(1, 72.5, 0.5)), FRAMES, "1, 1.5, 2", id="twice the rate"),
        pytest.param([(n, n) for n in FRAMES[::4]], FRAMES[::4], "one frame in 4", id="a step"),
    ],
)
def test_boxes_on_other_frames_reach_their_own(found, frames, watched, note):
    with pytest.warns(UserWarning) as notes:  # noqa: PT030 - a stride gives two
        check(found(frames), watched)
    assert note in str(notes[0].message)


@pytest.mark.parametrize(
    ("pixels", "note"),
    [
        (lambda box: box * 4, "1920x1080 picture"),
        (lambda box: box * 320 / [480, 270, 480, 270], "320x320 picture"),
        (lambda box: box * 4 / 3 + [0, 140, 0, 140], "640x640 letterbox"),
    ],
)
def test_boxes_of_another_size_are_scaled(found, pixels, note):
    with pytest.warns(UserWarning, match=note):
        check(found(counted(FRAMES), pixels), FRAMES)


def test_thinned_frames_are_among_those_that_have_boxes(found):
    with pytest.warns(UserWarning, match="one frame in 4"):
        assert all(n % 4 == 3 for n in found([(n, n) for n in FRAMES[2::4]], fps=2))


def test_boxes_that_fit_nothing_are_refused_until_the_user_says_how_they_do(found):
    frames, narrow = counted(FRAMES), lambda box: box * [0.9, 0.2, 0.9, 0.2]
    with pytest.raises(InputError, match=r"do not fit the video.*--box-size"):
        found(frames, narrow)
    check(found(frames, narrow, box_size="432x54"), FRAMES)
    assert found(frames, narrow, box_frames=1)[10][0] == pytest.approx(
        narrow(np.array(boxes(10)[0]))
    )


def test_boxes_after_the_last_frame_are_told(found):
    with pytest.warns(UserWarning, match="after the video's frames are left out: 4"):
        check(found(counted(range(1, 75))), FRAMES)
