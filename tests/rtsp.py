"""A real RTSP camera on loopback, which tests and benchmarks may kill, freeze and restart."""

import functools
import shutil
import signal
import subprocess
from pathlib import Path

NEEDS = (
    "needs FFmpeg and GStreamer's RTSP server (Debian: ffmpeg python3-gi "
    "gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-good)"
)

_PYTHON = "/usr/bin/python3"
_PROBE = (
    "import gi; gi.require_version('GstRtspServer', '1.0'); from gi.repository import Gst; "
    "Gst.init(None); assert Gst.ElementFactory.find('rtph264pay')"
)


@functools.cache
def is_available():
    if not (shutil.which("ffmpeg") and shutil.which(_PYTHON)):
        return False
    return subprocess.run([_PYTHON, "-I", "-c", _PROBE], capture_output=True).returncode == 0


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def h264(fps):
    """FFmpeg's options for a stream like a camera's: a key frame a second, and no B-frames."""
    return ["-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-bf", 0, "-g", fps]


class Camera:
    """Plays an H.264 file in real time. `login` is a user, a password, and basic or digest."""

    def __init__(self, video, login=()):
        self._arguments = [str(video), *login]
        self.port = 0
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def url(self, login=""):
        return f"rtsp://{login and login + '@'}127.0.0.1:{self.port}/live"

    def start(self):
        script = Path(__file__).with_name("rtsp_server.py")
        command = [_PYTHON, "-I", script, str(self.port), *self._arguments]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.port = int(self._process.stdout.readline())

    def kill(self):
        with self._process:
            self._process.kill()

    def freeze(self):
        """Connections stay open, but nothing is sent until `thaw`."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)
