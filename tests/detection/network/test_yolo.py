import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from lssl_edge.base.errors import InputError
from lssl_edge.detection.network.widescreen import widescreen_height, with_height
from lssl_edge.detection.network.yolo import Yolo

HEIGHT, WIDTH = 64, 96
CELLS = np.array(
    [(x, y, s) for s in (8, 16, 32) for y in range(0, HEIGHT, s) for x in range(0, WIDTH, s)], float
)
PERSON, DOUBLE, CAR = 40, 41, 5  # cells
BOXES = {PERSON: (36, 28, 12, 30), DOUBLE: (37, 28, 12, 30), CAR: (44, 6, 30, 10)}


def predictions(layout, classes=(0, 1)):
    """A network's rows when it sees a person, twice, and a car."""
    boxes = np.c_[CELLS[:, :2] + CELLS[:, 2:] / 2, CELLS[:, 2:], CELLS[:, 2:]]
    scores = np.zeros((len(CELLS), 2))
    for cell, box in BOXES.items():
        boxes[cell] = box
    scores[[PERSON, DOUBLE, CAR], [classes[0], classes[0], classes[1]]] = 0.9, 0.8, 0.9
    if layout == "v8":
        return np.c_[boxes, scores].T
    if layout == "yolox":
        boxes = np.c_[boxes[:, :2] - CELLS[:, :2], boxes[:, 2:]] / CELLS[:, 2:]
        boxes[:, 2:] = np.log(boxes[:, 2:])
    return np.c_[boxes, 0.9 * scores.any(axis=1), scores]


def network(folder, rows, *, key=(0, 0.0), shape=(1, 3, HEIGHT, WIDTH), **metadata):
    """Gives `rows` if the first pixel's channel `key[0]` is `key[1]` or it is blank, else zeros."""
    constants = {
        "rows": np.array(rows, np.float32)[None],
        "none": np.zeros(1, np.float32),
        "place": np.array([key[0] * HEIGHT * WIDTH]),
        "flat": np.array([-1]),
        "level": np.array([key[1]], np.float32),
    }
    steps = [
        ("Reshape", "images flat", "pixels"),
        ("Gather", "pixels place", "exact"),
        ("Round", "exact", "pixel"),
        ("ReduceMax", "pixels", "brightest"),
        ("Equal", "pixel level", "expected"),
        ("Equal", "brightest none", "blank"),
        ("Or", "expected blank", "seen"),
        ("Where", "seen rows none", "output"),
    ]
    graph = helper.make_graph(
        [helper.make_node(op, inputs.split(), [output]) for op, inputs, output in steps],
        "detector",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    return folder / "net.onnx"


def detect(path, **options):
    red = np.full((4 * 40, 4 * WIDTH, 3), (0, 0, 255), np.uint8)
    return Yolo(path, threads=1, **options).find(red)


@pytest.mark.parametrize(
    ("layout", "red", "score"),
    [("yolox", (2, 255), 0.81), ("decoded", (2, 255), 0.81), ("v8", (0, 1), 0.9)],
)
def test_each_layout_gets_its_own_pixels_and_gives_the_person_once(tmp_path, layout, red, score):
    boxes = detect(network(tmp_path, predictions(layout), key=red))
    np.testing.assert_allclose(boxes.xyxy, [[120, 52, 168, 172]], atol=0.01)
    assert boxes.scores == pytest.approx([score])


def test_a_higher_least_score_may_leave_nobody(tmp_path):
    assert detect(network(tmp_path, predictions("yolox")), min_score=0.85).xyxy.shape == (0, 4)


def test_the_person_class_is_found_by_its_name(tmp_path):
    rows, names = predictions("v8", classes=(1, 0)), "{0: 'car', 1: 'person'}"
    assert detect(network(tmp_path, rows, key=(0, 1), names=names)).xyxy[0, 0] == 120
    with pytest.raises(InputError, match=r"no class named person.*--classes from: 0 car, 1 bus"):
        detect(network(tmp_path, rows, names="{0: 'car', 1: 'bus'}"))


@pytest.mark.parametrize(
    ("names", "classes", "lefts"),
    [
        ("{0: 'pedestrian', 1: 'people'}", (), [116, 120]),
        ('{"0": "Person_sitting", "1": "person head"}', (), [120]),
        ("{0: 'customer', 1: \"child's cart\"}", ["Child's cart"], [116]),
        ("{0: 'customer', 1: 'shipper'}", ["customer", "1"], [116, 120]),
        ("", ["person"], [120]),
        ("", [1], [116]),
    ],
)
def test_the_classes_are_all_that_mean_people_or_those_chosen(tmp_path, names, classes, lefts):
    path = network(tmp_path, predictions("v8"), key=(0, 1), names=names)
    assert sorted(detect(path, classes=classes).xyxy[:, 0]) == lefts


@pytest.mark.parametrize(("names", "wanted"), [("{0: 'a', 1: 'b'}", "c"), ("", "2"), ("", "cart")])
def test_a_class_that_the_network_lacks_is_refused(tmp_path, names, wanted):
    with pytest.raises(InputError, match=f"net.onnx: has no class '{wanted}'. Choose --classes"):
        detect(network(tmp_path, predictions("v8"), names=names), classes=[wanted])


FINISHED = np.array([[30, 13, 42, 43, 0.9, 0], [29, 1, 59, 11, 0.9, 2], *[[0] * 6] * 298])


@pytest.mark.parametrize(
    ("rows", "metadata"),
    [
        (FINISHED, {}),
        (FINISHED[:1], {}),
        (np.c_[FINISHED, np.ones((300, 51))], {"task": "pose", "end2end": "True"}),
        (FINISHED[: len(CELLS)], {"args": "{'nms': True}"}),
    ],
)
def test_finished_boxes_are_read_as_corners(tmp_path, rows, metadata):
    boxes = detect(network(tmp_path, rows, key=(0, 1), **metadata))
    np.testing.assert_allclose(boxes.xyxy, [[120, 52, 168, 172]])


@pytest.mark.parametrize("layout", ["yolox", "v8"])
@pytest.mark.parametrize("red", [(2, 255), (0, 1), (0, 2)], ids=["raw", "unit", "imagenet"])
def test_a_network_is_given_the_pixels_in_which_it_finds_people(tmp_path, layout, red):
    rows = predictions(layout)
    boxes = rows.T if layout == "v8" else rows
    boxes[DOUBLE, 4:] = 0
    red_square = np.full((HEIGHT, 72, 3), (0, 0, 255), np.uint8)  # the person is in its middle
    assert len(Yolo(network(tmp_path, rows, key=red), threads=1).find(red_square).scores) == 1


def test_boxes_that_a_mirrored_picture_lacks_do_not_choose_the_pixels(tmp_path):
    assert not len(detect(network(tmp_path, predictions("v8"), key=(2, 255))).scores)


def test_anchors_and_constant_objectness_are_read(tmp_path):
    levels = np.split(predictions("decoded"), [96, 120])
    v5 = np.vstack([np.tile(level, (3, 1)) for level in levels])
    for rows in (v5, np.insert(predictions("v8").T, 4, 1, axis=1)):
        boxes = detect(network(tmp_path, rows, key=(0, 1)))
        np.testing.assert_allclose(boxes.xyxy, [[120, 52, 168, 172]])


def test_weights_may_lie_in_a_file_beside_the_network(tmp_path):
    path = network(tmp_path, predictions("v8"), key=(0, 1))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="net.onnx.data")
    assert len(detect(path).scores) == 1
    (tmp_path / "net.onnx.data").unlink()
    with pytest.raises(InputError, match=r"net\.onnx\.data"):
        detect(path)


