"""Today's stripe descriptors. A model stores its own copy, so these are free to improve."""

from lssl_edge.features.blocks import Colours, Correlations, Gradients
from lssl_edge.features.stripes import Stripes
from lssl_edge.features.views import Light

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

ACCURATE = Stripes(
    "accurate",
    height=128,
    width=48,
    bands=32,
    stripes=16,
    centre_sigma=0.3,
    blocks=(
        *(
            Colours(weight=1.2, cells=(9, 13, 13), bins=(5, 7, 7), knee=0.25, light=light, shrink=2)
            for light in (Light(), _RETINEX, _GREY_WORLD)
        ),
        Gradients(weight=0.7, cells=(8, 9, 9), bins=(3, 5, 5), knee=0.12),
        Gradients(weight=0.7, cells=(8, 9, 9), bins=(3, 5, 5), knee=0.12, shrink=2),
        Correlations(weight=1.1),
        Correlations(weight=1.1, shrink=2),
    ),
)

PRESETS = {descriptor.name: descriptor for descriptor in (DEFAULT, ACCURATE)}
