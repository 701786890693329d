"""Every `python` and `sh` block of the manual runs, in order, and every link leads somewhere."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

import lssl_edge
from lssl_edge import Recipe, Settings, train
from lssl_edge.synthetic.crops import write_crops
from lssl_edge.synthetic.scene import Scene

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SCRIPT = re.compile(r"Save this as `(\S+)`.*?^```js\n(.*?)^```", re.DOTALL | re.MULTILINE)
NODE_MODULES = ROOT / "demo" / "node" / "node_modules"
# What the last example of each guide must print.
ANSWERS = {
    "shop.md": r"total +3 +3 +0 .* 5 +1\n",
    "tracker.md": r"door, track \d: person 4",
    "other-language.md": r"seen/1/\S+ \S+ match\nseen/2/\S+ \S+ -",
    "home.md": r"(?s)Ann arrived.*Bo arrived.*not enrolled",
}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_crops(folder / "crops", 12, shots=2)
    shutil.copy(folder / "crops/person003/camera1/0.png", folder / "probe.png")
    Scene(people=4).write_video(0, folder / "video.avi")
    train(folder / "crops", folder / "model.onnx", Recipe(settings=Settings(dim=64)))
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, examples, tmp_path):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    for script, code in SCRIPT.findall(page.read_text()):
        if not (shutil.which("node") and NODE_MODULES.is_dir()):
            pytest.skip("needs Node, and `npm install` in demo/node")
        (tmp_path / script).write_text(code)
        (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, blocks in groupby(BLOCK.findall(page.read_text()), key=lambda block: block[0]):
        code = "\n".join(text for _, text in blocks)
        command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"
    if page.parent.name == "guides":
        assert re.search(ANSWERS[page.name], result.stdout), result.stdout


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_api_reference_has_every_public_name_with_its_real_arguments():
    rows = re.findall(r"(?m)^\| `(\w+)(?:\((.*?)\))?` \|", (ROOT / "docs/api.md").read_text())
    assert sorted(name for name, _ in rows) == sorted(lssl_edge.__all__)
    for name, arguments in rows:
        if listed := re.findall(r"\w+", arguments):
            real = inspect.signature(getattr(lssl_edge, name)).parameters
            assert listed == list(real)[: len(listed)], name


def test_the_readme_lists_every_page():
    assert all(
        f"({page.relative_to(ROOT).as_posix()})" in PAGES[0].read_text() for page in PAGES[1:]
    )
