import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.datasets import load_dataset
from lssl_edge.datasets.splits import read_splits

CLEAN = "fold,first,second,same\n1,0,1,1\n1,0,2,0\n2,2,3,1\n2,1,3,0\n"
LFW = "2\t1\nAnn_Lee\t1\t2\nAnn_Lee\t1\tBo\t1\nBo\t1\t12\nAnn_Lee\t2\tBo\t12\n"
LFW_NAMES = ("Ann_Lee_0001", "Ann_Lee_0002", "Bo_0001", "Bo_0012")


@pytest.fixture
def features(tmp_path):
    np.save(tmp_path / "f.npy", np.eye(4))
    return tmp_path / "f.npy"


def check(pairs):
    assert np.c_[pairs.first, pairs.second].tolist() == [[0, 1], [0, 2], [2, 3], [1, 3]]
    assert pairs.same.tolist() == [True, False, True, False]
    assert pairs.fold.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy pairs\r\n" + CLEAN.upper().replace(",", ";").replace("\n", "\r\n\r\n"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n"),
        CLEAN.replace(",2,", ",2.0,").replace(",0\n", ",-1\n"),
    ],
)
def test_a_pair_list_as_people_save_it_gives_the_clean_result(features, write, text):
    check(load_dataset(features, pairs=write(text)).labels)


def test_lfws_own_list_finds_images_by_name(touch, write):
    root = touch(*(f"lfw/{name[:-5]}/{name}.jpg" for name in (*LFW_NAMES, "Cy_0001")))
    data = load_dataset(root / "lfw", pairs=write(LFW, "pairs.txt"))
    check(data.labels)
    assert len(data) == 4


def test_lfws_own_list_finds_named_feature_rows(features, write):
    names = write("path\n" + "".join(f"{name}.jpg\n" for name in LFW_NAMES), "names.csv")
    check(load_dataset(features, labels=names, pairs=write(LFW, "pairs.txt")).labels)


def test_a_pair_of_a_missing_image_is_dropped_and_shifts_no_other(touch, write):
    touch("a.png", "c.png", "d.png")
    data = load_dataset(write("first,second,same\na.png,b.png,1\nc.png,d.png,0\n"))
    pairs = data.labels
    assert [data.paths[row][-5:] for row in (*pairs.first, *pairs.second)] == ["c.png", "d.png"]
    assert pairs.same.tolist() == [False]


def test_a_list_without_same_is_said_to_be_all_similar(features, write):
    data = load_dataset(features, pairs=write("first,second\n0,1\n"))
    assert data.labels.same.all()
    assert "every pair" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("2,3,1", "2,4,1"), "line 4: '4' is not a row.*counts from 1"),
        (CLEAN.replace("2,3,1", "2,-1,1"), "line 4: '-1' is not a row"),
        (CLEAN.replace("2,3,1", "2,3,maybe"), "line 4: 'same' is 'maybe'"),
        (CLEAN.replace("2,2,3", "NaN,2,3"), "line 4: the fold is missing"),
        (CLEAN.replace("same", "verdict"), "no column is named 'same'"),
        (LFW, "have no names"),
        (LFW.rsplit("Ann", 1)[0], "promises 4 pairs"),
    ],
)
def test_a_faulty_pair_list_is_told_its_cause(features, write, text, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(features, pairs=write(text))


def test_the_lfw_features_are_read_whole(shared_data):
    found = load_dataset(shared_data / "lfw").summary()
    assert [found[key] for key in ("samples", "feature_dim", "pairs", "folds")] == [
        7644,
        74,
        5947,
        10,
    ]


@pytest.fixture
def people(features, write):
    return load_dataset(features, labels=write("007\n008\nann\nann\n", "labels.txt"))


def test_a_split_list_gives_each_trials_rows(people, write):
    text = "Trial;Person;Split\n1;007;train\n1;ann;test\n2;008;Test\n"
    splits = [np.array(split, int).tolist() for split in read_splits(write(text), people)]
    assert splits == [[[1, 0, 0, 0], [0, 0, 1, 1]], [[1, 0, 1, 1], [0, 1, 0, 0]]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("bo,test", "'bo' is nobody"),
        ("ann,later", "train or test"),
        ("007,test\n007,train", "both"),
    ],
)
def test_a_faulty_split_list_is_told_its_cause(people, write, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_splits(write(f"person,split\n{rows}\n"), people)


def test_row_numbers_may_be_written_with_exponents(write):
    features = write("f0,f1,f2\n1,2,3\n4,5,6\n", "features.csv")
    pairs = load_dataset(features, pairs=write("first,second,same\n0E+00,1.00e+00,1e+00\n")).labels
    assert (pairs.first.tolist(), pairs.second.tolist(), pairs.same.tolist()) == ([0], [1], [True])
