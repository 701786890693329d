"""From the covariances of some channels to their correlations, log variances and means."""

from itertools import combinations

import numpy as np

from lssl_edge.features.stripes.constants import floats
from lssl_edge.features.stripes.ops import Ops, Tensor

_FLAT = 1e-4  # added to a variance, so that a flat stripe has no correlation
_LOG_VARIANCE_WEIGHT = 0.3  # makes it vary about as much as a correlation does


class _Channels:
    """The channels are some `fixed` by place, and then the `varying` ones.

    A summary takes `[N,stripes,channels]` means and `[N,stripes,channels²]` covariances. It gives
    three parts, each `[N,stripes,…]`: the correlations, the variances and the means.
    """

    def __init__(self, *, fixed: int, varying: int) -> None:
        self.channels = count = fixed + varying
        crossed = np.array([(a, b) for a, b in combinations(range(count), 2) if b >= fixed])
        self.size = len(crossed) + 2 * varying
        channel, entry = np.eye(count), np.eye(count * count)
        self._variances = floats(entry[:, :: count + 1])
        self._crossed = floats(entry[:, crossed @ [count, 1]])
        self._first, self._second = (floats(channel[:, side]) for side in crossed.T)
        self._own = floats(channel[:, fixed:])


class Summary(_Channels):
    """Correlations, log variances and means."""

    def __call__(self, ops: Ops, means: Tensor, covariances: Tensor) -> list[Tensor]:
        logs = ops.log(covariances @ self._variances + _FLAT)
        factors = ops.exp(logs @ (-0.5 * (self._first + self._second)))
        correlations = (covariances @ self._crossed) * factors
        return [correlations, logs @ (_LOG_VARIANCE_WEIGHT * self._own), means @ self._own]


class PlainSummary(_Channels):
    """The same without `Log`: a variance's fourth root stands in for its logarithm."""

    def __call__(self, ops: Ops, means: Tensor, covariances: Tensor) -> list[Tensor]:
        deviations = ops.sqrt(covariances @ self._variances + _FLAT)
        divisors = (deviations @ self._first) * (deviations @ self._second)
        correlations = (covariances @ self._crossed) / divisors
        return [correlations, ops.sqrt(deviations @ (4 * self._own)), means @ self._own]
