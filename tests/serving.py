"""A web camera, and `lssl-edge` processes that serve the page."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import cv2


class WebCamera(ThreadingHTTPServer):
    """Sends its frames round and round, as Motion JPEG."""

    def __init__(self, frames, fps):
        super().__init__(("127.0.0.1", 0), _Streamer)
        self.jpegs, self.fps = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames], fps
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Streamer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
        with suppress(OSError):
            for jpeg in itertools.cycle(self.server.jpegs):
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                time.sleep(1 / self.server.fps)

    def log_message(self, *_):
        pass


@contextmanager
def serving(*arguments, **options):
    """The address that `lssl-edge ARGUMENTS` prints."""
    with running(*arguments, **options) as (address, _):
        yield address


@contextmanager
def running(*arguments, **options):
    """That address, and the process. Ctrl-C must then end it cleanly."""
    command = [sys.executable, "-m", "lssl_edge", *map(str, arguments)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            line = next(line for line in process.stderr if not line.startswith("note:"))
            assert line.startswith("The page is at "), line
            yield line.split()[-1], process
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors, errors
    assert process.returncode == 0, errors


def ask(address, path, body=None, headers=()):
    """GET, or POST a body, with the address's token. The response's content is its `answer`."""
    connection = HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=120)
    sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
    token = urlsplit(address).query.removeprefix("token=")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"} | dict(
        headers
    )
    connection.request("GET" if body is None else "POST", path, sent, headers)
    response = connection.getresponse()
    response.answer = response.read()
    if response.headers["Content-Type"] == "application/json":
        response.answer = json.loads(response.answer)
    connection.close()
    return response
