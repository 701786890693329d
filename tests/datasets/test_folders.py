import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.datasets import Role, load_dataset, load_samples


def who_and_where(data):
    cameras = [data.labels.camera_names[camera] for camera in data.labels.camera]
    return [(data.person_of(row), camera) for row, camera in enumerate(cameras)]


@pytest.mark.parametrize(
    ("layout", "files", "expected"),
    [
        ("person folders", ["007/a.jpg", "Zoë 人/b.JPG"], [("007", ""), ("Zoë 人", "")]),
        ("person/camera folders", ["a/in/1.png", "a/out/1.png"], [("a", "in"), ("a", "out")]),
        ("camera/person folders", ["cam1/a/1.png", "cam2/a/1.png"], [("a", "cam1"), ("a", "cam2")]),
        ("WARD", ["000100010001.png", "000200030004.png"], [("0001", "1"), ("0002", "3")]),
        (
            "Market-1501",
            ["0002_c1s1_01.jpg", "0007_c6s2_01.jpg.jpg"],
            [("0002", "1"), ("0007", "6")],
        ),
    ],
)
def test_a_layout_is_recognised(touch, layout, files, expected):
    data = load_dataset(touch(*files))
    assert (data.layout, who_and_where(data)) == (layout, expected)


def test_market_drops_junk_and_keeps_distractors(touch):
    train, query = "m/bounding_box_train/0002_c1s1_1.jpg", "m/query/0001_c1s1_1.jpg"
    gallery = [f"m/bounding_box_test/{person}_c2s1_1.jpg" for person in ("-1", "0000", "0001")]
    data = load_dataset(touch(train, query, *gallery, "m/gt_bbox/0001_c1s1_2.jpg"))
    assert data.roles.tolist() == [Role.TRAIN, Role.QUERY, Role.DISTRACTOR, Role.GALLERY]
    assert "-1_c2" in data.skipped[0].path
    assert who_and_where(data.for_training()) == [("0002", "1")]


def test_train_and_test_folders_are_a_split_and_not_two_people(touch):
    data = load_dataset(touch("Train/ann/1.jpg", "Test/bo/1.jpg"))
    assert data.roles.tolist() == [Role.TRAIN, Role.TEST]
    assert data.person_names == ("ann", "bo")


def test_clutter_is_passed_over_and_other_files_are_reported(touch):
    clutter = ["a/Thumbs.db", "a/._1.jpg", ".DS_Store", "__MACOSX/a/1.jpg", "a/desktop.ini"]
    data = load_dataset(touch("a/1.jpg", "b/1.JPEG", "b/notes.txt", "b/2.HEIC", "x.jpg", *clutter))
    assert who_and_where(data) == [("a", ""), ("b", "")]
    assert len(data.skipped) == 3
    for said in ("2 crops, 2 people", "notes.txt: not an image", "HEIC", "x.jpg: no label"):
        assert said in data.describe()


def test_samples_come_in_natural_order(touch):
    data = load_samples(touch("10.jpg", "2.jpg", "1.jpg"))
    assert [path.rsplit("/")[-1] for path in data.paths] == ["1.jpg", "2.jpg", "10.jpg"]


def test_a_link_back_to_the_root_is_read_once(touch):
    root = touch("a/1.jpg", "b/1.jpg")
    (root / "b" / "loop").symlink_to(root)
    assert len(load_dataset(root)) == 2


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["notes.txt"], "holds no images"),
        (["a.jpg", "b.jpg"], "a folder of their own"),
        (["cam1/a.jpg", "cam2/b.jpg"], "do not name people"),
    ],
)
def test_a_folder_without_people_says_what_to_do(touch, files, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(touch(*files))


def test_data_that_is_no_path_is_refused():
    with pytest.raises(InputError, match="the data is ndarray"):
        load_dataset(np.eye(3))


def test_people_of_two_sites_are_kept_apart(touch):
    root = touch("x/ann/1.jpg", "y/ann/1.jpg")
    data = load_dataset(root / "x", root / "y")
    assert data.labels.person.tolist() == [0, 1]
    assert "different people" in data.notes[0]


@pytest.mark.parametrize(
    ("name", "counts"), [("viper", (1264, 632, 2)), ("ward", (1668, 70, 3))], ids=str
)
def test_the_public_data_sets_are_read_whole(shared_data, name, counts):
    data = load_dataset(shared_data / name)
    found = data.summary()
    assert (found["samples"], found["people"], found["cameras"]) == counts
    cells = np.unique(np.c_[data.labels.person, data.labels.camera], axis=0)
    assert len(cells) == counts[1] * counts[2]
