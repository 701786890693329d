"""Every graph is right in other runtimes, at 16 bits too. .ci/oldest runs this in OpenCV 4."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from lssl_edge import Backbone, InputError, Recipe, Settings, export_embedder, export_model
from lssl_edge.apps.check import Sample
from lssl_edge.apps.runtimes import run_in
from lssl_edge.model.session import open_session
from lssl_edge.training.fit import fit_features
from tests.export.narrowing import TYPES, narrowed_session
from tests.export.networks import write_network
from tests.export.test_graph import corrected
from tests.people import crops_and_labels, stripe_model

FROZEN = Path(__file__).parents[1] / "model" / "frozen"
FORMS = [
    *(f"default {form}" for form in ("features", "features int8", "pixels", "pixels int8", "unit")),
    *("fast pixels int8", "fast imagenet int8", "accurate pixels", "accurate raw"),
    *("wide-default pixels int8", "wide-default unit", "wide-fast raw"),
    *("backbone pixels", "backbone unit", "released pixels int8"),
]
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="needs openvino")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")

    @cache
    def source(name):
        if name == "released":
            return FROZEN / "format1-pixels-int8.onnx"
        if name == "backbone":
            backbone = Backbone.load(write_network(folder / "net.onnx"))
            recipe = Recipe(None, backbone, settings=Settings(ridge=0.5, lam=1))
            crops, labels = crops_and_labels()
            fit_features(recipe.describe(crops), labels, recipe).save(folder / name, "pixels")
        else:
            stripe_model(name).save(folder / name, "features")
        return folder / name

    @cache
    def write(form):
        name, kind, *int8 = form.split()
        path = folder / f"{form}.onnx"
        if kind in ("features", "pixels"):
            export_model(source(name), path, input=kind, int8=bool(int8))
        else:
            export_embedder(source(name), path, kind, int8=bool(int8))
        return path, Sample.of(path)

    return write


def wrong_outputs(runtime, path, sample):
    outputs = run_in(runtime, path, sample.inputs, list(sample.expected))
    return [each for each in sample.compare(outputs) if not each.passed]


@pytest.mark.parametrize("precision", TYPES)
@pytest.mark.parametrize("form", FORMS)
def test_a_narrowed_graph_is_right(written, form, precision):
    path, sample = written(form)
    outputs = narrowed_session(path.read_bytes(), precision).run(None, sample.inputs)
    differences = sample.compare(dict(zip(sample.expected, outputs, strict=True)))
    assert all(each.passed and each.largest > 0 for each in differences), differences


@pytest.mark.parametrize("precision", TYPES)
def test_a_narrowed_graph_takes_large_crops(written, precision):
    path, sample = written("default pixels int8")
    inputs = {name: rgb[:2].repeat(9, 1).repeat(7, 2) for name, rgb in sample.inputs.items()}
    sessions = open_session(path, ""), narrowed_session(path.read_bytes(), precision)
    exact, narrow = (session.run(["evidence"], inputs)[0] for session in sessions)
    assert np.abs(narrow - exact).max() < 0.5


@needs_openvino
@pytest.mark.parametrize("form", FORMS)
def test_openvino_is_right_at_its_defaults(written, form):
    assert wrong_outputs("openvino", *written(form)) == []


@needs_openvino
def test_openvino_is_right_at_bfloat16_unless_the_processor_has_none(written):
    try:
        outcome = [each for f in FORMS for each in wrong_outputs("openvino:CPU:bf16", *written(f))]
    except InputError as error:  # it needs AVX-512 or the like
        outcome = str(error)
    assert outcome == [] or "computes in f32 here, not in bf16" in outcome


@needs_openvino
def test_openvino_takes_a_precision_that_every_processor_has(written):
    assert wrong_outputs("openvino:CPU:F32", *written(FORMS[0])) == []


@needs_openvino
@pytest.mark.parametrize("form", ["default features", "fast pixels int8"])
def test_openvino_embeds_a_gallery_with_no_probes(written, form):
    path, sample = written(form)
    probe, gallery = sample.inputs
    inputs = {probe: sample.inputs[probe][:0], gallery: sample.inputs[gallery]}
    (difference,) = sample.compare(run_in("openvino", path, inputs, ["gallery_vector"]))
    assert difference.passed


# OpenCV 4 fixes shapes when it loads a file, so crops of any size are for OpenCV 5.
@pytest.mark.parametrize(
    "form", [form for form in FORMS if cv2.__version__ >= "5" or "pixels" not in form]
)
def test_opencv_is_right(written, form):
    path, sample = written(form)
    outputs = run_in("opencv", path, sample.inputs, list(sample.expected))
    assert all(each.largest < each.limit / 5 for each in sample.compare(outputs))


def test_opencv_applies_the_correction(tmp_path):
    corrected(stripe_model()).save(tmp_path / "model.onnx", "features")
    assert (
        wrong_outputs("opencv", tmp_path / "model.onnx", Sample.of(tmp_path / "model.onnx")) == []
    )
