"""What a gallery costs: python -m benchmarks.gallery

The accuracy lost to its JPEG crops on VIPeR, then the size and times of a file of 10,000 people.
"""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.tables import write_cost
from lssl_edge.base.images import read_image
from lssl_edge.datasets import load_dataset
from lssl_edge.gallery import Gallery
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.storage.changes import Look
from lssl_edge.model.matcher import Matcher
from lssl_edge.training import Recipe, fit_model
from tests.gallery.people import device, look_of, seen, stay

VIPER = Path(__file__).resolve().parents[2] / "shared" / "data" / "viper"
PEOPLE, TRIALS = 10_000, 5


def jpeg_loss(crops, jpegs, labels):
    """Writes rank-1 on half splits, and returns the last trial's matcher."""
    recipe, rng, hits = Recipe(), np.random.default_rng(0), []
    features = recipe.describe(crops)
    stored = recipe.describe([codec.decode_crop(jpeg, "") for jpeg in jpegs])
    for _ in range(TRIALS):
        people = np.unique(labels.person)
        train = np.isin(labels.person, rng.permutation(people)[: len(people) // 2])
        matcher = Matcher(fit_model(features[train], labels.take(np.flatnonzero(train)), recipe))
        for camera in (0, 1):
            probe, gallery = ~train & (labels.camera == camera), ~train & (labels.camera != camera)
            scores = [matcher.score(features[probe], kept[gallery]) for kept in (features, stored)]
            found = labels.person[gallery][np.argmax(scores, axis=2)]
            hits.append(100 * np.mean(found == labels.person[probe], axis=1))
    original, from_jpeg = np.mean(hits, axis=0)
    write_cost("VIPeR rank-1 against stored JPEGs", f"{from_jpeg:.1f}; originals {original:.1f}")
    return matcher


@contextmanager
def timed(what, times=1):
    start = time.perf_counter()
    yield
    write_cost(f"Gallery: {what}", f"{1000 * (time.perf_counter() - start) / times:,.1f} ms")


def fill(path, jpegs):
    """Each person has one template of three crops, and one sighting."""
    start_s = time.time() - 8 * PEOPLE
    with Gallery(path) as gallery:
        for n in range(PEOPLE):  # through the queue: a commit for each would take minutes
            three = tuple(jpegs[(3 * n + place) % len(jpegs)] for place in range(3))
            gallery.queue.put(seen(n, 10**14 + n, start_s + 8 * n, 30, key=n + 1, look=Look(three)))


def costs(path, matcher, crops):
    with timed("open with a new model"), Gallery(path, matcher) as gallery:
        device(gallery)
    write_cost("Gallery: file", f"{path.stat().st_size / 1e6:.0f} MB")
    with timed("open again"):
        device(gallery := Gallery(path, matcher))
    with gallery:
        probe, look = matcher.embed(crops[:1]).probe, look_of(crops[:3], matcher=matcher)
        gallery.compare(probe)
        with timed("match one probe", 100):
            for _ in range(100):
                gallery.compare(probe)
        with timed("add a person, durably", 100):
            for n in range(100):
                stay(gallery, n, None, PEOPLE + 1 + n, time.time(), look=look)
        with timed("count visits by hour"):
            gallery.visits("hour")
        with timed("forget a person"):
            gallery.forget(1)


def main():
    viper = load_dataset(VIPER)
    crops = [read_image(path) for path in viper.paths]
    jpegs = [codec.encode_crop(crop) for crop in crops]
    matcher = jpeg_loss(crops, jpegs, viper.labels)
    print(f"{PEOPLE:,} people in SQLite, vectors of {matcher.info.vector_dim}, wall-clock time")
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder) / "people.db", jpegs)
        costs(Path(folder) / "people.db", matcher, crops)


if __name__ == "__main__":
    main()
