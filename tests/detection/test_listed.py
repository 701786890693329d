import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.detection.listed import ListedDetections, unit_scores
from lssl_edge.sources.frame import Frame

PICTURE = np.zeros((100, 200, 3), np.uint8)
PERSON, CAR = [120, 20, 160, 80], [10, 10, 50, 30]
CAR_FIRST = "1 0.7 0.5 0.2 0.6\n0 0.15 0.2 0.2 0.2"
KITTI_END = "0 0 0 0 0 0 0"

pytestmark = pytest.mark.filterwarnings("ignore::lssl_edge.base.errors.LsslEdgeWarning")


@pytest.fixture
def boxes(tmp_path):
    """Write files, and return the boxes of the first two frames."""

    def boxes(files, given=None, videos=("door",), **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        recordings = [SimpleNamespace(path=Path(f"{v}.mp4"), images=(), frames=1) for v in videos]
        listed = ListedDetections(tmp_path / (given or next(iter(files))), recordings, **options)
        found = (listed.detect(Frame("door", PICTURE, number, 0)) for number in (1, 2))
        return [detections.xyxy.round(3).tolist() for detections in found]

    return boxes


TABLES = {
    "from frame 0": "0,a7,120,20,40,60",
    "MOT16": "1,1,120,20,40,60,1,1,0.9\n1,2,10,10,40,20,1,3,1\n1,3,60,10,9,30,0,1,1",
    "MOT15 with world coordinates": "1,1,120,20,40,60,1,-4.1,7.3,0\n1,2,10,10,40,20,0,2,3,0",
    "boxmot": "1,1,120,20,40,60,0.9,0,-1\n1,2,10,10,40,20,0.8,1,-1",
    "KITTI": f"0 1 Pedestrian 0 0 -1 120 20 160 80 {KITTI_END}\n"
    f"0 2 Car 0 0 -1 10 10 50 30 {KITTI_END}",
    "supervision": "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index\n"
    "120,20,160,80,5,,,person,0\n10,10,50,30,0,,,car,0",
    "as typed": "frame,x1,y1,x2,y2,label\n1,120,20,160,80,Ｐerson.\n1,10,10,50,30,car",
    "centres": "frame,cls,x_center,y_center,w,h\n1,0,140,50,40,60\n1,2,30,20,40,20",
    "shares": "frame,xmin,ymin,xmax,ymax,class\n1,0.6,0.2,0.8,0.8,Person\n1,0,0,0.1,0.1,dog",
    "the picture's size": "frame,width,height,xtl,ytl,xbr,ybr,outside\n"
    "1,200,100,120,20,160,80,0\n1,200,100,10,10,50,30,1",
    "corners without a header": "1,-1,120,20,160,80,0.9",
}


@pytest.mark.parametrize("tool", TABLES)
def test_each_tools_table_gives_the_person_alone(boxes, tool):
    assert boxes({"det.txt": TABLES[tool]}) == [[PERSON], []]


@pytest.mark.parametrize(
    "files",
    [
        {"labels/door_1.txt": "0 0.7 0.5 0.2 0.6 7\n2 0.15 0.2 0.2 0.2 8"},
        {"labels/door_1.txt": "0 0.7 0.5 0.2 0.6 0.91 7", "labels/till_2.txt": "0 .5 .5 .1 .1"},
        {"labels/door_1.txt": "0 0.7 0.5 0.2 0.6\n0 1 0.5 0 0.6"},
        {"00_000_000000.txt": f"person 0.0 0 0.0 120 20 160 80 {KITTI_END} 0.9"},
        {
            "obj_train_data/frame_000000.txt": CAR_FIRST,
            "obj.names": "car\nperson\n",
        },
        *(
            {"labels/train/frame_000000.txt": CAR_FIRST, "data.yaml": f"nc: 2\nnames:{names}"}
            for names in ("\n  0: car\n  1: person", " ['car', 'person']", "\n- car\n- person")
        ),
        {
            "gt/gt.txt": "1,1,120,20,40,60,1,2,1\n1,2,10,10,40,20,1,1,1",
            "gt/labels.txt": "car\nperson\n",
        },
    ],
)
def test_each_tools_folder_gives_the_person_alone(boxes, files):
    assert boxes(files, ".") == [[PERSON], []]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"door_1.txt": "0 0.7 0.5 0.2 0.6" + " 0.5" * 51}, "has 56 columns"),
        ({"door_1.txt": "0 7 0.7 0.5 0.2 0.6"}, "an id before its box"),
        ({"door_1.txt": CAR_FIRST, "data.yaml": "names: [car"}, "data.yaml: is not YAML"),
        ({"door_1.txt": CAR_FIRST, "data.yaml": "nc: 2"}, "list of names"),
    ],
)
def test_a_folder_in_another_format_is_refused(boxes, files, cause):
    with pytest.raises(InputError, match=cause):
        boxes(files, ".")


def test_a_label_files_last_column_is_an_id_if_it_is_whole(tmp_path):
    tails = ("", " 0.9", " 7", " 0.9 7")
    (tmp_path / "door_1.txt").write_text("".join(f"0 0.7 0.5 0.2 0.6{tail}\n" for tail in tails))
    tracked = ListedDetections(tmp_path).tracked(Frame("door", PICTURE, 1, 0))
    assert tracked.tolist() == [False, False, True, True]


def test_label_files_follow_their_videos(boxes):
    files = {"b_1.txt": "0 0.15 0.2 0.2 0.2", "a_1.txt": "0 0.7 0.5 0.2 0.6"}
    assert boxes(files, ".", videos="ab") == [[PERSON], [CAR]]
    with pytest.raises(InputError, match="those of a, b"):
        boxes(files, ".")


def test_classes_are_chosen_by_name_or_number_and_a_guess_is_told(boxes):
    named, numbered = {"a.csv": TABLES["supervision"]}, {"b.txt": TABLES["boxmot"]}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert boxes(named, classes=["Car"])[0] == boxes(named, classes=["0"])[0] == [CAR]
        assert boxes(numbered, classes=["person", "1"])[0] == [PERSON, CAR]
    with pytest.warns(UserWarning, match="class 0 is taken for people, and 1 left out"):
        boxes(numbered)
    with pytest.raises(InputError, match="from: 0 car, 5 person"):
        boxes(named, classes=["dog"])
    with pytest.raises(InputError, match="no column of classes"):
        boxes({"c.txt": TABLES["from frame 0"]}, classes=["car"])


def test_a_score_weighs_the_same_in_every_frame(write):
    rows = [f"{frame},-1,0,0,9,9,{score}" for frame, score in [(1, 2), (2, 2), (2, 120)]]
    listed = ListedDetections(write("\n".join(rows)))
    alone, (beside, best) = (listed.detect(Frame("a", PICTURE, n, 0)).scores for n in (1, 2))
    assert alone == beside < 0.6 < 0.8 < best


@pytest.mark.parametrize(
    ("given", "expected"),
    [([0.3, 0.9], [0.3, 0.9]), ([30, 90], [0.3, 0.9]), ([-1, -1], [1, 1]), ([-1, 0.9], [0, 0.9])],
)
def test_probabilities_percentages_and_placeholders_keep_their_meaning(given, expected):
    assert unit_scores(np.array(given, float)).tolist() == expected
