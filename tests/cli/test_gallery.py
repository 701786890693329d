import csv
import io
import json
import os
import subprocess
import sys
from datetime import datetime, timezone

import cv2
import pytest
from typer.testing import CliRunner

from lssl_edge.base.errors import InputError
from lssl_edge.cli.app import app
from lssl_edge.gallery import Gallery
from tests.gallery.conftest import location  # noqa: F401
from tests.gallery.people import MATCHER, arrive, crop, recognised, see, sync, walk
from tests.postgres import postgres, postgres_server  # noqa: F401

NINE = datetime(2025, 3, 3, 9, tzinfo=timezone.utc).timestamp()


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for shot in range(2):
        cv2.imwrite(str(folder / f"{shot}.PNG"), crop(9, shot))
    return folder


@pytest.fixture
def camera(location):  # noqa: F811
    """A gallery that stays open, as under `watch`."""
    with Gallery(location, MATCHER) as gallery:
        see(gallery, arrive(gallery, 1, NINE, 60), NINE + 7200, 30, "till")
        arrive(gallery, 2, NINE + 600, 120)
        see(gallery, None, NINE + 86_400)
        sync(gallery)
        yield gallery


@pytest.fixture
def run(location, camera):  # noqa: F811
    def run(command, *args):
        words = ["gallery", command, *map(str, (location, *args))]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in args else result.stdout

    return run


def test_people_are_edited_under_a_running_camera(run, camera, photos, tmp_path):
    assert run("enroll", "Ann", photos, "--json") == {"person": 3, "name": "Ann", "photos": 2}
    assert run("rename", 2, "Bo") == "Person 2 is now Bo.\n"
    assert run("merge", "Ann", 1, "--json") == {"person": 3, "merged": 1}
    assert run("forget", "Bo", "--json") == {"forgotten": [2]}
    times = {"first_seen": "2025-03-03T09:00:00+00:00", "last_seen": "2025-03-03T11:00:30+00:00"}
    listed = run("list", "--timezone", "UTC", "--json", "--sheet", tmp_path / "people.png")
    assert listed == {
        "people": [{"person": 3, "name": "Ann", "role": "staff", "sightings": 2, **times}]
    }
    assert cv2.imread(str(tmp_path / "people.png")).std() > 10
    assert run("list", "--timezone", "Asia/Tokyo").splitlines()[1].split()[:5] == (
        ["3", "Ann", "2", "2025-03-03", "18:00:00"]
    )
    assert sync(camera).forgotten == [2]
    assert recognised(camera, 2) == []
    assert run("rename", "Ann", "", "--json") == {"person": 3, "name": None}


def test_visits_agree_as_table_csv_and_json_and_outlive_retention(run):
    options = "--by", "hour", "--timezone", "Europe/Paris", "--until", "2025-03-03"
    assert run("visits", *options).splitlines() == [
        "hour                  visitors  visits  returns  mean stay  unmatched",
        "2025-03-03 10:00 CET  2         2       0        1m 30s     0",
        "2025-03-03 12:00 CET  1         1       1        30s        0",
        "total                 2         3       1        1m 10s     0",
    ]
    report = run("visits", *options, "--json")
    rows = list(csv.DictReader(io.StringIO(run("visits", *options, "--csv"))))
    assert rows == [{key: str(value) for key, value in row.items()} for row in report["rows"]]
    assert rows[0]["start"] == "2025-03-03T10:00:00+01:00"
    run("rename", 2, "Staff")
    assert run("visits", "--no-staff", "--json")["total"]["visitors"] == 1
    assert run("retention").endswith("kept for ever.\n")
    assert run("retention", "7 days", "--json") == {"retention_s": 604_800}
    assert run("sightings", "--json") == {"sightings": []}
    assert run("visits", *options, "--json") == report


def test_sightings_say_who_where_and_when(run, camera):
    assert run("sightings", 1, "--since", "2025-03-03 10:00", "--timezone", "UTC", "--json") == {
        "sightings": [
            {"id": str(camera.sightings(1)[-1].key), "person": 1, "name": None, "camera": "till"}
            | {"start": "2025-03-03T11:00:00+00:00", "end": "2025-03-03T11:00:30+00:00"}
            | {"role": "visitor"}
        ]
    }
    assert "unmatched" in run("sightings").splitlines()[-1]


def test_names_stay_text_in_a_spreadsheet(run, camera):
    run("rename", 1, '=Ann, "A"')
    assert run("role", 1, "Visitor", "--json") == {"person": 1, "role": "visitor"}
    first, *_, last = csv.DictReader(io.StringIO(run("sightings", "--csv")))
    assert (first["name"], first["role"], last["person"]) == ('\'=Ann, "A"', "visitor", "")
    assert run("confirm", first["id"]) == "Confirmed 1 sighting.\n"


