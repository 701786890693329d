import hashlib
import io
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lssl_edge import Matcher, Reidentifier, train_from_footage, watch
from lssl_edge.base.errors import InputError
from lssl_edge.cli import detector_choice
from lssl_edge.detection.footage import FootageOptions, with_detector
from lssl_edge.detection.network import download
from tests.clips import passing, write_video

CONTENT = b"stands for the maker's file"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback with the file, whose `asked` lists the requests."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path))
    server.asked = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, network in download.NETWORKS.items():
        (tmp_path / network.file).write_bytes(CONTENT)
        mock = replace(network, sha256=hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(download.NETWORKS, name, mock)
    monkeypatch.setenv("LSSL_EDGE_MIRROR", f"http://me:secret@127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("LSSL_EDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield server
    server.shutdown()
    server.server_close()


def refusal():
    with pytest.raises(InputError, match=r"save it as .*cache.yolox_nano\.onnx") as raised:
        download.detector_file("yolox-nano")
    assert "secret" not in str(raised.value)
    return str(raised.value)


def test_the_file_is_fetched_once_and_again_if_it_is_damaged(mirror, capfd):
    for name in ("yolox-nano", "YOLOX_Nano"):
        path = download.detector_file(name)
        assert path.read_bytes() == CONTENT
    assert mirror.asked == ["/yolox_nano.onnx"]
    path.write_bytes(CONTENT[:5])
    assert download.detector_file("yolox-nano").read_bytes() == CONTENT
    assert "secret" not in "".join(capfd.readouterr())


def test_another_file_is_refused_and_not_kept(mirror, tmp_path):
    (tmp_path / "yolox_nano.onnx").write_bytes(b"<html>Sign in to this network</html>")
    assert "SHA-256" in refusal()
    assert not list((tmp_path / "cache").iterdir())
    (tmp_path / "yolox_nano.onnx").unlink()
    assert "status 404" in refusal()


def test_with_no_network_the_file_can_be_put_in_place(mirror, tmp_path):
    mirror.shutdown()
    mirror.server_close()
    assert "cannot be reached" in refusal()
    (tmp_path / "cache" / "yolox_nano.onnx").write_bytes(b"another export")
    assert "another export" in refusal()
    (tmp_path / "cache" / "yolox_nano.onnx").write_bytes(CONTENT)
    assert download.detector_file("yolox-nano").read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written_is_named(mirror, tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    assert "LSSL_EDGE_CACHE" in refusal()


def test_nothing_is_fetched_for_a_path(mirror, tmp_path):
    (tmp_path / "yolox-nano").write_bytes(b"the user's own")
    assert download.detector_file("yolox-nano").read_bytes() == b"the user's own"
    with pytest.raises(InputError, match=r"no such file.*yolox-nano"):
        download.detector_file("yolox-s")
    assert not mirror.asked


def default(trained_with=None, **options):
    model = replace(Matcher("starter").info, training={"detector": trained_with})
    return with_detector(FootageOptions(**options), ["door"], model).detector


def test_the_default_is_the_best_network_that_was_fetched_and_is_whole(mirror):
    assert default() == "motion"
    download.detector_file("fastestdet")
    assert default() == "fastestdet"
    best = download.detector_file("yolox-nano")
    assert default() == "yolox-nano"
    assert (default(detector="motion"), default(detections="det.txt")) == ("motion", None)
    best.write_bytes(CONTENT[:5])
    assert default() == "fastestdet"
    assert mirror.asked == ["/FastestDet.onnx", "/yolox_nano.onnx"]


def test_a_models_own_detector_comes_first_if_it_is_at_hand(mirror):
    download.detector_file("yolox-nano")
    assert default("fastestdet") == default("own.onnx") == "yolox-nano"
    assert (default("motion"), default("motion", classes="car")) == ("motion", "yolox-nano")
    download.detector_file("fastestdet")
    assert default("fastestdet") == "fastestdet"


def test_watch_uses_the_detector_that_the_model_remembers(mirror, tmp_path):
    clip = write_video(tmp_path / "door.avi", [*passing(0), *passing(1), *passing(2)], fps=8)
    assert train_from_footage([clip], "site.onnx").detector == "motion"
    download.detector_file("yolox-nano")
    with Reidentifier("site.onnx") as reidentifier:
        assert watch(reidentifier, [clip]).as_json()["detector"] == "motion"


def settle(monkeypatch, typed, *, at_terminal=True):
    """The detector of a run, and what it wrote to stderr."""
    streams = {"stdin": io.StringIO(typed), "stderr": io.StringIO()}
    for name, stream in streams.items():
        stream.isatty = lambda: at_terminal
        monkeypatch.setattr(f"sys.{name}", stream)
    options = detector_choice.settle_detector(FootageOptions(), ["0"])
    return options.detector, streams["stderr"].getvalue()


def test_a_network_is_offered_only_at_a_terminal_and_kept(mirror, monkeypatch):
    said = "Boxes come from the built-in motion detection.\n"
    assert settle(monkeypatch, "y\n", at_terminal=False) == ("motion", said)
    assert not mirror.asked
    assert settle(monkeypatch, "y\n")[0] == "yolox-nano"
    assert settle(monkeypatch, "") == ("yolox-nano", "Boxes come from yolox-nano.\n")


@pytest.mark.parametrize("typed", ["n\n", "\n"])
def test_a_refusal_is_remembered(mirror, monkeypatch, typed):
    assert "Fetch yolox-nano" in settle(monkeypatch, typed)[1]
    assert "Fetch" not in settle(monkeypatch, "y\n")[1]
    assert not mirror.asked


def test_a_run_goes_on_if_the_offered_network_does_not_come(mirror, monkeypatch, tmp_path):
    (tmp_path / "yolox_nano.onnx").unlink()
    detector, said = settle(monkeypatch, "y\n")
    assert detector == "motion"
    assert "status 404" in said
