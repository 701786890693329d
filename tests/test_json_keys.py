"""The manual's keys of `--json` stay. `python -m tests.test_json_keys` prints lines to pin."""

import io
import json
import os
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import typer

from lssl_edge.cli.app import app
from lssl_edge.gallery import Gallery
from lssl_edge.synthetic.crops import write_crops
from tests.clips import passing, write_video
from tests.test_public_api import flags

PINNED = Path(__file__).with_name("json_keys.txt")
PROBE = "crops/person000/camera0/0.png"
RUNS = [  # what the keys are listed under, and the arguments
    ("train", "crops -o model.onnx --dim 8 --ridge 0.5 --lambda 2"),
    ("train (features)", "own.npz -o own.onnx"),
    ("inspect", "model.onnx"),
    ("export", "model.onnx -o small.onnx --int8"),
    ("export (embedder)", "model.onnx -o embedder.onnx --embedder unit"),
    ("check", "embedder.onnx --runtime opencv"),
    ("check (save)", "embedder.onnx --save sample"),
    ("extract", "model.onnx crops -o features.npy"),
    ("link", "own.onnx tracks.npz -o people.csv"),
    ("evaluate", "crops --model starter --trials 1"),
    ("evaluate", "own.npz --method lssl,euclidean --dim 4 --trials 2"),
    ("evaluate (pairs)", "own.npy --pairs pairs.csv --dim 4"),
    ("evaluate (tracks)", "tracks.txt --truth tracks.txt"),
    ("demo", "door.avi -o demo"),
    ("watch", "starter door.avi --gallery people.db"),
    ("match (crops)", f"starter {PROBE} crops"),
    ("match (gallery)", f"starter {PROBE} people.db"),
    ("match (video)", f"starter {PROBE} door.avi"),
    ("gallery list", "people.db"),
    ("gallery sightings", "people.db"),
    ("gallery visits", "people.db"),
    ("gallery line", "people.db gate door 0.5,1 0.5,0"),
    ("gallery area", "people.db desk door 0,0 0.5,1"),
    ("gallery visits (line)", "people.db --line gate"),
    ("gallery role", "people.db 2 staff"),
    ("gallery enroll", f"people.db Ann {PROBE}"),
    ("gallery enroll", f"staff.db Ann {PROBE}"),
    ("watch", "starter door.avi --gallery staff.db --known-only --seconds 12"),
    ("gallery rename", "people.db Ann Bea"),
    ("gallery split", "people.db 1 SIGHTING"),
    ("gallery confirm", "people.db SIGHTING"),
    ("gallery differ", "people.db 1 2"),
    ("gallery dismiss", "people.db 2"),
    ("gallery history", "people.db"),
    ("gallery undo", "people.db"),
    ("gallery crops", "people.db Bea"),
    ("gallery export", "people.db exported"),
    ("gallery backup", "people.db copy.db"),
    ("gallery remove", "people.db SIGHTING"),
    ("gallery merge", "people.db Bea 1"),
    ("gallery forget", "people.db Bea"),
    ("gallery retention", "people.db 7d"),
]
KEYED_BY_DATA = {"methods", "differences", "data.skipped"}


def write_synthetic_data():
    write_crops("crops", 24, shots=2)
    Path("crops/person000/camera0/empty.png").touch()
    write_video("door.avi", [frame for who in (1, 2, 1) for frame in passing(who, 5, 5)], fps=5)
    person, rng = np.arange(40).repeat(2), np.random.default_rng(0)
    features = rng.normal(size=(40, 8))[person] + rng.normal(0, 0.5, (80, 8))
    np.savez("own.npz", features=features, person=person)
    np.savez("tracks.npz", features=features, track=person)
    np.save("own.npy", features)
    rows = [f"{n},{n + 1},1,{n // 40}\n{n},{n ^ 2},0,{n // 40}\n" for n in range(0, 80, 2)]
    Path("pairs.csv").write_text("first,second,same,fold\n" + "".join(rows))
    Path("tracks.txt").write_text("1,1,0,0,30,80\n")


def paths(value, path=""):
    """Such as `matches[].rank`. A `*` stands for a key that comes from the user's data."""
    if isinstance(value, list):
        for each in value:
            yield from paths(each, f"{path}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            inner = f"{path}.{'*' if path in KEYED_BY_DATA else key}".lstrip(".")
            yield inner
            yield from paths(each, inner)


def command_of(label):
    return label.partition(" (")[0]


def json_keys():
    """Run every command in the working directory, which must be empty."""
    write_synthetic_data()
    keys = set()
    for label, arguments in RUNS:
        if "SIGHTING" in arguments:
            with Gallery("people.db", mode="read") as gallery:
                arguments = arguments.replace("SIGHTING", str(gallery.sightings()[0].key))
        with redirect_stdout(io.StringIO()) as output:
            app(f"{command_of(label)} {arguments} --json".split(), standalone_mode=False)
        for value in map(json.loads, output.getvalue().splitlines()):
            name = f"{label} ({value['event']})" if "event" in value else label
            keys |= {f"{name}: {path}" for path in paths(value)}
    return keys


def test_the_pinned_keys_are_still_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(PINNED.read_text().splitlines()) - json_keys() == set()


def test_every_command_with_json_is_run():
    offered = {line for line in flags("", typer.main.get_command(app)) if line.endswith(" --json")}
    assert offered == {f" {command_of(label)} --json" for label, _ in RUNS}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(*sorted(json_keys()), sep="\n")
