"""Train on a gallery. Its sightings are tracks, and what users have said of them is certain.

Whom `watch` itself took them for is left out, so that no model inherits another's mistakes.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from lssl_edge.base.arrays import Image, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output, write_atomically
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.base.labels import Labels
from lssl_edge.base.progress import Progress, silent
from lssl_edge.export.model import Model
from lssl_edge.gallery import Gallery, Template
from lssl_edge.gallery.storage.codec import decode_crop
from lssl_edge.identity.labelled import Labelled, sightings_in
from lssl_edge.model.metadata import ModelInfo
from lssl_edge.training.augment import augmented_features
from lssl_edge.training.fit import fit_features
from lssl_edge.training.recipe import Recipe

_MOST_TEMPLATES = 5000  # With their copies, these give about as many crops as a fit samples.
_MOST_NAMES = 500  # Every pair of them is listed as different.
_REMOVALS = ("forget", "dismiss", "remove_crop")


def train_from_gallery(
    gallery: PathLike,
    output: PathLike,
    recipe: Recipe | None = None,
    *,
    progress: Progress = silent,
) -> ModelInfo:
    """Train on a gallery file or a `postgresql://` URL, which may be in use, and write `output`."""
    check_output(output, unlike=[gallery])
    refuse_replacing(output, "a model")
    recipe = recipe or Recipe()
    with Gallery(gallery, mode="read") as opened:
        while True:
            examples = Examples.read(opened)
            model = examples.fit(recipe, progress)
            content = model.to_bytes(recipe.graph_input, int8=recipe.int8)
            if not examples.are_outdated(opened):
                write_atomically(output, content)
                return replace(model.info, input=recipe.graph_input, int8=recipe.int8)


@dataclass(frozen=True)
class Examples:
    """A gallery's certain and latest templates, in order of time."""

    source: str
    templates: list[Template]
    apart: set[tuple[int, int]]
    """The people whom users have told apart."""
    removals: set[int]
    """The edits that had taken someone or something out, when it was read."""

    @classmethod
    def read(cls, gallery: Gallery) -> "Examples":
        """Without the dismissed and the forgotten. Memory holds no more than is kept."""
        removals = _removals(gallery)
        stored = (template for template in gallery.templates() if template.jpegs)
        kept = heapq.nlargest(_MOST_TEMPLATES, stored, key=lambda t: (t.certain, t.start_s, t.key))
        kept.sort(key=lambda template: (template.start_s, template.key))
        return cls(gallery.location, kept, gallery.apart(), removals)

    def are_outdated(self, gallery: Gallery) -> bool:
        """Whether they may hold someone who has been forgotten or dismissed since."""
        return not _removals(gallery) <= self.removals

    def among(self, people: set[int]) -> "Examples":
        """Those of some of the gallery's people."""
        return replace(self, templates=[t for t in self.templates if t.person in people])

    def crops(self) -> tuple[list[Image], Ints]:
        """The BGR crops, and for each one its template's index."""
        crops = [decode_crop(j, self.source) for t in self.templates for j in t.jpegs.values()]
        sizes = [len(template.jpegs) for template in self.templates]
        return crops, np.repeat(np.arange(len(sizes)), sizes)

    def labels(self) -> Labels:
        """For each template. A person's certain templates share a number."""
        owners = [(t.certain, t.person if t.certain else t.key) for t in self.templates]
        # Those come last: they may span cameras, and linking takes a camera from its first track.
        in_order = dict.fromkeys(sorted(owners, key=lambda owner: owner[0]))
        numbers = {owner: number for number, owner in enumerate(in_order)}
        track = np.array([numbers[owner] for owner in owners])
        certain = {person: number for (is_certain, person), number in numbers.items() if is_certain}
        named = sorted({t.person for t in self.templates if t.name and t.certain})[-_MOST_NAMES:]
        told = sorted(self.apart.union(combinations(named, 2)))
        pairs = [(certain[a], certain[b]) for a, b in told if a in certain and b in certain]
        pairs += [(track[a], track[b]) for a, b in self._in_view_together() if track[a] != track[b]]
        names, camera = np.unique([t.camera or "" for t in self.templates], return_inverse=True)
        return Labels(
            track,
            camera,
            tracks_only=len(certain) < len(numbers),
            together=np.array(pairs, np.int64).reshape(-1, 2),
            time_s=np.array([np.nan if t.camera is None else t.start_s for t in self.templates]),
            camera_names=tuple(names.tolist()),
        )

    def fit(self, recipe: Recipe, progress: Progress = silent, *, with_site: bool = True) -> Model:
        """A model of these alone. Its `training` says how far the gallery had got."""
        if len(self.templates) < 2:
            raise InputError(
                f"{self.source}: holds {('no', 'only one')[len(self.templates)]} sighting or photo "
                "with crops, which is too little to learn from. Run `watch` with it for longer."
            )
        crops, owner = self.crops()
        labels = self.labels().take(owner)
        labels = labels if with_site else replace(labels, time_s=None)
        sightings = [self._with_end(each, owner) for each in sightings_in(labels)]
        recipe = recipe.shaped_by(crops)
        features, labels = augmented_features(crops, labels, recipe, progress)
        del crops
        try:
            model = fit_features(features, labels, recipe, progress, sightings=sightings)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from error
        return model.with_training(
            certain_templates=sum(template.certain for template in self.templates),
            last_person=max(template.person for template in self.templates),
            last_start_s=int(self.templates[-1].start_s) + 1,
        )

    def unseen_by(self, model: ModelInfo) -> "Examples":
        """Those that came after a model was fitted. Numbers only grow, whatever the clocks do."""
        person, time_s = (model.training.get(key, 0) for key in ("last_person", "last_start_s"))
        later = [t for t in self.templates if t.person > person or t.start_s >= time_s]
        return replace(self, templates=later)

    def _in_view_together(self) -> Iterator[tuple[int, int]]:
        in_view: list[tuple[int, Template]] = []
        for index, latest in enumerate(self.templates):
            if latest.camera is None:
                continue
            in_view = [(at, other) for at, other in in_view if other.end_s >= latest.start_s]
            for at, other in in_view:
                # One person's sightings may interleave, since a sighting has gaps.
                if other.camera == latest.camera and other.person != latest.person:
                    yield at, index
            in_view.append((index, latest))

    def _with_end(self, labelled: Labelled, owner: Ints) -> Labelled:
        """Crops carry only their sighting's start."""
        end_s = max(self.templates[index].end_s for index in owner[labelled.rows])
        return labelled if np.isnan(labelled.start_s) else replace(labelled, end_s=end_s)


def _removals(gallery: Gallery) -> set[int]:
    return {edit.id for edit in gallery.history() if edit.kind in _REMOVALS}
