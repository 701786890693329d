import cv2
import numpy as np
import pytest

from benchmarks.detector import built_in, recall_and_precision, shaken
from benchmarks.site_scenes import train_scene, watch_scene
from lssl_edge.base.boxes import iou
from lssl_edge.detection.footage import FootageOptions, read_footage
from lssl_edge.detection.mot import read_mot
from lssl_edge.detection.motion.detector import MotionDetector
from lssl_edge.detection.motion.stillness import HOLD_S
from lssl_edge.sources.frame import Frame
from lssl_edge.synthetic.scene import Scene
from tests.clips import passing, read, room, write_video


def detect(images, fps=8, notify=print):
    detector = MotionDetector(notify)
    frames = (Frame("a", image, n + 1, n / fps) for n, image in enumerate(images))
    return [detector.detect(frame).xyxy for frame in frames]


def f1(pairs):
    found = sum(
        min((overlap >= 0.5).any(axis=0).sum(), (overlap >= 0.5).any(axis=1).sum())
        for overlap in (iou(true, given) for true, given in pairs)
    )
    return 2 * found / sum(len(true) + len(given) for true, given in pairs)


def walking(person, start, end, steps, feet=230, height=120, others=()):
    for step, centre in enumerate(np.linspace(start, end, steps)):
        yield room(*others, (person, centre, feet, height), phase=step)


def centres(boxes):
    return sorted((boxes[:, 0] + boxes[:, 2]) / 2)


@pytest.mark.parametrize("fps", [7, 30])
def test_people_are_found_at_any_frame_rate(fps):
    frames = list(Scene(people=2, cameras=1, fps=fps, rounds=1).frames())
    boxes = detect((frame.frame_bgr for frame in frames), fps)
    assert f1([(f.boxes_xyxy, found) for f, found in zip(frames, boxes, strict=True)]) > 0.85


def test_someone_who_stops_is_kept_for_minutes_and_then_is_furniture():
    walk = [room(), *walking(0, -40, 240, 8)]
    boxes = detect(walk + [walk[-1]] * round(2 * (HOLD_S + 5)), fps=2)
    for found in boxes[len(walk) : round(2 * (HOLD_S - 5))]:
        assert centres(found) == pytest.approx([240], abs=10)
    assert len(boxes[-1]) == 0


def test_someone_in_the_first_frame_leaves_no_ghost():
    boxes = detect(walking(0, 120, 400, 20))
    assert centres(boxes[-1]) == pytest.approx([400], abs=10)


def test_a_ghost_goes_even_while_someone_stands_against_it():
    beside = [room((1, 236, 230, 120), phase=step) for step in range(12)]
    (box,) = detect([room((0, 200, 230, 120)), *beside])[-1]
    assert box[0] > 205


def test_two_people_who_touch_get_a_box_each():
    pair = [room((1, x, 230, 120), (2, x + 36, 230, 120), phase=x) for x in range(-60, 240, 20)]
    boxes = detect([*passing(0), *pair])
    assert centres(boxes[-1]) == pytest.approx([220, 256], abs=10)


def test_head_and_shoulders_at_a_laptop_are_one_person():
    boxes = detect([room(), *walking(0, -100, 240, 10, feet=700, height=660)])
    assert centres(boxes[-1]) == pytest.approx([240], abs=30)
    assert boxes[-1][0, 3] == 270


def test_whoever_sits_at_the_laptop_from_the_first_frame_is_one_person_until_they_leave():
    swaying = [240 + 6 * np.sin(step / 2) for step in range(32)]
    leaving = np.linspace(240, 900, 24)
    boxes = detect(room((1, centre, 700, 660)) for centre in [*swaying, *leaving])
    for found in boxes[8:32]:
        assert centres(found) == pytest.approx([240], abs=15)
    assert len(boxes[-1]) == 0


def test_people_who_walk_through_the_first_frame_are_not_taken_for_someone_sitting():
    images = [
        room((1, 220 - x, 268, 150), (2, 260 + x, 268, 150), phase=x) for x in range(0, 140, 5)
    ]
    assert centres(detect(images)[-1]) == pytest.approx([85, 395], abs=12)


def test_a_child_is_found_where_adults_have_passed():
    boxes = detect([*passing(2), *walking(1, 60, 240, 10, height=68)])
    assert centres(boxes[-1]) == pytest.approx([240], abs=10)


def test_a_car_is_not_a_row_of_people():
    cars = [
        cv2.rectangle(room(), (x, 130), (x + 250, 230), (40, 40, 200), cv2.FILLED)
        for x in range(-100, 200, 60)
    ]
    assert not any(map(len, detect([*passing(2), *cars])[-len(cars) :]))


