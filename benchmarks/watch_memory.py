"""Memory over ten simulated days with a gallery file: python -m benchmarks.watch_memory

Each day has other synthetic visitors, who come once. It reads /proc, so it needs Linux.
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.pets_site import resident_mb
from benchmarks.site_replays import alone
from benchmarks.site_scale import crops_of
from benchmarks.tables import write_cost
from lssl_edge import Reidentifier

DAYS, VISITORS = 10, 300


def main():
    rng, by_day_mb = np.random.default_rng(0), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Reidentifier("starter", Path(folder, "people.db")) as reidentifier,
    ):
        for day in range(DAYS):
            for number in range(VISITORS):
                crops = crops_of(day * VISITORS + number, rng)
                for call in alone(crops, 86_400 * day + 100 * number, "door"):
                    reidentifier.update(**call)
            by_day_mb.append(resident_mb(os.getpid()))
        print(len(reidentifier.gallery), "people; MB after each day:", *map(round, by_day_mb))
    figure = f"{by_day_mb[0]:.0f}; {by_day_mb[1]:.0f}; {by_day_mb[-1]:.0f} MB"
    write_cost(f"Memory after 1, 2 and {DAYS} days of {VISITORS} synthetic visitors", figure)


if __name__ == "__main__":
    main()
