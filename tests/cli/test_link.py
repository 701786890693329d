import csv

import pytest

from tests.tracks import write_tracks


def linked(cli, folder, data):
    cli("link", "starter", data, "-o", folder / "people.csv")
    with (folder / "people.csv").open(encoding="utf-8") as file:
        return {(row["camera"], row["track"]): row["person"] for row in csv.DictReader(file)}


def found(table):
    return sum(table["door", track] == table["till", track] for _, track in table) / len(table)


def test_each_cameras_tracks_get_people_and_times_help(cli, tmp_path):
    by_looks = linked(cli, tmp_path, write_tracks(tmp_path, timed=False))
    timed = linked(cli, tmp_path, write_tracks(tmp_path))
    assert len(timed) == 80
    assert timed["door", "0"] == "1"
    assert 0.5 < found(by_looks) <= found(timed) > 0.8


def test_a_track_whose_images_are_damaged_has_no_person_and_names_stay_text(cli, tmp_path):
    manifest = write_tracks(tmp_path, 3)
    manifest.write_text(manifest.read_text().replace(",2,", ",=2+2,"))
    for path in tmp_path.glob("1-door-*"):
        path.write_bytes(b"not an image")
    table = linked(cli, tmp_path, manifest)
    assert table["door", "1"] == "" != table["door", "'=2+2"]


def test_one_track_is_one_person(cli, tmp_path):
    manifest = write_tracks(tmp_path, 1)
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:2]))
    assert linked(cli, tmp_path, manifest) == {("door", "0"): "1"}


@pytest.mark.parametrize(
    ("header", "output", "cause"),
    [("path,person", "people.csv", "not tracks"), ("path,track", "tracks.csv", "tracks.csv")],
)
def test_people_as_data_and_an_input_as_output_are_refused(cli, tmp_path, header, output, cause):
    manifest = write_tracks(tmp_path, 2)
    manifest.write_text(content := manifest.read_text().replace("path,track", header))
    assert cause in cli("link", "starter", manifest, "-o", tmp_path / output, status=2).stderr
    assert (manifest.read_text(), (tmp_path / "people.csv").exists()) == (content, False)
