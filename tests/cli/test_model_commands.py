"""train, inspect, export, extract and match, as a user runs them."""

import json
import resource
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

from lssl_edge import Gallery, Matcher, describe, read_image
from lssl_edge.synthetic.crops import write_crops
from tests.people import gaussian_people

QUICK = ("--dim", 32, "--ridge", 0.5, "--lambda", 2)
PROBE = "crops/person003/camera0/0.png"


@pytest.fixture(scope="module")
def site(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("site")
    write_crops(folder / "crops", 12, shots=2)
    (folder / "crops/person000/camera0/broken.png").write_bytes(b"\x89PNG")
    result = cli("train", "crops", "-o", "model.onnx", *QUICK, cwd=folder)
    (folder / "log.txt").write_text(result.stderr)
    return folder


@pytest.fixture
def run(site, cli):
    return lambda *arguments, **options: cli(*arguments, cwd=site, **options)


def as_json(result):
    return json.loads(result.stdout)


def test_train_says_what_it_found_and_skipped_and_how_far_to_trust_it(site, run):
    log = (site / "log.txt").read_text()
    assert all(
        text in log for text in ("12 people", "2 cameras", "broken.png", "poorly calibrated")
    )
    info = as_json(run("inspect", "model.onnx", "--json"))
    assert (info["training"]["samples"], info["training"]["unreadable"]) == (48, 1)
    assert (info["format_version"], info["calibrated"]) == (1, False)
    assert "uncalibrated" in run("inspect", "starter").stdout


def test_an_unreadable_image_changes_nothing_in_the_model(site, cli, tmp_path):
    shutil.copytree(site / "crops", tmp_path / "crops", ignore=shutil.ignore_patterns("broken*"))
    clean = as_json(cli("train", "crops", "-o", "model.onnx", *QUICK, "--json", cwd=tmp_path))
    assert clean["fingerprint"] == Matcher(site / "model.onnx").info.fingerprint


def test_both_kinds_of_model_find_the_same_matches(run):
    run("export", "model.onnx", "-o", "small.onnx", "--input", "pixels", "--int8")
    for model in ("model.onnx", "small.onnx"):
        result = run("match", model, PROBE, "crops", "--top", 3, "--json")
        found = as_json(result)
        people = [match["person"] for match in found["matches"]]
        assert (people[0], len(set(people)), found["gallery_size"]) == ("person003", 3, 12)
        assert found["threshold"] == pytest.approx(np.log10(1200))
        assert "broken.png" in result.stderr


def test_match_takes_a_box_and_a_gallery_file(site, run):
    cv2.imwrite(
        str(site / "photo.png"), np.pad(read_image(site / PROBE), ((9, 9), (99, 9), (0, 0)))
    )
    with Gallery(site / "people.db") as gallery:
        for name in ("person002", "person003"):
            gallery.enroll(name, [read_image(site / "crops" / name / "camera0/1.png")])
    lines = run("match", "model.onnx", "photo.png", "people.db", "--box", "99,9,147,137").stdout
    assert lines.index("person003") < lines.index("person002")
    assert lines.splitlines()[1].split() == ["rank", "evidence", "accepted", "match"]


def test_export_says_that_another_formats_name_converts_nothing(run, tmp_path):
    assert "only ONNX" in run("export", "starter", "-o", tmp_path / "m.tflite").stderr


def test_extract_keeps_a_manifests_order_past_an_unreadable_image(site, run):
    paths = [PROBE, "crops/person000/camera0/broken.png", "crops/person001/camera1/1.png"]
    (site / "list.csv").write_text("path\n" + "\n".join(paths))
    result = as_json(run("extract", "model.onnx", "list.csv", "-o", "features.npy", "--json"))
    features, crops = np.load(site / "features.npy"), [read_image(site / p) for p in paths[::2]]
    assert features[::2] == pytest.approx(describe(crops), abs=1e-4)
    assert not features[1].any()
    assert [entry["row"] for entry in result["skipped"]] == [1]
    run("extract", "model.onnx", "list.csv", "-o", "vectors.npy", "--vectors")
    expected = Matcher(site / "model.onnx").embed(crops).gallery
    assert np.load(site / "vectors.npy")[::2] == pytest.approx(expected, abs=1e-3)


def test_a_users_own_features_train_and_match(cli, tmp_path):
    features, labels = gaussian_people(40)
    np.savez(tmp_path / "own.npz", features=features, labels=labels.person)
    np.save(tmp_path / "probe.npy", features[8:9])
    cli("train", "own.npz", "-o", "own.onnx", cwd=tmp_path)
    found = as_json(cli("match", "own.onnx", "probe.npy", "own.npz", "--json", cwd=tmp_path))
    assert found["matches"][0]["person"] == "2"
    refusal = cli("export", "own.onnx", "-o", "x.onnx", "--input", "pixels", cwd=tmp_path, status=2)
    assert "own.onnx: the model was trained on your own features" in refusal.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train crops -o nowhere/model.onnx", "nowhere does not exist"),
        ("train crops -o x.onnx --descriptor none", "Add a backbone"),
        ("train crops -o x.onnx --descriptor kissme --input pixels", "cannot go into a graph"),
        ("train crops -o x.onnx --fps 5", "--fps is for video"),
        ("train crops -o model.onnx --backbone model.onnx", "is also an input"),
        ("train 0 -o x.onnx", "--seconds"),
        (f"match model.onnx {PROBE} crops --box 1,2,3", "Give four numbers"),
        ("match model.onnx crops/person000/camera0/broken.png crops", "broken.png: "),
        (f"match {PROBE} {PROBE} crops", "is an image, but a model is needed"),
        ("extract model.onnx crops -o x.csv", "End the name with .npy"),
    ],
)
def test_wrong_input_is_explained_and_writes_nothing(site, run, arguments, cause):
    assert cause in run(*arguments.split(), status=2).stderr
    assert not list(site.glob("x.*"))


def test_a_full_disk_leaves_the_previous_model_whole(site, cli, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    (tmp_path / "model.onnx").write_bytes(b"previous")
    arguments = ("train", site / "crops", "-o", "model.onnx", *QUICK)
    result = cli(*arguments, cwd=tmp_path, status=1, preexec_fn=small_disk)
    assert "model.onnx: cannot be written" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"previous"]


def test_a_kill_while_writing_leaves_the_previous_model_whole(site, tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"previous")
    script = (
        "import os, sys, lssl_edge; os.fsync = lambda _: os.kill(os.getpid(), 9); "
        "lssl_edge.train(sys.argv[1], 'model.onnx')"
    )
    result = subprocess.run([sys.executable, "-c", script, site / "crops"], cwd=tmp_path)
    assert result.returncode == -9
    assert (tmp_path / "model.onnx").read_bytes() == b"previous"
