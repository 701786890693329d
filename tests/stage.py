"""Synthetic people put where a test wants them, and shown to anything that has `update`."""

from functools import cache

import cv2
import numpy as np

from lssl_edge.synthetic.crops import backdrop, paste, photograph
from lssl_edge.synthetic.figure import draw_figure, outfit_of

START_S = 1_750_000_000.0


@cache
def _sprite(person, height, pose):
    return draw_figure(outfit_of(person, 0), "right" if height < 200 else "front", pose, height)


@cache
def _empty():
    return photograph(backdrop(0), 0)


def picture(figures, pose=0):
    """A frame and its boxes, for figures of (person, centre column, foot row, height)."""
    frame, boxes = _empty().copy(), {}
    for person, x, feet, height in sorted(figures, key=lambda figure: figure[2]):
        left, top, sprite = round(x - height / 4), feet - height, _sprite(person, height, pose)
        patch = frame[max(top, 0) : feet, max(left, 0) : left + sprite.shape[1]]
        drawn = patch.astype(np.float32)
        paste(drawn, sprite, min(left, 0), min(top, 0))
        patch[:] = drawn.clip(0, 255)
        boxes[x, feet] = x - 0.17 * height, top, x + 0.17 * height, min(feet, len(frame))
    return frame, [boxes[x, feet] for _, x, feet, _ in figures]


def photo(person):
    frame, [box] = picture([(person, 240, 230, 120)])
    left, top, right, bottom = map(round, box)
    return frame[top:bottom, left:right]


class Stage:
    """Keeps a clock, and all that was reported."""

    def __init__(self, receiver, fps=5):
        self.receiver, self.fps, self.time_s = receiver, fps, START_S
        self.events, self.finished = [], {}

    def play(self, figures_at, seconds, *, camera="door", ids=None, grey=False):
        """Show `figures_at(t)` for some seconds, and return each frame's results."""
        frames = []
        for step in range(round(seconds * self.fps)):
            frame, boxes = picture(figures_at(step / self.fps), step % 3)
            if grey:
                frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
            self.time_s += 1 / self.fps
            results = self.receiver.update(frame, boxes, ids, camera=camera, time_s=self.time_s)
            frames.append(self._note(results))
        return frames

    def walk(self, *people, seconds=3, **options):
        """People cross one behind another, and leave. Returns the last frame's results."""
        frames = self.play(
            lambda t: [(p, 50 + 100 * at + 50 * t, 230, 120) for at, p in enumerate(people)],
            seconds,
            **options,
        )
        self.wait(5, options.get("camera", "door"))
        return frames[-1]

    def wait(self, seconds, camera="door"):
        self.time_s += seconds
        self._note(self.receiver.update(_empty(), [], camera=camera, time_s=self.time_s))

    def kinds(self):
        """Of the events about sightings and people."""
        return [event.kind for event in self.events if event.kind not in ("arrived", "departed")]

    def _note(self, results):
        if results is not None:
            self.events += results.events
            self.finished |= results.finished
        return results
