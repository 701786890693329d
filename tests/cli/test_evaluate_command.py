"""`lssl-edge evaluate` on image files, and its report."""

import csv
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest

from lssl_edge import Descriptor, export_model, load_dataset, train
from lssl_edge.base.errors import InputError
from lssl_edge.base.images import read_image
from lssl_edge.datasets import Role
from lssl_edge.evaluation import evaluate
from lssl_edge.learn.settings import Settings
from lssl_edge.model.matcher import Matcher
from lssl_edge.synthetic.crops import write_crops
from lssl_edge.training import Recipe

FIXED = ("--dim", 16, "--lambda", 1.5, "--ridge", 0.5)
SETTINGS = Settings(dim=16, lam=1.5, ridge=0.5)
MARKUP = "=<img src=x onerror=\"document.title='ran'\">"


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    """Names that a page or a spreadsheet could take for code, and one file that is cut short."""
    folder = tmp_path_factory.mktemp("crops")
    write_crops(folder, people=12, cameras=2, shots=2)
    for person in list(folder.iterdir()):
        (person / "camera0").rename(person / MARKUP)
        person.rename(folder / f"{MARKUP}{person.name}")
    whole = next(folder.glob("*/camera1/0.png"))
    whole.with_name("00.png").write_bytes(whole.read_bytes()[:200])
    return folder


