"""Every way to train gives wide crops a wide descriptor. The vehicles are people on their side."""

import cv2
import numpy as np
import pytest

from lssl_edge import Collector, Matcher, Recipe, evaluate, export_embedder, export_model, train
from lssl_edge.synthetic.crops import write_crops
from tests.people import crops_and_labels


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    write_crops(folder, 8, cameras=2, shots=2)
    for path in map(str, folder.rglob("*.png")):
        cv2.imwrite(path, np.rot90(cv2.imread(path)))
    return folder


def test_wide_files_give_a_wide_model_in_every_form(folder, tmp_path):
    model, pixels = tmp_path / "model.onnx", tmp_path / "pixels.onnx"
    assert train(folder, model).descriptor["name"] == "default, wide"
    export_model(model, pixels, input="pixels")
    crops = [cv2.imread(str(path)) for path in sorted(folder.rglob("*.png"))[:6]]
    expected = Matcher(model).evidence(crops, crops)
    assert Matcher(pixels).evidence(crops, crops) == pytest.approx(expected, abs=0.05)
    embedder = export_embedder(model, tmp_path / "embedder.onnx", "raw")
    assert (embedder.height, embedder.width) == (80, 80)


def test_a_large_wide_photo_is_a_crop_to_a_wide_model(cli, folder, tmp_path):
    train(folder, tmp_path / "model.onnx")
    photo = cv2.imread(str(folder / "person003/camera0/0.png"))
    cv2.imwrite(str(tmp_path / "car.png"), cv2.resize(photo, (512, 192)))
    found = cli("match", tmp_path / "model.onnx", tmp_path / "car.png", folder, "--top", 1)
    assert "person003" in found.stdout


def test_a_finished_upright_model_keeps_its_shape_on_wide_crops(folder):
    assert evaluate(folder, model="starter", trials=1).figures["rank1"] > 25


def test_wide_tracks_give_a_wide_model(tmp_path):
    collector, crops = Collector(), crops_and_labels()[0]
    for step in range(60):
        track, frame = step // 20, np.full((200, 400, 3), 90, np.uint8)
        left = 10 + 10 * (step % 20)
        frame[80:140, left : left + 120] = cv2.resize(np.rot90(crops[4 * track]), (120, 60))
        collector.update(frame, [[left, 80, left + 120, 140]], [track], camera="a", time_s=step / 5)
    assert collector.train(tmp_path / "site.onnx", Recipe()).descriptor["name"] == "default, wide"
