"""Choose a descriptor's shape by the crops that it will be trained on."""

from collections.abc import Iterable

import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.features.descriptor import Descriptor
from lssl_edge.features.stripes.presets import WIDE

# Width over height. People stand at about 0.4, and reach 1 if only their upper half shows.
_WIDE_FROM = 1.2
# Riders are upright, so a road with many motorcycles has only a quarter of its crops wide.
_WIDE_SHARE = 0.15


def is_wide(crop: Image) -> bool:
    """Whether it is wider than one person's crop."""
    return bool(crop.shape[1] > _WIDE_FROM * crop.shape[0])


def are_wide(crops: Iterable[Image]) -> bool:
    """Whether more of the crops are wide than people's ever are."""
    wide = list(map(is_wide, crops))
    return bool(wide and np.mean(wide) >= _WIDE_SHARE)


def shaped(descriptor: Descriptor, crops: Iterable[Image]) -> Descriptor:
    """A preset in the shape that suits the crops. Any other descriptor stays as it is."""
    for upright, wide in WIDE.items():
        if descriptor in (upright, wide):
            return wide if are_wide(crops) else upright
    return descriptor
