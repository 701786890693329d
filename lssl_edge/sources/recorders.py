"""A recorder's folder to cameras, each with its files in the order of their times."""

import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from lssl_edge.base.errors import warn
from lssl_edge.base.files import natural_key, walk
from lssl_edge.sources.file_times import DatedFile


def files_below(root: Path, suffixes: Collection[str]) -> list[Path]:
    """The visible files of some kinds, at any depth."""
    folders = walk(root, lambda folder, why: warn(f"{folder}: is left out: {why}."))
    paths = (Path(folder, name) for folder, names in folders for name in names)
    return [path for path in paths if path.suffix.lower() in suffixes]


def by_camera(root: Path, files: Sequence[DatedFile]) -> dict[str, list[DatedFile]]:
    """Sort the files below `root` by camera. A name holds only what tells it from the others."""
    labels = defaultdict(set)
    for file in files:
        labels[file.folders].add(file.label)
    top = len(Path(os.path.abspath(root)).parts)  # noqa: PTH100 - as in `read_path`
    cameras: dict[tuple[str, ...], list[DatedFile]] = defaultdict(list)
    for file in files:
        below = tuple(name for depth, name in file.folders if depth >= top)
        is_one_of_several = file.label and len(labels[file.folders] - {""}) > 1
        cameras[(*below, file.label) if is_one_of_several else below].append(file)
    levels = zip(*(key[:-1] for key in cameras), strict=False)
    shared = len([*takewhile(lambda names: len(set(names)) == 1, levels)])
    named: dict[str, list[DatedFile]] = defaultdict(list)
    for key, members in cameras.items():
        named["-".join(key[shared:]) or _own_name(root, members)] += _one_stream(members)
    return {name: in_order(named[name]) for name in sorted(named, key=natural_key)}


def in_order(files: Iterable[DatedFile]) -> list[DatedFile]:
    """By time; then those without one, by name, with `2` before `10`."""
    return sorted(files, key=lambda f: (f.start_s or math.inf, [*map(natural_key, f.path.parts)]))


def _one_stream(files: list[DatedFile]) -> list[DatedFile]:
    """A substream shows the same people as the main stream, in smaller pictures."""
    main = [file for file in files if not file.is_substream]
    if 0 < len(main) < len(files):
        first = min(file.path for file in files if file.is_substream)
        warn(f"{first}: is left out with the rest of its substream, since the main one is read.")
    return main or files


def _own_name(root: Path, files: Sequence[DatedFile]) -> str:
    """The folder's name; or, if it has folders and is named after a time, the one above."""
    is_flat = all(file.path.parent == root for file in files)
    return root.resolve().name if is_flat or not files[0].folders else files[0].folders[-1][1]
