"""What the user typed to named cameras. Cheap to import: nothing is opened here."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lssl_edge.base.errors import InputError, warn
from lssl_edge.base.files import PathLike, visible
from lssl_edge.base.images import IMAGE_SUFFIXES
from lssl_edge.sources.addresses import SCHEME, VARIABLE, Address, parse_address, read_variable
from lssl_edge.sources.file_times import DatedFile, fits, read_path
from lssl_edge.sources.recorders import by_camera, files_below, in_order

VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts"}
    | {".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"}
    | {".bvr", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)

_NAMED = re.compile(r"([^=/\\:]+)=(.+)", re.DOTALL)
_WEBCAM = re.compile(r"[0-9]{1,3}|/dev/(video[0-9]+|v4l/.+)")


@dataclass(frozen=True)
class Recorded:
    """One camera's video files or image folders, in the order in which they were recorded."""

    camera: str
    files: tuple[DatedFile, ...]
    in_folder: bool = False
    """They were found, and not typed one by one."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(file.path for file in self.files)


@dataclass(frozen=True)
class Live:
    """A stream, or a webcam's number or device file."""

    camera: str
    device: Address | int | str

    @property
    def label(self) -> str:
        """What to call it in a message."""
        return str(self.device) if isinstance(self.device, Address) else f"webcam {self.device}"


Source = Recorded | Live


def is_video_source(argument: PathLike) -> bool:
    """Whether an argument of `train` or `match` means video rather than crops.

    A folder of images is crops, unless it is a MOTChallenge sequence or is given a camera's name.
    """
    name, place = split_name(argument)
    if SCHEME.match(place) or VARIABLE.fullmatch(place) or is_webcam(place):
        return True
    path = Path(place)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        return name is not None or is_sequence(path) or _holds_footage(path)
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_live(argument: PathLike) -> bool:
    """Whether reading a source would go on until it is stopped."""
    place = _expanded(split_name(argument)[1])
    return bool(SCHEME.match(place)) or is_webcam(place)


def is_sequence(folder: Path) -> bool:
    """Whether a folder has MOTChallenge's layout."""
    return (folder / "seqinfo.ini").is_file() or (folder / "img1").is_dir()


def parse_sources(arguments: Sequence[PathLike], file_times: str | None = None) -> list[Source]:
    """One source for each camera. Files that are given the same `NAME=` follow one another."""
    if not arguments:
        raise InputError("no source was given. Give a video, a webcam's number or a stream.")
    named: dict[str, Source] = {}
    parsed = _with_days_joined([pair for each in arguments for pair in _parse(each, file_times)])
    paths = [path for _, source in parsed if isinstance(source, Recorded) for path in source.paths]
    if file_times and paths and not any(fits(file_times, path) for path in paths):
        raise InputError(f"--file-times {file_times}: fits no file. Compare it with {paths[0]}.")
    for name, source in parsed:
        if name is not None:
            named[name] = _join(named.get(name), replace(source, camera=name))
    unnamed = iter(_with_distinct_names([s for name, s in parsed if name is None], named))
    ordered = [next(unnamed) if name is None else named[name] for name, _ in parsed]
    return list({source.camera: source for source in ordered}.values())


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """A folder's visible files of some kinds, with `2` before `10`."""
    names = visible(entry.name for entry in os.scandir(folder) if not entry.is_dir())
    return [folder / name for name in names if Path(name).suffix.lower() in suffixes]


def split_name(argument: PathLike) -> tuple[str | None, str]:
    text = os.fspath(argument)
    found = _NAMED.fullmatch(text)
    return (found[1], found[2]) if found and not os.path.lexists(text) else (None, text)


def is_webcam(place: str) -> bool:
    """Whether a source is a webcam's number or device file."""
    return bool(_WEBCAM.fullmatch(place)) and not (place.isdigit() and os.path.lexists(place))


def _expanded(place: str) -> str:
    return read_variable(variable[1]) if (variable := VARIABLE.fullmatch(place)) else place


def _holds_footage(folder: Path) -> bool:
    """A stray clip among crops does not make a folder footage, nor a recorder's stills crops."""
    videos = [read_path(path) for path in files_below(folder, VIDEO_SUFFIXES)]
    if not videos or not (images := files_below(folder, IMAGE_SUFFIXES)):
        return bool(videos)
    dated = sum(video.start_s is not None for video in videos)
    return dated > 0 and dated >= sum(read_path(image).start_s is None for image in images)


