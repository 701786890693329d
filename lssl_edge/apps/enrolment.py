"""The photos that a person is enrolled from."""

from collections.abc import Callable

from lssl_edge.apps.photos import Find, person_in
from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.datasets import Skipped, load_samples
from lssl_edge.datasets.images import read_batches
from lssl_edge.gallery.gallery import spread
from lssl_edge.gallery.storage.codec import shrink


def read_photos(
    given: list[str], box_xyxy: list[float] | None, find: Find | None, tell: Callable[[str], None]
) -> list[Image]:
    """The small crops to enrol someone from, out of images, folders or manifests."""
    samples = load_samples(*given)
    if not samples.paths:
        raise InputError(f"{samples.source}: holds no images. Give photos, or a folder of them.")
    if box_xyxy is not None and len(samples.paths) > 1:
        raise InputError("--box is for one photo. Enrol the photos one at a time, under one name.")
    paths = [samples.paths[row] for row in spread(len(samples.paths))]
    if len(paths) < len(samples.paths):
        tell(f"Of {len(samples.paths)} photos, {len(paths)} are kept, evenly spaced.")
    crops, skipped = [], list[Skipped]()
    for batch in read_batches(paths, skipped.append):
        for row, photo in zip(*batch, strict=True):
            crops.append(shrink(person_in(paths[row], photo, find, tell, box_xyxy)))
    faults = [f"{path}: {reason}" for path, reason in (*skipped, *samples.skipped)]
    if not crops:
        raise InputError(faults[0])
    for fault in faults:
        tell(f"skipped {fault}")
    return crops
