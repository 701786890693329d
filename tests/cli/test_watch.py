import json
import os
import signal

import pytest

from lssl_edge.base.images import read_image
from lssl_edge.detection.mot import read_mot
from lssl_edge.gallery import Gallery
from tests.clips import decode, needs_ffmpeg, passing, write_video
from tests.export.networks import write_network
from tests.postgres import postgres, postgres_server  # noqa: F401
from tests.rtsp import Camera, ffmpeg, h264
from tests.watching import Watching, missing_people, two_devices_and_an_outage

PEOPLE = (1, 2, 3, 4)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = [frame for person in PEOPLE for frame in passing(person, seconds=5)]
    return write_video(tmp_path_factory.mktemp("clip") / "door.avi", frames, fps=8)


@pytest.fixture(scope="module")
def stream(clip):
    once, looped = clip.with_name("once.mp4"), clip.with_name("looped.mp4")
    ffmpeg("-i", clip, *h264(8), "-preset", "ultrafast", once)
    ffmpeg("-stream_loop", 5, "-i", once, "-c", "copy", looped)
    return looped


def test_people_are_announced_and_summed_up_in_words(cli, clip, tmp_path):
    options = ("--seconds", 10, "--start-time", "2025-03-01 09:30", "--sheet", tmp_path / "a.png")
    lines = cli("watch", "starter", clip, *options, "--threads", 1).stdout.splitlines()
    assert lines[0].startswith("2025-03-01 09:30:0")
    assert lines[0].endswith("door: person 1 is new.")
    assert "2 people, 2 sightings, in 80 frames." in lines
    assert lines[-1] == f"Wrote {tmp_path / 'a.png'}"


def test_a_run_that_finds_nobody_says_what_to_try(cli, clip):
    assert "nobody was found" not in cli("watch", "starter", clip, "--seconds", 5).stderr
    said = cli("watch", "starter", clip, "--seconds", 5, "--zone", "0,0 9,9").stderr
    assert "nobody was found" in said
    assert "--detector" in said


def test_the_end_of_a_recording_says_how_to_get_the_page_back(cli, clip, tmp_path):
    pytest.importorskip("uvicorn")
    options = "--seconds", 1, "--gallery", "a.db", "--serve", 0
    said = cli("watch", "starter", clip, *options, cwd=tmp_path).stderr
    assert "gallery serve a.db --model starter" in said


def test_json_is_one_event_a_line_and_retention_is_stored(cli, clip, tmp_path):
    options = ("--seconds", 5, "--gallery", tmp_path / "a.db", "--retention", "7d", "--json")
    events = [
        json.loads(line) for line in cli("watch", "starter", clip, *options).stdout.splitlines()
    ]
    assert [event["event"] for event in events] == ["new", "arrived", "left", "departed", "summary"]
    assert events[0]["camera"] == "door"
    assert events[0]["time"].endswith("+00:00")
    assert events[-1]["people"][0]["person"] == events[0]["person"]
    with Gallery(tmp_path / "a.db", mode="read") as gallery:
        assert gallery.retention_s == 7 * 86_400


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--retention", "0d"], "--retention"),
        (["--false-accept", "5"], "between 0 and 1"),
        (["--tracks", "gone/out.txt"], "does not exist"),
        (["--zone", "1,2"], "not a polygon"),
        (["--known-only"], "people.db"),
        (["--show"], "--show needs"),
    ],
)
def test_a_wrong_option_is_refused_before_a_gallery_is_made(cli, clip, tmp_path, options, cause):
    no_screen = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and "QT_" not in k}
    arguments = ("watch", "starter", clip, "--gallery", "people.db", *options)
    assert cause in cli(*arguments, status=2, cwd=tmp_path, env=no_screen).stderr
    assert not any(tmp_path.iterdir())


def test_starter_takes_a_backbone_and_a_trained_model_does_not(cli, clip, tmp_path):
    network = "--backbone", write_network(tmp_path / "net.onnx")
    assert "person 1 is new" in cli("watch", "starter", clip, *network, "--seconds", 5).stdout
    assert "train with --backbone" in cli("watch", "site.onnx", clip, *network, status=2).stderr


def test_a_stream_in_the_models_place_is_not_quoted(cli, clip):
    error = cli("watch", "rtsp://admin:hunter2@127.0.0.1/live", clip, status=2).stderr
    assert "starter" in error
    assert "hunter2" not in error


@needs_ffmpeg
@pytest.mark.parametrize(("number", "frozen"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_finishes_every_file(stream, tmp_path, number, frozen):
    files = {"--tracks": "out.txt", "--video": "out.mp4", "--sheet": "out.png"}
    outputs = [f"{option}={tmp_path / name}" for option, name in files.items()]
    with Camera(stream) as camera, Watching("starter", camera.url(), *outputs) as run:
        run.wait_for("new")
        if frozen:
            camera.freeze()
        run.process.send_signal(number)  # `timeout` sends it twice
        assert run.end(number) == 0
    assert run.events[-1]["event"] == "summary"
    assert run.of("new")[0]["person"] in read_mot(tmp_path / "out.txt").track
    assert len(list(decode(tmp_path / "out.mp4"))) > 1
    assert read_image(tmp_path / "out.png").shape[0] > 200


def test_whoever_was_announced_outlives_a_kill(clip, tmp_path):
    with Watching("starter", *[f"door={clip}"] * 5, "--gallery", tmp_path / "a.db") as run:
        run.wait_for("new", count=2)
        assert run.end(signal.SIGKILL) == -signal.SIGKILL
    assert missing_people(tmp_path / "a.db", run) == []


def test_two_devices_agree_and_lose_nothing_when_their_server_is_killed(postgres, clip, tmp_path):  # noqa: F811
    figures = two_devices_and_an_outage(postgres, "starter", clip, tmp_path)
    assert figures == {"people": 4, "sightings": 8, "lost": 0, "doubled": 0, "same identity": 1}