def _parse(argument: PathLike, file_times: str | None) -> list[tuple[str | None, Source]]:
    """Each camera of an argument, with the name that the user gave it, if any."""
    name, place = split_name(argument)
    sources = _parse_place(_expanded(place), file_times)
    rows = [source.files for source in sources if isinstance(source, Recorded)]
    if name is None and len(rows) > 2 and all(len(row) == 1 and row[0].label for row in rows):
        warn(f"{place}: each file is taken for a camera. If they are one, give it as NAME={place}.")
    if name is None or len(sources) == 1:
        return [(name, source) for source in sources]
    files = in_order(file for s in sources if isinstance(s, Recorded) for file in s.files)
    starts_s = [file.start_s for file in files if file.start_s]
    in_one_folder = {file.path.parent for file in files} == {Path(place)}
    if in_one_folder and len(set(starts_s)) == len(starts_s):
        return [(name, Recorded(name, tuple(files), True))]  # The user says that it is one camera.
    return [(f"{name}-{source.camera}", source) for source in sources]


def _parse_place(place: str, file_times: str | None) -> list[Source]:
    if SCHEME.match(place):
        address = parse_address(place)
        return [Live(address.host.replace(":", "-"), address)]
    if is_webcam(place):
        if place.isdigit():
            return [Live(f"webcam{int(place)}", int(place))]
        return [Live(Path(place).name, place)]
    if not place or not os.path.exists(place):  # noqa: PTH110
        raise InputError(_missing(place))
    path = Path(place)
    if not path.is_dir():
        return [Recorded(path.stem, (read_path(path, file_times),))]
    if is_sequence(path) or not (videos := _videos_below(path, file_times)):
        return [Recorded(path.resolve().name, (DatedFile(path),))]
    return [Recorded(name, tuple(row), True) for name, row in by_camera(path, videos).items()]


def _videos_below(folder: Path, file_times: str | None) -> list[DatedFile]:
    """Beside a folder's own videos or frames, only a recorder's files count in its subfolders."""
    has_own = bool(files_in(folder, VIDEO_SUFFIXES | IMAGE_SUFFIXES))
    files = (read_path(path, file_times) for path in files_below(folder, VIDEO_SUFFIXES))
    return [f for f in files if not has_own or f.start_s is not None or f.path.parent == folder]


def _with_days_joined(
    parsed: list[tuple[str | None, Source]],
) -> list[tuple[str | None, Source]]:
    """A camera that is found in several of a recorder's days or hours is still one camera."""
    joined: dict[object, tuple[str | None, Source]] = {}
    for index, (name, source) in enumerate(parsed):
        key: object = index
        if isinstance(source, Recorded) and source.in_folder and source.files[0].start_s:
            key = name, source.camera, source.files[0].folders
            if key in joined and isinstance(earlier := joined[key][1], Recorded):
                files = in_order({*earlier.files, *source.files})
                source = replace(source, files=tuple(files))
        joined[key] = name, source
    return list(joined.values())


def _missing(place: str) -> str:
    if "@" in place or "://" in place or "?" in place:  # a mistyped address may hold a password
        return "a source is neither a file nor an address. Write rtsp://USER:PASSWORD@HOST/PATH."
    return f"{place}: no such file or folder. Give a video, a webcam's number or a stream."


def _join(earlier: Source | None, source: Source) -> Source:
    if earlier is None:
        return source
    if isinstance(earlier, Recorded) and isinstance(source, Recorded):
        return replace(earlier, files=earlier.files + source.files)
    raise InputError(f"{source.camera}: names two sources, one of them live. Rename one.")


def _with_distinct_names(sources: list[Source], taken: Collection[str]) -> list[Source]:
    """`door/a.mp4` and `till/a.mp4` become `door-a` and `till-a`; others get numbers."""
    counts = Counter(source.camera for source in sources)
    used, renamed = set(taken), []
    for source in sources:
        base = source.camera
        if counts[base] > 1 and isinstance(source, Recorded):
            base = f"{source.paths[0].resolve().parent.name}-{base}"
        name, number = base, 1
        while name in used:
            number += 1
            name = f"{base}-{number}"
        used.add(name)
        renamed.append(replace(source, camera=name))
    return renamed
