"""Today's stripe descriptors. A model stores its own copy, so these are free to improve."""

from dataclasses import replace

from lssl_edge.features.stripes.blocks import Colours, Correlations, Gradients, Patterns
from lssl_edge.features.stripes.dense import Dense
from lssl_edge.features.stripes.picture import Light
from lssl_edge.features.stripes.stripes import GraphDescriptor, Stripes

_RETINEX = Light("retinex", gain=60, surround=(0.15, 0.25))
_GREY_WORLD = Light("grey-world", gain=110)

DEFAULT = Stripes(
    "default",
    height=64,
    width=24,
    bands=16,
    stripes=10,
    centre_sigma=0.3,
    blocks=(
        Colours(weight=1.4, cells=(8, 9, 9), bins=(4, 5, 5), knee=0.25),
        Colours(weight=1.4, cells=(8, 9, 9), bins=(4, 5, 5), knee=0.25, light=_RETINEX),
        Gradients(weight=0.9, cells=(8, 9, 9), bins=(3, 5, 5), knee=0.12),
        Correlations(weight=1.4),
    ),
)

FAST = Dense(
    "fast",
    height=32,
    width=12,
    bands=8,
    stripes=8,
    centre_sigma=0.33,
    levels=4,
    bins=5,
    knees=((0.8, 0.33), (1.5, 0.65), (0.8, 0.4)),
    surround=(0.15, 0.25),
    weights=(1.4, 1.4, 0.9, 1.4),
    stripe_axes=64,
    components=224,
)

ACCURATE = Stripes(
    "accurate",
    height=128,
    width=48,
    bands=16,
    stripes=10,
    centre_sigma=0.3,
    blocks=(
        Colours(weight=1.4, cells=(8, 9, 9), bins=(4, 5, 5), knee=0.25, shrink=2),
        Colours(weight=1.3, cells=(8, 9, 9), bins=(4, 5, 5), knee=0.25, shrink=2, light=_RETINEX),
        Colours(
            weight=1.0, cells=(8, 9, 9), bins=(4, 5, 5), knee=0.25, shrink=2, light=_GREY_WORLD
        ),
        Gradients(weight=0.9, cells=(8, 9, 9), bins=(3, 5, 5), knee=0.12, shrink=2),
        Patterns(weight=0.8, threshold=0.04),
        Correlations(weight=1.1),
        Correlations(weight=1.1, shrink=2),
    ),
)

# Each preset for things that do not stand upright, at about as many pixels. A vehicle's parts keep
# no fixed height in its box, so it has few stripes. Chosen on one training half of the vehicles in
# benchmarks/accuracy.md, where two to four stripes do alike, and the size matters little.
WIDE: dict[GraphDescriptor, GraphDescriptor] = {
    DEFAULT: replace(DEFAULT, name="default, wide", height=40, width=40, bands=8, stripes=3),
    FAST: replace(FAST, name="fast, wide", height=20, width=20, bands=10, stripes=3),
    ACCURATE: replace(ACCURATE, name="accurate, wide", height=80, width=80, bands=8, stripes=3),
}
