import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.base.limits import MAX_BOXES_PER_FRAME
from lssl_edge.detection.mot import read_mot

CLEAN = "2,7,10.5,20,30,40,0.5,-1,-1,-1\n1,-1,-5,2.25,3,4,12,-1,-1,-1\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", ").replace("\n", "\r\n\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",-1,-1,-1", ""),
        CLEAN.replace("1,-1,-5", "1,−1,-5"),
        "\ufeff# my detector\n" + CLEAN,
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + CLEAN,
        "Score,X1,Y1,X2,Y2,Track,Frame\n0.5,10.5,20,40.5,60,7,2\n12,-5,2.25,-2,6.25,-1,1\n",
    ],
)
def test_a_mot_file_as_people_save_it_gives_the_clean_result(write, text):
    boxes = read_mot(write(text))
    assert (boxes.frame.tolist(), boxes.track.tolist()) == ([2, 1], [7, -1])
    assert boxes.boxes_xyxy.tolist() == [[10.5, 20, 40.5, 60], [-5, 2.25, -2, 6.25]]
    assert boxes.score.tolist() == [0.5, 12]
    assert [(frame, rows.track.tolist()) for frame, rows in boxes.by_frame().items()] == [
        (1, [-1]),
        (2, [7]),
    ]


def test_six_columns_score_one_and_an_empty_file_has_no_boxes(write):
    assert read_mot(write("1,1,0,0,5,5\n")).score.tolist() == [1]
    assert read_mot(write("")).by_frame() == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4,5\n", "has 5 columns"),
        ("0.5,1,0,0,5,5\n", "the frame must be a whole number"),
        ("1,1,0,nan,5,5\n", "is not finite"),
        ("a,b,cx,cy,w,h\n1,1,9,9,5,5\n", "column 3 is 'cx'"),
        ("0 0.5 0.4 0.1 0.3 7\n", "does not say its frame"),
        ("0 0.5 0.4 0.1 0.3\n", "does not say its frame"),
        ("0 10 20 30 90 1\n" * 30, "all its boxes have one frame"),
        ("hello there\n", "not a MOT row"),
        ("1,-1,0,0,5,5\n" * (MAX_BOXES_PER_FRAME + 1), "past the limit"),
    ],
    ids=range(9),
)
def test_a_faulty_mot_file_is_told_its_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_mot(write(text))


@pytest.mark.parametrize(
    "row", ["2,1,768,9,0,80", "2,1,0,0,5", "2,1,nan,0,5,5", "1.5,1,0,0,5,5", "2,1,0,0,5,5,2,1,0"]
)
@pytest.mark.parametrize("line", [1, 2, 3])
def test_one_bad_row_is_reported_and_skipped(write, row, line):
    rows = ["1,1,0,0,5,5", "3,1,0,0,5,5"]
    rows.insert(line - 1, row)
    with pytest.warns(UserWarning, match=f"line {line}: .* skipped"):
        boxes = read_mot(write("\n".join(rows)))
    assert boxes.frame.tolist() == [1, 3]


def test_the_public_files_read_as_numpy_reads_them(shared_data):
    for name in ("pets09/gt.txt", "pets09/det.txt", "tud-stadtmitte/det/det.txt"):
        table, boxes = np.loadtxt(shared_data / name, delimiter=","), read_mot(shared_data / name)
        np.testing.assert_allclose(boxes.boxes_xyxy[:, 2:], table[:, 2:4] + table[:, 4:6])
        np.testing.assert_array_equal(boxes.score, table[:, 6])


def test_a_byte_order_mark_alone_is_an_empty_file(write):
    assert len(read_mot(write("", encoding="utf-16"))) == 0
