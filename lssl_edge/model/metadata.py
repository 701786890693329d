"""The model file's names and metadata. docs/model-format.md describes them."""

import json
from base64 import b64decode
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.limits import MAX_MODEL_BYTES

FORMAT_VERSION = 1
OPSET = 17
IR_VERSION = 8
STARTER = "starter"

INPUTS = {"features": ("probe", "gallery"), "pixels": ("probe_rgb", "gallery_rgb")}
OUTPUTS = ("score", "evidence", "probe_vector", "gallery_vector")

SCALINGS = {
    "raw": ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
    "unit": ((0.0, 0.0, 0.0), (255.0, 255.0, 255.0)),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
"""An embedder's input is (pixel − first) / second, for red, green and blue."""

COSINE_KEY = "lssl_edge.cosine"
EMBEDDER_KEY = "lssl_edge.embedder"
_VERSION_KEY = "lssl_edge.format_version"
_INFO_KEY = "lssl_edge.info"


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """What a model file says about itself."""

    fingerprint: str
    """Of the fitted parameters. Every export of a model shares it, and so can share a gallery."""
    input: str
    """`features` or `pixels`."""
    int8: bool = False
    feature_dim: int
    vector_dim: int
    negative_dims: int
    """How many entries, before the last two, have the other sign in a probe's vector."""
    evidence_scale: float
    """How much evidence a unit of score is worth."""
    descriptor: dict[str, Any] | None
    """Its whole specification; None for a user's own features, or a backbone alone."""
    backbone: dict[str, Any] | None = None
    calibrated: bool
    """Whether enough people were held out for `evidence` to be taken at its word."""
    settings: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    training_hashes: str = field(default="", repr=False)
    """Of some training samples, salted with `fingerprint`, so that `evaluate` can notice them."""
    held_out: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    site: dict[str, Any] = field(default_factory=dict, repr=False)
    """The site model's counts for each camera; empty if the training data had no times."""
    format_version: int = FORMAT_VERSION

    @property
    def detector(self) -> str | None:
        """What found the people that it was trained on: a detector's name, or its file's."""
        name = self.training.get("detector")
        return name if isinstance(name, str) else None

    def to_metadata(self) -> dict[str, str]:
        """The file's `metadata_props`."""
        info = asdict(self)
        return {
            _VERSION_KEY: str(info.pop("format_version")),
            _INFO_KEY: json.dumps(info, allow_nan=False),
        }


def scaled_images(crops_rgb: Image, scaling: str) -> Floats:
    """An embedder's float32 `[N,3,H,W]` input, from uint8 `[N,H,W,3]`."""
    mean, deviation = np.array(SCALINGS[scaling], np.float32)
    return np.ascontiguousarray(((crops_rgb - mean) / deviation).transpose(0, 3, 1, 2))


def read_onnx(path: PathLike) -> bytes:
    """The bytes of an ONNX file, if it exists and is within the limit."""
    path = Path(path)
    try:
        if not path.is_file():
            cause = "is not a file" if path.exists() else "no such file"
            raise InputError(f"{path}: {cause}. Give the path of an ONNX model.")
        check_model_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error


def check_model_size(name: PathLike, size_bytes: int) -> None:
    """Refuse a model that is past the limit, before it is read."""
    if size_bytes > MAX_MODEL_BYTES:
        limit = MAX_MODEL_BYTES // 2**20
        raise InputError(f"{name}: is past the limit of {limit} MB. Use a smaller model.")


def read_info(session: Any, name: str) -> ModelInfo:
    """The information in an open model, which must be ours, whole, and of a known format."""
    metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map
    if EMBEDDER_KEY in metadata:
        raise InputError(
            f"{name}: is an embedder, for trackers. Give the model that it was exported from."
        )
    if _VERSION_KEY not in metadata and _INFO_KEY not in metadata:
        raise InputError(
            f"{name}: has no lssl-edge metadata, so it is another kind of model or is truncated. "
            "Give one that 'lssl-edge train' wrote; another network can be its --backbone."
        )
    try:
        version = int(metadata[_VERSION_KEY])
        if version <= FORMAT_VERSION:
            return _checked(json.loads(metadata[_INFO_KEY]), version)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{name}: its metadata is damaged or truncated. Copy or export it again."
        ) from error
    raise InputError(
        f"{name}: has the newer format {version}; this lssl-edge reads up to {FORMAT_VERSION}. "
        "Upgrade lssl-edge."
    )


def _checked(stored: dict[str, Any], version: int) -> ModelInfo:
    """Keys that a later release added, without changing the format, are passed over."""
    known = {entry.name: stored[entry.name] for entry in fields(ModelInfo) if entry.name in stored}
    info = ModelInfo(**known, format_version=version)
    if info.input not in INPUTS or not 0 <= info.negative_dims <= info.vector_dim - 2:
        raise ValueError("inconsistent")
    b64decode(info.training_hashes)  # raises if they are damaged
    return info
