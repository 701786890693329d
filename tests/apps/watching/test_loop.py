import re
import shutil
import threading
import time
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest

from lssl_edge.apps.watching import Outputs, watch
from lssl_edge.base.errors import InputError
from lssl_edge.base.ffmpeg import av
from lssl_edge.base.images import read_image
from lssl_edge.base.times import parse_time
from lssl_edge.detection.footage import FootageOptions
from lssl_edge.detection.mot import read_mot
from lssl_edge.drawing.annotate import colour_of
from lssl_edge.gallery import Gallery
from lssl_edge.identity.reidentifier import Reidentifier
from tests.clips import decode, grey, kinds, passing, room, write_video

FRAMES = 28  # of one passing


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """One person passes, then another, then the first again."""
    frames = [*passing(1), *passing(2), *[room()] * FRAMES, *passing(1)]
    return write_video(tmp_path_factory.mktemp("clip") / "door.avi", frames, fps=8)


def run(*sources, gallery=None, outputs=None, known_only=False, notify=None, stop=None, **options):
    notices = []
    with Reidentifier("starter", gallery, known_only=known_only) as reidentifier:
        summary = watch(
            reidentifier,
            sources,
            FootageOptions(**options),
            outputs,
            notify=notify or notices.append,
            stop=stop,
        )
    return summary, notices


def outputs_in(folder):
    return Outputs(folder / "out.txt", folder / "out.avi", folder / "out.png")


def shows(image, person, tolerance):
    return (
        np.count_nonzero(np.abs(image - np.array(colour_of(person))).max(axis=2) <= tolerance) > 99
    )


