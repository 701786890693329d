from types import SimpleNamespace

import numpy as np

from lssl_edge.apps.serving import live
from lssl_edge.apps.watching.notices import Notice
from lssl_edge.detection.footage import FootageOptions, View
from lssl_edge.identity.results import Results
from lssl_edge.sources.frame import Frame
from tests.gallery.people import FRAME


def test_a_camera_that_stalls_says_so_and_has_its_rate_as_soon_as_it_returns(monkeypatch):
    clock = SimpleNamespace(now_s=100.0, time=lambda: 0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(live, "time", clock)
    page = live.Live(["door"], FootageOptions())

    def after(frames, interval_s):
        for _ in range(frames):
            clock.now_s += interval_s
            view = View(Frame("door", FRAME, 1, clock.now_s), np.zeros((0, 4)), np.zeros(0), True)
            page.on_results(view, Results())
        [camera] = page.snapshot(0)["cameras"]
        return camera["state"], camera.get("fps")

    assert after(5, 0.1) == ("up", 10)
    clock.now_s += 5
    assert after(0, 0) == ("stalled", None)
    page.on_notice(Notice("camera_lost", 0, "door", "It is gone."))
    page.on_notice(Notice("health", 0, "door", "", {"camera_fps": 0, "processed_fps": 0}))
    assert after(0, 0) == ("lost", None)
    assert after(2, 0.2) == ("up", 5)
