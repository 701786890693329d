"""Settle a run's detector with the user: offer a network once, and say which is used."""

import os
import signal
import sys
from collections.abc import Sequence

from typer import confirm

from lssl_edge.base.errors import InputError
from lssl_edge.cli.output import note, remark
from lssl_edge.detection.footage import FootageOptions, detector_name, with_detector
from lssl_edge.detection.network import download
from lssl_edge.detection.network.download import MOTION, NETWORKS
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.sources.names import parse_sources

_OFFERED = "offered"  # An empty file in the cache, which says that the question has been answered.


def settle_detector(
    options: FootageOptions, sources: Sequence[str], model: ModelInfo | None = None
) -> FootageOptions:
    """The options with the detector that this run will use, which is said on stderr."""
    cameras = {source.camera for source in parse_sources(sources, options.file_times)}
    trained_with = model.detector if model else None
    chosen = with_detector(options, cameras, model)
    is_last_resort = options.detector is None and chosen.detector == MOTION != trained_with
    if is_last_resort and _offer(trained_with if trained_with in NETWORKS else "yolox-nano"):
        chosen = with_detector(options, cameras, model)
    origins = ["--detections"] if options.detections else []
    if name := detector_name(chosen):
        origins.append("the built-in motion detection" if name == MOTION else name)
    line = f"Boxes come from {' and '.join(origins)}"
    if name and trained_with:
        line += ", as in training" if name == trained_with else f"; training used {trained_with}"
    remark(f"{line}.")
    return chosen


def _offer(name: str) -> bool:
    """Ask whether to fetch a network, if someone is there and never was asked. True if it came."""
    folder = download.cache_folder()
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return False
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / _OFFERED).exists() or not os.access(folder, os.W_OK):
            return False
    except OSError:  # Neither the file nor the answer could be kept.
        return False
    question = (
        "A small network finds people far better than the built-in detector, for more CPU time.\n"
        f"Fetch {name} ({NETWORKS[name].terms}) from {download.server()}, and use it from now on?"
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # so Ctrl-C ends the wait
    try:
        agreed = confirm(question, err=True)
        (folder / _OFFERED).touch()
        if agreed:
            download.detector_file(name)
            return True
    except InputError as error:
        note(str(error))
    finally:
        signal.signal(signal.SIGINT, handler)
    remark(f"You will not be asked again. --detector {name} fetches it at any time.")
    return False
