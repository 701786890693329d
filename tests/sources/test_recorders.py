"""Recorders' folders, on a machine whose clock is one hour ahead of UTC."""

import re
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from lssl_edge import FootageOptions, Reidentifier, watch
from lssl_edge.base.errors import InputError
from lssl_edge.sources.names import is_video_source, parse_sources
from tests.clips import kinds, number_of, read, write_numbered

NINE_S = datetime(2025, 3, 1, 9, tzinfo=timezone.utc).timestamp()

# Each has two cameras, and the first has files at 09:00:00 and 09:40:05 in UTC.
LAYOUTS = {
    "Frigate": ("2025-03-01/09/{c}/{m}.{s}.mp4", "door", "till"),
    "older Frigate": ("2025-03/01/09/{c}/{m}.{s}.mp4", "door", "till"),
    "Frigate's clips": ("{c}-{epoch}.0-x{m}k2.mp4", "door", "till"),
    "Hikvision": ("{c}_2025030110{m}{s}.mp4", "ch01", "ch02"),
    "iVMS": ("2025-03-01/{c}_2025030110{m}{s}000.mp4", "10.0.0.9_01", "10.0.0.9_02"),
    "Dahua": ("7K0/2025-03-01/{c}/dav/10/10.{m}.{s}-10.59.00[M][0@0][0].dav", "001", "002"),
    "Dahua's export": ("{c}_main_2025030110{m}{s}_20250301105900.dav", "NVR_ch1", "NVR_ch2"),
    "Reolink": ("2025/03/01/{c}_2025030110{m}{s}.mp4", "Door_00", "Till_01"),
    "Reolink's card": ("{c}/2025-03-01/RecM02_DST20250301_10{m}{s}_105900_6D{m}8.mp4", "a", "b"),
    "Blue Iris": ("{c}.20250301_09{m}{s}Z.bvr", "Cam1", "Cam2"),
    "Shinobi": ("group/{c}/2025-03-01T10-{m}-{s}.mp4", "door", "till"),
    "motion": ("{c}/1{m}-2025030110{m}{s}.mkv", "door", "till"),
    "motion in one folder": ("{c}-{m}-2025030110{m}{s}.mkv", "1", "2"),
    "motionEye": ("{c}/2025-03-01/10-{m}-{s}.mp4", "Camera1", "Camera2"),
    "MediaMTX": ("{c}/2025-03-01_10-{m}-{s}-000000.mp4", "door", "till"),
    "simple-nvr": ("{c}/2025/03/01/2025-03-01T10 {m} {s}.mkv", "door", "till"),
    "UniFi Protect": ("{c} - 3-1-2025, 10.{m}.{s}am.mp4", "Front Door", "Till"),
    "an offset": ("{c}/2025-03-01T04-{m}-{s}-0500.mp4", "door", "till"),
    "a named zone": ("{c} 2025-03-01 11.{m}.{s} GMT+2.mp4", "door", "till"),
    "a folder an hour": ("{c}/2025-03-01/10/20250301_10{m}{s}.mp4", "door", "till"),
    "a folder a day": ("2025-03-01/{c}_10-{m}-{s}.mp4", "door", "till"),
    "names at the end": ("2025-03-01 10.{m}.{s} {c}.mp4", "door", "till"),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder_in_paris(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setenv("TZ", "CET-1")
        time.tzset()
        yield
    time.tzset()


def touch(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).touch()
    return Path(name)


def record(name, first=1):
    return write_numbered(touch(name), 3, first)


def cameras(*folders, file_times=None):
    return {
        s.camera: [f.start_s and f.start_s - NINE_S for f in s.files]
        for s in parse_sources(folders, file_times)
    }


def minutes(views):
    return [(v.frame.time_s - NINE_S) / 60 for v in views if v.frame.offset_s == 0]


@pytest.mark.parametrize("maker", LAYOUTS)
def test_a_recorders_folder_gives_its_cameras_and_times(maker):
    pattern, first, second = LAYOUTS[maker]
    for camera, after_s in ((first, 2405), (first, 0), (second, 0)):
        m, s = (f"{part:02}" for part in divmod(after_s, 60))
        touch("nvr/" + pattern.format(c=camera, m=m, s=s, epoch=int(NINE_S + after_s)))
    for litter in ("@eaDir/a_20250301100000.mp4", "._a.mp4", "a_20250301100000.jpg", "last.jpg"):
        touch(f"nvr/{litter}")
    assert cameras("nvr") == {first: [0, 2405], second: [0]}
    assert is_video_source("nvr")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{c}_01.03.2025_10-40-05.mp4", "%d.%m.%Y_%H-%M-%S"),
        ("{c} 1 Mar 2025 10.40.05.mp4", "%d %b %Y %H.%M.%S"),
        ("{c} 2025-03-01 10.40.05 AM.mp4", "%Y-%m-%d %I.%M.%S %p"),
        ("20250301/{c}/104005.mp4", "%Y%m%d/{camera}/%H%M%S"),
        ("{c}-1740822005.mp4", "%s"),
    ],
)
def test_another_time_is_not_guessed_and_the_pattern_that_is_suggested_reads_it(name, pattern):
    paths = [record(f"nvr/{name.format(c=camera)}".replace("mp4", "avi")) for camera in "ab"]
    assert cameras(paths[0]) == {paths[0].stem: [None]}
    with pytest.warns(UserWarning, match=re.escape(f"--file-times '{pattern}'")):
        read(paths[0])
    assert cameras("nvr", file_times=pattern) == {"a": [2405], "b": [2405]}
    assert minutes(read(paths[0], file_times=pattern)[0]) == [2405 / 60]


