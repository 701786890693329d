"""What a busy gallery costs a camera: python -m benchmarks.gallery_load

The people are synthetic: random crops, with the starter model's vectors.
"""

import random
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from lssl_edge import Gallery, Matcher
from lssl_edge.base.times import DAY_S
from tests.gallery.people import Device, look_of, seen

A_DAY, FRAMES, NEW_EVERY = 5000, 2000, 20
CROPS = [
    np.random.default_rng(n).integers(0, 256, (16, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    for n in range(3)
]


def fill(gallery, sighting, count, people):
    """A day of sightings, which these people take in turn."""
    for key in range(count):
        start_s = sighting.start_s - DAY_S * (1 - key / count)
        times_s = {"start_s": start_s, "end_s": start_s + 10}
        gallery.queue.put(replace(sighting, key=key + 1, person=10**14 + key % people, **times_s))
    gallery.ask(lambda db: None)


def follow(location, matcher, count, people):
    """Seconds to load the window, and those that each frame waits while it moves on.

    Every frame adds a sighting, and revises one. Some add a person, who is then merged.
    """
    chance, start_s, waits_s = random.Random(0), time.time(), []
    sighting = seen(0, None, start_s, look=look_of(CROPS, matcher=matcher))
    with Gallery(location, matcher) as gallery:
        fill(gallery, sighting, count, people)
        began_s = time.perf_counter()
        camera = Device(gallery, DAY_S, start_s)
        load_s, follower = time.perf_counter() - began_s, camera.follower
        for frame in range(FRAMES):
            time_s, (one, other) = start_s + frame, chance.sample(list(follower.people), 2)
            new = replace(sighting, key=count + 1 + frame, start_s=time_s, end_s=time_s + 10)
            revised = replace(new, key=count - frame, is_new=False, look=None, end_s=0, start_s=0)
            began_s = time.perf_counter()
            follower.note_time("door", time_s)
            if frame % NEW_EVERY:
                follower.put(replace(new, person=one))
            else:
                follower.merge(one, follower.add_person(new))
            follower.put(replace(revised, person=other))
            camera.sync(wait=False)
            waits_s.append(time.perf_counter() - began_s)
            time.sleep(0.005)
    return load_s, waits_s


def visits_today_s(path, count):
    """CPU seconds to open a gallery of 5,000 sightings a day, and count its last day."""
    Gallery(path).close()
    now_s, step_s = time.time(), DAY_S / A_DAY
    with closing(sqlite3.connect(path)) as db, db:
        people = ((n,) for n in range(1, count // 5 + 1))
        db.executemany("INSERT INTO lssl_people (id, revision) VALUES (?, 0)", people)
        starts = enumerate(now_s - step_s * np.arange(count, 0, -1))
        rows = ((n, n // 5 + 1, start_s, start_s + 5) for n, start_s in starts)
        db.executemany("INSERT INTO lssl_sightings VALUES (?, ?, 'door', ?, ?)", rows)
    times_s = []
    for _ in range(5):
        began_s = time.process_time()
        with Gallery(path, mode="read") as gallery:
            assert gallery.visits(since_s=now_s - DAY_S).total.visitors >= A_DAY // 5 - 1
        times_s.append(time.process_time() - began_s)
    return np.median(times_s)


def main():
    matcher = Matcher("starter")
    with tempfile.TemporaryDirectory() as folder:
        for count, people in product((5000, 50_000), (15, 5000)):
            for name, location in (("memory", None), ("a file", Path(folder) / "people.db")):
                load_s, waits_s = follow(location, matcher, count, people)
                (Path(folder) / "people.db").unlink(missing_ok=True)
                mean_ms, most_ms = 1000 * np.mean(waits_s), 1000 * max(waits_s)
                print(
                    f"{count:,} sightings of {people:,} people, {name}: loaded in {load_s:.1f} s; "
                    f"a frame waits {mean_ms:.1f} ms, at most {most_ms:.0f} ms",
                    flush=True,
                )
        small_s, large_s = (visits_today_s(Path(folder) / f"{n}.db", n) for n in (10**5, 10**6))
    print(f"a day's visits: {1000 * small_s:.0f} ms of 10^5, {1000 * large_s:.0f} ms of 10^6")


if __name__ == "__main__":
    main()
