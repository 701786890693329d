"""Synthetic footage: drawn people walk past fixed cameras, and the truth is known."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lssl_edge.base.arrays import Floats, Image, Ints
from lssl_edge.base.files import PathLike
from lssl_edge.drawing.video_writer import open_video_writer
from lssl_edge.synthetic.crops import BACKDROP_SIZE, backdrop, paste, photograph
from lssl_edge.synthetic.figure import Facing, draw_figure, outfit_of

EMPTY_S = 2.0  # at the start, for a background model to settle
ENTRY_GAP_S = 1.6
_CROSSING_S = (3.6, 4.6)
FEET_ROWS = (175, 215, 258)  # three lanes, from far to near
_MARGIN = 30  # people start and end this far outside the picture
_POSES, _STRIDES_A_SECOND = 8, 1.1
_MIN_VISIBLE = 0.5  # of a box's width, for it to be in the truth


@dataclass(frozen=True)
class SceneFrame:
    """One frame and its N true boxes."""

    frame_bgr: Image
    boxes_xyxy: Floats
    people: Ints
    """`[N]`: who each box shows."""
    time_s: float


@dataclass(frozen=True)
class Crossing:
    """One person's walk through one camera's picture."""

    person: int
    outfit: int
    """People with the same number are drawn exactly alike."""
    start_s: float
    duration_s: float
    facing: Facing
    feet_row: int


class BaseScene(ABC):
    """Draws the footage of a timetable."""

    cameras: int
    fps: float
    seed: int

    @abstractmethod
    def timetable(self, camera: int) -> list[Crossing]:
        """Who passes a camera, and when."""

    def frames(self, camera: int = 0) -> Iterator[SceneFrame]:
        """The 480×270 frames of one camera. All cameras share a clock and a length."""
        crossings = self.timetable(camera)
        rng = np.random.default_rng([self.seed, 5, camera])
        grains = [rng.normal(0, 1.5, backdrop(camera).shape).astype(np.float32) for _ in range(3)]
        last_s = max(v.start_s for c in range(self.cameras) for v in self.timetable(c))
        for number in range(int((last_s + _CROSSING_S[1] + 0.5) * self.fps)):
            time_s = number / self.fps
            view = backdrop(camera) + grains[number % len(grains)]
            rows = []
            for crossing in sorted(crossings, key=lambda each: each.feet_row):
                if box := self._draw(view, crossing, time_s):
                    rows.append((*box, crossing.person))
            table = np.array(rows, np.int64).reshape(-1, 5)
            boxes = table[:, :4].astype(np.float32)
            yield SceneFrame(photograph(view, camera), boxes, table[:, 4], time_s)

    def write_video(self, camera: int, path: PathLike) -> Ints:
        """Write one camera's frames, in the format that the name's suffix stands for.

        Returns `[N,6]` true boxes: the frame's number from 1, the person, and the box's corners.
        """
        rows = []
        with open_video_writer(path, self.fps) as writer:
            for number, frame in enumerate(self.frames(camera), 1):
                writer.write(frame.frame_bgr, frame.time_s)
                boxes = zip(frame.people, frame.boxes_xyxy, strict=True)
                rows += [(number, person, *box) for person, box in boxes]
        return np.array(rows, np.int64)

    def _draw(self, view: Floats, crossing: Crossing, time_s: float) -> tuple[int, ...] | None:
        """Draw a visitor who is in view, and return their box if enough of it shows."""
        progress = (time_s - crossing.start_s) / crossing.duration_s
        if not 0 <= progress <= 1:
            return None
        width = BACKDROP_SIZE[0]
        along = progress if crossing.facing == "right" else 1 - progress
        height = round(0.48 * crossing.feet_row)
        pose = int(_POSES * _STRIDES_A_SECOND * time_s + crossing.person) % _POSES
        sprite = _sprite(crossing.outfit, self.seed, crossing.facing, pose, height)
        centre = round(along * (width + 2 * _MARGIN)) - _MARGIN
        left, top = centre - sprite.shape[1] // 2, crossing.feet_row - height
        paste(view, sprite, left, top)
        half = round(0.17 * height)
        x0, x1 = max(centre - half, 0), min(centre + half, width)
        return (x0, top, x1, crossing.feet_row) if x1 - x0 >= _MIN_VISIBLE * 2 * half else None


@dataclass(frozen=True)
class Scene(BaseScene):
    """Everyone passes each camera `rounds` times, and is never in two places at once."""

    people: int = 6
    cameras: int = 2
    fps: float = 8
    seed: int = 0
    rounds: int = 2

    def timetable(self, camera: int) -> list[Crossing]:
        """A queue that passes the cameras in turn, round after round."""
        rng = np.random.default_rng([self.seed, 4, camera])
        leg_s = max(_CROSSING_S[1] + 0.4, self.people * ENTRY_GAP_S / self.cameras)
        crossings = []
        for lap in range(self.rounds):
            for person in range(self.people):
                start_s = EMPTY_S + (lap * self.cameras + camera) * leg_s + person * ENTRY_GAP_S
                facing: Facing = "left" if rng.random() < 0.35 else "right"
                feet_row = FEET_ROWS[(person + lap + camera) % len(FEET_ROWS)]
                crossings.append(
                    Crossing(person, person, start_s, rng.uniform(*_CROSSING_S), facing, feet_row)
                )
        return crossings


@lru_cache(maxsize=8 * _POSES)
def _sprite(outfit: int, seed: int, facing: Facing, pose: int, height: int) -> Floats:
    return draw_figure(outfit_of(outfit, seed), facing, 2 * np.pi * (pose + 0.25) / _POSES, height)
