"""Detectors on real footage: python -m benchmarks.detector [NETWORK...]

With no argument: the built-in detector's boxes, paired with the true ones at an IoU of 0.5, and the
identities of `train` and `watch` on them. With networks, by name or file: some scenes with
`starter` behind each detector, and the CPU time of `watch` over that of decoding and running the
first network on every frame. Each rewrites its own table in benchmarks/detector.md.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.pets_site import COMMAND, VIDEO
from benchmarks.site_scenes import load_scene, train_scene, watch_scene
from benchmarks.tables import write_table
from benchmarks.watch_speed import timed
from lssl_edge.base.boxes import iou
from lssl_edge.detection.mot import format_mot, read_mot
from lssl_edge.detection.network.yolo import Yolo

DATA = VIDEO.parents[1]
BUILT_IN = ("one-by-one", "stadtmitte", "high-street", "terrace", "pets09")
GAINS = (1.0, 1.3, 0.75, 1.1, 0.6, 1.4)
BUILT_IN_COLUMNS = "", "Recall", "Precision", "IDF1", "People"
COMPARED = ("stadtmitte", "high-street")


def built_in(data, name):
    """A scene without its listed detections."""
    scene = load_scene(data, name)
    return replace(scene, options=replace(scene.options, detections=(), detector="motion"))


def shaken(scene, folder, frames=None, frames_per_gain=70):
    """The scene with each frame up to 4 pixels off, across and down, and steps of exposure."""
    [video], [truth] = scene.videos, scene.truths
    shifts_xy = np.random.default_rng(0).uniform(-4, 4, (frames or truth.frame.max(), 2))
    capture, path = cv2.VideoCapture(str(video)), folder / "shaken.avi"
    size = tuple(int(capture.get(p)) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    fps = capture.get(cv2.CAP_PROP_FPS)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
    for index, shift_xy in enumerate(shifts_xy):
        affine = np.c_[np.eye(2), shift_xy]
        image = cv2.warpAffine(capture.read()[1], affine, size, borderMode=cv2.BORDER_REFLECT)
        writer.write(cv2.convertScaleAbs(image, alpha=GAINS[index // frames_per_gain % len(GAINS)]))
    writer.release()
    truth = truth.take(truth.frame <= len(shifts_xy))
    moved = replace(truth, boxes_xyxy=truth.boxes_xyxy + np.tile(shifts_xy[truth.frame - 1], 2))
    return replace(scene, videos=[path], truths=[moved])


def recall_and_precision(scene):
    """Of the boxes of a scene's first camera."""
    views = replace(scene, videos=scene.videos[:1]).views()
    found = {view.frame.number: view.boxes_xyxy for view in views}
    right = 0
    for number, true in scene.truths[0].by_frame().items():
        close = iou(true.boxes_xyxy, found[number]) >= 0.5
        right += close[linear_sum_assignment(close, maximize=True)].sum()
    return right / len(scene.truths[0]), right / sum(map(len, found.values()))


def on_every_frame(detector, video, listed):
    """Write the network's boxes as a MOT file. Returns the CPU seconds that this takes."""
    network, capture = Yolo(detector, threads=1), cv2.VideoCapture(str(video))
    network._widescreen = None  # The peer is the file as its maker wrote it.
    began_s, lines, number = time.process_time(), [], 0
    while (image := capture.read()[1]) is not None:
        found, number = network.find(image), number + 1
        lines += [
            format_mot(number, -1, *row) for row in zip(found.xyxy, found.scores, strict=True)
        ]
    listed.write_text("".join(lines))
    return time.process_time() - began_s


def built_in_rows(folder):
    scenes = {name: built_in(DATA, name) for name in BUILT_IN}
    scenes["pets09, shaken"] = shaken(scenes["pets09"], folder)
    for name, scene in scenes.items():
        recall, precision = recall_and_precision(scene)
        score = watch_scene(scene, train_scene(scene, folder), folder)
        people = f"{score.given_people} of {score.true_people}"
        yield name, f"{recall:.0%}", f"{precision:.0%}", f"{100 * score.idf1:.1f}", people


def compared_rows(networks, folder):
    """The first network on every frame, and then `watch` with each detector."""
    listed, tracks = folder / "det.txt", folder / "sparing.txt"
    for name in COMPARED:
        scene = load_scene(DATA, name)
        peer_s = on_every_frame(networks[0], scene.videos[0], listed)
        dense = replace(scene, options=replace(scene.options, detections=[listed]))
        cells = [f"{100 * watch_scene(dense, 'starter', folder).idf1:.1f}; {peer_s:.1f} s"]
        for detector in (*networks, "motion"):
            options = "--detector", detector, "--threads", "1", "--tracks", tracks
            watch_s = timed([*COMMAND, "watch", "starter", *scene.videos, *options])
            cells.append(
                f"{100 * scene.score([read_mot(tracks)]).idf1:.1f}; {watch_s / peer_s:.2f}"
            )
        yield name, *cells


def main(*networks):
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        if networks:
            names = [Path(network).stem for network in networks]
            columns = "", f"{names[0]} on every frame", *names, "built in"
            write_table(__file__, 1, columns, compared_rows(networks, Path(name)))
        else:
            write_table(__file__, 0, BUILT_IN_COLUMNS, built_in_rows(Path(name)))


if __name__ == "__main__":
    main(*sys.argv[1:])
