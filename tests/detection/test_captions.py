"""A burnt-in clock and logo, on synthetic footage."""

import cv2
import pytest

from lssl_edge.detection.captions import Captions
from tests.clips import grey, kinds, passing, read, room, write_video


def stamped(image, number):
    image = image.copy()
    cv2.rectangle(image, (400, 235), (465, 260), (200, 60, 0), cv2.FILLED)
    cv2.putText(image, f"09:00:{number * 3:02}", (5, 38), 0, 1.3, (0, 255, 255), 4)
    return image


@pytest.mark.parametrize("light", [lambda image: image, grey], ids=["day", "night"])
def test_a_clock_and_a_logo_change_neither_the_light_nor_the_boxes(tmp_path, light):
    def watched(images):
        views, news = read(write_video(tmp_path / "a.avi", images, fps=8))
        return [(view.usable, len(view.boxes_xyxy)) for view in views], kinds(news)

    plain = [light(image) for image in (*[room()] * 8, *passing(2, seconds=2))]
    assert watched(map(stamped, plain, range(99))) == watched(plain)
    assert any(boxes for _, boxes in watched(plain)[0])


def test_a_logo_in_the_middle_can_be_excluded(tmp_path):
    image = cv2.circle(grey(room()), (240, 135), 20, (0, 0, 255), cv2.FILLED)
    path = write_video(tmp_path / "a.avi", [image])
    assert read(path)[0][0].usable
    assert not read(path, exclude="210,105 270,165")[0][0].usable


def test_someone_far_away_counts_once_they_have_walked_and_when_they_stop():
    captions = Captions()
    lefts = [0, 4, 8, 12, 16, 16, 16]
    written = [captions.among([(x, 5, x + 8, 25)], 200)[0] for x in lefts]
    assert written == [True] * 3 + [False] * 4
