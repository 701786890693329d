from functools import cache

import cv2
import numpy as np
import pytest

from lssl_edge.detection.detector import Detections
from lssl_edge.detection.static_objects import StaticObjectFilter
from lssl_edge.sources.frame import Frame
from tests.clips import read, room, write_video

FPS = 5


@cache
def scene(*centres):
    return room(*((person, centre, 230, 120) for person, centre in enumerate(centres)))


def box(centre):
    return centre - 22, 110, centre + 22, 230


class Told:
    """A detector that knows where everyone is, to within a pixel or two."""

    def __init__(self, centres):
        self._centres, self._rng = centres, np.random.default_rng(0)

    def detect(self, frame):
        boxes = np.reshape([box(x) for x in self._centres[frame.number - 1]], (-1, 4))
        return Detections(boxes + self._rng.normal(0, 1, boxes.shape), np.ones(len(boxes)))


def shown(centres, *, detected=None, live=False, spoil=lambda image, number: image):
    """For each frame, the centres of the boxes that count."""
    images = (spoil(scene(*each), n) for n, each in enumerate(centres))
    frames = [Frame("a", image, n + 1, n / FPS) for n, image in enumerate(images)]
    preview = None if live else iter(frames[: 11 * FPS : 2])
    detector = StaticObjectFilter(Told(detected or centres), preview)
    return [detector.detect(frame).xyxy[:, ::2].mean(axis=1).tolist() for frame in frames]


def dimmed(image, number):
    return cv2.convertScaleAbs(image, alpha=1 - number / 400)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("spoil", [lambda image, _: image, dimmed])
def test_a_dummy_never_counts_though_it_is_found_only_now_and_then(live, spoil):
    centres = [(240,)] * (30 * FPS)
    detected = [each if n % 50 > 20 else () for n, each in enumerate(centres)]
    assert not any(shown(centres, detected=detected, live=live, spoil=spoil))


@pytest.mark.parametrize("wait_s", [1, 12])
def test_someone_who_passes_a_dummy_counts_and_does_not_bring_it_to_life(wait_s):
    walk = [(240, x) for x in range(30, 460, 20)]
    centres = [(240,)] * (wait_s * FPS) + walk + [(240,)] * (12 * FPS)
    for present, counted in zip(centres, shown(centres), strict=True):
        assert counted == pytest.approx(present[1:], abs=12)


@pytest.mark.parametrize(
    "centres",
    [
        pytest.param([240] * (6 * FPS), id="in a very short clip"),
        pytest.param([240] * (8 * FPS) + [*range(240, 440, 10)], id="stands, then leaves"),
        pytest.param([240 + round(3 * np.sin(n / 2)) for n in range(15 * FPS)], id="sways"),
        pytest.param([*range(40, 240, 20)] + [240] * (90 * FPS), id="comes, then stands"),
    ],
)
def test_a_person_counts_in_every_frame(centres):
    assert all(shown([(centre,) for centre in centres]))


def test_someone_who_hides_a_dummy_for_a_while_does_not_bring_it_to_life():
    walk = [*range(30, 240, 20), *[236] * 8, *range(250, 460, 20)]
    centres = [(240,)] * FPS + [(240, x) for x in walk] + [(240,)] * FPS
    detected = [each[-1:] if abs(each[-1] - 240) < 20 else each for each in centres]
    for present, counted in zip(centres, shown(centres, detected=detected, live=True), strict=True):
        assert counted == pytest.approx(present[1:], abs=12)


def test_whoever_is_there_when_a_live_camera_starts_counts_once_they_stir():
    counted = shown([(240,)] * FPS + [(244,)] * (4 * FPS), live=True)
    assert not any(counted[:FPS])
    assert all(counted[2 * FPS :])


@pytest.mark.parametrize(
    ("track", "seconds", "boxes"), [(-1, None, 0), (-1, 4, 4 * FPS), (7, None, 12 * FPS)]
)
def test_a_listed_dummy_is_left_out_and_told_unless_it_has_an_id(tmp_path, track, seconds, boxes):
    video = write_video(tmp_path / "shop.avi", [scene(240)] * (12 * FPS), fps=FPS)
    rows = (f"{n + 1},{track},218,110,44,120,0.9\n" for n in range(12 * FPS))
    (tmp_path / "det.txt").write_text("".join(rows))
    views, news = read(video, detections=tmp_path / "det.txt", seconds=seconds)
    assert sum(len(view.boxes_xyxy) for view in views) == boxes
    assert sum("240,170 is left out as a fixture" in each.message for each in news) == (not boxes)
