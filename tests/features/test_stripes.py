import json

import cv2
import numpy as np
import pytest

from lssl_edge import Descriptor, InputError, crop_boxes, describe
from lssl_edge.features.resize import rgb_planes
from lssl_edge.features.stripes.correlations import Summary
from lssl_edge.features.stripes.ops import NumpyOps
from lssl_edge.features.stripes.presets import DEFAULT, FAST, WIDE
from lssl_edge.features.stripes.recorded import recording_path
from tests.people import crops_and_labels


@pytest.fixture
def crop():
    return crops_and_labels()[0][0]


@pytest.mark.parametrize("name", ["default", "fast", "accurate"])
def test_a_specification_survives_json(name, crop):
    descriptor = Descriptor.named(name)
    again = Descriptor.from_dict(json.loads(json.dumps(descriptor.to_dict())))
    assert again == descriptor
    assert describe([crop], again).shape == (1, descriptor.dim)


@pytest.mark.parametrize("descriptor", [DEFAULT, FAST, WIDE[DEFAULT], WIDE[FAST]])
def test_the_shipped_graph_gives_what_numpy_gives(descriptor):
    crops = crops_and_labels()[0][:40:4]
    assert recording_path(descriptor).is_file(), "run: python -m lssl_edge.export.recording"
    by_numpy = descriptor.measure(
        NumpyOps(), rgb_planes(crops, descriptor.height, descriptor.width)
    )
    # Rounding may move a pixel of the odd crop to the next cell.
    assert np.median(np.abs(describe(crops, descriptor) - by_numpy).max(axis=1)) < 1e-3


def test_a_specification_from_a_later_release_is_refused():
    with pytest.raises(InputError, match="Upgrade"):
        Descriptor.from_dict(Descriptor.named().to_dict() | {"depth": 3})


def test_a_crop_is_described_alike_alone_and_in_a_batch():
    crops = crops_and_labels()[0][:20]
    assert describe(crops)[17] == pytest.approx(describe([crops[17]])[0], abs=1e-4)
    assert describe([]).shape == (0, Descriptor.named().dim)


def test_grey_bgra_and_16_bit_images_give_the_plain_ones_result(crop):
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)
    features = describe(
        [
            crop,
            cv2.cvtColor(crop, cv2.COLOR_BGR2BGRA),
            crop.astype("u2") * 257,
            grey,
            cv2.merge([grey] * 3),
        ]
    )
    assert features[1:3] == pytest.approx(features[[0, 0]], abs=1e-4)
    assert features[3] == pytest.approx(features[4], abs=1e-4)


def test_a_change_at_the_feet_leaves_the_upper_raw_colours_alone(crop):
    changed = crop.copy()
    changed[-20:] = (0, 0, 255)
    layout = Descriptor.named().layout
    before, after = describe([crop, changed]).reshape(2, layout.stripes, -1)[..., : layout.sizes[0]]
    assert (before**2).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert before[:5] == pytest.approx(after[:5], abs=1e-5)
    assert np.linalg.norm(before[-1] - after[-1]) > 1


def test_the_corrected_view_changes_less_with_the_light_than_the_raw_one(crop):
    layout = Descriptor.named().layout
    features = describe([crop, (crop * [0.5, 0.6, 0.8]).astype(np.uint8)])
    raw, corrected = np.bincount(layout.block_of_column(), (features[0] - features[1]) ** 2)[:2]
    assert corrected < raw / 5


@pytest.mark.parametrize("shape", [(128, 48), (30, 100), (700, 10), (1, 1)])
def test_resizing_averages_areas_exactly(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    rows = image.repeat(64, axis=0).reshape(64, *shape, 3).mean(axis=1)
    expected = rows.repeat(24, axis=1).reshape(64, 24, shape[1], 3).mean(axis=2)
    assert rgb_planes([image], 64, 24)[0] == pytest.approx(
        expected.transpose(2, 0, 1)[::-1], abs=0.02
    )


def test_the_summary_holds_correlations_log_variances_and_means():
    channels = np.random.default_rng(0).standard_normal((3, 50)).cumsum(axis=0) + 1
    summarise = Summary(fixed=1, varying=2)
    covariances = np.cov(channels, bias=True).ravel()
    summary = np.hstack(summarise(NumpyOps(), channels.mean(axis=1), covariances))
    expected = np.corrcoef(channels)[[0, 0, 1], [1, 2, 2]], 0.3 * np.log(channels[1:].var(axis=1))
    assert summary == pytest.approx(np.hstack([*expected, channels[1:].mean(axis=1)]), abs=1e-3)


def test_boxes_partly_outside_the_frame_are_clipped(crop):
    clipped, inside = crop_boxes(crop, [[-10, -5.0, 20, 500], [3.4, 4.6, 10, 20]])
    assert np.array_equal(clipped, crop[:, :20])
    assert np.array_equal(inside, crop[5:20, 3:10])
    assert crop_boxes(crop, []) == []


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([[0, 0, 9, 9], [5, 5, 5, 9]], "box 1.*empty or inverted"),
        ([[9, 9, 0, 0]], "empty or inverted"),
        ([[0, 0, np.nan, 9]], "finite"),
        ([[100, 0, 120, 9]], "covers no pixel"),
        ([0, 0, 9, 9], "shape"),
        ([[0, 0, 9, 9]] * 2001, "limit"),
    ],
)
def test_a_bad_box_is_reported(crop, boxes, cause):
    with pytest.raises(InputError, match=cause):
        crop_boxes(crop, boxes)


def test_what_is_not_a_list_of_crops_is_reported(crop):
    for wrong, cause in ((crop, r"Pass \[crop\]"), ([None], "imread"), ([crop[:0]], "empty")):
        with pytest.raises(InputError, match=cause):
            describe(wrong)
