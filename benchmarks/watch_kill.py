"""`kill -9` to `watch` at 50 random moments: python -m benchmarks.watch_kill

Half are drawn evenly over the run, start-up included. The others come within 20 ms of an
announcement, when the gallery is busiest. Each gallery file takes five kills.
"""

import random
import signal
import sqlite3
import sys
import time
from contextlib import closing
from itertools import count

from benchmarks.pets_site import VIDEO, site
from tests.watching import ANNOUNCED, Watching, missing_people

KILLS, KILLS_A_FILE = 50, 5


def main():
    rng, days = random.Random(0), count()
    announced = missing = damaged = kills = 0
    with site() as (folder, model):

        def start(gallery):  # days apart, so that everyone is new again
            when = time.strftime("%Y-%m-%dT12:00Z", time.gmtime(1.7e9 + 2 * 86_400 * next(days)))
            options = ("--gallery", gallery, "--start-time", when, "--seconds", 30)
            return Watching(model, VIDEO, *options)

        began_s = time.monotonic()
        with start(folder / "whole.db") as whole:
            assert whole.end() == 0
        length_s = time.monotonic() - began_s
        while kills < KILLS:
            gallery = folder / f"{kills // KILLS_A_FILE}.db"
            with start(gallery) as watching:
                if kills % 2:
                    watching.wait_for(*ANNOUNCED, count=rng.randint(1, len(whole.of("new"))))
                time.sleep(rng.uniform(0, 0.02 if kills % 2 else length_s))
                kills += watching.end(signal.SIGKILL) == -signal.SIGKILL
            announced += len(watching.of("new"))
            if gallery.exists() or watching.of(*ANNOUNCED):
                missing += len(missing_people(gallery, watching))
                with closing(sqlite3.connect(gallery)) as db:
                    damaged += db.execute("PRAGMA integrity_check").fetchall() != [("ok",)]
    print(
        f"{kills} kills, {announced} people announced, {missing} missing, {damaged} damaged files"
    )
    sys.exit(bool(missing or damaged))


if __name__ == "__main__":
    main()
