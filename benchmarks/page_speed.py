"""What the page and a dead broker cost: python -m benchmarks.page_speed [rate] [size]

`rate`: frames for each second of CPU time, of whole `watch` processes on PETS09, in turns.
`size`: the CPU time of the page's requests, among 10,000 synthetic people.
"""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.pets_site import COMMAND, VIDEO
from benchmarks.watch_speed import children_cpu_s
from lssl_edge.apps.serving.page import serving_gallery
from lssl_edge.apps.serving.server import Server
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.changes import Look
from lssl_edge.model.matcher import Matcher
from lssl_edge.model.vectors import Vectors
from lssl_edge.synthetic.crops import render_person
from tests.gallery.people import stay
from tests.serving import ask

ROUNDS, PEOPLE, SIGHTINGS_EACH, LOOKS = 3, 10_000, 3, 300
START_S = 1_740_787_200


def watch_cpu_s(*options, viewer=False):
    before_s = children_cpu_s()
    command = [*COMMAND, "watch", "starter", VIDEO, "--detector", "motion", *options]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        if viewer:
            view(process.stderr.readline().split()[-1])
        process.communicate()
    assert process.returncode == 0
    return children_cpu_s() - before_s


def view(address):
    """Ask as the page's live view does, until the run ends."""
    serial = 0
    with suppress(OSError, HTTPException):
        while True:
            now = ask(address, f"/api/live?after={serial}").answer
            serial = now["serial"]
            time.sleep(now["interval_s"])
    assert serial > 0


def rate():
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        cases = {
            "alone": lambda: watch_cpu_s(),
            "a broker that is down": lambda: watch_cpu_s("--mqtt", broker),
            "the page, unseen": lambda: watch_cpu_s("--serve", "0"),
            "the page, with a viewer": lambda: watch_cpu_s("--serve", "0", viewer=True),
        }
        broker = f"mqtt://127.0.0.1:{dead.getsockname()[1]}"
        rounds = [[run() for run in cases.values()] for _ in range(ROUNDS)]
    times_s = list(map(median, zip(*rounds, strict=True)))
    for name, time_s in zip(cases, times_s, strict=True):
        print(f"{name}: {time_s:.1f} s, {times_s[0] / time_s:.0%} of the frame rate")


def write_crowd(path, matcher):
    """Each person is a mix of two rendered ones, since rendering them all would take minutes."""
    crops = [render_person(who) for who in range(LOOKS)]
    looks, rng = matcher.embed(crops).gallery, np.random.default_rng(0)
    person = None
    with Gallery(None, matcher) as gallery:
        for number in range(PEOPLE * SIGHTINGS_EACH):
            if is_new := number % SIGHTINGS_EACH == 0:
                mixed = rng.choice(LOOKS, 2)
            vector = looks[[*mixed, rng.choice(LOOKS)]].mean(axis=0, keepdims=True)
            vectors = Vectors.from_gallery(vector, matcher.info.negative_dims)
            jpegs, model = (codec.encode_crop(crops[mixed[0]]),), matcher.info.fingerprint
            look = Look(jpegs, 1.0, model, codec.encode_vector(vectors.mean()))
            where = START_S + 2.8 * number, rng.uniform(2, 60), f"{number % 4}"
            person = stay(gallery, number, None if is_new else person, number + 1, *where, look)
        gallery.backup(path)


def time_requests(path, matcher):
    day = f"since_s={START_S}&until_s={START_S + 86400}&zone=UTC"
    search = "search?width=48&height=128", bytes(48 * 128 * 4)
    requests = [("people",), ("people?order=sightings",), ("people?text=ann",), ("people/5000",)]
    requests += [("people/5000/portrait",), ("people/5000/alike",), ("question",)]
    requests += [("edits/rename", {"person": 7, "name": "Ann"}), (f"visits?{day}",), search, search]
    requests += [("state",), ("arrivals",), ("cameras",), (f"camera?camera=0&{day}",), ("map.svg",)]
    server = Server("0", path)
    with serving_gallery(server, path, matcher):
        for route, *body in requests:
            before_s = time.process_time()
            assert ask(server.url, f"/api/{route}", *body).status == 200
            print(f"{1000 * (time.process_time() - before_s):6.0f} ms  {route}")


def size():
    with tempfile.TemporaryDirectory() as folder:
        path, matcher = Path(folder) / "people.db", Matcher("starter")
        write_crowd(path, matcher)
        time_requests(path, matcher)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["rate", "size"]:
        {"rate": rate, "size": size}[part]()
