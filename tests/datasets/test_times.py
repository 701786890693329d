import numpy as np
import pytest

from lssl_edge.datasets import load_dataset
from lssl_edge.evaluation.splits import as_tracks, given_split


def manifest(touch, times, name="m.csv"):
    folder = touch("a.png", "b.png", "c.png")
    rows = zip("abc", ("1", "1", "2"), ("door", "till", "door"), times, strict=True)
    lines = [f"{file}.png;{person};{camera};{time}" for file, person, camera, time in rows]
    (folder / name).write_text("\n".join(["path;person;camera;Time", *lines]))
    return folder / name


@pytest.mark.parametrize(
    "times",
    [
        ("10", "12.5", "70.0"),
        ("1772357400", "1772357402,5", "1.77235746E+09"),
        ("2026-03-01 09:30", "2026-03-01 09:30:02.5", "2026-03-01T09:31:00"),
        ("2026-03-01T09:30:00Z", "2026-03-01T10:30:02,500000000+01:00", "2026-03-01T04:01-05:30"),
        ("2026/03/01 09:30", "2026/3/1 9:30:02.5", "2026/03/01 09:31:00"),
    ],
)
def test_a_time_column_holds_seconds_or_iso_times(touch, times):
    labels = load_dataset(manifest(touch, times)).labels
    assert (labels.time_s - labels.time_s[0]).tolist() == [0, 2.5, 60]
    assert labels.camera_names == ("door", "till")


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (("morning", "noon", "night"), "'morning' is not a time"),
        (("01/03/2026 09:30", "1", "2"), "is not a time"),
        (("2026-13-01 09:30", "1", "2"), "is not a time"),
        (("01/03/2026 09:30", "02/03/2026 09:30", "02/03/2026 09:31"), "day or the month"),
        (("1", "NaN", "2"), "some samples have none"),
        (("1772357400000", "1772357402500", "1772357460000"), "milliseconds"),
        (("46082.3958912037", "46082.396087963", "46083.4"), "count of days"),
        (("1.77E+09",) * 3, "they are all"),
        (("999", "1,234", "1,300"), "either of two numbers"),
        (("2026-03-01 09:30", "2026-03-01 09:31Z", "2026-03-01 09:32"), "different clocks"),
    ],
)
def test_unusable_times_are_left_out_with_their_cause(touch, times, cause):
    dataset = load_dataset(manifest(touch, times))
    assert (len(dataset), dataset.labels.time_s) == (3, None)
    assert cause in dataset.describe()


@pytest.mark.parametrize(
    "times",
    [
        ("12/03/2026 23:59", "13/03/2026 00:01", "13/03/2026 00:02"),
        ("3/12/2026 11:59 PM", "3/13/2026 12:01 AM", "3/13/2026 12:02 AM"),
        ("1 Mar 2026 09:30", "1 Mar 2026 09:32", "1 Mar 2026 09:33"),
        ("01/03/2026 09:30", "01/03/2026 09:32", "01/03/2026 09:33"),
    ],
)
def test_other_dates_are_read_if_they_can_mean_only_one_thing(touch, times):
    time_s = load_dataset(manifest(touch, times)).labels.time_s
    assert np.diff(time_s).tolist() == [120, 60]


def test_joined_data_has_times_only_if_every_part_has(touch):
    timed, untimed = manifest(touch, "123"), manifest(touch, [""] * 3, "other.csv")
    labels = load_dataset(timed, timed).labels
    assert labels.time_s.tolist() == [1, 2, 3, 1, 2, 3]
    assert len(labels.camera_names) == 4
    mixed = load_dataset(timed, untimed)
    assert mixed.labels.time_s is None
    assert "times are not used" in mixed.describe()


def test_features_take_times_from_a_column_an_array_or_a_label_file(touch, tmp_path):
    (tmp_path / "f.csv").write_text("person,time,a,b\n1,1,.1,.2\n1,2,.3,.4\n2,3,.5,.6\n")
    np.savez(tmp_path / "f.npz", features=np.eye(3, 2), person=[1, 1, 2], time=[1.0, 2, 3])
    np.save(tmp_path / "f.npy", np.eye(3, 2))
    for dataset in (
        load_dataset(tmp_path / "f.csv"),
        load_dataset(tmp_path / "f.npz"),
        load_dataset(tmp_path / "f.npy", labels=manifest(touch, "123")),
    ):
        assert (dataset.features.shape, dataset.labels.time_s.tolist()) == ((3, 2), [1, 2, 3])


def test_the_time_at_which_an_archive_was_saved_is_no_label(tmp_path):
    np.savez(tmp_path / "f.npz", features=np.eye(3, 2), person=[1, 1, 2], timestamp=1.7e9)
    assert load_dataset(tmp_path / "f.npz").labels.time_s is None


def test_markets_sequences_follow_each_other_and_reach_a_split_of_tracks(touch):
    folder = touch(
        "bounding_box_train/0001_c1s1_000025_00.jpg",
        "bounding_box_train/0001_c1s2_000050_00.jpg",
        "bounding_box_train/0001_c2s2_000075_00.jpg",
        "query/0002_c1s1_000100_00.jpg",
        "bounding_box_test/0002_c2s2_000100_00.jpg.jpg",
        "bounding_box_test/-1_c1s1_000250_00.jpg",
    )
    labels = as_tracks(given_split(load_dataset(folder), seed=0)).labels
    assert labels.time_s.tolist() == [1, 10 + 2, 3]
    assert labels.camera_names == ("1", "2")
