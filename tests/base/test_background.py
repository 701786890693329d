import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from lssl_edge.base.background import call_in_background
from lssl_edge.base.errors import LsslEdgeError
from tests.receivers import wait_until


def call(function, *arguments):
    return call_in_background(function, *arguments, stop=threading.Event())


def test_the_function_runs_in_another_process_on_one_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    assert call("os:getppid") == os.getpid()
    assert call("os:getenv", "OPENBLAS_NUM_THREADS") == "1"


@pytest.mark.parametrize(
    ("function", "message"), [("math:sqrt", "ValueError"), ("os:_exit", "was killed")]
)
def test_a_failure_becomes_our_error(function, message):
    with pytest.raises(LsslEdgeError, match=message):
        call(function, -1)


def test_a_stop_ends_the_process():
    threading.Timer(0.2, (stop := threading.Event()).set).start()
    assert (
        call_in_background("builtins:eval", "__import__('time').sleep(999) or 1", stop=stop) is None
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_process_ends_when_its_parent_is_killed(tmp_path):
    child = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(999)"
    code = (
        "import threading; from lssl_edge.base.background import call_in_background as call; "
        f"call('builtins:exec', {child!r}, stop=threading.Event())"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent:
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        parent.send_signal(signal.SIGKILL)
    status = Path("/proc", (tmp_path / "pid").read_text(), "status")

    def has_ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    wait_until(has_ended)
    assert has_ended()
