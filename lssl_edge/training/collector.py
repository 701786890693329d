"""Training data from boxes in video, with no labels.

Crops of one track are the similar pairs. Tracks that share a frame are different people.
"""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from lssl_edge.base.arrays import Image, Ints
from lssl_edge.base.boxes import apart_pairs
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress, silent
from lssl_edge.identity.labelled import Labelled
from lssl_edge.identity.sighting import FULL_VIEW_S, OpenSighting
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.tracking.cameras import CameraTrackers, TrackedFrame, kept_copy
from lssl_edge.training.augment import augmented_features
from lssl_edge.training.fit import fit_features
from lssl_edge.training.recipe import Recipe

MAX_CROPS = 6000  # some 600 tracks; at most 330 MB, and a fifth of that for distant people

_CROPS_PER_TRACK = 12
_FIRST_INTERVAL_S = 0.2  # closer frames are near copies
_LEAST_CROPS = 3
_PERIOD_S = 120.0  # long enough to walk from one camera to the next


@dataclass
class _Track:
    """The best crop of each interval. Intervals double as the track grows, so they span it all."""

    sighting: OpenSighting
    interval_s: float = _FIRST_INTERVAL_S
    shots: dict[int, tuple[float, Image]] = field(default_factory=dict)
    clear_s: float = 0.0
    together: set[int] = field(default_factory=set)

    def offer(self, seen: TrackedFrame, row: int) -> None:
        quality, start_s = float(seen.quality[row]), self.sighting.start_s
        self.clear_s += quality * seen.step_s
        self.sighting.extend(seen, row)
        while (slot := int((seen.time_s - start_s) / self.interval_s)) >= _CROPS_PER_TRACK:
            by_quality = sorted(self.shots.items(), key=lambda item: item[1][0])
            self.shots = {slot // 2: shot for slot, shot in by_quality}
            self.interval_s *= 2
        if quality > (1.5 * self.shots[slot][0] if slot in self.shots else 0):
            self.shots[slot] = quality, kept_copy(seen.crops([row])[0])

    def finish(self) -> bool:
        """Keep the crops nearly as good as the best; False if too few are left to trust."""
        best = max((quality for quality, _ in self.shots.values()), default=0)
        self.shots = {at: shot for at, shot in sorted(self.shots.items()) if shot[0] >= best / 2}
        return self.sighting.confirmed and len(self.shots) >= _LEAST_CROPS

    def labelled(self, label: int, rows: Ints) -> Labelled:
        own, clarity = self.sighting, min(self.clear_s / FULL_VIEW_S, 1)
        return Labelled(label, rows, own.camera, own.start_s, own.end_s, own.cell, clarity)


class Collector:
    """Gathers a sample of a site's tracks to train on: at most `max_crops`, in memory.

    Whole periods are kept or dropped, on all cameras alike, so that a person's tracks on several
    cameras, and the people seen beside them, stay in the sample together.
    """

    def __init__(self, max_crops: int = MAX_CROPS) -> None:
        self._max_crops = max_crops
        self._trackers = CameraTrackers()
        self._open: dict[int, _Track] = {}
        self._periods: dict[int, dict[int, _Track]] = defaultdict(dict)
        self._crops = self._followed = 0
        self._dropped_from = 2**32
        self._first_s: float | None = None

    def update(
        self,
        frame_bgr: Image,
        boxes_xyxy: ArrayLike | None,
        track_ids: ArrayLike | None = None,
        *,
        camera: str | int,
        time_s: float,
        scores: ArrayLike | None = None,
        usable: bool | None = None,
    ) -> None:
        """Take a frame and its boxes, as `Reidentifier.update` does."""
        seen = self._trackers.update(
            frame_bgr,
            boxes_xyxy,
            track_ids,
            camera=camera,
            time_s=time_s,
            scores=scores,
            usable=usable,
        )
        self._keep(seen.ended)
        if self._first_s is None:
            self._first_s = seen.time_s
        numbers = seen.tracks
        for row, number in enumerate(numbers):
            if number not in self._open:
                self._open[number] = _Track(OpenSighting.begin(seen, row, number))
            self._open[number].offer(seen, row)
        for first, second in apart_pairs(seen.boxes_xyxy):
            earlier, later = sorted((numbers[first], numbers[second]))
            self._open[later].together.add(earlier)  # so a long track does not gather everyone

    def _labelled(self) -> tuple[list[Image], Labels, list[Labelled]]:
        """End every track, and return the BGR crops with their tracks and cameras."""
        for ended in self._trackers.end().values():
            self._keep(ended)
        kept = {number: t for period in self._periods.values() for number, t in period.items()}
        position = {number: index for index, number in enumerate(sorted(kept))}
        tracks = [kept[number] for number in position]
        sizes = [len(track.shots) for track in tracks]
        cameras = np.unique([track.sighting.camera for track in tracks], return_inverse=True)[1]
        together = [
            (position[other], index)
            for index, track in enumerate(tracks)
            for other in sorted(track.together & position.keys())
        ]
        labels = Labels(
            person=np.repeat(np.arange(len(tracks)), sizes),
            camera=np.repeat(cameras, sizes),
            tracks_only=True,
            together=np.array(together, np.int64).reshape(-1, 2),
        )
        sightings = [
            track.labelled(index, np.arange(end - len(track.shots), end))
            for index, (track, end) in enumerate(zip(tracks, np.cumsum(sizes), strict=True))
        ]
        return [crop for track in tracks for _, crop in track.shots.values()], labels, sightings

    def train(
        self,
        output: PathLike,
        recipe: Recipe | None = None,
        *,
        progress: Progress = silent,
        detector: str | None = None,
    ) -> ModelInfo:
        """Train on what has been gathered, and write the model, which remembers `detector`."""
        check_output(output)
        recipe = recipe or Recipe()
        crops, labels, sightings = self._labelled()
        if (tracks := len(np.unique(labels.person))) < 2:
            raise InputError(
                f"{('nobody', 'only one person')[tracks]} could be followed in colour, which is "
                "too little to learn from. Give footage in which several people walk; if the "
                "camera moves, add a detector."
            )
        recipe = recipe.shaped_by(crops)
        features, labels = augmented_features(crops, labels, recipe, progress)
        model = fit_features(features, labels, recipe, progress, sightings=sightings)
        if self._followed > tracks:
            model = model.with_training(tracks_followed=self._followed)
        if detector is not None:
            model = model.with_training(detector=detector)
        return model.save(output, recipe.graph_input, int8=recipe.int8)

    def _keep(self, ended: list[int]) -> None:
        for number in ended:
            track = self._open.pop(number)
            if not track.finish():
                continue
            self._followed += 1
            since = (track.sighting.start_s - (self._first_s or 0)) // _PERIOD_S
            if (lot := zlib.crc32(b"%d" % since)) < self._dropped_from:
                self._periods[lot][number] = track
                self._crops += len(track.shots)
        while self._crops > self._max_crops:
            self._dropped_from = max(self._periods)
            period = self._periods[self._dropped_from]
            self._crops -= len(period.popitem()[1].shots)
            if not period:
                del self._periods[self._dropped_from]
