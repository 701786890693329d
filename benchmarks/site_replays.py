"""Crops replayed as video, for benchmarks/sites.py and the tests that guard its figures."""

import os
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import count, islice

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.pets_site import resident_mb
from benchmarks.site_scenes import START_S, identify, train_on
from lssl_edge import Reidentifier, load_dataset, read_image
from lssl_edge.datasets import Role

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
            )
            for each in np.split(rows, np.flatnonzero(ends) + 1)
        ]
        parts.append(sorted(sightings, key=lambda sighting: sighting.time_s))
    return parts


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
            picture[top : top + 128, left : left + 64] = walking[number].pop()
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


def synthetic_visitors(seed):
    """Endless people in random colours, 12 s apart: for each, the calls of `alone`."""
    rng = np.random.default_rng(seed)
    for time_s in count(0, 12):
        colours = rng.integers(30, 226, (8, 3, 3)) + rng.integers(-25, 26, (FRAMES, 8, 3, 3))
        yield list(alone(colours.astype(np.uint8), time_s))


def train_on_visitors(folder):
    calls = (call for calls in islice(synthetic_visitors(0), 100) for call in calls)
    return train_on(enumerate(calls), folder / "site.onnx")


def cost_of_visitors(model, gallery, visitors, **settings):
    """CPU milliseconds for a sighting in the first and last tenth, and kB for each later visitor.

    Memory is what is resident, on Linux, so run it in a new process.
    """
    people, tenths = synthetic_visitors(1), []
    with Reidentifier(model, gallery, **settings) as reidentifier:
        for _ in range(10):
            spent_s = 0.0
            for calls in islice(people, visitors // 10):
                start_s = time.process_time()
                for call in calls:
                    reidentifier.update(**call)
                spent_s += time.process_time() - start_s
            tenths.append((10_000 * spent_s / visitors, resident_mb(os.getpid()) or np.nan))
    (first_ms, first_mb), (last_ms, last_mb) = tenths[0], tenths[-1]
    return first_ms, last_ms, 1000 * (last_mb - first_mb) / (0.9 * visitors)
