"""No command loses a file, prints a password or lets ONNX Runtime report on its user."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
from typer.testing import CliRunner

from lssl_edge import (
    LSSL,
    FootageOptions,
    Gallery,
    InputError,
    Matcher,
    export_model,
    train,
    train_from_footage,
    train_from_gallery,
)
from lssl_edge.base.files import write_atomically
from lssl_edge.cli.app import app
from lssl_edge.detection.motion.detector import MotionDetector
from tests.clips import passing, write_video

ADDRESS = "rtsp://admin:hunter2@127.0.0.1/live"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [frame for person in (1, 2, 3, 4) for frame in passing(person, seconds=5)]
    return write_video(tmp_path_factory.mktemp("clip") / "door.avi", frames, fps=8)


@pytest.mark.parametrize(
    "arguments",
    [
        [ADDRESS],
        ["inspect", "starter", ADDRESS],
        ["match", "starter", "a", "b", "--top", ADDRESS],
        ["gallery", "enroll", "Ann", ADDRESS, "ann.png"],
    ],
)
def test_a_mistyped_command_prints_no_password(cli, tmp_path, arguments):
    result = cli(*arguments, status=2, cwd=tmp_path)
    assert "admin:***@" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("group", [[], ["gallery"]])
def test_the_list_of_commands_cuts_no_sentence_short(cli, group):
    listed = cli(*group, "--help", env=os.environ | {"COLUMNS": "80"}).stdout
    lines = listed.partition("Commands:")[2].splitlines()
    assert len(lines) > 10
    assert [line for line in lines if line.endswith("...")] == []


def test_names_print_under_a_windows_code_page(cli, tmp_path):
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = cli("export", "starter", "-o", "李.onnx", cwd=tmp_path, env=western, encoding="utf-8")
    assert "Wrote 李.onnx" in result.stdout


@pytest.mark.parametrize(("given", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_telemetry_is_off_unless_the_user_has_chosen(given, expected):
    others = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    code = "import lssl_edge, os; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    said = subprocess.check_output([sys.executable, "-c", code], env=others | given, text=True)
    assert said.strip() == expected


def test_a_provider_that_was_not_taken_is_reported(tmp_path, monkeypatch):
    export_model("starter", tmp_path / "m.onnx")
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.warns(UserWarning, match="CUDA") as caught:
        Matcher(tmp_path / "m.onnx", provider="cuda")
    assert "did not take CUDAExecutionProvider" in str(caught[-1].message)


def test_no_output_replaces_an_input(clip, write, tmp_path):
    model, boxes = tmp_path / "m.onnx", write("1,-1,0,0,9,9\n", "det.txt")
    export_model("starter", model)
    photo, manifest = write("", "a.png"), write("path,person\na.png,ann\n", "manifest.csv")
    for mistake in (
        lambda: export_model(model, model, int8=True),
        lambda: train(tmp_path, manifest),
        lambda: train(tmp_path, photo),
        lambda: train_from_footage([f"door={clip}"], clip),
        lambda: train_from_footage([clip], boxes, options=FootageOptions(detections=boxes)),
    ):
        with pytest.raises(InputError, match="is also an input"):
            mistake()


@pytest.fixture
def one_of_each(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, "door.avi")
    export_model("starter", "site.onnx")
    crop = np.zeros((64, 24, 3), np.uint8)
    cv2.imwrite("ann.png", crop)
    with Gallery("people.db") as gallery:
        gallery.enroll("Ann", [crop])
    return {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train door.avi -o people.db", "people.db: is a gallery, which a model would replace"),
        ("export site.onnx -o door.avi", "door.avi: is a video, which a model would replace"),
        ("export site.onnx -o ann.png --embedder raw", "ann.png: is an image, which a model"),
        ("watch starter door.avi --tracks people.db", "people.db: is a gallery, which a table"),
        ("gallery backup people.db site.onnx", "site.onnx: is a model, which a gallery"),
        ("inspect people.db", "people.db: is a gallery, but a model is needed"),
        ("watch door.avi site.onnx", "site.onnx: is a model, but a video is needed"),
        ("watch site.onnx people.db", "people.db: is a gallery, but a video is needed"),
        ("gallery list site.onnx", "site.onnx: is a model, but a gallery is needed"),
        ("match site.onnx people.db ann.png", "people.db: is a gallery, but the photo comes"),
        ("match site.onnx door.avi ann.png", "door.avi: is a video, but the photo comes"),
        ("evaluate site.onnx .", "site.onnx: is a model. To test it, give it as --model"),
        ("evaluate starter .", "starter: is a model. To test it"),
        ("train site.onnx -o other.onnx", "site.onnx: is a model, but a table is needed"),
    ],
)
def test_a_file_in_the_wrong_place_is_named_for_what_it_is_and_kept(one_of_each, command, cause):
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert {path: path.read_bytes() for path in Path.cwd().iterdir()} == one_of_each


def test_the_library_never_replaces_a_gallery_with_a_model_either(one_of_each):
    features, person = np.random.default_rng(0).normal(size=(20, 4)), np.arange(10).repeat(2)
    np.savez("a.npz", features=features, person=person)
    shutil.copy("people.db", "other.db")
    for mistake in (
        lambda: train("a.npz", "people.db"),
        lambda: train_from_footage(["door.avi"], "people.db"),
        lambda: train_from_gallery("other.db", "people.db"),
        lambda: LSSL().fit(features, person).save("people.db"),
    ):
        with pytest.raises(InputError, match="is a gallery, which a model would replace"):
            mistake()
    assert Path("people.db").read_bytes() == Path("other.db").read_bytes()


def test_a_private_output_stays_private(write):
    (path := write("earlier")).chmod(0o600)
    write_atomically(path, b"later")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("later", 0o600)


def test_ctrl_c_trains_on_what_was_gathered(clip, tmp_path, monkeypatch):
    detect, numbers = MotionDetector.detect, []

    def interrupted(self, frame):
        numbers.append(frame.number)
        if frame.number == 120:
            signal.raise_signal(signal.SIGINT)
        return detect(self, frame)

    monkeypatch.setattr(MotionDetector, "detect", interrupted)
    model = tmp_path / "m.onnx"
    result = CliRunner().invoke(app, ["train", str(clip), "--seconds", "1800", "-o", str(model)])
    assert (result.exit_code, max(numbers)) == (0, 120)
    assert Matcher(model).info.training["tracks"] >= 2
