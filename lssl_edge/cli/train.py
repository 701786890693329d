"""`lssl-edge train`."""

import os
from contextlib import nullcontext
from typing import Annotated

from typer import Argument

import lssl_edge
from lssl_edge.base.errors import InputError
from lssl_edge.cli import options as shared
from lssl_edge.cli import video_options as video
from lssl_edge.cli.inspect import report_model
from lssl_edge.cli.option_groups import with_option_groups
from lssl_edge.cli.output import note, progress_bars, remark, report_skipped
from lssl_edge.cli.train_options import TrainOptions

_DATA = "Folders of crops, manifests or feature files; or, with no labels, video or a gallery."


@with_option_groups
def train(
    *,
    data: Annotated[list[str], Argument(metavar="DATA...", help=_DATA)],
    output: shared.Output,
    choices: TrainOptions,
    seed: shared.Seed = 0,
    labels: shared.Labels = None,
    pairs: shared.Pairs = None,
    footage: video.VideoOptions,
    threads: shared.Threads = None,
    provider: shared.Provider = None,
    json: shared.Json = False,
) -> None:
    """Learn what tells a site's people apart. The model is one ONNX file."""
    if threads:
        _limit_numpy(threads)
    from lssl_edge.base.files import check_output
    from lssl_edge.base.gallery_location import is_gallery
    from lssl_edge.base.kinds import refuse_replacing
    from lssl_edge.model.session import is_cpu
    from lssl_edge.sources.names import is_live

    inputs = [*data, choices.backbone, footage.detector, labels, pairs, choices.color_names]
    check_output(output, unlike=inputs)
    refuse_replacing(output, "a model")
    if (from_gallery := any(map(is_gallery, data))) and (len(data) > 1 or labels or pairs):
        raise InputError(
            "a gallery is trained on alone, with no --labels or --pairs. To add other data, "
            "write its crops with `gallery export`."
        )
    if from_video := not from_gallery and video.all_video(data):
        if labels or pairs:
            raise InputError("video needs no labels. Leave --labels and --pairs out.")
        if footage.seconds is None and any(map(is_live, data)):
            raise InputError("a live camera never ends. Say how long to watch, as --seconds 600.")
        from lssl_edge.cli.detector_choice import settle_detector

        options = settle_detector(footage.for_library(threads, provider), data)
    else:
        footage.refuse_without_video()
        if not is_cpu(provider):
            raise InputError("--provider runs a detector; crops train on the CPU. Leave it out.")
    with progress_bars() as progress:
        if from_gallery:
            recipe = choices.recipe(seed)
            info = lssl_edge.train_from_gallery(data[0], output, recipe, progress=progress)
        elif from_video:
            recipe = choices.recipe(seed)
            # Ctrl-C shortens --seconds. Otherwise it abandons the run: files can be read again.
            with nullcontext() if footage.seconds is None else video.stop_on_signals() as stop:
                notify = video.report_health
                info = lssl_edge.train_from_footage(
                    data, output, recipe, options, progress=progress, notify=notify, stop=stop
                )
            if stop and stop.is_set():
                note("stopped early, and trained on what had been gathered.")
        else:  # Wrong data is refused before the recipe imports the trainer.
            dataset = lssl_edge.load_dataset(*data, labels=labels, pairs=pairs)
            remark(dataset.describe())
            recipe = choices.recipe(seed)
            info = lssl_edge.train(
                dataset, output, recipe, progress=progress, on_skip=report_skipped
            )
    report_model(output, info, json, verb="Wrote ")


def _limit_numpy(threads: int) -> None:
    """The fit runs in NumPy's linear algebra, whose libraries read these as they load."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
