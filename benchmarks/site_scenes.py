"""Protocols on real video, for benchmarks/sites.py and the tests that guard its figures."""

import csv
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from lssl_edge import (
    Collector,
    FootageOptions,
    Outputs,
    Reidentifier,
    read_footage,
    train_from_footage,
    watch,
)
from lssl_edge.detection.mot import MotBoxes, read_mot
from lssl_edge.evaluation.idf1 import score_cameras

SCENES = ("terrace", "high-street", "sunny-day", "one-by-one", "stadtmitte")
START = "2025-03-01T12:00:00Z"
START_S = 1_740_830_400


@dataclass(frozen=True)
class Scene:
    """A video and its true boxes for each camera, which is named after the video."""

    videos: list[Path]
    truths: list[MotBoxes]
    options: FootageOptions

    def views(self):
        return read_footage(self.videos, self.options)

    def score(self, given):
        """`idf1`, `given_people` and `true_people` of each camera's boxes. −1 is nobody."""
        return score_cameras(self.truths, [boxes.take(boxes.track >= 0) for boxes in given])


def load_scene(data, name):
    """One of `SCENES`, `pets09` with the built-in detector, or `pets09-det` with its det.txt."""
    if name in SCENES:
        videos = sorted((data / "scenes" / name).glob("*.mp4"))
        truths = [read_mot(video.with_suffix(".gt.txt")) for video in videos]
        listed = [video.with_suffix(".det.txt") for video in videos]
    else:
        videos, truths = [data / "pets09" / "vtest.avi"], [pets_truth(data)[1]]
        listed = {"pets09": [], "pets09-det": [data / "pets09" / "det.txt"]}[name]
    options = FootageOptions(detections=listed, start_time=START)
    return Scene(videos, truths, options if listed else replace(options, detector="motion"))


def pets_truth(data):
    """The true boxes with a new track for each sighting, and the same boxes by person."""
    sightings = read_mot(data / "pets09" / "gt.txt")
    with (data / "pets09" / "people.csv").open() as file:
        person = {int(row["track"]): int(row["person"]) for row in csv.DictReader(file)}
    return sightings, replace(sightings, track=np.array([person[t] for t in sightings.track]))


def train_scene(scene, folder):
    """What `train` does with the footage, which has no labels. Returns the model's path."""
    train_from_footage(scene.videos, folder / "site.onnx", options=scene.options)
    return folder / "site.onnx"


def watch_scene(scene, model, folder):
    """The score of the final identities that `watch --tracks` writes."""
    with Reidentifier(model) as reidentifier:
        watch(reidentifier, scene.videos, scene.options, Outputs(tracks=folder / "tracks.txt"))
    names = ["tracks"] if len(scene.videos) == 1 else [f"tracks-{v.stem}" for v in scene.videos]
    return scene.score([read_mot(folder / f"{name}.txt") for name in names])


def scene_calls(scene, tracked=None):
    """For one camera, each frame's number and `update` arguments.

    With `tracked`, another tracker's boxes and ids stand in for the detections.
    """
    listed = None if tracked is None else tracked.by_frame()
    for view in scene.views():
        frame, boxes = view.frame, {"boxes_xyxy": view.boxes_xyxy, "scores": view.scores}
        if listed is not None:
            rows = listed.get(frame.number, tracked.take([]))
            boxes = {"boxes_xyxy": rows.boxes_xyxy, "track_ids": rows.track}
        where = {"camera": frame.camera, "time_s": frame.time_s, "usable": view.usable}
        yield frame.number, {"frame_bgr": frame.image_bgr, **boxes, **where}


def train_on(calls, model, **settings):
    """Give each call's `update` arguments to a `Collector`, and write `model`."""
    collector = Collector(**settings)
    for _, arguments in calls:
        collector.update(**arguments)
    collector.train(model)
    return model


def identify(calls, model, table=None):
    """For each box of each call: the call's key, the box, its live person and its final one.

    Nobody is −1. A dict `table` is filled with `track_people`.
    """
    rows, finished = [], {}
    with Reidentifier(model) as reidentifier:
        for key, arguments in calls:
            results = reidentifier.update(**arguments)
            finished |= results.finished
            rows += [(key, *pair) for pair in zip(arguments["boxes_xyxy"], results, strict=True)]
        finished |= reidentifier.end().finished
        if table is not None:
            table |= reidentifier.track_people()
        resolve = reidentifier.gallery.resolve
        final = {track: resolve(person) for track, person in finished.items() if person}
    return [(key, box, got.person or -1, final.get(got.track, -1)) for key, box, got in rows]


def live_after(scene, frame, folder, model=None):
    """Train up to a frame, unless given a model. Score the rest as it was announced at the time."""
    calls = scene_calls(scene)
    earlier = islice(calls, frame)
    model = model or train_on(earlier, folder / "site.onnx")
    rest = identify((call for call in calls if call[0] > frame), model)
    given = as_boxes([(number, live, *box) for number, box, live, _ in rest])
    return replace(scene, truths=[t.take(t.frame > frame) for t in scene.truths]).score([given])


def behind_tracker(scene, tracked, folder, model=None):
    """The score of the final identities, given another tracker's boxes and ids."""
    model = model or train_on(scene_calls(scene, tracked), folder / "site.onnx")
    rows = identify(scene_calls(scene, tracked), model)
    return scene.score([as_boxes([(number, final, *box) for number, box, _, final in rows])])


def behind_true_tracks(scene, folder, model=None):
    """Given the true boxes and ids: the scores by `finished` and by `track_people`."""
    truths = dict(zip((video.stem for video in scene.videos), scene.truths, strict=True))
    listed = {camera: truth.by_frame() for camera, truth in truths.items()}

    def calls():
        for view in scene.views():
            frame = view.frame
            rows = listed[frame.camera].get(frame.number, truths[frame.camera].take([]))
            given = {"boxes_xyxy": rows.boxes_xyxy, "track_ids": rows.track}
            where = {"camera": frame.camera, "time_s": frame.time_s}
            yield (frame.camera, frame.number), {"frame_bgr": frame.image_bgr, **given, **where}

    table = {}
    rows = identify(calls(), model or train_on(calls(), folder / "site.onnx"), table)
    by_finished = [
        as_boxes([(number, final, *box) for (at, number), box, _, final in rows if at == camera])
        for camera in truths
    ]
    by_table = [
        replace(truth, track=np.array([table[camera, each] or -1 for each in truth.track]))
        for camera, truth in truths.items()
    ]
    return scene.score(by_finished), scene.score(by_table)


def as_boxes(rows):
    """From rows of a frame, an identity and four corners."""
    table = np.array(rows, float).reshape(-1, 6)
    frame, track = table[:, :2].T.astype(np.int64)
    return MotBoxes(frame, track, table[:, 2:], np.ones(len(table)))
