"""What the benchmarks of `watch` share: PETS09, a model trained on it, and a process's memory."""

import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

VIDEO = Path(__file__).resolve().parents[2] / "shared" / "data" / "pets09" / "vtest.avi"
COMMAND = [sys.executable, "-m", "lssl_edge"]


@contextmanager
def site():
    """A scratch folder, and in it a model that was trained on the video without labels."""
    if not VIDEO.is_file():
        sys.exit(f"needs {VIDEO}")
    with tempfile.TemporaryDirectory() as name:
        model = Path(name) / "site.onnx"
        options = "-o", model, "--detector", "motion"  # which `watch` then takes from the model
        subprocess.run([*COMMAND, "train", VIDEO, *options], check=True, capture_output=True)
        yield Path(name), model


def resident_mb(pid, field="VmRSS"):
    """On Linux. `VmHWM` is the peak. None once the process has ended."""
    try:
        found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return None
    return found and int(found[1]) * 1024 / 1e6
