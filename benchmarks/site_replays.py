"""Crops replayed as video, for benchmarks/sites.py and the tests that guard its figures."""

import csv
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from benchmarks.site_scenes import START_S, identify, train_on
from lssl_edge import Gallery, Matcher, Recipe, Reidentifier, load_dataset, read_image
from lssl_edge.apps.link import link_dataset
from lssl_edge.datasets import Role
from lssl_edge.gallery.storage.codec import decode_path
from lssl_edge.training.files import describe_files

FRAMES, STEP_S = 10, 0.2

_EMPTY_FRAMES = 3
_WIDTH, _LANE, _MARGIN = 192, 144, 8  # of the plain picture
_LONGEST_GAP_S = 30  # between the crops of one sighting


@dataclass(frozen=True)
class Sighting:
    person: int
    camera: str
    time_s: float
    paths: list[str]
    times_s: tuple[float, ...] = ()
    """Of each crop, where that is known."""

    def crops(self):
        """One for each frame."""
        images = [read_image(path) for path in self.paths]
        return [images[frame * len(images) // FRAMES] for frame in range(FRAMES)]


def market_sightings(folder):
    """The sightings of Market-1501's training folder, and of its test folder, in order of time."""
    data = load_dataset(folder)
    person, camera, time_s = data.labels.person, data.labels.camera, data.labels.time_s
    parts = []
    for role in (Role.TRAIN, Role.GALLERY):
        rows = np.flatnonzero(data.roles == role)
        rows = rows[np.lexsort((time_s[rows], camera[rows], person[rows]))]
        ends = np.diff(np.c_[person, camera][rows], axis=0).any(axis=1)
        ends |= np.diff(time_s[rows]) > _LONGEST_GAP_S
        sightings = [
            Sighting(
                person[each[0]],
                data.labels.camera_names[camera[each[0]]],
                time_s[each].mean(),
                [data.paths[row] for row in each],
                tuple(time_s[each]),
            )
            for each in np.split(rows, np.flatnonzero(ends) + 1)
        ]
        parts.append(sorted(sightings, key=lambda sighting: sighting.time_s))
    return parts


def kinds_of_day(day):
    """Five other days, cut from the sightings of a day at Market."""
    own, rng = defaultdict(list), np.random.default_rng(0)
    for sighting in day:
        own[sighting.person].append(sighting)
    people = sorted(own.values(), key=lambda each: np.median([s.time_s for s in each]))
    kinds = {
        "crowd": chain(*people[300:500]),
        "few": chain(*people[100:140]),
        "regulars": chain(*sorted(people, key=len)[-15:]),
        "once": [each[rng.integers(len(each))] for each in people],
        "no routes": [replace(s, time_s=rng.uniform(0, 8 * 3600)) for s in chain(*people[600:700])],
    }
    return {name: sorted(kind, key=lambda s: s.time_s) for name, kind in kinds.items()}


def lanes(sightings):
    """For each frame, by its tick and camera: each sighting's number, lane and step of its walk.

    `sightings` are in order of time.
    """
    frames, free_at = defaultdict(list), defaultdict(dict)
    for number, sighting in enumerate(sightings):
        first, free = round(sighting.time_s / STEP_S), free_at[sighting.camera]
        lane = next(lane for lane in count() if free.get(lane, first) <= first)
        free[lane] = first + FRAMES + _EMPTY_FRAMES
        for step in range(FRAMES + _EMPTY_FRAMES):
            frames[first + step, sighting.camera] += [(number, lane, step)] * (step < FRAMES)
    return dict(sorted(frames.items()))


def walks(sightings):
    """For each frame, the numbers of the sightings in it and the arguments of `update`.

    Each walks across a plain picture in a lane of its own, under a random track id.
    """
    track_ids = np.random.default_rng(0).permutation(len(sightings)) + 1
    frames, walking = lanes(sightings), {}
    height = _LANE * max(lane + 1 for present in frames.values() for _, lane, _ in present)
    for (tick, camera), present in frames.items():
        picture, boxes = np.full((height, _WIDTH, 3), 128, np.uint8), []
        for number, lane, step in present:
            if step == 0:
                walking[number] = sightings[number].crops()[::-1]
            left, top = 1 + 14 * step, _MARGIN + _LANE * lane
            picture[top : top + 128, left : left + 64] = cv2.resize(
                walking[number].pop(), (64, 128)
            )
            boxes.append([left, top, left + 64, top + 128])
        numbers = [number for number, _, _ in present]
        seen = {"frame_bgr": picture, "boxes_xyxy": boxes, "track_ids": track_ids[numbers]}
        yield numbers, {**seen, "camera": camera, "time_s": START_S + tick * STEP_S, "usable": True}


def train_on_walks(sightings, folder):
    return train_on(walks(sightings), folder / "site.onnx", max_crops=40_000)


def identify_walks(sightings, model):
    """For each sighting, the final identity that most of its boxes have; −1 for nobody."""
    votes = [Counter() for _ in sightings]
    calls = ((iter(numbers), arguments) for numbers, arguments in walks(sightings))
    for numbers, _, _, final in identify(calls, model):
        votes[next(numbers)][final] += final >= 0
    return [each.most_common(1)[0][0] for each in votes]


def identify_in_runs(sightings, model, gallery, runs=1):
    """`identify_walks` by what a gallery has stored, with a clean restart between equal parts."""
    for part in np.array_split(np.arange(len(sightings)), runs):
        with Reidentifier(model, gallery) as reidentifier:
            for _, arguments in walks([sightings[at] for at in part]):
                reidentifier.update(**arguments)
    stored = defaultdict(list)
    with Gallery(gallery, mode="read") as reader:
        for each in sorted(reader.sightings(), key=partial(_lane_of, reader)):
            stored[each.camera, round((each.start_s - START_S) / STEP_S)].append(each.person or -1)
    return [(stored[s.camera, round(s.time_s / STEP_S)] or [-1]).pop(0) for s in sightings]


def _lane_of(gallery, sighting):
    query = "SELECT path FROM lssl_paths WHERE id = ?"
    [(path,)] = gallery.ask(lambda db: db.run(query, sighting.key))
    return decode_path(path, sighting.start_s)[0, 2]


def link_tracks(sightings, model, folder):
    """Each sighting's person by `link`, and its CPU time ÷ that of describing the crops."""
    rows = [
        (path, track, each.camera, time_s)
        for track, each in enumerate(sightings)
        for path, time_s in zip(each.paths, each.times_s, strict=True)
    ]
    with (folder / "tracks.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "track", "camera", "time"), *rows])
    started_s, dataset = time.process_time(), load_dataset(folder / "tracks.csv")
    table = link_dataset(Matcher(model, threads=1), dataset, folder / "people.csv", on_skip=print)
    linked_s = time.process_time()
    describe_files(dataset.paths, Recipe())
    return [row.person for row in table], (linked_s - started_s) / (time.process_time() - linked_s)


def best_threshold(sightings, model):
    """Average linkage on the evidence alone, cut where the true people say that it is best."""
    matcher = Matcher(model, threads=1)
    means = np.array([matcher.embed(list(map(read_image, s.paths))).mean() for s in sightings])
    distances = 100 - means[:, 0] @ means[:, 1].T
    for present in lanes(sightings).values():
        together = [number for number, _, _ in present]
        distances[np.ix_(together, together)] = 1e9
    tree = linkage(squareform(distances, checks=False), "average")
    cuts = [fcluster(tree, 100 - evidence, "distance") for evidence in np.arange(0, 6, 0.25)]
    return max(cuts, key=lambda cut: score_sightings(sightings, cut)[0])


def score_sightings(sightings, identities):
    """IDF1, as the share of sightings that are right under the best pairing; and people counted."""
    named = [
        (s.person, given) for s, given in zip(sightings, identities, strict=True) if given >= 0
    ]
    if not named:
        return 0.0, 0
    true, given = (np.unique(side, return_inverse=True)[1] for side in zip(*named, strict=True))
    agreement = np.zeros((true.max() + 1, given.max() + 1), int)
    np.add.at(agreement, (true, given), 1)
    right = agreement[linear_sum_assignment(agreement, maximize=True)].sum()
    return right / len(sightings), agreement.shape[1]


def ward_sightings(data, camera, seed):
    """On one of WARD's cameras, 1 to 3: half of the people to train on, and two rounds of the rest.

    The rest are strangers in the first round, and return in the second, in another order. Each
    round shows one half of a person's crops.
    """
    paths = defaultdict(list)
    for path in sorted((data / "ward").glob(f"????{camera:04}????.png")):
        paths[int(path.name[:4])].append(path)
    rng, times_s = np.random.default_rng(seed), count(0, 12)
    known, strangers = np.array_split(rng.permutation(list(paths)), 2)

    def sighting(person, half=None):
        own = paths[person] if half is None else np.array_split(paths[person], 2)[half]
        return Sighting(person, str(camera), next(times_s), list(own))

    return (
        [sighting(person) for person in known],
        [sighting(person, 0) for person in strangers],
        [sighting(person, 1) for person in rng.permutation(strangers)],
    )


def alone(crops, time_s, camera="door"):
    """The `update` arguments of one person who is in mid-picture, with no track id, then gone."""
    for step, crop in enumerate([*crops, *[None] * _EMPTY_FRAMES]):
        picture, boxes = np.zeros((256, 256, 3), np.uint8), []
        if crop is not None:
            picture[64:192, 104:152], boxes = cv2.resize(crop, (48, 128)), [[104, 64, 152, 192]]
        where = {"camera": camera, "time_s": START_S + time_s + step * STEP_S, "usable": True}
        yield {"frame_bgr": picture, "boxes_xyxy": boxes, **where}


def train_alone(sightings, folder):
    calls = (call for s in sightings for call in alone(s.crops(), s.time_s, s.camera))
    return train_on(enumerate(calls), folder / "site.onnx")


def announced_alone(first, second, model):
    """At `false_accept=0.05`, the shares of strangers and of returns announced as `returned`.

    A return counts only under the identity of that person's first sighting.
    """
    own, wrong, found = {}, 0, 0
    with Reidentifier(model, false_accept=0.05) as reidentifier:
        for sighting in first + second:
            calls = alone(sighting.crops(), sighting.time_s, sighting.camera)
            results = [*(reidentifier.update(**call) for call in calls), reidentifier.end()]
            returned = [e.person for each in results for e in each.events if e.kind == "returned"]
            resolve = reidentifier.gallery.resolve
            if sighting.person in own:
                found += bool({*map(resolve, returned)} & {*map(resolve, own[sighting.person])})
            else:
                wrong += bool(returned)
                own[sighting.person] = [p for each in results for p in each.finished.values() if p]
    return wrong / len(first), found / len(second)