def corners(rows):
    return np.r_[rows[:2] - rows[2:4] / 2, rows[:2] + rows[2:4] / 2, rows[4:]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.zeros((300, 84)), "output is"),  # RT-DETR
        (FINISHED / [WIDTH, HEIGHT, WIDTH, HEIGHT, 1, 1], "in pixels"),
        (np.array([[36, 28, 12, 30, 0.9, 0]]), "not corners"),
        (np.array([[30, 13, 42, 43, 0.9, 0.8]]), "a score and a class"),
        (np.zeros(512), "output is"),  # an embedding
        (corners(predictions("v8")), "centres and sizes"),
        (predictions("v8") / WIDTH, "in pixels"),
        (predictions("yolox") - 0.01, "between 0 and 1"),
    ],
)
def test_another_layout_is_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=f"net.onnx: is not a YOLO detector.*{cause}"):
        detect(network(tmp_path, rows, key=(0, 1)))


def test_channels_last_is_refused(tmp_path):
    with pytest.raises(InputError, match="it takes"):
        detect(network(tmp_path, predictions("v8"), shape=(1, HEIGHT, WIDTH, 3)))


def test_a_broken_file_or_a_missing_provider_is_refused(tmp_path):
    path = network(tmp_path, predictions("v8"))
    with pytest.raises(InputError, match=r"Abacus.*CPU"):
        detect(path, provider="Abacus")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"net\.onnx"):
        detect(path)


def test_yolov7s_finished_boxes_end_in_the_class_and_the_score(tmp_path):
    path = network(tmp_path, np.c_[[0, 0], FINISHED[:2, [0, 1, 2, 3, 5, 4]]], key=(0, 1))
    np.testing.assert_allclose(detect(path).xyxy, [[120, 52, 168, 172]])


def test_a_network_that_names_no_classes_has_cocos(tmp_path):
    boxes = detect(network(tmp_path, FINISHED, key=(0, 1)), classes=["car"])
    np.testing.assert_allclose(boxes.xyxy, [[116, 4, 236, 44]])


def test_fastestdet_gets_a_stretched_picture_and_gives_shares_of_it(tmp_path):
    cells = np.zeros((7, HEIGHT // 16, WIDTH // 16))
    cells[:, 2, 3] = 0.9, np.arctanh(0.5), 0, -np.log(3), 0, 0.8, 0.2
    cells[:, 1, 1] = 1.0, 0, 0, 0, 0, 0.4, 0.6  # more likely the other class
    boxes = detect(network(tmp_path, cells, key=(2, 1)))
    np.testing.assert_allclose(boxes.xyxy, [[176, 40, 272, 120]], atol=0.01)
    assert boxes.scores == pytest.approx([0.9**0.6 * 0.8**0.4])


def test_a_square_input_is_cut_to_the_rows_that_a_wide_picture_needs(tmp_path):
    square = network(tmp_path, predictions("yolox"), shape=(1, 3, 416, 416)).read_bytes()
    wide = onnx.load_from_string(with_height(square, (416, 416), widescreen_height(416)))
    shape = [side.dim_value for side in wide.graph.input[0].type.tensor_type.shape.dim]
    assert shape == [1, 3, 256, 416]
    assert with_height(square, (640, 640), 384) is None
