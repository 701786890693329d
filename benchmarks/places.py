"""Lines and areas: python -m benchmarks.places [accuracy] [cost]

It rewrites the tables of benchmarks/places.md.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import site_peers as peers
from benchmarks import site_scenes as scenes
from benchmarks.tables import write_table
from lssl_edge import Gallery, Reidentifier, watch
from lssl_edge.gallery.places import Place
from lssl_edge.gallery.storage import codec
from lssl_edge.gallery.trails import Trails

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# For each camera, a line and an area, in shares of the picture. They were placed on one frame of
# each, before anything was counted.
PLACES = {
    "terrace": {
        "c0": ("0.5,0.35 0.5,1", "0.25,0.5 0.75,0.85"),
        "c1": ("0.1,0.6 0.9,0.6", "0.3,0.4 0.8,0.8"),
    },
    "high-street": {"street": ("0.5,0.55 0.5,1", "0.3,0.65 0.8,1")},
    "pets09": {"vtest": ("0.4,0.25 0.4,0.8", "0.6,0.3 0.95,0.75")},
    "pets09-det": {"vtest": ("0.4,0.25 0.4,0.8", "0.6,0.3 0.95,0.75")},
}
TRUE_HOLD_S = 0.5  # A true box has crossed once it has stayed on the other side so long.
DAY_S = 86_400


def in_pixels(kind, text, video):
    capture = cv2.VideoCapture(str(video))
    size = [capture.get(side) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)]
    return Place.parse(kind, "", "", text).shares_xy * size, size, capture.get(cv2.CAP_PROP_FPS)


def feet_of(boxes, size):
    left, _, right, bottom = boxes.boxes_xyxy.clip(0, np.subtract([*size, *size], 1)).T
    return np.column_stack([(left + right) / 2, bottom])


def true_crossings(truth, text, video):
    """Counted frame by frame, without the product's rule."""
    (start, end), size, fps = in_pixels("line", text, video)
    (dx, dy), count, hold = end - start, 0, round(TRUE_HOLD_S * fps)
    for track in np.unique(truth.track):
        own = truth.take(truth.track == track)
        own = own.take(np.argsort(own.frame))
        for feet in np.split(
            feet_of(own, size) - start, np.flatnonzero(np.diff(own.frame) > fps) + 1
        ):
            sides, along = feet @ [-dy, dx] > 0, feet @ [dx, dy] / (dx * dx + dy * dy)
            side = sides[0]
            for at in range(len(sides)):
                if (sides[at : at + hold] != side).all():
                    side, count = not side, count + (0 <= along[at] <= 1)
    return int(count)


def crossings_by_our_rule(truth, text, video):
    ends, size, fps = in_pixels("line", text, video)
    truth = truth.take(np.lexsort((truth.frame, truth.track)))
    heights = (truth.boxes_xyxy[:, 3].clip(max=size[1]) - truth.boxes_xyxy[:, 1].clip(0)) / size[1]
    points = np.column_stack([truth.frame / fps, feet_of(truth, size) / size, heights])
    starts = np.flatnonzero((np.diff(truth.track) != 0) | (np.diff(truth.frame) > fps)) + 1
    lengths = np.diff([0, *starts, len(points)])
    trails = Trails.of(points, lengths, np.arange(len(lengths)), size[0] / size[1])
    return len(trails.crossings(ends / size)[0])


def seconds_inside(boxes, text, video):
    corners, size, fps = in_pixels("area", text, video)
    polygon = corners.astype(np.float32)
    feet = feet_of(boxes, size).tolist()
    return sum(cv2.pointPolygonTest(polygon, foot, False) >= 0 for foot in feet) / fps


def line_zone(tracked, text, video, frames):
    """supervision's count, by the feet, of crossings that hold for so many frames."""
    import supervision as sv

    start, end = (sv.Point(*point) for point in in_pixels("line", text, video)[0])
    zone = sv.LineZone(start, end, [sv.Position.BOTTOM_CENTER], minimum_crossing_threshold=frames)
    for _, rows in sorted(tracked.by_frame().items()):
        zone.trigger(sv.Detections(rows.boxes_xyxy, class_id=0 * rows.track, tracker_id=rows.track))
    return zone.in_count + zone.out_count


def counted(name, folder, model=None):
    """The gallery of a scene with its places, and how many `arrived` were told."""
    scene, kinds = scenes.load_scene(DATA, name), []
    with Reidentifier(model or scenes.train_scene(scene, folder), folder / "a.db") as reidentifier:
        watch(
            reidentifier, scene.videos, scene.options, notify=lambda told: kinds.append(told.kind)
        )
        for camera, (line, area) in PLACES[name].items():
            reidentifier.gallery.line(camera, camera, line)
            reidentifier.gallery.area(camera, camera, area)
    return folder / "a.db", kinds.count("arrived")