def test_a_line_and_an_area_are_set_counted_listed_and_removed(run, camera):
    walk(camera, 1, NINE + 60, [(0.1, 0.6), (0.9, 0.6)], "yard")
    sync(camera)
    assert "In is to the picture's right" in run("line", "gate", "yard", "0.5,1", "0.5,0")
    header, row = run("visits", "--line", "gate", "--csv").splitlines()
    assert (header[-7:], row[-4:]) == (",in,out", ",1,0")
    run("area", "desk", "till", "0,0 0.5,0.5")
    assert run("visits", "--area", "desk").splitlines()[-1].split() == ["total", *["unknown"] * 5]
    listed = [{"name": "gate", "camera": "yard", "corners": "0.5,1 0.5,0"}]
    assert run("line", "--json") == {"lines": listed}
    run("line", "gate", "--remove")
    assert run("line", "--json") == {"lines": []}


def test_corrections_are_made_listed_and_undone(run, tmp_path):
    first, second = (row["id"] for row in run("sightings", 1, "--json")["sightings"])
    before = run("list", "--json")
    assert run("split", 1, second, "--json") == {"person": 3, "former": 1, "sightings": [second]}
    assert run("confirm", f"s{first}") == "Confirmed 1 sighting.\n"
    assert run("differ", 1, 2, "--json") == {"people": [1, 2]}
    assert run("dismiss", 2, 3, "--json") == {"dismissed": [2, 3]}
    assert [row["person"] for row in run("list", "--dismissed", "--json")["people"]] == [2, 3]
    kinds = [row["kind"] for row in run("history", "--json")["edits"]]
    assert [run("undo", "--json")["kind"] for _ in range(4)] == kinds
    assert kinds == ["dismiss", "differ", "confirm", "split"]
    assert run("list", "--json") == before


def test_one_photo_is_found_and_removed(run, photos, tmp_path):
    run("enroll", "Ann", photos)
    wrong, right = run("crops", "Ann", "--json", "--sheet", tmp_path / "ann.png")["crops"]
    run("remove", wrong["id"])
    assert run("crops", "Ann", "--json") == {"crops": [right]}
    assert cv2.imread(str(tmp_path / "ann.png")).std() > 10


@pytest.mark.parametrize("period", ["6M", "6m"])
def test_minutes_that_may_be_months_erase_nobody(run, camera, period):
    with pytest.raises(InputError, match="6min for minutes, or 6mo for months"):
        run("retention", period)
    assert (camera.retention_s, len(camera.people())) == (None, 2)
    assert run("retention", "6mo").splitlines() == [
        "Erased 2 people and 4 sightings.",
        "Sightings and people without a name are kept for 180d.",
    ]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("words", "answer", "left"),
    [("retention 1d", "", 1), ("retention 1d", "y", 0), ("forget 1", "n", 1)],
)
def test_at_a_terminal_erasing_asks_first(tmp_path, words, answer, left):
    with Gallery(tmp_path / "people.db", MATCHER) as gallery:
        arrive(gallery, 1, NINE)
    (verb, argument), (keyboard, terminal) = words.split(), os.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [sys.executable, "-m", "lssl_edge", "gallery", verb, gallery.location, argument]
    done = subprocess.run(command, stdin=terminal, stderr=terminal, timeout=120)
    assert b"1 person and 1 sighting" in os.read(keyboard, 4096)
    os.close(keyboard), os.close(terminal)
    with Gallery(gallery.location, mode="read") as after:
        assert (done.returncode, len(after)) == (left, left)


def test_a_box_enrols_one_person_from_a_larger_photo(run, camera, tmp_path):
    cv2.imwrite(str(tmp_path / "two.png"), cv2.hconcat([crop(8), crop(9)]))
    run("enroll", "Ann", tmp_path / "two.png", "--box", "16,0,32,32")
    sync(camera)
    assert (recognised(camera, 8), recognised(camera, 9)) == ([], [3])


def test_an_unreadable_photo_is_reported_and_the_rest_enrolled(cli, photos, tmp_path):
    (photos / "broken.jpg").write_text("not a photo")
    result = cli("gallery", "enroll", tmp_path / "people.db", "Ann", photos, "--json")
    assert json.loads(result.stdout)["photos"] == 2
    assert "broken.jpg" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["list", "typo.db"], "typo.db: no such gallery"),
        (["list", "notes.txt"], "notes.txt: is damaged or not a gallery"),
        (["enroll", "new.db", "Ann", "broken.jpg"], "broken.jpg: is not a JPEG"),
        (["visits", "new.db", "--since", "03/04/2025"], "Write it as 2026-03-01"),
    ],
)
def test_wrong_input_exits_with_2_and_makes_no_file(cli, tmp_path, words, message):
    for name in ("notes.txt", "broken.jpg"):
        (tmp_path / name).write_text("some text " * 20)
    assert message in cli("gallery", *words, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.glob("*.db"))
