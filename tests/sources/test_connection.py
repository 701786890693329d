"""Kinds of address, passwords, certificates and proxies, against the tests' own servers."""

import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import cv2
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.detection.footage import read_footage
from lssl_edge.sources import stream
from lssl_edge.sources.timing import Pacer
from tests.clips import kinds, needs_ffmpeg, number_of, numbered, read, write_numbered
from tests.rtsp import ffmpeg, h264
from tests.web import issue, server_context


class Snapshots(BaseHTTPRequestHandler):
    """A numbered JPEG for each request that has the password `s@d`, but for the third."""

    def do_GET(self):
        login = self.headers["Authorization"]
        if login:
            self.server.logins.append(login)
        if login != "Basic YWRtaW46c0Bk":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return self.end_headers()
        if len(self.server.logins) == 3:
            return self.send_error(503)
        time.sleep(self.server.first_delay_s * (len(self.server.logins) == 1))
        jpeg = cv2.imencode(".jpg", numbered(len(self.server.logins)))[1].tobytes()
        self.send_response(200)
        self.send_header("Content-Type", "image/jpeg")
        self.send_header("Content-Length", str(len(jpeg)))
        self.end_headers()
        return self.wfile.write(jpeg)

    def log_message(self, *_):
        pass


@contextmanager
def camera(certificate=None, first_delay_s=0):
    with ThreadingHTTPServer(("127.0.0.1", 0), Snapshots) as server:
        server.logins, server.first_delay_s = [], first_delay_s
        server.handle_error = lambda *_: None
        if certificate:
            server.socket = server_context(certificate).wrap_socket(server.socket, server_side=True)
        scheme = "https" if certificate else "http"
        server.url = f"{scheme}://admin:s%40d@127.0.0.1:{server.server_port}/snap.jpg"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_a_snapshot_address_is_polled_and_seconds_count_from_its_first_frame():
    with camera(first_delay_s=1.5) as server:
        views, news = read(server.url, seconds=1)
    numbers = [number_of(view.frame.image_bgr) for view in views]
    assert 2 <= len(numbers) <= 12
    assert numbers == sorted(set(numbers))
    assert kinds(news) == ["camera_up"]


def test_a_refused_password_is_named_and_not_tried_again_soon():
    news, stop = [], threading.Event()
    threading.Timer(1.5, stop.set).start()
    with camera() as server:
        url = server.url.replace("s%40d", "hunter2")
        assert not list(read_footage([url], notify=news.append, stop=stop))
    assert len(server.logins) == 1
    assert "refused the user or password" in news[0].message


def test_a_self_signed_certificate_is_named_and_can_be_trusted(tmp_path):
    own, other = issue(tmp_path / "own.pem"), issue(tmp_path / "other.pem")
    with camera(own) as server:
        with pytest.raises(InputError, match=r"self-signed certificate.*--trust-cert"):
            read(server.url, seconds=1)
        with pytest.raises(InputError, match="not trusted"):
            read(server.url, seconds=1, trust_cert=other)
        assert not server.logins
        for trusted in (own, "any"):
            assert read(server.url, seconds=0.1, trust_cert=trusted)[0]


def test_a_proxy_is_used_only_when_it_is_asked_for(monkeypatch):
    with camera() as server, camera() as proxy:
        address = f"http://127.0.0.1:{proxy.server_port}"
        monkeypatch.setenv("http_proxy", address)
        monkeypatch.setenv("no_proxy", "")
        read(server.url, seconds=0.1)
        assert (bool(server.logins), bool(proxy.logins)) == (True, False)
        read(server.url, seconds=0.1, proxy=address)
        assert proxy.logins


def test_a_camera_that_goes_quiet_without_hanging_up_is_asked_again(monkeypatch):
    monkeypatch.setattr(stream, "OPEN_TIMEOUT_S", 0.4)
    with camera(first_delay_s=5) as server:
        views, news = read(server.url, seconds=1)
    assert kinds(news)[:2] == ["camera_lost", "camera_back"]
    assert number_of(views[0].frame.image_bgr) > 1


@needs_ffmpeg
@pytest.mark.parametrize(
    ("scheme", "muxer"),
    [
        ("rtmp", "-f flv"),
        ("http", "-f mp4 -movflags frag_keyframe+empty_moov"),
        ("http", "-f mp4 -movflags frag_keyframe"),
    ],
)
def test_a_stream_that_comes_in_fragments_is_live_and_even(tmp_path, scheme, muxer):
    ffmpeg("-i", write_numbered(tmp_path / "a.avi", 300), *h264(10), tmp_path / "a.mp4")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{probe.getsockname()[1]}/live/door"
    command = f"ffmpeg -nostdin -v quiet -re -i a.mp4 -c copy {muxer} -listen 1 {url}"
    with subprocess.Popen(command.split(), cwd=tmp_path) as server:
        try:
            views, news = read(url, seconds=2.5)
        finally:
            server.kill()
    assert len(views) >= 15
    assert "ended" not in kinds(news)


def test_fragments_are_spread_out_and_a_backlog_drains():
    pacer, now_s, shown_s = Pacer(), 100.0, []
    for frame in range(600):  # A second comes at once, and at first three are waiting.
        now_s = max(now_s, 97 + frame // 10)
        shown_s.append(now_s := now_s + pacer.wait_s(frame / 10, now_s))
    assert min(later - earlier for earlier, later in pairwise(shown_s)) > 0.06
    assert shown_s[590] == 97 + 59