def our_figures(path, camera):
    """Crossings, and the seconds of matched visits in the area."""
    with Gallery(path, mode="read") as gallery:
        line, area = gallery.visits(line=camera).total, gallery.visits(area=camera).total
    return line.crossed_in + line.crossed_out, area.visits * area.mean_dwell_s


def accuracy():
    def beside(value, truth):
        return f"{value:.0f} ({value / truth - 1:+.0%})".replace("-", "−")

    def nearest(values, truth):
        return beside(min(values, key=lambda value: abs(value - truth)), truth)

    rows = []
    for name, cameras in PLACES.items():
        scene = scenes.load_scene(DATA, name)
        detections = peers.detections_of(scene)
        tracked = [peers.track(detections, each) for each in ("ByteTrack", "ByteTrack, low")]
        with tempfile.TemporaryDirectory() as folder:
            path, arrived = counted(name, Path(folder))
            print(f"{name}: {arrived} arrived")
            for at, (video, truth) in enumerate(zip(scene.videos, scene.truths, strict=True)):
                line, area = cameras[video.stem]
                crossings, inside_s = our_figures(path, video.stem)
                true, true_s = (
                    true_crossings(truth, line, video),
                    seconds_inside(truth, area, video),
                )
                theirs = [line_zone(each[at], line, video, n) for each in tracked for n in (1, 3)]
                theirs_s = [seconds_inside(each[at], area, video) for each in tracked]
                label = f"{name}, {video.stem}" if len(cameras) > 1 else name
                lines = [
                    f"{true}; {crossings_by_our_rule(truth, line, video)}",
                    beside(crossings, true),
                    nearest(theirs, true),
                ]
                areas = [f"{true_s:.0f}", beside(inside_s, true_s), nearest(theirs_s, true_s)]
                rows.append([label, *lines, *areas])
    header = [
        "",
        "True crossings",
        "lssl-edge",
        "`LineZone`",
        "True seconds",
        "lssl-edge",
        "ByteTrack",
    ]
    write_table(__file__, 0, header, rows)


def fill(path, days, *, crops):
    """Synthetic days of 4,300 sightings: three walks of 20 s for each person, on one camera."""
    rng, jpeg = np.random.default_rng(0), np.random.default_rng(0).bytes(6000)
    steps = np.linspace([0, 0.1, 0.5, 0.3], [20, 0.9, 0.7, 0.3], 80)

    def write(db):
        with db.transaction():
            for key in range(days * 4300):
                person, start_s = 1 + key // 3, scenes.START_S + key * DAY_S / 4300
                walked = codec.encode_path(steps + rng.normal(0, 0.005, steps.shape), 0)
                db.run("INSERT OR IGNORE INTO lssl_people VALUES (?, NULL, 0, 0, NULL, 0)", person)
                row = key, person, start_s, start_s + 20
                db.run("INSERT INTO lssl_sightings VALUES (?, ?, 'door', ?, ?)", *row)
                db.run("INSERT INTO lssl_paths VALUES (?, ?, ?)", key, b"", walked)
                if crops:
                    db.run("INSERT INTO lssl_crops VALUES (?, 0, ?)", key, jpeg)

    with Gallery(path) as gallery:
        gallery.ask(write)
        gallery.line("door", "door", "0.5,1 0.5,0")


def report_s(path, **options):
    with Gallery(path, mode="read") as gallery:
        report = partial(gallery.visits, "hour", **options)
        return min(timeit.repeat(report, timer=time.process_time, number=1, repeat=3))


def forget_mb(path):
    """The peak resident memory of the command."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = sys.executable, "-m", "lssl_edge", "gallery", "forget", path, "7"
    output = subprocess.check_output([sys.executable, "-c", code, *command])
    return int(output.split()[-1]) / 1000


def cost():
    with tempfile.TemporaryDirectory() as folder:
        week, month = Path(folder, "week.db"), Path(folder, "month.db")
        fill(week, 7, crops=False)
        fill(month, 30, crops=True)
        day = {"since_s": scenes.START_S + DAY_S, "until_s": scenes.START_S + 2 * DAY_S}
        line_s, days_s = (
            report_s(week, line="door"),
            [report_s(p, line="door", **day) for p in (week, month)],
        )
        size_mb = month.stat().st_size / 1e6
        rows = [
            [
                "A line over a week of 30,100 sightings",
                f"{line_s:.1f} s, {line_s / report_s(week):.1f} × plain `visits`",
            ],
            ["One day of a line, among 30 days ÷ among 7", f"{days_s[1] / days_s[0]:.1f}"],
            [f"`forget` in 30 days, {size_mb:,.0f} MB", f"{forget_mb(month):.0f} MB of memory"],
        ]
    write_table(__file__, 1, ["Synthetic gallery", "Cost"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("accuracy", "cost"):
        {"accuracy": accuracy, "cost": cost}[part]()
