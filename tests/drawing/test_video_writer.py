import subprocess
import sys

import cv2
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.drawing.video_writer import open_video_writer
from lssl_edge.sources.decoding import Video
from tests.clips import decode, number_of, numbered
from tests.conftest import ROOT


def write(path, times_s, size=(192, 96)):
    with open_video_writer(path, 10) as video:
        for number, time_s in enumerate(times_s, 1):
            video.write(numbered(number, size), 1.7e9 + time_s)
    return [number_of(image) for image in decode(path)]


@pytest.mark.parametrize("name", ["a.mp4", "ü 100%.WEBM", "a.avi", "a.mkv", "a.mov"])
def test_every_format_holds_every_frame_and_is_written_in_silence(tmp_path, name, capfd):
    assert write(tmp_path / name, [n / 10 for n in range(12)], (193, 97)) == list(range(1, 13))
    assert cv2.VideoCapture(str(tmp_path / name)).get(cv2.CAP_PROP_FPS) == pytest.approx(10)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert capfd.readouterr().err == ""


def test_frames_are_shown_at_their_times_and_long_gaps_are_cut(tmp_path):
    assert write(tmp_path / "a.avi", [0, 0.3, 0.32, 0.4, 900, 900.1]) == [1, 1, 1, 2, 4, 5, 6]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.gif.*\.mp4"):
        write(tmp_path / "a.gif", [0])


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_a_full_disk_is_reported_and_leaves_the_earlier_file(tmp_path, name):
    script = (
        "import resource, sys; from pathlib import Path; "
        "from tests.drawing.test_video_writer import write; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)); "
        "write(Path(sys.argv[1]), [n / 10 for n in range(300)])"
    )
    (path := tmp_path / name).write_text("earlier")
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, cwd=ROOT)
    assert b"Free some space" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("fps", [0.2, 7.123456, 30000 / 1001, 240])
def test_an_mp4_is_what_browsers_play_at_any_rate(tmp_path, fps):
    with open_video_writer(path := tmp_path / "a.mp4", fps) as video:
        for number in range(5):
            video.write(numbered(number, (193, 97)), number / fps)
    with Video(path) as video:
        decoder = video.stream.codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
        assert (video.frames, video.fps) == (5, pytest.approx(fps, rel=1e-3))
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