@pytest.fixture(scope="module")
def compared(cli, crops, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out") / "new" / "report"
    options = ("--method", "lssl, KISSME", "--trials", 2, "--json", "--report", folder)
    run = cli("evaluate", crops, *FIXED, *options)
    return json.loads(run.stdout), run.stderr, folder


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_has_the_contracts_figures_and_an_unreadable_file_is_reported(compared):
    result, stderr, _ = compared
    assert 50 <= result["rank1"] <= result["rank5"] <= result["rank10"] == result["rank20"] == 100
    assert result["rank1"] <= result["map"] <= 100
    assert (result["trials"], result["gallery"], result["data"]["samples"]) == (2, 6, 48)
    assert list(result["differences"]) == ["kissme"]
    assert "00.png: the image is truncated" in stderr


def test_the_reports_tables_hold_the_same_figures(compared):
    result, _, folder = compared

    def value(name, column, **where):
        rows = [row for row in rows_of(folder / name) if row.items() >= where.items()]
        return pytest.approx(sum(float(row[column]) for row in rows), abs=1e-2)

    assert result["rank1"] == value("cmc.csv", "matched_percent", method="lssl", rank="1")
    assert result["map"] == value("figures.csv", "mean", method="lssl", figure="map")
    assert 2 * result["rank1"] == value("cameras.csv", "rank1", method="lssl")
    assert value("distributions.csv", "same_percent", method="kissme") == 100
    measured = value("false_matches.csv", "measured_percent", method="lssl", evidence="2")
    assert result["false_matches_at_2"] == measured
    assert "'" + MARKUP in {row["probe_camera"] for row in rows_of(folder / "cameras.csv")}


def test_the_reports_splits_give_the_same_trials_without_the_unreadable_file(
    crops, compared, tmp_path
):
    result, _, folder = compared
    clean = shutil.copytree(crops, tmp_path / "clean", ignore=shutil.ignore_patterns("00.png"))
    again = evaluate(clean, Recipe(settings=SETTINGS), splits=folder / "splits.csv").to_dict()
    assert again["protocol"] == "given splits"
    for key, figure in again["methods"]["lssl"].items():
        assert figure["trials"] == pytest.approx(result["methods"]["lssl"][key]["trials"])


def test_the_page_is_whole_in_a_browser_and_names_stay_text(compared, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    page = (compared[2] / "report.html").read_text(encoding="utf-8")
    # Alone in a folder, and without its policy, which would stop the check's own script.
    # The window cannot be as narrow as a phone, so the page is.
    check = """<style>html { width: 360px }</style>
    <script>onload = () => document.title += JSON.stringify({
        widths: [...document.images].map(image => image.naturalWidth),
        outside: [...document.querySelectorAll('[src],[href]')]
            .filter(node => !node.src?.startsWith('data:')).length,
        overflows: [document.body, document.querySelector('.scroll')]
            .some(node => node.scrollWidth > node.clientWidth)})</script>"""
    copy = tmp_path / "report.html"
    copy.write_text(re.sub("<meta http-equiv[^>]*>", check, page), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update --window-size=600,800"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", copy.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    found = json.loads(re.search(r"<title>Evaluation of .*?(\{.*\})</title>", dom)[1])
    assert len(found["widths"]) >= 5 + 12  # the charts, and a best and a worst ranking
    assert min(found["widths"]) > 0
    assert (found["outside"], found["overflows"]) == (0, False)
    assert "<td>=&lt;img src=x" in dom


def test_a_pixel_int8_graph_is_the_one_that_is_scored(crops, monkeypatch):
    seen, score = set(), Matcher.score

    def spy(matcher, probes, gallery):
        if matcher.info.settings["method"] == "lssl":
            seen.add((matcher.info.input, matcher.info.int8, probes[0].shape))
        return score(matcher, probes, gallery)

    monkeypatch.setattr(Matcher, "score", spy)
    result = evaluate(crops, Recipe(input="pixels", int8=True, settings=SETTINGS), trials=1)
    assert seen == {("pixels", True, read_image(next(crops.glob("*/*/1.png"))).shape)}
    assert result.figures["rank1"] >= 50  # chance is 17


def test_a_finished_model_is_tested_on_everybody(cli, crops):
    printed = cli("evaluate", crops, "--model", "starter", "--trials", 1).stdout
    assert "24 probes, each sought among 12" in printed
    assert re.search(r"rank-20 +100\.0", printed)
    assert "calibrated" not in printed  # The verdict rests on what was measured.
    assert "Named rightly by 'match'" in printed
    assert not printed.startswith("Good")


@pytest.mark.parametrize("descriptor", ["default", "fast"])
def test_starter_stands_beside_each_figure_as_it_would_score_alone(crops, descriptor):
    recipe, data = Recipe(Descriptor.named(descriptor), settings=SETTINGS), load_dataset(crops)
    data = replace(data, roles=np.where(data.labels.person < 6, Role.TRAIN, Role.TEST))
    beside = evaluate(data, recipe, trials=2).to_dict()["starter"]
    alone = evaluate(data, model="starter", trials=2).to_dict()["methods"]["starter"]
    for key in ("map", "auc", "missed_at_2"):
        assert beside[key]["trials"] == pytest.approx(alone[key]["trials"])


def test_a_model_is_named_with_its_warnings_and_knows_its_crops_in_another_format(
    cli, crops, tmp_path
):
    info = train(crops, tmp_path / "first.onnx", Recipe(settings=SETTINGS))
    export_model(tmp_path / "first.onnx", model := tmp_path / "_$<b>$.onnx", int8=True)
    for number, person in enumerate(sorted(crops.iterdir())[:5]):
        for camera, crop in enumerate(person.glob("*/1.png")):
            (folder := tmp_path / f"copy/{number}/cam{camera}").mkdir(parents=True)
            cv2.imwrite(str(folder / "renamed.bmp"), read_image(crop))
    printed = cli("evaluate", tmp_path / "copy", "--model", model, "--report", tmp_path).stdout
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert printed.startswith("No verdict: it was trained on this data")
    assert re.search(r"_\$<b>\$.onnx +starter", printed)
    assert "<h1>Evaluation of _$&lt;b&gt;$.onnx</h1>" in page
    for text in ("holds 5 of these 5 people", info.warnings[0][:30], info.fingerprint):
        assert page.index(text) < page.index("<h2>")


def test_trainings_options_do_not_go_with_a_model(cli, crops):
    refusal = cli("evaluate", crops, "--model", "starter", "--ridge", 0, status=2)
    assert "Leave --ridge out" in refusal.stderr


def test_a_report_is_not_written_over_a_file(crops, tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match="taken: is a file"):
        evaluate(crops, model="starter", trials=1).write_report(tmp_path / "taken" / "report")


def test_a_pair_list_of_images_is_verified_and_reported(crops, tmp_path):
    people = sorted(crops.iterdir())
    with (tmp_path / "pairs.csv").open("w", newline="") as file:
        rows = [
            (people[at] / "camera1/0.png", people[other] / "camera1/1.png", at == other, at // 4)
            for at in range(12)
            for other in (at, at ^ 1)
        ]
        csv.writer(file).writerows([("first", "second", "same", "fold"), *rows])
    result = evaluate(tmp_path / "pairs.csv", Recipe(settings=SETTINGS))
    result.write_report(tmp_path)
    assert (result.protocol, result.to_dict()["trials"]) == ("verification", 3)
    assert result.figures["auc"] > 80
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("data:image/jpeg") == 32
