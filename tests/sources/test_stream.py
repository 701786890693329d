"""Live sources, against servers that the tests start on loopback."""

import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.detection.footage import FootageOptions, read_footage
from lssl_edge.sources import feed, live
from lssl_edge.sources import stream as streams
from lssl_edge.sources.timing import Lag
from tests.clips import kinds, needs_ffmpeg, number_of, numbered, read, write_numbered
from tests.rtsp import Camera, ffmpeg, h264
from tests.web import Site

PASSWORD = "p@ss:/?#% é%41'\"\\&hunter2"


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    path = tmp_path_factory.mktemp("stream") / "numbers.mp4"
    ffmpeg("-i", write_numbered(path.with_suffix(".avi"), 1200), *h264(10), path)
    return path


class Viewer:
    """Reads live sources until something has happened, for at most two minutes in all."""

    def __init__(self, *sources):
        self.news, self.frames = [], []
        self._views = read_footage(sources, FootageOptions(seconds=120), notify=self.news.append)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._views.close()

    def next(self, camera):
        while True:
            self.frames.append(frame := next(self._views).frame)
            if frame.camera == camera:
                return frame

    def until(self, camera, kind):
        while not (found := [n for n in self.news if (n.camera, n.kind) == (camera, kind)]):
            self.frames.append(next(self._views).frame)
        self.news.remove(found[0])
        return found[0]


@needs_ffmpeg
def test_a_camera_that_is_killed_or_frozen_comes_back_and_stalls_no_other(stream, monkeypatch):
    monkeypatch.setattr(streams, "READ_TIMEOUT_S", 3.0)
    with (
        Camera(stream) as shaky,
        Camera(stream) as steady,
        Viewer(f"shaky={shaky.url()}", f"steady={steady.url()}") as viewer,
    ):
        viewer.next("steady")
        for fail, recover in ((shaky.kill, shaky.start), (shaky.freeze, shaky.thaw)):
            viewer.next("shaky")
            fail()
            viewer.until("shaky", "camera_lost")
            viewer.frames.clear()
            for _ in range(10):
                viewer.next("steady")
            assert {frame.camera for frame in viewer.frames} == {"steady"}
            recover()
            viewer.until("shaky", "camera_back")
        assert 0 < number_of(viewer.next("shaky").image_bgr) < 1200


@needs_ffmpeg
def test_a_slow_reader_gets_the_newest_frame_and_hears_of_the_rate(stream, monkeypatch):
    monkeypatch.setattr(feed, "HEALTH_INTERVAL_S", 2.0)
    with Camera(stream) as camera, Viewer(f"door={camera.url()}") as viewer:
        first = viewer.next("door")
        time.sleep(3)
        viewer.news.clear()
        second = viewer.next("door")
        assert number_of(second.image_bgr) - number_of(first.image_bgr) >= 10
        figures = viewer.until("door", "health").figures
        assert figures["processed_fps"] < figures["camera_fps"] / 2
        assert figures["delay_s"] > 1


@needs_ffmpeg
@pytest.mark.parametrize("method", ["basic", "digest"])
def test_a_password_of_any_characters_opens_the_stream(stream, method, monkeypatch):
    monkeypatch.setenv("SECRET", PASSWORD)
    with (
        Camera(stream, ("admin", PASSWORD, method)) as camera,
        Viewer("door=" + camera.url("admin:${SECRET}")) as viewer,
    ):
        assert viewer.next("door").image_bgr.shape == numbered(1).shape
        assert "hunter2" not in repr(viewer.news)


@needs_ffmpeg
def test_a_proxy_that_rtsp_does_not_use_is_not_quoted_in_a_warning(stream, recwarn):
    with Camera(stream) as camera, Site(stream.parent) as proxy:
        assert read(camera.url(), seconds=0.1, proxy=proxy.url("", "ann:hunter2"))[0]
    assert [str(warning.message) for warning in recwarn] == []


@needs_ffmpeg
def test_a_refused_password_is_not_printed(stream, cli):
    with Camera(stream, ("admin", "another", "digest")) as camera:
        result = cli("watch", "starter", camera.url("admin:hunter2"), "--seconds", 2, status=2)
    assert "password" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


class Handler(SimpleHTTPRequestHandler):
    """Files, and at /mjpeg a stream that breaks off after 30 frames."""

    def do_GET(self):
        if self.path != "/mjpeg":
            super().do_GET()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for number in range(1, 31):
            jpeg = cv2.imencode(".jpg", numbered(number))[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            self.wfile.write(head + jpeg + b"\r\n")
            time.sleep(0.02)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.handle_error = lambda *_: None  # a reader that leaves breaks the pipe
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_http_stream_is_reopened_when_it_breaks_off(web):
    with Viewer(f"door={web}/mjpeg") as viewer:
        viewer.until("door", "camera_lost")
        viewer.until("door", "camera_back")
        assert 1 <= number_of(viewer.next("door").image_bgr) <= 30


def test_a_file_on_a_web_server_gives_every_frame_once(web, tmp_path):
    write_numbered(tmp_path / "clip.avi")
    views, news = read(f"{web}/clip.avi")
    assert [number_of(view.frame.image_bgr) for view in views] == list(range(1, 21))
    assert kinds(news) == ["camera_up", "ended"]


def test_a_webcam_is_read_by_its_number(tmp_path, monkeypatch):
    clip = write_numbered(tmp_path / "clip.avi")
    monkeypatch.setattr(live, "open_webcam", lambda n: cv2.VideoCapture(str(clip) * (n == 3)))
    with Viewer("3") as viewer:
        assert 1 <= number_of(viewer.next("webcam3").image_bgr) <= 20


def test_an_absent_webcam_is_an_error_and_not_a_wait(monkeypatch):
    monkeypatch.setattr(live, "open_webcam", lambda _: cv2.VideoCapture())
    with pytest.raises(InputError, match="webcam 3: no frame came"):
        read("3")


def test_macos_is_asked_for_the_webcam_in_the_main_thread(monkeypatch):
    threads = []

    def refused(_):
        threads.append(threading.current_thread())
        return cv2.VideoCapture()

    monkeypatch.setattr(live, "open_webcam", refused)
    monkeypatch.setattr(live, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(InputError, match="Privacy & Security"):
        read("3")
    assert threads[0] is threading.main_thread()


def test_lag_grows_only_while_decoding_is_slower_than_the_camera():
    lag = Lag()
    assert max(lag.update(n / 25, 1.001 * n / 25) for n in range(2500)) == 0
    slow = [lag.update(100 + n / 25, 100.1 + n / 20) for n in range(101)]
    assert slow[-1] == pytest.approx(1, abs=0.05)
