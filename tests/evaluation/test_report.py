import re

import numpy as np
import pytest

from lssl_edge import evaluate
from tests.evaluation.test_protocols import RECIPE, site


def test_the_report_gives_the_figures_and_users_text_stays_text(tmp_path):
    pytest.importorskip("matplotlib", reason="needs the report extra")
    rng, person = np.random.default_rng(0), np.arange(40).repeat(2)
    features = rng.normal(size=(40, 8))[person] + rng.normal(0, 0.5, (80, 8))
    np.savez(tmp_path / "a&b.npz", features=features, person=person, camera=["<i>", "door"] * 40)
    evaluation = evaluate(tmp_path / "a&b.npz", trials=1)
    evaluation.write_report(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"<td>{evaluation.to_dict()['rank1']:.1f}%</td>" in page
    assert "a&amp;b.npz</title>" in page
    assert "<th>&lt;i&gt;</th>" in page
    assert "<i>" not in page
    assert "figure > span {" in page
    assert page.count("data:image/svg+xml;base64,") == 4


def test_examples_keep_the_files_row_numbers_when_rows_are_left_out(tmp_path):
    pytest.importorskip("matplotlib", reason="needs the report extra")
    person = np.r_[[-1] * 100, np.arange(40).repeat(2)]
    features = np.random.default_rng(0).normal(size=(180, 8))
    np.savez(tmp_path / "a.npz", features=features, person=person)
    evaluate(tmp_path / "a.npz", trials=1).write_report(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert min(map(int, re.findall(r">row (\d+)<", page))) >= 100


def test_the_figures_of_two_methods_fit_a_phone(chromium, tmp_path):
    from tests.chromium import watched_page

    pytest.importorskip("matplotlib", reason="needs the report extra")
    evaluate(site(40), RECIPE, methods=["lssl", "kissme"], trials=2).write_report(tmp_path)
    address, phone = (tmp_path / "report.html").as_uri(), {"width": 360, "height": 740}
    with watched_page(chromium, address, viewport=phone) as (page, _):
        hidden = "parts => parts.map((part) => part.scrollWidth - part.clientWidth)"
        assert page.locator("html, .scroll").evaluate_all(hidden) == [0] * 6
