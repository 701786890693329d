"""Samples, what is known about them, and what was left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lssl_edge.base.arrays import Bools, Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.labels import Labels, Pairs
from lssl_edge.base.text import counted

_SKIPPED_LISTED = 100
_Self = TypeVar("_Self", bound="Dataset")


class Skipped(NamedTuple):
    path: str
    reason: str


class Role(IntEnum):
    """A row's place in a fixed split."""

    TRAIN = 0
    QUERY = 1
    GALLERY = 2
    DISTRACTOR = 3
    """In the gallery, and nobody's match."""
    TEST = 4
    """Both probe and gallery."""


@dataclass(frozen=True)
class Dataset:
    """N samples: image files or the rows of a feature matrix."""

    source: str
    layout: str
    paths: list[str] | None = None
    features: Floats | None = None
    """`[N,D]` finite numbers of the file's own type; a large `.npy` is memory-mapped."""
    labels: Labels | Pairs | None = None
    person_names: tuple[str, ...] = ()
    """Indexed by `labels.person`."""
    row_names: list[str] | None = None
    """What a feature table calls its rows, or else where they were before some were left out."""
    roles: Ints | None = None
    """`[N]` of `Role`, if the data comes with a fixed split."""
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    """Choices made in reading it that the user should know of."""
    tables: tuple[Path, ...] = ()
    """The manifests, feature files, label files and pair lists that were read."""

    @property
    def inputs(self) -> list[str | Path]:
        """Every file that it is made of, none of which an output may replace."""
        return [*self.tables, *(self.paths or ())]

    def __len__(self) -> int:
        return len(self.paths or ()) if self.features is None else len(self.features)

    def name_of(self, row: int) -> str:
        """An image's path, or a feature row's name or `file:row`, counting from 0."""
        names = self.paths or self.row_names
        return names[row] if names else f"{self.source}:{row}"

    def person_of(self, row: int) -> str | None:
        if not isinstance(self.labels, Labels):
            return None
        return self.person_names[self.labels.person[row]] or None

    def take(self, rows: Ints | Bools) -> "Dataset":
        """Some of the rows. Labels follow, and a pair that loses a row is dropped."""
        index = np.arange(len(self))[rows]
        if len(index) == len(self) and (np.diff(index) > 0).all():
            return self  # and a memory-mapped matrix stays on disk
        labels = self.labels
        if isinstance(labels, Pairs):
            labels = labels.among(index, len(self))
        elif labels is not None:
            labels = labels.take(index)
        return replace(
            self,
            paths=self.paths and [self.paths[row] for row in index],
            features=None if self.features is None else self.features[index],
            labels=labels,
            row_names=None if self.paths else [self.name_of(row) for row in index],
            roles=None if self.roles is None else self.roles[index],
        )

    def noting(self: _Self, *notes: str, skipped: Sequence[Skipped] = ()) -> _Self:
        """The same, with more to tell the user."""
        return replace(self, notes=(*self.notes, *notes), skipped=(*self.skipped, *skipped))

    def for_training(self) -> "Dataset":
        """The training part of a fixed split; otherwise everything."""
        if self.roles is None:
            return self
        if not (self.roles == Role.TRAIN).any():
            raise InputError(f"{self.source}: its split has no training part. Add one.")
        return replace(self.take(self.roles == Role.TRAIN), roles=None)

    def summary(self) -> dict[str, Any]:
        """What was found, for JSON."""
        found: dict[str, Any] = {"source": self.source, "layout": self.layout, "samples": len(self)}
        if self.features is not None:
            found["feature_dim"] = self.features.shape[1]
        if isinstance(self.labels, Labels):
            people = self.labels.person
            if self.roles is not None:
                people = people[self.roles != Role.DISTRACTOR]
            found["tracks" if self.labels.tracks_only else "people"] = len(np.unique(people))
            found["cameras"] = len(np.unique(self.labels.camera))
            found["timed"] = self.labels.time_s is not None
        elif self.labels is not None:
            found["pairs"], found["same_pairs"] = len(self.labels.same), int(self.labels.same.sum())
            if self.labels.fold is not None:
                found["folds"] = len(np.unique(self.labels.fold))
        if self.roles is not None:
            found["split"] = {role.name.lower(): int((self.roles == role).sum()) for role in Role}
        found["skipped"] = dict(Counter(entry.reason for entry in self.skipped))
        found["skipped_files"] = [entry._asdict() for entry in self.skipped[:_SKIPPED_LISTED]]
        found["notes"] = list(self.notes)
        return found

    def describe(self) -> str:
        """What was found, in a few lines for a person."""
        found = self.summary()
        unit = "crops" if self.features is None else f"rows of {found['feature_dim']:,} features"
        counts = [f"{len(self):,} {unit}"] + [
            counted(found[many], one, many) for one, many in _COUNTED if many in found
        ]
        counts += ["with times"] * found.get("timed", False)
        lines = [f"{self.source} ({self.layout}): {', '.join(counts)}"]
        if "split" in found:
            parts = (f"{count:,} {role}" for role, count in found["split"].items() if count)
            lines.append(f"  fixed split: {', '.join(parts)}")
        for reason, count in found["skipped"].items():
            first = next(entry.path for entry in self.skipped if entry.reason == reason)
            lines.append(f"  skipped {first}{f' and {count - 1:,} more' * (count > 1)}: {reason}")
        return "\n".join(lines + [f"  note: {note}" for note in self.notes])


_COUNTED = (
    ("person", "people"),
    ("track", "tracks"),
    ("camera", "cameras"),
    ("pair", "pairs"),
    ("fold", "folds"),
)
