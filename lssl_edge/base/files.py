"""Paths: checks of input, natural order, and output that is either whole or absent."""

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path

from lssl_edge.base.errors import InputError, LsslEdgeError

PathLike = str | os.PathLike[str]

OWNER_ONLY = 0o600

# What Windows, macOS, Linux and the makers of NAS boxes leave among people's files.
_CLUTTER = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "__macosx", "icon\r", "lost+found"}
    | {"@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot"}
)

_diverted: ContextVar[dict[Path, Path] | None] = ContextVar("diverted", default=None)


def natural_key(name: str) -> tuple[str, str]:
    """A sort key that puts `2` before `10`, and ignores case."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name


def visible(names: Iterable[str]) -> list[str]:
    """A folder's entries in natural order, without hidden and system files."""
    return sorted((n for n in names if n[0] != "." and n.lower() not in _CLUTTER), key=natural_key)


def walk(root: PathLike, on_skip: Callable[[str, str], None]) -> Iterator[tuple[str, list[str]]]:
    """Each folder from `root` down, with its visible files. `on_skip` takes a folder and why."""

    def unreadable(error: OSError) -> None:
        on_skip(error.filename, f"cannot be read: {error.strerror}")

    visited = set()
    for folder, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            on_skip(folder, "a link to a folder that was already read")
            folders.clear()
        else:
            visited.add(real)
            folders[:] = visible(folders)
            yield folder, visible(names)


def state_folder() -> Path:
    """Where this user's runs keep what must survive a restart."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "lssl-edge")


def require_file(path: PathLike) -> Path:
    """Refuse an input that is missing, or is not a regular file."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: does not exist. Check the path.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise InputError(f"{path}: is {kind}. Give a file.")
    return path


def check_output(path: PathLike, *, unlike: Iterable[PathLike | None] = ()) -> Path:
    """Refuse an output that cannot be written, or is one of the inputs, before any long work."""
    path = Path(path)
    for other in filter(None, unlike if path.is_file() else ()):
        with suppress(OSError):
            if path.samefile(other):
                raise InputError(f"{path}: is also an input. Write to another file.")
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Give the name of a file to write.")
    check_parent(path)
    return path


def check_parent(path: Path) -> None:
    """Refuse a new file or folder that the folder above it cannot take."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder is read-only. Write to another one.")


@contextmanager
def atomic_output(path: PathLike, *, private: bool = True) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    Most outputs show people or where they were, so only their owner can read them.
    """
    path = check_output(path)
    target = path.resolve()  # write through a symlink, as open() would
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is a device or a pipe. Give the name of a file to write.")
    partial = target.with_name(f".{target.stem[:64]}.{os.urandom(4).hex()}.part{path.suffix}")
    try:
        partial.touch(OWNER_ONLY if private else 0o666)
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            with suppress(OSError):  # A private file stays private, where the disk has modes.
                partial.chmod(partial.stat().st_mode & target.stat().st_mode)
            if (diverted := _diverted.get()) is not None:
                target = diverted[path] = _free_name_beside(path)
        partial.replace(target)
    except OSError as error:
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Write somewhere else"
        cause = error.strerror or error
        raise LsslEdgeError(f"{path}: cannot be written: {cause}. {remedy}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _free_name_beside(path: Path) -> Path:
    names = (f"{path.stem}.partial{number or ''}{path.suffix}" for number in count())
    return next(other for other in map(path.with_name, names) if not other.exists())


@contextmanager
def keeping_earlier_outputs() -> Iterator[dict[Path, Path]]:
    """For a run that was cut short: what would replace `out.txt` becomes `out.partial.txt`.

    Yields the outputs that were diverted, each with its new path.
    """
    diverted: dict[Path, Path] = {}
    token = _diverted.set(diverted)
    try:
        yield diverted
    finally:
        _diverted.reset(token)


def write_atomically(path: PathLike, content: bytes, *, private: bool = False) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    with atomic_output(path, private=private) as partial:
        partial.write_bytes(content)
