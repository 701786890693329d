"""Descriptors that ship as recorded graphs, which ONNX Runtime runs twice as fast as NumPy can.

A file is named by its descriptor's whole specification, so a changed one never meets a stale graph.
`python -m lssl_edge.export.recording` writes them.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from lssl_edge.base.runtime import CPU, session_options
from lssl_edge.features.descriptor import Descriptor


def recording_path(descriptor: Descriptor) -> Path:
    """Where the graph from `planes` to `features` is, if there is one."""
    digest = hashlib.sha256(json.dumps(descriptor.to_dict()).encode()).hexdigest()
    return Path(__file__).with_name(f"{descriptor.kind}-{digest[:8]}.onnx")


@cache
def recorded_session(path: Path) -> Any:
    """Its `InferenceSession`, or None. It has one thread, since callers bring their own."""
    if not path.is_file():
        return None
    import onnxruntime

    return onnxruntime.InferenceSession(path.read_bytes(), session_options(1), providers=[CPU])
