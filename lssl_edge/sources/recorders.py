"""A recorder's folder to cameras, each with its files in the order of their times."""

import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from lssl_edge.base.errors import warn
from lssl_edge.base.files import natural_key
from lssl_edge.sources.file_times import DatedFile

_LITTER = (".", "@", "#", "$")  # hidden folders, and a NAS's thumbnails and recycle bins


def walk(root: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """The visible files of some kinds below a folder, and any folder that cannot be listed."""
    visited, unlisted = set(), list[OSError]()
    for folder, folders, names in os.walk(root, onerror=unlisted.append, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(n for n in folders if not n.startswith(_LITTER) and n != "lost+found")
        wanted = (n for n in names if n[0] != "." and n[n.rfind(".") :].lower() in suffixes)
        yield from (Path(folder, name) for name in wanted)
    yield from (Path(error.filename) for error in unlisted)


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
