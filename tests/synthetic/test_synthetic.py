import cv2
import numpy as np

from lssl_edge.synthetic.building import LOOK_ALIKES, Building
from lssl_edge.synthetic.crops import render_crops, render_person, write_crops
from lssl_edge.synthetic.scene import Scene


def test_a_crop_is_fixed_by_its_numbers_and_by_each_of_them():
    crop = render_person(1, 1, 1, seed=1)
    assert (crop.shape, crop.dtype) == ((128, 48, 3), np.uint8)
    assert np.array_equal(crop, render_person(1, 1, 1, seed=1))
    for *numbers, seed in np.eye(4, dtype=int) + 1:
        assert not np.array_equal(crop, render_person(*numbers, seed=seed))


def test_written_crops_are_the_rendered_ones(tmp_path):
    write_crops(tmp_path, people=2, cameras=2, shots=2)
    crops, labels = render_crops(2, 2, 2)
    for path, crop, person, camera in zip(
        sorted(tmp_path.glob("*/*/*.png")), crops, labels.person, labels.camera, strict=True
    ):
        assert path.parts[-3:-1] == (f"person{person:03}", f"camera{camera}")
        assert np.array_equal(cv2.imread(str(path)), crop)


def test_everyone_passes_every_camera_and_is_in_one_place_at_a_time():
    scene = Scene(people=3, cameras=2, fps=2, rounds=2)
    for frames in zip(scene.frames(0), scene.frames(1), strict=True):
        people = np.concatenate([frame.people for frame in frames])
        assert len(set(people)) == len(people)
    for camera in (0, 1):
        assert sorted(each.person for each in scene.timetable(camera)) == [0, 0, 1, 1, 2, 2]


def test_true_boxes_lie_on_what_differs_from_the_empty_scene():
    empty, *frames = Scene(people=1, cameras=1, fps=2, rounds=1).frames()
    frame = frames[7]
    changed = cv2.absdiff(frame.frame_bgr, empty.frame_bgr).max(axis=2) > 25
    left, top, right, bottom = frame.boxes_xyxy[0].astype(int)
    assert changed[top:bottom, left:right].sum() > 0.9 * changed.sum() > 0


def test_look_alikes_differ_only_in_time_and_reappear_in_the_other_order():
    entrance, hall, cafe = ({c.person: c for c in Building().timetable(at)} for at in range(3))
    later = hall | cafe
    assert sorted([*hall, *cafe]) == sorted(entrance)
    for first, second in LOOK_ALIKES:
        assert len({seen[p].outfit for seen in (entrance, later) for p in (first, second)}) == 1
        assert 0 < entrance[second].start_s - entrance[first].start_s < entrance[first].duration_s
        assert later[second].start_s < later[first].start_s
