"""The networks that users may ask for by name, each fetched once from its maker and then kept."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike

MOTION = "motion"
"""The name of the built-in detector, which needs no file."""


@dataclass(frozen=True)
class Download:
    """A network's file as its maker publishes it."""

    file: str
    folder_url: str
    sha256: str
    terms: str


NETWORKS = {
    "yolox-nano": Download(
        "yolox_nano.onnx",
        "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0",
        "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
        "3.7 MB, Apache 2.0",
    ),
    "fastestdet": Download(
        "FastestDet.onnx",
        "https://github.com/dog-qiuqiu/FastestDet/raw/"
        "50473cd155cb088aa4a99e64ff6a4b3c24fa07e1/example/onnx-runtime",
        "31cb14c017fce347cb4c846ec62fdf00d76bb3beecdf4be21e7116ac67feb880",
        "1 MB, BSD 3-Clause",
    ),
}
"""The most accurate comes first."""

_TIMEOUT_S = 20  # of silence, so that a network which drops packets is reported soon


def name_of(detector: PathLike) -> str | None:
    """The name that this spells, if it is one. A network's gives way to a file of that name."""
    name = str(detector).lower().replace("_", "-")
    return name if name == MOTION or (name in NETWORKS and not Path(detector).is_file()) else None


def cache_folder() -> Path:
    """Where fetched networks are kept."""
    folder = os.environ.get("LSSL_EDGE_CACHE") or platformdirs.user_cache_dir("lssl-edge")
    return Path(folder).expanduser()


def server() -> str:
    """What a download connects to, for a message. A mirror's address may hold a password."""
    return "LSSL_EDGE_MIRROR" if os.environ.get("LSSL_EDGE_MIRROR") else "github.com"


def is_fetched(name: str) -> bool:
    """Whether a network's file is in the cache, and whole. It opens no connection."""
    try:
        content = (cache_folder() / NETWORKS[name].file).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content).hexdigest() == NETWORKS[name].sha256


def detector_file(detector: PathLike) -> Path:
    """The file that `--detector` stands for. Only a name opens a connection, and only once."""
    name, names = name_of(detector), " or ".join(NETWORKS)
    if name == MOTION:
        raise InputError(f"--detector {MOTION} needs video. For a photo, give {names}.")
    if name is None:
        if not Path(detector).is_file():
            raise InputError(f"{detector}: no such file. Give an ONNX file, {MOTION}, {names}.")
        return Path(detector)
    path = cache_folder() / NETWORKS[name].file
    if not is_fetched(name):
        _fetch(name, path)
    return path


def _fetch(name: str, path: Path) -> None:
    import pooch

    network = NETWORKS[name]
    pooch.get_logger().setLevel(logging.WARNING)  # it would print a mirror's password
    url = f"{(os.environ.get('LSSL_EDGE_MIRROR') or network.folder_url).rstrip('/')}/{path.name}"
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_S)
    try:
        pooch.retrieve(url, network.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        remedy = f"Download {network.folder_url}/{path.name} on any machine, and save it as {path}."
        if os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises in a forbidden folder
            remedy += " The file there now is damaged or another export; --detector takes its path."
        raise InputError(f"{name}: {_cause(error, path.parent)}. {remedy}") from None


def _cause(error: Exception, folder: Path) -> str:
    """In our own words, since the libraries' messages repeat the address with any password."""
    if not isinstance(error, OSError):
        return f"what {server()} sent is not the maker's file, by its SHA-256"
    if error.errno is not None:
        return f"{folder} cannot be used ({error.strerror}); LSSL_EDGE_CACHE names another folder"
    if (response := getattr(error, "response", None)) is not None:
        return f"{server()} answered with status {response.status_code}"
    return f"{server()} cannot be reached"
