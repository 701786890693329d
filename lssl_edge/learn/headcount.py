"""About how many people some tracks show. One person may well have made dozens of them.

The rule that links tracks needs a model, and this count decides how boldly the first is fitted.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.learn.moments import group_means, renumber
from lssl_edge.model.parameters import unit_rows

# Tracks more alike than this are one person. With it, the count is under the truth on WARD,
# Market-1501 and street videos, and still under 25 for nine people in 500 pieces of track.
_SAME_COSINE = 0.35
_MOST_TRACKS = 2000  # clustering takes the square of it in memory


def count_people(features: Floats, track: Ints, camera: Ints) -> int:
    """A cautious count, from `[N,D]` rows: people who look alike count once.

    It is the exponential of the entropy of the clusters' sizes, which is their number if they are
    equal, and to which a few odd tracks add little.
    """
    camera = renumber(camera)
    means = group_means(features - group_means(features, camera)[camera], renumber(track))
    means = unit_rows(means[:: -(-len(means) // _MOST_TRACKS)])
    if len(means) <= 2:
        return 2
    distances = (1 - means @ means.T)[np.triu_indices(len(means), 1)].clip(0)
    cluster = fcluster(linkage(distances, "average"), 1 - _SAME_COSINE, "distance")
    shares = np.bincount(cluster - 1) / len(cluster)
    return max(2, round(float(np.exp(-shares @ np.log(shares)))))