def test_a_pattern_can_pass_over_a_part_of_the_name():
    touch("door/20250301_090000_x7.mp4")
    touch("door/20250301_090100_k2.mp4")
    touch("door/20250301_090200_p4.mp4")
    with pytest.warns(UserWarning, match="each file is taken for a camera"):
        assert list(cameras("door")) == ["k2", "p4", "x7"]
    assert cameras("door", file_times="%Y%m%d_%H%M%S_*.mp4") == {"door": [-3600, -3540, -3480]}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("%Y%m%d%Q", "%Q is not read"), ("%H%M", "a year"), ("%Y%m%d%I", "%p"), ("%s", "fits no")],
)
def test_a_wrong_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        cameras(touch("door/20250301_090000.mp4"), file_times=pattern)


def test_a_substream_is_no_second_camera():
    touch("door/RecS01_20250301_100001_100100_6D28808_1A468F.mp4")
    assert cameras("door") == {"door": [1]}
    touch("door/RecM01_20250301_100000_100100_6D28808_9B2231F.mp4")
    with pytest.warns(UserWarning, match="RecS01.* substream"):
        assert cameras("door") == {"door": [0]}


def test_two_files_within_a_second_stay_one_camera():
    touch("door/2025-03-01_10-00-00-250000.mp4")
    touch("door/2025-03-01_10-00-00-750000.mp4")
    assert cameras("door") == {"door": [0.25, 0.75]}


def test_files_of_one_camera_that_begin_together_are_pointed_out():
    record("nvr/1-20250301100000.avi")
    record("nvr/2-20250301100000.avi")
    with pytest.warns(UserWarning, match="begins together .* --file-times"):
        read("nvr")
    assert cameras("nvr", file_times="%Y%m%d%H%M%S") == {"1": [0], "2": [0]}


def test_any_level_of_the_tree_may_be_given():
    touch("nvr/2025-03-01/09/door/00.00.mp4")
    touch("nvr/2025-03-02/09/door/00.00.mp4")
    for folder in ("nvr/2025-03-01", "nvr/2025-03-01/09", "nvr/2025-03-01/09/door"):
        assert cameras(folder) == {"door": [0]}
    assert cameras("nvr/2025-03-02", "nvr/2025-03-01") == {"door": [0, 86_400]}


def test_a_plain_folder_is_one_camera_and_leaves_its_subfolders_alone():
    for name in ("part1.mp4", "part2.mp4", "out/annotated.mp4"):
        touch(f"monday/{name}")
    assert cameras("monday") == {"monday": [None, None]}


def test_a_folder_that_is_given_a_name_is_one_camera_unless_files_begin_together():
    touch("clips/person_20250301_100000.mp4")
    touch("clips/car_20250301_100100.mp4")
    assert cameras("door=clips") == {"door": [0, 60]}
    touch("clips/car_20250301_100000.mp4")
    assert cameras("door=clips") == {"door-car": [0, 60], "door-person": [0]}


def test_peoples_folders_with_a_phones_clip_are_crops():
    for name in ("ann/1.png", "bob/1.png", "VID_20250301_100000.mp4"):
        touch(f"people/{name}")
    assert not is_video_source("people")


def test_gaps_are_kept_and_a_bad_file_stops_nothing():
    touch("door/20250301_095000.avi")
    record("door/20250301_100000.avi")
    touch("door/20250301_102000.avi").write_bytes(b"RIFF")
    record("door/20250301_104000.avi", 4)
    views, news = read("door")
    assert [number_of(view.frame.image_bgr) for view in views] == [1, 2, 3, 4, 5, 6]
    assert minutes(views) == [0, 40]
    assert kinds(news) == ["damaged", "damaged", "gap", "ended"]
    assert "102000.avi" in news[1].message
    assert minutes(read("door", start_time="2025-03-01T09:05Z")[0]) == [15, 55]


def test_clips_that_overlap_cover_their_seconds_once():
    for second, frames in ((0, 40), (1, 15), (2, 40), (5, 30)):
        write_numbered(touch(f"door/20250301_10000{second}.avi"), frames, 10 * second + 1)
    views, news = read("door")
    assert [number_of(view.frame.image_bgr) for view in views][:60] == list(range(1, 61))
    assert kinds(news) == ["repeat", "repeat", "ended"]
    # The last overlaps by no more than a name's rounding, so none of it is left out.
    assert [v.frame.time_s - NINE_S for v in views] == pytest.approx([n / 10 for n in range(90)])


def test_a_folder_of_nothing_but_bad_files_is_an_error():
    touch("door/20250301_100000.avi")
    with pytest.raises(InputError, match=r"100000\.avi: no frame"):
        read("door")


def test_files_that_a_gallery_knows_keep_their_times_whatever_their_names():
    def repeats(**options):
        news = []
        with Reidentifier("starter", "people.db") as reidentifier:
            watch(reidentifier, ["door"], FootageOptions(**options), notify=news.append)
        return [notice.time_s for notice in news if notice.kind == "repeat"]

    files = record("door/a.avi"), record("door/b.avi", 4)
    assert repeats(start_time="2025-03-01T09:00Z") == []
    for file, clock in zip(files, ("120000", "124000"), strict=True):
        file.rename(f"door/20250301_{clock}.avi")
    assert repeats() == pytest.approx([NINE_S, NINE_S + 0.3], abs=1e-3)
    assert repeats(start_time="2025-03-01T09:00Z") == pytest.approx([NINE_S + 0.3], abs=1e-3)
    assert repeats(start_time="2025-03-02T09:00Z") == []
