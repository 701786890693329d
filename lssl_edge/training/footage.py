"""Train on recordings or live cameras, with no labels."""

import threading
from collections.abc import Sequence
from contextlib import closing

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.base.progress import Progress, silent
from lssl_edge.detection.footage import (
    FootageOptions,
    detector_name,
    input_files,
    plan_feed,
    read_feed,
    with_detector,
)
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.sources.feed import Feed
from lssl_edge.sources.frame import Notify, ignore
from lssl_edge.tracking.cameras import update_arguments
from lssl_edge.training.collector import Collector
from lssl_edge.training.recipe import Recipe


def train_from_footage(
    sources: Sequence[PathLike],
    output: PathLike,
    recipe: Recipe | None = None,
    options: FootageOptions | None = None,
    *,
    progress: Progress = silent,
    notify: Notify = ignore,
    stop: threading.Event | None = None,
) -> ModelInfo:
    """Follow the people in `sources`, train on their tracks, and write the model to `output`.

    Reading ends with the sources, after `options.seconds`, or when `stop` is set.
    """
    check_output(output)
    options = options or FootageOptions()
    feed = plan_feed(sources, options)
    return train_from_feed(feed, output, recipe, options, progress, notify, stop)


def train_from_feed(
    feed: Feed,
    output: PathLike,
    recipe: Recipe | None,
    options: FootageOptions,
    progress: Progress,
    notify: Notify,
    stop: threading.Event | None = None,
) -> ModelInfo:
    """`train_from_footage`, for a caller that has planned the feed."""
    check_output(output, unlike=input_files(feed, options))
    refuse_replacing(output, "a model")
    collector, options = Collector(), with_detector(options, feed.cameras)
    with closing(read_feed(feed, options, notify, progress, stop)) as views:
        for view in views:
            collector.update(view.frame.image_bgr, view.boxes_xyxy, **update_arguments(view))
    try:
        return collector.train(output, recipe, progress=progress, detector=detector_name(options))
    except InputError as error:
        raise InputError(f"{', '.join(feed.cameras)}: {error}") from error
