"""What one file or folder says about its rows, as text, and how that becomes a `Dataset`."""

import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from lssl_edge.base.arrays import Floats, Ints
from lssl_edge.base.errors import InputError
from lssl_edge.base.labels import Labels
from lssl_edge.base.limits import MAX_FEATURE_DIM
from lssl_edge.datasets.dataset import Dataset, Role, Skipped
from lssl_edge.datasets.table import clean_ids
from lssl_edge.datasets.times import read_times

Key = TypeVar("Key", bound=Hashable)

ROLES = {role.name.lower(): role for role in Role} | {
    "training": Role.TRAIN,
    "probe": Role.QUERY,
    **dict.fromkeys(("testing", "val", "valid", "validation"), Role.TEST),
}
_NOBODY = {"": "no label", "-1": "labelled -1: junk or untracked"}


@dataclass(frozen=True)
class Listing(Dataset):
    """Every row, with labels that are still text."""

    columns: dict[str, list[str]] = field(default_factory=dict)
    """Any of `table.LABEL_COLUMNS`, with a cell for each row."""
    unlabelled: str = "Give them with --labels FILE or --pairs FILE."
    """The remedy if labels are needed and there are none."""

    def bare(self) -> Dataset:
        """Every row, without labels."""
        return replace(self, columns={}, row_names=None if self.paths else self.columns.get("path"))

    def labelled(self) -> Dataset:
        """Every row, with such labels as there are. A row of nobody's has the name ''."""
        kind = self._kind()
        if kind is None:
            return self.bare()
        ids = ["" if name in _NOBODY else name for name in clean_ids(self.columns[kind])]
        camera, camera_names = number(clean_ids(self.columns.get("camera") or [""] * len(ids)))
        person, names = number(ids)
        notes = _lookalikes(kind, names) + _lookalikes("camera", camera_names)
        if "" in camera_names and len(camera_names) > 1:
            notes.append("samples without a camera are taken as one more camera")
        if kind == "track" and len(camera_names) > 1:  # each camera's tracker counts for itself
            person, keys = number(zip(camera.tolist(), ids, strict=True))
            names = tuple(name and f"{camera_names[at]}/{name}" for at, name in keys)
        try:
            time_s = self._times(ids)
        except InputError as error:  # Times only add to what is learned, so the rest is still used.
            time_s = None
            notes.append(f"the times are not used: {error}")
        return replace(
            self.bare().noting(*notes),
            labels=Labels(
                person, camera, kind == "track", time_s=time_s, camera_names=camera_names
            ),
            person_names=names,
        )

    def for_learning(self) -> Dataset:
        """The rows that have a label, and their fixed split."""
        kind = self._kind()
        if kind is None:
            raise InputError(f"{self.source}: has no person or track labels. {self.unlabelled}")
        dataset = self.labelled()
        reasons = [_NOBODY.get(name) for name in clean_ids(self.columns[kind])]
        return leave_out(replace(dataset, roles=self._roles(reasons)), reasons)

    def _kind(self) -> str | None:
        return next((kind for kind in ("person", "track") if any(self.columns.get(kind, ()))), None)

    def _times(self, ids: Sequence[str]) -> Floats | None:
        """A row of nobody's needs no time, and gets 0."""
        cells = clean_ids(self.columns.get("time", []))
        rows = [row for row, name in enumerate(ids) if name]
        if not cells or not any(cells[row] for row in rows):
            return None
        time_s = np.zeros(len(ids))
        time_s[rows] = read_times([cells[row] for row in rows])
        return time_s

    def _roles(self, left_out: Sequence[str | None]) -> Ints | None:
        if not any(self.columns.get("split", ())):
            return None
        cells = zip(self.columns["split"], left_out, strict=True)
        words = ["train" if reason else word.casefold() for word, reason in cells]
        if unknown := sorted(set(words) - ROLES.keys()):
            raise InputError(
                f"{self.source}: the split {unknown[0]!r} is unknown. Use train with test, or "
                "with query, gallery and distractor; or rename the column."
            )
        return np.array([ROLES[word] for word in words], np.int8)


def number(keys: Iterable[Key]) -> tuple[Ints, tuple[Key, ...]]:
    """Number keys as they first appear, so that respelling the ids changes no result."""
    seen: dict[Key, int] = {}
    return np.fromiter((seen.setdefault(key, len(seen)) for key in keys), np.int64), tuple(seen)


def leave_out(dataset: Dataset, reasons: Sequence[str | None]) -> Dataset:
    """Drop the rows that have a reason, and record it."""
    skipped = [Skipped(dataset.name_of(row), why) for row, why in enumerate(reasons) if why]
    if len(skipped) == len(dataset):
        raise InputError(
            f"{dataset.source}: no sample is usable. The first is {skipped[0].path}: "
            f"{skipped[0].reason}. Check the labels, and that paths are relative to the file."
            + "".join(f" Note: {note}." for note in dataset.notes)
        )
    return dataset.take(np.array([not why for why in reasons])).noting(skipped=skipped)


def _lookalikes(kind: str, names: Sequence[str]) -> list[str]:
    seen: dict[str, str] = {}
    for name in filter(None, names):
        plain = unicodedata.normalize("NFKC", name).casefold().lstrip("0").rstrip(".")
        other = seen.setdefault(plain, name)
        if other != name:
            return [
                f"{kind} {other!r} and {kind} {name!r} are kept apart; if one, spell them alike"
            ]
    return []


def check_feature_dim(path: Path, dim: int) -> None:
    """Refuse rows that are past the limit, before they are read."""
    if dim > MAX_FEATURE_DIM:
        raise InputError(
            f"{path}: {dim:,} features in a row is past the limit of {MAX_FEATURE_DIM:,}. Give a "
            "row for each sample, and reduce their dimension first."
        )
