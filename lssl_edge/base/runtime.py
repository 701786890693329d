"""The cores that may be used, and what every ONNX Runtime session here has in common."""

import os
from typing import Any

CPU = "CPUExecutionProvider"


def usable_cores() -> int:
    """A container may be allowed only a few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def session_options(threads: int | None) -> Any:
    """`SessionOptions` that print nothing, report nothing and leave idle cores alone."""
    import onnxruntime

    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        # Windows ignores the variable, and so does a runtime that was imported before it was set.
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its faults are raised, and would be printed as well
    # Its own default, 0, counts the machine's physical cores, even those that it may not use.
    is_confined = usable_cores() < (os.cpu_count() or 1)
    options.intra_op_num_threads = threads or (usable_cores() if is_confined else 0)
    # Idle threads otherwise spin, on cores that decoding needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
