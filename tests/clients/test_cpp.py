import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.clients.site import DEMO, ENROLLED, FORMS, row_of

ONNXRUNTIME = Path(os.environ.get("ONNXRUNTIME_ROOT", "/opt/onnxruntime"))

pytestmark = pytest.mark.skipif(
    not (shutil.which("cmake") and (ONNXRUNTIME / "lib").is_dir()),
    reason="needs CMake, and ONNX Runtime's C++ library in $ONNXRUNTIME_ROOT",
)


@pytest.fixture(scope="session")
def match(tmp_path_factory):
    def run(*command, status=0):
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stderr if status else result.stdout

    build = tmp_path_factory.mktemp("build")
    options = f"-DCMAKE_PREFIX_PATH={ONNXRUNTIME}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    run("cmake", "-S", DEMO / "cpp", "-B", build, *options)
    run("cmake", "--build", build)
    return lambda *args, status=0: run(build / "match", *args, status=status)


@pytest.mark.parametrize("form", FORMS)
def test_cpp_agrees_with_python(site, match, form):
    evidence, matches = [], []
    for line in match(*site.arguments(form, "ppm")).splitlines():
        probe, *cells = line.split("\t")
        if probe:
            matches.append(row_of(cells[0]))
            evidence.append(np.full(ENROLLED, np.nan))
        else:
            evidence[-1][row_of(cells[1])] = float(cells[0])
    site.check(form, np.array(evidence), matches)


def test_a_ppm_may_have_a_comment_but_may_not_be_cut_short(site, match, tmp_path):
    model, probes, gallery = site.arguments("pixels", "ppm")
    content, probe = (probes / "0.ppm").read_bytes(), tmp_path / "probe.ppm"
    probe.write_bytes(content.replace(b"\n", b"\n# Created by GIMP\n", 1))
    ranking = match(model, probe, gallery).splitlines()[1:]
    assert ranking == match(model, probes / "0.ppm", gallery).splitlines()[1:]
    probe.write_bytes(content[:-1])
    assert "probe.ppm: is truncated" in match(model, probe, gallery, status=2)


def test_the_wrong_kind_of_input_gets_the_remedy(site, match):
    _, probes, gallery = site.arguments("pixels", "png")
    assert "--input pixels" in match(site.model("features"), probes, gallery, status=2)
    assert "PPM" in match(site.model("pixels"), probes / "0.png", gallery / "0.png", status=2)
