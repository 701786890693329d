import json

import numpy as np
import pytest

from lssl_edge import InputError
from lssl_edge.evaluation.tracks import score_track_files


def rows(identity, left, tail="1,-1,-1,-1", frames=range(1, 11)):
    return "".join(f"{frame},{identity},{left},0,30,80,{tail}\n" for frame in frames)


@pytest.fixture
def score(write):
    return lambda given, true: score_track_files([write(given, "t.txt")], [write(true, "gt.txt")])


def test_cameras_share_their_identities(cli, write):
    tracks = [write(rows(7, 0), "a.txt"), write(rows(8, 50), "b.txt")]
    truths = ["--truth", write(rows(1, 0), "a.gt"), "--truth", write(rows(1, 50), "b.gt")]
    result = json.loads(cli("evaluate", *tracks, *truths, "--json").stdout)
    assert (result["idf1"], result["people"], result["true_people"]) == (50, 2, 1)
    assert [camera["idf1"] for camera in result["cameras"]] == [100, 100]
    assert "one of each for each camera" in cli("evaluate", *tracks, *truths[:2], status=2).stderr


def test_a_distractor_is_excused_and_a_car_is_not(score):
    truth = rows(1, 0, "1,1,1") + rows(2, 100, "0,7,1") + rows(3, 200, "0,3,1")
    assert score(rows(5, 0), truth)["idf1"] == 100
    excused = score(rows(5, 0) + rows(6, 100), truth)
    assert (excused["idf1"], excused["people"], excused["true_people"]) == (100, 1, 1)
    assert score(rows(5, 0) + rows(6, 200), truth)["id_precision"] == 50


def test_a_file_of_labels_says_which_class_is_people(score, write):
    write("car\nperson\n", "labels.txt")
    assert score(rows(5, 100), rows(1, 0, "1,1,1") + rows(2, 100, "1,2,1"))["idf1"] == 100


@pytest.mark.parametrize("seed", range(3))
def test_idf1_with_classes_equals_that_of_the_trackers_package(seed, score, tmp_path):
    peer = pytest.importorskip("trackers.eval")
    rng, truth, given = np.random.default_rng(seed), "", ""
    for frame, person in np.ndindex(30, 8):
        left, tail = rng.uniform(0, 150), ("1,1,1", "1,1,1", "0,1,1", "0,7,1", "0,3,1")[person % 5]
        truth += rows(person + 1, left, tail, [frame + 1])
        given += rows((person + frame // 20) % 8 + 1, left + rng.normal(0, 7), frames=[frame + 1])
    ours = score(given, truth)["idf1"]
    theirs = peer.evaluate_mot_sequence(tmp_path / "gt.txt", tmp_path / "t.txt", ["Identity"])
    assert ours == pytest.approx(100 * theirs.Identity.IDF1)


def walks(frames, number=lambda frame: frame, scale=1):
    """Two people who cross, on some of 120 frames."""
    boxes = [(f, 1, 5 * f, 40) for f in frames] + [(f, 2, 700 - 4 * f, 200) for f in frames]
    return "".join(
        f"{number(f)},{who},{x * scale},{y * scale},{30 * scale},{80 * scale}\n"
        for f, who, x, y in boxes
    )


@pytest.mark.parametrize(
    ("truth", "note"),
    [
        (walks(range(1, 121, 5)), "one frame in 5"),
        (walks(range(3, 121, 3), lambda frame: frame // 3), "video's 3, 6, 9"),
        (walks(range(1, 121), lambda frame: frame + 1000), "video's -999, -998"),
        (walks(range(1, 121), scale=2), "2 times as large"),
    ],
    ids=["every fifth", "a stride", "a later start", "a scale"],
)
def test_truth_on_other_frames_or_pixels_gives_the_same_score(score, truth, note):
    result = score(walks(range(1, 121)), truth)
    assert result["idf1"] == 100
    assert note in result["notes"][0]


@pytest.mark.parametrize(
    ("given", "note"),
    [
        ("", "has no box"),
        (rows(1, 0, frames=range(1, 11, 2)), "without --fps"),
        (rows(1, 0, frames=range(1, 21)), "outside the truth's frames, 1 to 10"),
        (rows(1, 300), "truth is of this video"),
    ],
)
def test_files_that_do_not_go_together_get_a_note(score, given, note):
    assert note in score(given, rows(1, 0))["notes"][0]


@pytest.mark.parametrize(
    ("given", "truth", "cause"),
    [
        (rows(-1, 0), rows(1, 0), "t.txt: holds detections"),
        (rows(1, 0), rows(-1, 0), "gt.txt: holds detections"),
        (rows(1, 0) * 2, rows(1, 0), "t.txt: frame 1 has two boxes"),
        (rows(1, 0), "", "no box of a person"),
        (rows(1, 0), rows(1, 0, "1,3,1"), "no box of a person"),
    ],
)
def test_what_cannot_be_scored_is_refused(score, given, truth, cause):
    with pytest.raises(InputError, match=cause):
        score(given, truth)