def test_drifting_exposure_and_noise_are_nobody():
    rng, empty = np.random.default_rng(0), room()
    images = [
        cv2.convertScaleAbs(empty * gain + rng.normal(0, 3, empty.shape))
        for gain in np.linspace(1, 0.6, 24)
    ]
    assert not any(map(len, detect(images)))


def shifted(image, across, down=0.0):
    affine = np.array([[1, 0, across], [0, 1, down]], float)
    return cv2.warpAffine(image, affine, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def advice(images):
    news = []
    return detect(images, notify=news.append), [item.message for item in news]


def test_a_shaking_camera_makes_nobody_and_loses_nobody():
    shifts = np.random.default_rng(0).uniform(-4, 4, (30, 2))
    images = [*[room()] * 14, *walking(0, -40, 240, 16)]
    boxes, said = advice(shifted(image, *by) for image, by in zip(images, shifts, strict=True))
    assert not any(map(len, boxes[:14]))
    assert centres(boxes[-1]) == pytest.approx([240], abs=12)
    assert not said


@pytest.mark.parametrize("curve", [lambda v: 0.6 * v, lambda v: 1.5 * v, np.sqrt])
def test_whoever_stands_through_a_step_of_exposure_is_kept(curve):
    walk = [room(), *walking(0, -40, 240, 8)]
    table = np.clip(255 * curve(np.arange(256) / 255), 0, 255).astype(np.uint8)
    for found in detect(walk + [cv2.LUT(walk[-1], table)] * 4 + walk[-1:] * 4)[len(walk) :]:
        assert centres(found) == pytest.approx([240], abs=10)


def test_whoever_stands_while_a_lamp_lights_one_side_is_kept():
    walk, detector = [room(), *walking(0, -40, 240, 8)], MotionDetector()
    lit = cv2.convertScaleAbs(walk[-1] * np.linspace(0.4, 1.3, 480)[:, None])
    for n, image in enumerate(walk + [lit] * 8):
        if n == len(walk):
            detector.restart()
        found = detector.detect(Frame("a", image, n + 1, n / 8))
    assert centres(found.xyxy) == pytest.approx([240], abs=10)


def test_a_grainy_picture_is_nobody_and_hides_nobody():
    rng, images = np.random.default_rng(0), [*[room()] * 4, *walking(0, -40, 240, 8)]
    noisy = [cv2.convertScaleAbs(image + rng.normal(0, 14, image.shape)) for image in images]
    boxes = detect(noisy)
    assert not any(map(len, boxes[:4]))
    assert centres(boxes[-1]) == pytest.approx([240], abs=10)


def test_a_recording_is_read_ahead_for_what_its_first_frame_hides(tmp_path):
    leaves = [*[room((0, 120, 230, 120))] * 8, *walking(0, 120, -60, 6)]
    stays = [*walking(1, 520, 360, 6), *[room((1, 360, 230, 120))] * 40]
    views, _ = read(write_video(tmp_path / "a.avi", leaves + stays, fps=8))
    assert centres(views[1].boxes_xyxy) == pytest.approx([120], abs=10)
    assert centres(views[-1].boxes_xyxy) == pytest.approx([360], abs=10)


def test_a_soft_shadow_that_crosses_the_wall_is_nobody():
    def shadowed(centre):
        shade = cv2.ellipse(np.ones((270, 480), np.float32), ((centre, 140), (60, 160), 0), 0.5, -1)
        return cv2.convertScaleAbs(room() * cv2.blur(shade, (31, 31))[..., None])

    assert not any(map(len, detect(map(shadowed, range(-80, 400, 40)))))


def test_someone_who_stood_there_from_the_start_leaves_no_ghost_later():
    boxes = detect([room((0, 120, 230, 120))] * 100 + [*walking(0, 120, 400, 20)])
    assert centres(boxes[-1]) == pytest.approx([400], abs=10)


def test_a_camera_that_pans_is_pointed_out_once_and_one_that_is_knocked_is_not():
    boxes, [said] = advice(shifted(room(), 9 * step) for step in range(30))
    assert "camera moves" in said
    assert not any(map(len, boxes))
    boxes, said = advice(
        [room()] * 4 + [shifted(image, 60) for image in [room()] * 8 + [*passing(0)]]
    )
    assert not said
    assert len(boxes[-14]) == 1


def test_a_camera_on_its_side_is_pointed_out_once():
    _, [said] = advice(cv2.rotate(image, 0) for image in [*passing(0), *passing(1)])
    assert "--rotate" in said


def test_damaged_frames_give_no_advice():
    news = []
    detector = MotionDetector(news.append)
    for n, image in enumerate([*passing(0), *passing(1)]):
        detector.detect(Frame("a", cv2.rotate(image, 0), n + 1, n / 8, damaged=True))
    assert not news


def test_a_crowd_is_pointed_out_once(shared_data):
    news = []
    for _ in read_footage([shared_data / "tud-stadtmitte"], notify=news.append):
        pass
    assert ["crowd" in item.message for item in news if item.kind == "detector"] == [True]


def test_six_people_who_come_in_head_first_are_six_despite_reflections(shared_data, tmp_path):
    scene = built_in(shared_data, "one-by-one")
    score = watch_scene(scene, train_scene(scene, tmp_path), tmp_path)
    assert (score.idf1 > 0.97, score.given_people) == (True, 6)


def test_pets09_keeps_its_boxes_under_shake_and_steps_of_exposure(shared_data, tmp_path):
    scene = shaken(built_in(shared_data, "pets09"), tmp_path, frames=150, frames_per_gain=25)
    assert min(recall_and_precision(scene)) > 0.8


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (900, 3), (33, 17), (160, 120)])
def test_blotches_of_any_size_give_only_finite_boxes(size):
    rng = np.random.default_rng(1)
    blotches = (255 * (rng.random((12, 16, 3)) > 0.93).astype(np.uint8) for _ in range(40))
    images = [cv2.resize(image, size, interpolation=cv2.INTER_NEAREST) for image in blotches]
    images[0][:] = 0  # With landmarks that never stay, the camera would seem to move.
    boxes = np.concatenate(detect(images))
    assert bool(len(boxes)) == (min(size) > 3)  # A sliver holds nobody.
    assert np.isfinite(boxes).all()
    assert (boxes[:, 2:] > boxes[:, :2]).all()


