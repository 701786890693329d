"""`--config`, seen in the values that a command is called with."""

from pathlib import Path

import pytest
import typer

from lssl_edge.base.errors import InputError
from lssl_edge.cli.app import app
from tests.clips import decode, write_numbered

SITE = """
model = "site.onnx"
fps = 5
min-score = 0.5
exclude = "0,0 1,0.1"

[watch]
gallery = "state/people.db"
known-only = true

[train]
output = "site.onnx"
seconds = 600

[cameras.door]
source = "rtsp://admin:${DOOR_PASSWORD}@door.local/sub"
rotate = 90
zone = "0,0 9,0 9,9"
trust-cert = "door.pem"

[cameras."Tür 2"]
source = ["a.mp4", "b.mp4"]
aspect = "16:9"
zone = ["0,0 5,5", "5,5 9,9"]
start-time = 2025-03-01T09:30:00Z
"""
DOOR = "door=rtsp://admin:${DOOR_PASSWORD}@door.local/sub"


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("etc").mkdir()

    def parse(name, *words, text=SITE, encoding="utf-8"):
        Path("etc/site.toml").write_text(text, encoding)
        group = typer.main.get_command(app)
        parent = group.make_context("lssl-edge", [name])
        words = [*words, "--config", "etc/site.toml"]
        return group.commands[name].make_context(name, words, parent).params

    return parse


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_gives_cameras_and_options_with_paths_beside_it(parse, encoding):
    expected = {
        "model": "etc/site.onnx",
        "sources": [DOOR, "Tür 2=etc/a.mp4", "Tür 2=etc/b.mp4"],
        "gallery": "etc/state/people.db",
        "known_only": True,
        "fps": 5,
        "min_score": 0.5,
        "seconds": None,
        "exclude": ["0,0 1,0.1"],
        "rotate": ["door=90"],
        "aspect": ["Tür 2=16:9"],
        "zone": ["door=0,0 9,0 9,9", "Tür 2=0,0 5,5", "Tür 2=5,5 9,9"],
        "trust_cert": ["door=etc/door.pem"],
        "start_time": ["Tür 2=2025-03-01 09:30:00+00:00"],
    }
    given = parse("watch", encoding=encoding)
    assert {key: given[key] for key in expected} == expected


def test_each_command_takes_its_own_part(parse):
    train, match = parse("train"), parse("match", "photo.png")
    assert (str(train["output"]), train["seconds"], train["data"][0]) == (
        "etc/site.onnx",
        600,
        DOOR,
    )
    assert (match["model"], match["probe"]) == ("etc/site.onnx", "photo.png")
    assert match["gallery"][0] == DOOR


def test_what_is_typed_overrules_the_file_camera_by_camera(parse):
    given = parse("watch", "starter", "--fps", "2", "--zone", "door=1,1 2,2", "--rotate", "180")
    assert (given["model"], given["fps"], given["rotate"]) == ("starter", 2, ["180"])
    assert given["zone"] == ["Tür 2=0,0 5,5", "Tür 2=5,5 9,9", "door=1,1 2,2"]


@pytest.mark.parametrize(("word", "source"), [("door", DOOR), ("door=old.mp4", "door=old.mp4")])
def test_one_camera_can_be_picked_and_keeps_its_options(parse, word, source):
    given = parse("watch", word)
    assert (given["sources"], given["rotate"], given["aspect"]) == ([source], ["door=90"], [])


def test_crops_are_not_given_the_sites_video_options(parse):
    given = parse("train", "crops")
    assert (given["fps"], list(given["rotate"] or ())) == (None, [])


def test_words_addresses_and_variables_are_not_paths(parse, monkeypatch):
    monkeypatch.setenv("SECRET", "p@ss")
    text = 'model = "starter"\ndetector = "yolox-nano"\ngallery = "postgresql://u:${SECRET}@db/x"\n'
    given = parse("watch", text=text + "[cameras.desk]\nsource = 0")
    assert (given["model"], given["detector"]) == ("starter", "yolox-nano")
    assert (given["gallery"], given["sources"]) == ("postgresql://u:p%40ss@db/x", ["desk=0"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('galery = "a.db"', "galery is not an option. Did you mean gallery"),
        ("[camera.a]\nsource = 0", "Did you mean cameras"),
        ("[cameras.a]\nsource = 0\nrotat = 90", r"rotat in \[cameras.a\].*rotate"),
        ("[cameras.a]\nsource = 0\nfps = 5", "fps cannot be set in .* Move it"),
        ("[train]\nsecnds = 5", r"secnds in \[train\]"),
        ("[cameras.a]\nrotate = 90", "has no source"),
        ("[[cameras]]\nsource = 0", "a table of its own"),
        ('fps = "fast"', "fps: 'fast' is not a valid"),
        ("fps = [1, 2]", "takes one value"),
        ("tracks = true", "not a switch"),
        ("min_score = 2", "Did you mean min-score"),
        ("zone = [[0, 0], [9, 9]]", "zone is empty or nested"),
        ('tracks = "C:\\temp"', "single quotes"),
        ("fps = 5 5", "not valid TOML.*line 1"),
        ("", "is empty"),
    ],
)
def test_a_mistake_is_named_with_the_file(parse, text, cause):
    with pytest.raises(InputError, match=f"site.toml: .*{cause}"):
        parse("watch", text=text)


def test_watch_runs_from_a_file_alone(cli, tmp_path):
    write_numbered(tmp_path / "a.avi", 4)
    text = 'model = "starter"\nvideo = "out.mp4"\n[cameras.door]\nsource = "a.avi"\nrotate = 90'
    (tmp_path / "site.toml").write_text(text)
    cli("watch", "--config", tmp_path / "site.toml")
    assert [image.shape for image in decode(tmp_path / "out.mp4")] == [(192, 96, 3)] * 4
