import json

import cv2
import numpy as np
import pytest

from lssl_edge.apps.photos import person_in
from lssl_edge.base.errors import InputError
from lssl_edge.detection.detector import Detections
from lssl_edge.gallery import Gallery
from tests.detection.network.test_yolo import network
from tests.stage import photo, picture


def cut(size, boxes):
    """The size of the crop that a photo gives, and what is said. No boxes at all is no detector."""
    scene, said = np.zeros((*size[::-1], 3), np.uint8), []
    found = Detections(np.reshape(boxes or [], (-1, 4)), np.ones(len(boxes or [])))
    crop = person_in("a.jpg", scene, None if boxes is None else lambda _: found, said.append)
    return crop.shape[1::-1], " ".join(said)


def test_the_one_person_is_cut_out_though_others_pass_far_behind():
    size, said = cut((640, 480), [(100, 50, 220, 400), (500, 20, 520, 70)])
    assert size == (120, 350)
    assert "--box 100,50,220,400" in said


def test_among_several_people_the_user_chooses():
    with pytest.raises(InputError, match=r"a.jpg: shows 2 .*--box 9,60,90,300; --box 300,50,"):
        cut((640, 480), [(300, 50, 420, 400), (9, 60, 90, 300)])


@pytest.mark.parametrize("size", [(64, 128), (300, 700)])
@pytest.mark.parametrize("boxes", [None, [], [(5, 5, 290, 690), (0, 0, 60, 500)]])
def test_a_crop_stays_as_it_is(size, boxes):
    assert cut(size, boxes) == (size, "")


@pytest.mark.parametrize("size", [(640, 480), (1080, 1920)])
@pytest.mark.parametrize(("boxes", "advice"), [(None, "--detector"), ([], "finds nobody")])
def test_a_scene_in_which_nobody_is_found_is_refused(size, boxes, advice):
    with pytest.raises(InputError, match=f"a.jpg: .*whole scene.*{advice}.*--box"):
        cut(size, boxes)


def test_match_and_enroll_find_the_person_in_a_photo(cli, tmp_path):
    scene = picture([(2, 300, 230, 120)])[0]
    cv2.imwrite(str(tmp_path / "scene.png"), scene)
    for person in range(4):
        cv2.imwrite(str(tmp_path / f"{person}.png"), photo(person))
    box = np.array([280, 110, 320, 230]) * 96 / scene.shape[1]
    rows = [[*box, 0.9, 0]]
    detector = network(tmp_path, rows, key=(0, round(scene[2, 2, 2] / 255)))
    crops = [f"{person}.png" for person in range(4)]
    out = cli(
        "match", "starter", "scene.png", *crops, "--detector", detector, "--json", cwd=tmp_path
    )
    assert "--box 280,110,320,230" in out.stderr
    assert json.loads(out.stdout)["matches"][0]["name"] == "2.png"
    enroll = "gallery", "enroll", "people.db", "Ann", "scene.png"
    assert "--box" in cli(*enroll, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "people.db").exists()
    cli(*enroll, "--detector", detector, cwd=tmp_path)
    with Gallery(tmp_path / "people.db") as gallery:
        assert [crop.shape for crop in gallery.crops("Ann")] == [(120, 40, 3)]
