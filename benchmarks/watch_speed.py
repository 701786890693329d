"""`watch` on PETS09, beside decoding it and running MOG2: python -m benchmarks.watch_speed

Whole processes on one core, in turns. `watch` writes a gallery and tracks, but no video.
MOG2 gets frames at half size, as the built-in detector does.

With `cores [DETECTOR]`: four recordings at once, on two cores and on one. That is timed by the
wall, so the machine must be idle.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.pets_site import COMMAND, VIDEO, site
from benchmarks.tables import write_cost

ROUNDS, FRAMES = 3, 795
PEER = """
import sys, cv2
capture, subtractor = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
while (frame := capture.read()[1]) is not None:
    subtractor.apply(cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
"""


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command):
    before_s = children_cpu_s()
    subprocess.run(command, check=True, capture_output=True)
    return children_cpu_s() - before_s


def main():
    ours, peers = [], []
    with site() as (folder, model):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for turn in range(ROUNDS):
            outputs = ["--gallery", folder / f"{turn}.db", "--tracks", folder / "tracks.txt"]
            ours.append(timed([*COMMAND, "watch", model, VIDEO, *outputs]))
            peers.append(timed([sys.executable, "-c", PEER, VIDEO]))
    watch_s, peer_s = (median(runs) for runs in (ours, peers))
    rate, ratio = FRAMES / watch_s, watch_s / peer_s
    write_cost("`watch` on PETS09", f"{rate:.0f} frames a second; {ratio:.1f} × MOG2's time")


def on_two_cores(detector="motion"):
    cores, walls_s = sorted(os.sched_getaffinity(0)), {1: [], 2: []}
    if len(cores) < 2:
        sys.exit("This needs two cores.")
    sources = [f"{camera}={VIDEO}" for camera in "abcd"]
    with site() as (_, model):
        command = [*COMMAND, "watch", model, *sources, "--detector", detector, "--seconds", "40"]
        for count in [1, 2] * ROUNDS:
            os.sched_setaffinity(0, cores[:count])
            began_s = time.perf_counter()
            timed([*command, "--threads", str(count)])
            walls_s[count].append(time.perf_counter() - began_s)
    ratio = median(walls_s[1]) / median(walls_s[2])
    name = f"`watch` on four recordings, `{Path(detector).name}`"
    write_cost(name, f"{ratio:.2f} × the frames a second on two cores as on one")


if __name__ == "__main__":
    on_two_cores(*sys.argv[2:]) if sys.argv[1:2] == ["cores"] else main()
