import numpy as np
import pytest

from lssl_edge import Descriptor
from lssl_edge.features.shape import is_wide, shaped
from lssl_edge.gallery.storage.codec import shrink
from lssl_edge.tracking.cameras import kept_copy


def crops(*sizes):
    return [np.zeros((height, width, 3), np.uint8) for width, height in sizes]


@pytest.mark.parametrize("name", ["default", "fast", "accurate"])
def test_cars_among_riders_give_a_wide_shape_and_people_turn_it_back(name):
    upright = Descriptor.named(name)
    wide = shaped(upright, crops((128, 80), *[(60, 120)] * 3))
    assert wide.width >= wide.height
    assert shaped(wide, crops((48, 128))) == upright


@pytest.mark.parametrize(
    "sizes", [[(48, 128)], [(64, 64), (70, 60)], [(48, 128)] * 9 + [(200, 100)], []]
)
def test_standing_seated_and_a_few_merged_people_keep_the_upright_shape(sizes):
    assert shaped(Descriptor.named(), crops(*sizes)) == Descriptor.named()


def test_a_papers_descriptor_keeps_its_shape():
    assert shaped(Descriptor.named("kissme"), crops((128, 80))) == Descriptor.named("kissme")


@pytest.mark.parametrize("store", [shrink, kept_copy])
def test_stored_crops_keep_enough_of_a_vehicle_and_do_not_widen_a_person(store):
    car, seated, person = map(store, crops((600, 300), (310, 300), (200, 400)))
    assert (car.shape[:2], person.shape[:2]) == ((96, 192), (192, 96))
    assert not is_wide(seated)
