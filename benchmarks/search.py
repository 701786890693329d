"""Exact top-10 among 100,000 people, beside FAISS's IndexFlatIP: python -m benchmarks.search

One thread each, in turns. FAISS has two kernels, and is given the faster one for each row.
"""

import time
from functools import partial

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.tables import write_cost
from lssl_edge.gallery import Gallery
from tests.gallery.people import PatternMatcher

PEOPLE, TOP, ROUNDS = 100_000, 10, 15


def faiss_search(index, probe, blas_from):
    faiss.cvar.distance_compute_blas_threshold = blas_from
    return index.search(probe, TOP)


def median_ms(searches):
    times = np.empty((ROUNDS, len(searches)))
    for turn in range(ROUNDS):
        for column, search in enumerate(searches):
            start = time.process_time()
            search()
            times[turn, column] = time.process_time() - start
    return 1000 * np.median(times, axis=0)


def compare(width):
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((PEOPLE, width), np.float32)
    index = faiss.IndexFlatIP(width)
    index.add(vectors)
    matcher = PatternMatcher()
    matcher.info.vector_dim = width
    with Gallery(None, matcher) as gallery:
        gallery.search(vectors[:1])
        for person, vector in enumerate(vectors):  # a search reads the memory alone
            gallery._index._add(person, vector)
        for probes in (1, 16):
            probe = rng.standard_normal((probes, width), np.float32)
            ours = partial(gallery.search, probe, TOP)
            theirs = [partial(faiss_search, index, probe, blas_from) for blas_from in (0, 2**30)]
            np.testing.assert_array_equal(ours()[0], theirs[0]()[1])
            ours_ms, *kernels_ms = median_ms([ours, *theirs])
            best_ms = min(kernels_ms)
            name = f"`Gallery.search`, {probes} × {PEOPLE:,} vectors of {width}"
            write_cost(name, f"{ours_ms:.1f} ms; {ours_ms / best_ms:.2f} × FAISS's time")


def main():
    print(f"FAISS {faiss.__version__}, NumPy {np.__version__}, random vectors, CPU time")
    with threadpool_limits(1):
        for width in (130, 322):  # of --dim 128, and of the default model
            compare(width)


if __name__ == "__main__":
    main()