@pytest.mark.parametrize(
    ("source", "truth", "least"),
    [
        ("pets09/vtest.avi", "pets09/gt.txt", 0.85),
        ("tud-stadtmitte", "tud-stadtmitte/gt/gt.txt", 0.65),
    ],
)
def test_boxes_in_real_footage_agree_with_the_labels(shared_data, source, truth, least):
    true = read_mot(shared_data / truth).by_frame()
    views = read_footage([shared_data / source], FootageOptions(seconds=15))
    assert f1([(true[view.frame.number].boxes_xyxy, view.boxes_xyxy) for view in views]) > least


def lit(image, left, gain, blur=1.0):
    """With an upright patch of light or shadow."""
    patch = cv2.rectangle(np.zeros((270, 480), np.float32), (left, 110), (left + 44, 240), 1, -1)
    gains = 1 + (np.array(gain) - 1) * cv2.GaussianBlur(patch, (0, 0), blur)[..., None]
    return cv2.convertScaleAbs(image * gains)


@pytest.mark.parametrize("gain", [0.55, 1.5, (1.6, 1.45, 1.35)])
def test_a_sharp_patch_of_light_or_shadow_is_nobody(gain):
    assert not any(map(len, detect([room(), *(lit(room(), x, gain) for x in range(60, 300, 20))])))


def test_a_shadow_is_no_part_of_whoever_casts_it():
    def casting(centre):
        figure = room((0, centre, 230, 120))
        is_figure = cv2.absdiff(figure, room()).max(axis=2, keepdims=True) > 12
        return np.where(is_figure, figure, lit(room(), centre + 8, 0.55))

    (box,) = detect([room(), *map(casting, range(60, 260, 20))])[-1]
    assert box[[0, 2]] == pytest.approx([220, 260], abs=8)


def standing_then_leaving(frames):
    sway = [240 + 4 * np.sin(step / 3) for step in range(frames)]
    return [room((1, centre, 240, 190)) for centre in [*sway, *np.linspace(240, 560, 8)]]


def test_whoever_stands_from_a_recordings_first_frame_to_its_last_seconds_is_one_box(tmp_path):
    views, _ = read(write_video(tmp_path / "a.avi", standing_then_leaving(100), fps=4))
    for view in views[1:100]:
        assert centres(view.boxes_xyxy) == pytest.approx([240], abs=10)


def test_whoever_stands_before_a_live_camera_from_its_start_is_one_box_until_they_leave():
    boxes = detect([*standing_then_leaving(40), *[room()] * 4])
    for found in boxes[8:40]:
        assert centres(found) == pytest.approx([240], abs=15)
    assert len(boxes[-1]) == 0


@pytest.mark.parametrize(("fps", "notices"), [(1, 1), (2, 0)])
def test_a_rate_too_low_to_count_by_is_pointed_out_once(tmp_path, fps, notices):
    _, news = read(write_video(tmp_path / "a.avi", passing(0, 12, fps), fps=fps))
    assert sum("miscounted" in item.message for item in news) == notices
