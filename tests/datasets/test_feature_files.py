import numpy as np
import pytest
from scipy.io import savemat

from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_FEATURE_DIM, MAX_LINE_CHARACTERS
from lssl_edge.datasets import load_dataset, load_samples

FEATURES = np.array([[0.5, -1.25, 3], [1000.5, 2, 0.125], [7, 8.75, -9], [1, 2, 3.5]], np.float32)
PERSON = np.array([5, 5, 9, 9])
BARE = "".join(",".join(map(str, row)) + "\n" for row in FEATURES.tolist())
ROWS = BARE.splitlines()
CLEAN = "person,f0,f1,f2\n" + "".join(f"{p},{row}\n" for p, row in zip(PERSON, ROWS, strict=True))
LINES = CLEAN.splitlines()


def check(data):
    np.testing.assert_array_equal(data.features, FEATURES)
    assert [data.person_of(row) for row in range(4)] == ["5", "5", "9", "9"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", "  "),
        "\ufeffExport of 2024\n\n" + CLEAN.upper() + "\n,,,\n",
        "".join(f"{at - 1 if at else ''},{line}\n" for at, line in enumerate(LINES)),
        "".join(f"{line},{'fine' if at else 'remark'}\n" for at, line in enumerate(LINES)),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in LINES),
    ],
)
def test_a_feature_table_as_people_save_it_gives_the_clean_result(write, text):
    check(load_dataset(write(text)))


@pytest.mark.parametrize("header", ["", "0,1,2\n", "# height,red,blue\n"])
@pytest.mark.parametrize("labels", ["5\n5\n9\n9\n", "Person\n5\n5\n9\n9\n"])
def test_labels_may_be_in_a_file_of_their_own(write, header, labels):
    check(load_dataset(write(header + BARE), labels=write(labels, "labels.txt")))


def test_numpy_and_matlab_files_are_read(tmp_path):
    np.save(tmp_path / "features.npy", FEATURES)
    np.save(tmp_path / "labels.npy", PERSON)
    np.savez_compressed(tmp_path / "both.npz", X=FEATURES[..., None, None], y=PERSON.astype(str))
    savemat(tmp_path / "columns.mat", {"anything": FEATURES.T, "labels": PERSON * 1.0})
    check(load_dataset(tmp_path / "features.npy", labels=tmp_path / "labels.npy"))
    for path in (tmp_path, tmp_path / "both.npz", tmp_path / "columns.mat"):
        check(load_dataset(path))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("8.75", "NaN"), "line 4: 'NaN' is not a finite"),
        (CLEAN.replace("8.75", ""), "line 4: a number is missing"),
        (CLEAN.replace("8.75", "8,75"), "line 4: has 5 cells"),
        (CLEAN.replace("8.75", "1e39"), "too large"),
        (CLEAN.replace("1000.5", '"1,000.5"'), "both points"),
        ("person;f0;f1;f2\n1;1,234;5;6\n", "decimals or thousands"),
        (CLEAN + "Total,1,2,3\n", "totals"),
        (BARE, "--labels"),
        ("1," * MAX_FEATURE_DIM + "1\n", "past the limit of 100,000"),
        ("1" * (MAX_LINE_CHARACTERS + 1), "a line is past the limit"),
    ],
    ids=range(10),
)
def test_a_faulty_table_is_told_its_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(write(text))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[1, 2], [3, np.nan]]), "row 1 .* NaN"),
        (np.array([[{}, {}]], object), "pickled"),
        (np.zeros((2, 3, 4)), "shape"),
        (np.zeros((0, 3)), "shape"),
        (np.array([["a", "b"]]), "real matrix"),
        (np.zeros((1, MAX_FEATURE_DIM + 1), np.uint8), "past the limit"),
    ],
)
def test_a_faulty_matrix_is_told_its_cause(tmp_path, array, cause):
    np.save(tmp_path / "f.npy", array)
    with pytest.raises(InputError, match=cause):
        load_samples(tmp_path / "f.npy")


@pytest.mark.parametrize("suffix", ["npy", "npz", "mat"])
def test_a_truncated_matrix_is_refused(tmp_path, suffix):
    path = tmp_path / f"f.{suffix}"
    save = {"npy": np.save, "npz": np.savez, "mat": lambda to, x: savemat(to, {"x": x})}[suffix]
    save(path, FEATURES)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        load_samples(path)


def test_pickled_objects_in_an_archive_are_passed_over_unless_they_are_needed(tmp_path):
    np.savez(tmp_path / "a.npz", anything=FEATURES, person=PERSON, settings={"size": 3})
    check(load_dataset(tmp_path / "a.npz"))
    np.savez(tmp_path / "b.npz", features=FEATURES, person=PERSON.astype(object))
    with pytest.raises(InputError, match="pickled"):
        load_dataset(tmp_path / "b.npz")


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_an_array_past_the_unpacked_limit_is_refused(tmp_path, monkeypatch, suffix):
    np.savez_compressed(tmp_path / "f.npz", x=np.zeros((100, 100)))
    savemat(tmp_path / "f.mat", {"x": np.zeros((100, 100))}, do_compression=True)
    monkeypatch.setattr("lssl_edge.datasets.feature_arrays.MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="GB is past the limit"):
        load_samples(tmp_path / f"f.{suffix}")


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_too_wide_a_matrix_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, suffix):
    wide = np.zeros((2, 100_001), np.uint8)
    for name, arrays in {"rows": {}, "columns": {"person": np.arange(100_001)}}.items():
        np.savez(tmp_path / f"{name}.npz", x=wide, **arrays)
        savemat(tmp_path / f"{name}.mat", {"x": wide, **arrays})
    assert load_samples(tmp_path / f"columns.{suffix}").features.shape == (100_001, 2)
    monkeypatch.setattr("scipy.io.loadmat", None)
    monkeypatch.setattr("numpy.lib.npyio.NpzFile.__getitem__", None)
    with pytest.raises(InputError, match="100,001 features in a row is past the limit"):
        load_samples(tmp_path / f"rows.{suffix}")


def test_matlabs_hdf5_format_is_told_its_remedy(tmp_path):
    (tmp_path / "f.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM" + bytes(400))
    with pytest.raises(InputError, match="'-v7'"):
        load_samples(tmp_path / "f.mat")


def test_labels_must_be_as_many_as_rows(write):
    with pytest.raises(InputError, match=r"3 labels for the 4 rows.*Transpose"):
        load_dataset(write(BARE), labels=write("a\nb\nc\n", "labels.txt"))
