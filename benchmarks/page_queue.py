"""What the page's first questions gain: python -m benchmarks.page_queue

page_queue.md gives the method.
"""

import itertools
import shutil
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks import site_scenes as scenes
from benchmarks.sites import DATA
from benchmarks.tables import write_table
from lssl_edge import Matcher, Outputs, Reidentifier, watch
from lssl_edge.base.boxes import iou
from lssl_edge.detection.footage import plan_feed
from lssl_edge.detection.mot import read_mot
from lssl_edge.gallery import Gallery
from lssl_edge.identity.doubts import Question, answer, questions

QUESTIONS, RANDOM_RUNS = 20, 10
HEADER = "Model", "Answers", "Before", "The queue", "Random", "Perfect names", "Share of the way"


@dataclass(frozen=True)
class Run:
    """A gallery that `watch` left, and each camera's boxes with their sightings and true people."""

    scene: scenes.Scene
    gallery: Path
    matcher: Matcher
    boxes: list
    keys: list
    truths: list

    def people_in(self, gallery):
        """Who has each key now, or −1 if that is dismissed. A box that is in no stored sighting
        follows its person."""
        keys, counted = set(itertools.chain(*self.keys)), {each.id for each in gallery.people()}
        people = {key: gallery.resolve(-key) if key < 0 else -1 for key in keys}
        people |= {seen.key: seen.person for seen in gallery.sightings()}
        return {key: person if person in counted else -1 for key, person in people.items()}

    def idf1_of(self, gallery):
        person = self.people_in(gallery)
        names = (np.array([person[key] for key in keys]) for keys in self.keys)
        named = [replace(b, track=n) for b, n in zip(self.boxes, names, strict=True)]
        return 100 * self.scene.score(named).idf1


def watched(scene, model, folder):
    with Reidentifier(model, folder / "people.db") as reidentifier:
        watch(reidentifier, scene.videos, scene.options, Outputs(tracks=folder / "tracks.txt"))
    return read_run(scene, folder, reidentifier.matcher)


def read_run(scene, folder, matcher):
    with Gallery(path := folder / "people.db", mode="read") as gallery:
        sightings = gallery.sightings()
    feed, boxes, keys = plan_feed(scene.videos, scene.options), [], []
    for camera in feed.cameras:
        name = "tracks" if len(feed.cameras) == 1 else f"tracks-{camera}"
        boxes.append(given := read_mot(folder / f"{name}.txt"))
        times_s = scenes.START_S + (given.frame - 1) / feed.frame_rate(camera)
        own = [seen for seen in sightings if seen.camera == camera]
        keys.append([sighting_of(*box, own) for box in zip(given.track, times_s, strict=True)])
    return Run(scene, path, matcher, boxes, keys, list(map(true_people, boxes, scene.truths)))


def sighting_of(person, time_s, sightings):
    """The key of a box's sighting or, if it is in none, minus its person."""
    then = (seen for seen in sightings if seen.start_s - 0.01 < time_s < seen.end_s + 0.01)
    return next((seen.key for seen in then if seen.person == person), -int(person))


def true_people(given, truth):
    """For each box, the person of the true box that it is paired with, or −1."""
    people = np.full(len(given), -1)
    for frame in np.unique(given.frame):
        rows, there = np.flatnonzero(given.frame == frame), truth.take(truth.frame == frame)
        overlaps = iou(given.boxes_xyxy[rows], there.boxes_xyxy)
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
            people[rows[row]] = there.track[column] if overlaps[row, column] >= 0.5 else -1
    return people


def reply(run, gallery, question, *, dismisses):
    """Answer from the truth. With `dismisses`, "not a person" is an answer too."""
    votes, person = defaultdict(Counter), run.people_in(gallery)
    for key, true in zip(itertools.chain(*run.keys), itertools.chain(*run.truths), strict=True):
        votes["sighting" if key == question.sighting else person[key]][true] += 1
    for shown in filter(None, (question.person, question.other)):
        if dismisses and 2 * votes[shown][-1] > votes[shown].total():
            return gallery.dismiss(shown)
    first, second = (
        max(own.keys() - {-1}, key=own.get, default=None)
        for own in (votes[question.person], votes[question.other or "sighting"])
    )
    return answer(gallery, question, same=first is not None and first == second)


def seen_together(first, second):
    pairs = itertools.product(first, second)
    return any(
        a.camera == b.camera and a.start_s <= b.end_s and b.start_s <= a.end_s for a, b in pairs
    )


def any_question(gallery):
    people, apart = [person.id for person in gallery.people()], gallery.apart()
    found = [
        Question(*pair, None)
        for pair in itertools.combinations(people, 2)
        if pair not in apart and not seen_together(*map(gallery.sightings, pair))
    ]
    templates = list(gallery.templates(crops=False))
    held = Counter(template.person for template in templates)
    open_ones = (t for t in templates if held[t.person] > 1 and not t.certain)
    return found + [Question(t.person, None, t.key) for t in open_ones]


def reviewed(run, choose, dismisses):
    """IDF1 after the questions that `choose` picks."""
    copy = shutil.copy(run.gallery, run.gallery.with_name("reviewed.db"))
    with Gallery(copy, run.matcher) as gallery:
        for _ in range(QUESTIONS):
            if question := choose(gallery):
                reply(run, gallery, question, dismisses=dismisses)
        return run.idf1_of(gallery)


def at_random(seed):
    rng = np.random.default_rng(seed)
    return lambda gallery: next(iter(rng.permutation(any_question(gallery))), None)


def perfect_idf1(scene):
    """With every detection given its true person, or left out if it shows nobody."""
    listed = map(read_mot, scene.options.detections)
    pairs = zip(listed, scene.truths, strict=True)
    return 100 * scene.score([replace(b, track=true_people(b, truth)) for b, truth in pairs]).idf1


def rows_of(label, run):
    with Gallery(run.gallery, mode="read") as gallery:
        before = run.idf1_of(gallery)
    perfect = perfect_idf1(run.scene)
    for dismisses, answers in ((True, "all three"), (False, "same, different")):
        after = reviewed(run, lambda gallery: next(iter(questions(gallery)), None), dismisses)
        random = np.mean([reviewed(run, at_random(n), dismisses) for n in range(RANDOM_RUNS)])
        figures = (f"{idf1:.1f}" for idf1 in (before, after, random, perfect))
        yield label, answers, *figures, f"{(after - before) / (perfect - before):.0%}"


def main():
    scene, rows = scenes.load_scene(DATA, "terrace"), []
    for label in ("Trained on the site", "`starter`"):
        with tempfile.TemporaryDirectory() as folder:
            model = "starter" if "starter" in label else scenes.train_scene(scene, Path(folder))
            rows += rows_of(label, watched(scene, model, Path(folder)))
    write_table(__file__, 0, HEADER, rows)


if __name__ == "__main__":
    main()
