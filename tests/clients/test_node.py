import csv
import json
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from tests.clients.site import DEMO, FORMS, row_of
from tests.tracks import write_tracks

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (DEMO / "node" / "node_modules").is_dir()),
    reason="needs Node, and `npm install` in demo/node",
)


def node(*args, status=0, script="match.js"):
    command = ["node", DEMO / "node" / script, *args]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result.stderr if status else [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("form", FORMS)
def test_node_agrees_with_python(site, form):
    lines = node(*site.arguments(form, "png"))
    rankings = [sorted(line["ranking"], key=lambda entry: entry["name"]) for line in lines]
    evidence = np.array([[entry["evidence"] for entry in ranking] for ranking in rankings])
    site.check(form, evidence, [row_of(line["match"]) for line in lines])


def test_grey_deep_and_transparent_images_read_as_their_plain_forms(site, tmp_path):
    grey = cv2.cvtColor(site.probes[0], cv2.COLOR_BGR2GRAY)
    plain = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    forms = [plain, grey, plain.astype(np.uint16) * 257, cv2.cvtColor(plain, cv2.COLOR_BGR2BGRA)]
    for row, image in enumerate(forms):
        cv2.imwrite(str(tmp_path / f"{row}.PNG"), image)
    (tmp_path / "._0.PNG").write_text("as macOS leaves them")
    lines = node(site.model("pixels"), tmp_path, site.folder / "png" / "gallery")
    assert [line["ranking"] for line in lines] == [lines[0]["ranking"]] * 4


def test_images_for_a_feature_model_get_the_remedy(site):
    images = site.arguments("pixels", "png")[1:]
    assert "--input pixels" in node(site.model("features"), *images, status=2)


@pytest.mark.parametrize(
    ("form", "timed"), [("pixels", True), ("features", True), ("pixels", False)]
)
def test_node_gives_the_people_of_link(site, cli, tmp_path, form, timed):
    manifest, features, table = (
        write_tracks(tmp_path, timed=timed),
        tmp_path / "f.npy",
        tmp_path / "p.csv",
    )
    cli("extract", site.model(form), manifest, "-o", features)
    cli("link", site.model(form), manifest, "-o", table)
    with table.open() as file:
        expected = [row | {"person": int(row["person"])} for row in csv.DictReader(file)]
    assert node(site.model(form), manifest, features, script="link.js") == expected
    assert 20 < len({row["person"] for row in expected}) < len(expected) - 20