def test_every_output_tells_who_came_back(clip, tmp_path):
    summary, notices = run(clip, outputs=outputs_in(tmp_path))
    assert [(v.person, v.sightings) for v in summary.people] == [(1, 2), (2, 1)]
    assert summary.files == tuple(tmp_path / name for name in ("out.txt", "out.avi", "out.png"))
    arrivals = [n.as_json() for n in notices if n.kind in ("new", "returned")]
    assert [(a["event"], a["person"], a["frame"] // FRAMES) for a in arrivals] == [
        ("new", 1, 0),
        ("new", 2, 1),
        ("returned", 1, 3),
    ]
    rows = read_mot(tmp_path / "out.txt")
    assert set(zip(rows.frame // FRAMES, rows.track, strict=True)) == {(0, 1), (1, 2), (3, 1)}
    assert rows.frame[0] < arrivals[0]["frame"]  # named afterwards
    video = list(decode(tmp_path / "out.avi"))
    assert len(video) == summary.frames == 4 * FRAMES
    assert [shows(video[n * FRAMES + 21], 1, 30) for n in range(4)] == [True, False, False, True]
    assert [shows(read_image(tmp_path / "out.png"), n, 0) for n in (1, 2, 3)] == [True, True, False]


def test_each_camera_has_its_own_files_and_all_share_identities(clip, tmp_path):
    starts = ["2025-03-01T12:00Z", "2025-03-01T12:01Z"]
    outputs = Outputs(tracks=tmp_path / "out.txt")
    summary, _ = run(clip, f"back yard={clip}", outputs=outputs, start_time=starts, seconds=7)
    assert [path.name for path in summary.files] == ["out-door.txt", "out-back_yard.txt"]
    assert [visitor.cameras for visitor in summary.people] == [("back yard", "door")] * 2


def stored(path):
    with Gallery(path, mode="read") as gallery:
        return gallery.people(), gallery.sightings(), [len(gallery.crops(n)) for n in (1, 2)]


def test_a_file_that_is_processed_twice_adds_nothing_twice(clip, tmp_path, monkeypatch):
    first, _ = run(clip, gallery=tmp_path / "people.db")
    before = stored(tmp_path / "people.db")
    now_s = time.time()
    monkeypatch.setattr(time, "time", lambda: now_s + 3600)
    copy = shutil.copy(clip, tmp_path / "copy.avi")
    second, notices = run(f"door={copy}", gallery=tmp_path / "people.db")
    assert stored(tmp_path / "people.db") == before
    assert second.people == first.people
    assert "repeat" in kinds(notices)


def test_a_file_that_was_stopped_half_way_is_completed_by_a_second_run(clip, tmp_path):
    run(clip, gallery=tmp_path / "people.db", seconds=5.8)
    run(clip, gallery=tmp_path / "people.db")
    assert [sighting.person for sighting in stored(tmp_path / "people.db")[1]] == [1, 2, 1]


def other_day(path, created=None):
    """Two more people pass. `created` is the time that the file says it was made."""
    with av.open(str(path), "w") as file:
        file.metadata.update({"creation_time": created} if created else {})
        stream = file.add_stream("mpeg4", rate=8, width=480, height=270, bit_rate=2_000_000)
        for image in [*passing(3), *passing(4)]:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        file.mux(stream.encode())
    return path


def test_undated_recordings_of_one_camera_follow_each_other_and_say_when(clip, tmp_path):
    run(clip, gallery=tmp_path / "people.db")
    with pytest.warns(UserWarning, match="b.mp4: is taken to begin at") as told:
        run(f"door={other_day(tmp_path / 'b.mp4')}", gallery=tmp_path / "people.db")
    sightings = stored(tmp_path / "people.db")[1]
    assert [sighting.person for sighting in sightings] == [1, 2, 1, 3, 4]
    assert all(a.end_s < b.start_s for a, b in pairwise(sightings))
    said = re.search("at (.*?),", str(told[0].message))[1]
    assert 0 < sightings[3].start_s - parse_time(said) < 3


def test_a_recording_begins_when_the_file_says(tmp_path):
    summary, _ = run(other_day(tmp_path / "b.mp4", "2025-03-01T12:00:00Z"))
    assert 0 < summary.people[0].first_s - 1_740_830_400 < 2


def test_forgetting_costs_nobody_else_a_sighting_and_holds_for_the_same_file(clip, tmp_path):
    gallery, later = tmp_path / "people.db", other_day(tmp_path / "b.mp4")
    run(clip, gallery=gallery)
    with Gallery(gallery) as opened:
        opened.forget(1)
    for source, options in ((f"door={later}", {}), (clip, {}), (f"gate={clip}", {"fps": 4})):
        run(source, gallery=gallery, **options)
    with Gallery(gallery) as opened:
        assert [sighting.person for sighting in opened.sightings()] == [2, 3, 4]


def test_pictures_and_tracks_of_people_are_as_private_as_the_gallery(clip, tmp_path):
    (tmp_path / "out.png").touch(0o644)
    summary, _ = run(clip, outputs=outputs_in(tmp_path))
    assert [path.stat().st_mode & 0o777 for path in summary.files] == [0o600] * 3


def test_known_only_keeps_nothing_of_others(clip, tmp_path):
    with Gallery(tmp_path / "people.db") as gallery:
        gallery.enroll(
            "Ann", [room((2, 240, 230, 120), phase=n)[110:230, 222:258] for n in range(4)]
        )
    summary, _ = run(
        clip, gallery=tmp_path / "people.db", outputs=outputs_in(tmp_path), known_only=True
    )
    assert ([v.name for v in summary.people], summary.unknown) == (["Ann"], 2)
    assert set(read_mot(tmp_path / "out.txt").frame // FRAMES) == {1}
    with Gallery(tmp_path / "people.db") as gallery:
        assert [s.person for s in gallery.sightings()] == [p.id for p in gallery.people()] == [1]


def test_someone_forgotten_during_the_run_is_in_no_tracks_sheet_or_summary(clip, tmp_path):
    def forget_the_second(notice):
        if notice.kind == "left" and notice.details["person"] == 2:
            with Gallery(tmp_path / "people.db") as other:
                other.forget(2)
            time.sleep(0.6)  # a gallery looks for edits twice a second

    summary, _ = run(
        clip, gallery=tmp_path / "people.db", outputs=outputs_in(tmp_path), notify=forget_the_second
    )
    assert [v.person for v in summary.people] == [1]
    assert set(read_mot(tmp_path / "out.txt").track) == {1}
    assert not shows(read_image(tmp_path / "out.png"), 2, 0)


def test_visits_at_night_are_counted_and_not_matched(tmp_path):
    clip = write_video(tmp_path / "night.avi", map(grey, passing(2)), fps=8)
    summary, notices = run(clip)
    assert (summary.people, summary.unmatched) == ((), 1)
    assert {"night", "unmatched"} <= set(kinds(notices))


def test_a_failure_in_mid_run_still_finishes_every_file(clip, tmp_path):
    def fail(notice):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        run(clip, outputs=outputs_in(tmp_path), notify=fail)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.avi", "out.png", "out.txt"]
    assert read_mot(tmp_path / "out.txt").frame[-1] == len(list(decode(tmp_path / "out.avi")))


@pytest.mark.parametrize("ending", ["closed pipe", "stopped"])
def test_a_run_that_is_cut_short_keeps_earlier_files(clip, tmp_path, ending):
    def end(notice):
        if ending == "closed pipe":
            raise BrokenPipeError
        stop.set()

    stop = threading.Event()
    for name in ("out.txt", "out.avi"):
        (tmp_path / name).write_text("earlier")
    with suppress(BrokenPipeError):
        summary, _ = run(clip, outputs=outputs_in(tmp_path), notify=end, stop=stop)
        assert tmp_path / "out.partial.txt" in summary.files
    assert (tmp_path / "out.txt").read_text() == (tmp_path / "out.avi").read_text() == "earlier"
    assert len(read_mot(tmp_path / "out.partial.txt"))
    assert (tmp_path / "out.png").exists()


def test_a_run_without_a_frame_replaces_nothing(clip, tmp_path):
    (tmp_path / "out.txt").write_text("earlier")
    (stop := threading.Event()).set()
    assert run(clip, outputs=outputs_in(tmp_path), stop=stop)[0].files == ()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_output_may_not_replace_an_input(clip, tmp_path):
    for outputs in (Outputs(video=clip), Outputs(tracks=tmp_path / "people.db")):
        with pytest.raises(InputError, match="used for something else"):
            run(clip, gallery=tmp_path / "people.db", outputs=outputs)
