"""Four RTSP cameras and 10,000 people, for ten minutes: python -m benchmarks.watch_soak [SECONDS]

Each camera is a GStreamer server on loopback that plays PETS09 as 768x576 H.264 at 25 frames a
second, from its own place in it. The gallery's people are synthetic, and all within the matching
window. One server is killed a third of the way in, and started again ten seconds later.
"""

import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

from benchmarks.pets_site import VIDEO, resident_mb, site
from lssl_edge.gallery import Gallery
from lssl_edge.model.matcher import Matcher
from lssl_edge.synthetic.crops import render_person
from tests import rtsp
from tests.gallery.people import look_of, stay
from tests.watching import Watching

CAMERAS, FPS, PEOPLE = 4, 25, 10_000
ROWS, DOWN_S = 10, 10


def fill_gallery(path, model):
    matcher = Matcher(model)
    with Gallery(path, matcher) as gallery:
        for who in range(PEOPLE):
            look = look_of([render_person(who)], matcher=matcher)
            stay(gallery, who, None, None, time.time() - 8 * (PEOPLE - who), 5, "camera0", look)
        assert len(gallery) == PEOPLE


def make_streams(folder, seconds):
    once = folder / "once.mp4"
    rtsp.ffmpeg("-r", FPS, "-i", VIDEO, *rtsp.h264(FPS), once)
    for camera in range(CAMERAS):
        path = folder / f"{camera}.mp4"
        copy = ("-ss", 8 * camera, "-t", seconds + 60, "-c", "copy", path)
        rtsp.ffmpeg("-stream_loop", -1, "-i", once, *copy)
        yield path


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def soak(watching, restarted, seconds):
    """Print a row for each tenth of the time. Returns when the camera was started again."""
    pid, began_s, restarted_s = watching.process.pid, time.monotonic(), None
    used_s, heard = cpu_s(pid), 0
    row_s = max(seconds // ROWS, 10)
    print("seconds  MB  cores  camera fps  processed fps  delay s (mean, worst camera)")
    for second in range(1, seconds + 1):
        time.sleep(max(began_s + second - time.monotonic(), 0))
        if second == seconds // 3:
            restarted.kill()
        if second == seconds // 3 + DOWN_S:
            restarted_s = time.time()
            restarted.start()
        if second % row_s == 0 and (health := watching.of("health")[heard:]):
            heard += len(health)
            sent, processed, delays = (
                [event[key] for event in health]
                for key in ("camera_fps", "processed_fps", "delay_s")
            )
            cores, used_s = (cpu_s(pid) - used_s) / row_s, cpu_s(pid)
            print(
                f"{second:7} {resident_mb(pid):4.0f} {cores:5.2f} {mean(sent):11.1f} "
                f"{mean(processed):14.1f} {mean(delays):8.3f} {max(delays):.3f}",
                flush=True,
            )
    return restarted_s


def main(seconds=600):
    if not rtsp.is_available():
        sys.exit(rtsp.NEEDS)
    seconds = max(int(seconds), 40)
    with site() as (folder, model), ExitStack() as stack:
        fill_gallery(folder / "people.db", model)
        cameras = [stack.enter_context(rtsp.Camera(path)) for path in make_streams(folder, seconds)]
        sources = [f"camera{index}={camera.url()}" for index, camera in enumerate(cameras)]
        watching = stack.enter_context(Watching(model, *sources, "--gallery", folder / "people.db"))
        watching.wait_for("camera_up", count=CAMERAS)
        restarted_s = soak(watching, cameras[0], seconds)
        assert watching.end(signal.SIGTERM) == 0
    back = [event for event in watching.of("camera_back") if event["camera"] == "camera0"]
    print(f"cameras lost: {len(watching.of('camera_lost'))}, of which 1 was killed")
    print(f"back {back[0]['time_s'] - restarted_s:.1f} s after its restart" if back else "not back")


if __name__ == "__main__":
    main(*sys.argv[1:])
