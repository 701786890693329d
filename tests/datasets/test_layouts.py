"""Each data set in miniature, with the names that its archive has."""

import pytest
from scipy.io import savemat

from lssl_edge.base.errors import InputError
from lssl_edge.datasets import Role, load_dataset, load_samples

# Each line is a file, and its person, camera and role.
SETS = {
    "DukeMTMC-reID": """
        Occluded_Duke/bounding_box_train/0001_c2_f0046182.jpg 0001 2 train
        Occluded_Duke/query/0005_c2_f0046985.jpg 0005 2 query
        Occluded_Duke/bounding_box_test/0005_c5_f0051781.jpg 0005 5 gallery""",
    "VeRi": """
        VeRi/image_train/0001_c001_00016450_0.jpg 0001 1 train
        VeRi/image_query/0002_c002_00030600_0.jpg 0002 2 query
        VeRi/image_test/0002_c020_00030605_1.jpg 0002 20 gallery
        VeRi/YongtaiPoint_Google.jpg""",
    "CUHK03-NP": """
        cuhk03-np/detected/bounding_box_train/0001_c1_1.png 0001 1 train
        cuhk03-np/detected/query/0003_c2_26.png 0003 2 query
        cuhk03-np/detected/bounding_box_test/0003_c1_21.png 0003 1 gallery
        cuhk03-np/labeled/bounding_box_train/0001_c1_1.png""",
    "MSMT17": """
        MSMT17_V2/mask_train_v2/0000/0000_000_01_0303morning_0015_0.jpg 0000 1 train
        MSMT17_V2/mask_test_v2/0000/0000_008_14_0302noon_0029_2_ex.jpg test/0000 14 test""",
    "MARS": """
        bbox_train/0001/0001C1T0001F001.jpg 0001 1 train
        bbox_test/00-1/00-1C1T0001F001.jpg
        bbox_test/0000/0000C6T0001F001.jpg 0000 6 distractor
        bbox_test/0002/0002C3T0004F012.jpg 0002 3 test""",
    "DukeMTMC-VideoReID": """
        D/train/0001/0001/0001_C6_F0001_X30823.jpg 0001 6 train
        D/query/0002/2197/0002C1F0001X44158.jpg 0002 1 query
        D/gallery/0002/2899/0002_C2_F0001_X47100.jpg 0002 2 gallery""",
    "GRID": """
        underground_reid/probe/0001_1_25004_107_32_106_221.jpeg 0001 1
        underground_reid/gallery/0000_4_100_12_40_60_150.jpeg
        underground_reid/gallery/0001_2_25023_116_134_128_330.jpeg 0001 2""",
    "CUHK01": "campus/0001002.png 0001 1\ncampus/0971003.png 0971 2",
    "CUHK02": "P1/cam1/001_00001.png P1/001 P1/cam1\nP2/cam1/001_00001.png P2/001 P2/cam1",
    "VIPeR": "VIPeR/cam_a/000_45.bmp 000 cam_a\nVIPeR/cam_b/000_90.bmp 000 cam_b",
    "PRID2011": """
        multi_shot/cam_a/person_0200/0001.png 0200 cam_a
        multi_shot/cam_a/person_0201/0001.png cam_a/0201 cam_a
        multi_shot/cam_b/person_0200/0001.png 0200 cam_b
        multi_shot/cam_b/person_0201/0001.png cam_b/0201 cam_b
        single_shot/cam_a/person_0200.png""",
    "iLIDS-VID": """
        i-LIDS-VID/images/cam1/person001/cam1_person001.png
        i-LIDS-VID/sequences/cam1/person001/cam1_person001_00317.png person001 cam1
        i-LIDS-VID/sequences/cam2/person001/cam2_person001_00001.png person001 cam2""",
    "Occluded-REID": """
        occluded_body_images/001/001_01.tif 001 occluded
        whole_body_images/001/001_01.tif 001 whole""",
    "camera/track folders": """
        door/crops/car/2/1.jpg
        door/crops/person/1/1.jpg door/1 door
        till/crops/person/1/1.jpg till/1 till""",
    "person/camera folders": "reid_train/a/in/1.jpg a in train\nreid_test/b/in/1.jpg b in test",
}


