import threading
from dataclasses import replace

import pytest

from lssl_edge import FootageOptions, Reidentifier, watch
from lssl_edge.detection.footage import plan_feed
from lssl_edge.detection.parallel import map_frames
from lssl_edge.sources.frame import ignore
from tests.clips import grey, passing, write_numbered, write_video


def test_threads_give_the_same_events_in_the_same_order_in_the_callers_thread(tmp_path):
    clips = {"a=1": passing(0), "a=2": passing(1), "b=3": map(grey, passing(2)), "c=4": passing(0)}
    sources = [
        f"{name[0]}={write_video(tmp_path / f'{name[2]}.avi', frames, fps=8)}"
        for name, frames in clips.items()
    ]

    def run(threads):
        told, options = [], FootageOptions(start_time="2025-03-01T12:00:00Z", threads=threads)

        def notify(notice):
            told.append((notice.as_json(), threading.get_ident()))

        with Reidentifier("starter") as reidentifier:
            return watch(reidentifier, sources, options, notify=notify), told

    summary, told = run(1)
    assert {"new", "night", "ended"} <= {notice["event"] for notice, _ in told}
    assert run(3) == (summary, told)


@pytest.fixture
def feed(tmp_path):
    clips = [write_numbered(tmp_path / f"{name}.avi", 40) for name in "ab"]
    return plan_feed(clips, FootageOptions())


@pytest.mark.parametrize(("threads", "others"), [(1, 0), (2, 2), (8, 2)])
def test_each_camera_has_a_thread_unless_one_is_asked_for(feed, threads, others):
    used = map_frames(lambda _: threading.get_ident(), feed, ignore, threading.Event(), threads)
    assert len(set(used) - {threading.get_ident()}) == others


def test_an_error_comes_in_its_turn_and_ends_the_reading_ahead(feed):
    def number(frame):
        read.append(frame)
        return 1 // (frame.number != 4) * frame.number

    read, given, before = [], [], threading.active_count()
    with pytest.raises(ZeroDivisionError):
        given.extend(map_frames(number, feed, ignore, threading.Event(), 2))
    assert given == [1, 1, 2, 2, 3, 3]
    assert len(read) < 30
    assert threading.active_count() == before


def test_a_gallerys_error_reaches_the_caller(feed):
    class Failing:
        def free_from(self, *_):
            raise KeyError

    with pytest.raises(KeyError):
        list(map_frames(id, replace(feed, processed=Failing()), ignore, threading.Event(), 2))


def test_no_frame_is_given_after_a_stop(feed):
    stop = threading.Event()
    assert len([stop.set() for _ in map_frames(id, feed, ignore, stop, 2)]) == 1
