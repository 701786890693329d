import cv2
import numpy as np
import pytest

from lssl_edge.base.boxes import iou
from lssl_edge.detection.detector import Detections
from lssl_edge.detection.network.detector import NetworkDetector
from lssl_edge.sources.frame import Frame

FPS = 25


class RedFinder:
    """Stands for a network: it finds red things that are 20 rows tall in its input."""

    name, size = "red.onnx", (416, 416)

    def __init__(self):
        self.runs, self.blind = 0, False

    def find(self, image_bgr):
        self.runs += 1
        red = cv2.inRange(image_bgr, (0, 0, 100), (30, 30, 255))
        outlines, _ = cv2.findContours(red, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes = np.array([cv2.boundingRect(each) for each in outlines], np.float32).reshape(-1, 4)
        boxes = boxes[(boxes[:, 3] * 416 / max(red.shape) >= 20) & (not self.blind)]
        boxes[:, 2:] += boxes[:, :2]
        return Detections(boxes, np.full(len(boxes), 0.9, np.float32))


def texture(width, height):
    coarse = np.random.default_rng(0).integers(100, 255, (height // 12, width // 12), np.uint8)
    return cv2.resize(coarse, (width, height))


def picture(ground, *boxes):
    image = cv2.cvtColor(ground, cv2.COLOR_GRAY2BGR)
    for left, top, right, bottom in boxes:
        image[top:bottom, left:right] = 0
        image[top:bottom, left:right, 2] = texture(right - left, bottom - top)
    return image


def follow(images, network=None, notify=print):
    detector = NetworkDetector(network or RedFinder(), notify)
    return [
        detector.detect(Frame("a", image, n + 1, n / FPS)).xyxy for n, image in enumerate(images)
    ]


@pytest.mark.parametrize("pan", [0, 3])
def test_a_walker_has_a_box_in_every_frame_from_five_runs_a_second(pan):
    ground, network = texture(900, 360), RedFinder()
    true = [(40 + 6 * n, 100, 100 + 6 * n, 260) for n in range(2 * FPS)]
    images = (picture(ground[:, pan * n :][:, :640], box) for n, box in enumerate(true))
    for box, found in zip(true, follow(images, network), strict=True):
        assert iou(np.array([box]), found).item() > 0.85
    assert network.runs == 10


def test_nothing_is_run_while_only_noise_changes_and_whoever_stands_stays():
    still, network = picture(texture(640, 360), (300, 100, 360, 260)), RedFinder()
    noise = np.random.default_rng(0).integers(0, 12, (7, *still.shape), np.uint8)
    boxes = follow((cv2.add(still, noise[n % 7]) for n in range(6 * FPS)), network)
    assert network.runs == 1
    np.testing.assert_allclose(boxes[-1], [[300, 100, 360, 260]], atol=2)


def test_small_people_far_apart_in_a_large_picture_are_found_as_they_move():
    ground = texture(1920, 1080)
    true = [
        [(x + 2 * n, y, x + 2 * n + 24, y + 60) for x, y in ((90, 80), (1700, 900))]
        for n in range(2 * FPS)
    ]
    boxes = follow(picture(ground, *pair) for pair in true)
    assert not len(boxes[0])
    assert (iou(np.array(true[-1]), boxes[-1]) > 0.8).sum(axis=1).tolist() == [1, 1]


@pytest.mark.parametrize(("height", "reports"), [(160, 1), (14, 0)], ids=["walker", "clock"])
def test_finding_nobody_while_things_move_is_reported_once(height, reports):
    ground, network, news = texture(640, 360), RedFinder(), []
    network.blind = True
    boxes = ((3 * n, 20, 3 * n + 60, 20 + height) for n in range(7 * FPS))
    follow((picture(ground, box) for box in boxes), network, news.append)
    assert ["red.onnx has found nobody" in item.message for item in news] == [True] * reports


def test_a_burnt_in_clock_does_not_run_the_network_and_hides_nobody():
    ground, network = texture(640, 360), RedFinder()
    detector, runs = NetworkDetector(network), []
    for second in range(61):
        image = picture(ground, *[(100, 5, 130, 85)] * (second == 60))
        cv2.putText(image, f"09:00:{second:02}", (5, 30), 0, 0.8, (0, 0, 0), 2)
        found = detector.detect(Frame("a", image, second + 1, second))
        runs.append(network.runs)
    assert runs[59] == 1
    assert len(found.xyxy) == 1