def rows(data):
    return [
        [data.person_of(row), data.labels.camera_names[data.labels.camera[row]]]
        + ([] if data.roles is None else [Role(data.roles[row]).name.lower()])
        for row in range(len(data))
    ]


@pytest.mark.parametrize("layout", SETS)
def test_a_data_set_gives_its_true_people_cameras_and_split(touch, layout):
    lines = [line.split() for line in SETS[layout].strip().splitlines()]
    data = load_dataset(touch(*(line[0] for line in lines)))
    assert (data.layout, rows(data)) == (layout, [line[1:] for line in lines if line[1:]])


def test_msmt17s_list_chooses_the_queries(touch):
    names = [f"0000/0000_00{shot}_01_0303morning_0015_0.jpg" for shot in (0, 1)]
    root = touch(f"train/{names[0]}", *(f"test/{name}" for name in names))
    (root / "list_query.txt").write_text(f"{names[1]} 0\n")
    assert load_dataset(root).roles.tolist() == [Role.TRAIN, Role.GALLERY, Role.QUERY]


def test_marss_lists_choose_the_queries(touch):
    names = ["0002C1T0001F001.jpg", "0002C2T0002F001.jpg", "0002C2T0002F002.jpg"]
    tests = (f"bbox_test/0002/{name}" for name in names)
    root = touch("bbox_train/0001/0001C1T0001F001.jpg", *tests, "info/test_name.txt")
    (root / "info/test_name.txt").write_text("\n".join(names))
    savemat(root / "info/tracks_test_info.mat", {"track_test_info": [[1, 1, 2, 1], [2, 3, 2, 2]]})
    savemat(root / "info/query_IDX.mat", {"query_IDX": [2]})
    assert load_dataset(root).roles.tolist() == [Role.TRAIN, Role.GALLERY, Role.QUERY, Role.QUERY]


def test_a_trackers_crops_are_those_of_its_people(touch):
    data = load_dataset(touch("crops/person/1/1.jpg", "crops/person/2/1.jpg", "crops/car/3/1.jpg"))
    assert data.person_names == ("1", "2")
    assert "not car" in data.notes[0]


@pytest.mark.parametrize("name", ["20250301_c1_0.png", "0001_c1s1_000151_01.jpg", "0001001.png"])
def test_folder_names_beat_a_lookalike_file_name(touch, name):
    data = load_dataset(touch(*(f"{person}/{name}" for person in ("ann", "bob", "cy"))))
    assert data.person_names == ("ann", "bob", "cy")


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ([f"{side}/{n}/1.jpg" for side in ("door", "till") for n in range(9)], "door, till hold 9"),
        (["a/train/1/1.jpg", "a/test/2/1.jpg", "b/3/1.jpg"], "a whole data set"),
        (["person/v1.jpg", "person/v2.jpg", "car/v1.jpg"], "is a class"),
        (["20250301_c1_0.png", "20250302_c1_0.png"], "a folder of their own"),
    ],
)
def test_a_layout_in_doubt_is_refused_with_what_was_found(touch, files, found):
    with pytest.raises(InputError, match=found):
        load_dataset(touch(*files))
    assert len(load_samples(touch())) == len(files)


def test_a_manifest_with_numeric_columns_stays_a_manifest(touch, write):
    table = write("path,person,attr1,attr2,attr3\na.jpg,ann,1,0,1\nb.jpg,bob,0,0,1\n")
    assert load_dataset(table).layout == "feature table"
    touch("a.jpg", "b.jpg")
    assert load_dataset(table).layout == "manifest"
    features = write("path,person,f0,f1,f2\na.jpg,ann,1,0,1\nb.jpg,bob,0,0,1\n")
    assert load_dataset(features).layout == "feature table"


def test_a_code_page_is_found_far_down_a_long_file(write):
    rows = "".join(f"{row},1,2,3\n" for row in range(30_000)) + "Zoë,1,2,3\n"
    assert load_dataset(write(f"person,f0,f1,f2\n{rows}", encoding="cp1252")).person_of(-1) == "Zoë"
