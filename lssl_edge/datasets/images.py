"""Many image files, read in batches. One that cannot be read never shifts the rest."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from lssl_edge.base.arrays import Floats, Image, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.images import read_image
from lssl_edge.base.progress import Progress, silent
from lssl_edge.base.runtime import usable_cores
from lssl_edge.datasets.dataset import Skipped

_FILES_IN_A_TASK = 32
_BATCH_IMAGES = 1024
_BATCH_BYTES = 2**24  # a folder of phone photos is read one at a time


def read_batches(
    paths: Sequence[str], on_skip: Callable[[Skipped], None]
) -> Iterator[tuple[Ints, list[Image]]]:
    """The readable images, a few at a time, with their places in `paths`."""
    batch: dict[int, Image] = {}
    size_bytes = 0
    for row, path in enumerate(paths):
        try:
            batch[row] = read_image(path)
            size_bytes += batch[row].nbytes
        except InputError as error:
            on_skip(Skipped(path, str(error).removeprefix(f"{path}: ")))
        is_full = len(batch) == _BATCH_IMAGES or size_bytes > _BATCH_BYTES
        if batch and (is_full or row == len(paths) - 1):
            yield np.array(list(batch)), list(batch.values())
            batch, size_bytes = {}, 0


def map_images(
    paths: Sequence[str],
    rows_of: Callable[[list[Image]], Floats],
    width: int,
    progress: Progress = silent,
) -> tuple[Floats, Ints, list[Skipped]]:
    """`rows_of` the readable images as `[N,width]`, their places in `paths`, and the rest.

    The work is spread over all cores.
    """
    from concurrent.futures import ThreadPoolExecutor  # `match` reads in turn, and starts sooner

    table = np.empty((len(paths), width), np.float32)
    was_read = np.zeros(len(paths), bool)

    def work(start: int) -> list[Skipped]:
        unread: list[Skipped] = []
        for rows, images in read_batches(paths[start : start + _FILES_IN_A_TASK], unread.append):
            table[start + rows], was_read[start + rows] = rows_of(images), True
        return unread

    skipped: list[Skipped] = []
    starts = range(0, len(paths), _FILES_IN_A_TASK)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for done, unread in enumerate(pool.map(work, starts), 1):
            skipped += unread
            progress("Reading images", min(done * _FILES_IN_A_TASK, len(paths)), len(paths))
    return table[was_read] if skipped else table, np.flatnonzero(was_read), skipped
