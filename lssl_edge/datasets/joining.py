"""Several data sets as one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lssl_edge.base.errors import InputError
from lssl_edge.base.labels import Labels
from lssl_edge.datasets.dataset import Dataset


def join(parts: Sequence[Dataset]) -> Dataset:
    """All their rows, in order, with labels if all have them."""
    if len(parts) == 1:
        return parts[0]
    source = ", ".join(part.source for part in parts[:3]) + ", ..." * (len(parts) > 3)
    tables = [part.features for part in parts if part.features is not None]
    if tables and (len(tables) < len(parts) or len({table.shape[1] for table in tables}) > 1):
        raise InputError(
            f"{source}: cannot be joined. Give only images, or features of one length."
        )
    names = [part.name_of(row) for part in parts for row in range(len(part))]
    joined = Dataset(
        source,
        " + ".join(dict.fromkeys(part.layout for part in parts)),
        paths=None if tables else names,
        features=np.concatenate(tables) if tables else None,
        row_names=names if tables else None,
        skipped=tuple(entry for part in parts for entry in part.skipped),
        notes=tuple(note for part in parts for note in part.notes),
        tables=tuple(table for part in parts for table in part.tables),
    )
    if all(isinstance(part.labels, Labels) for part in parts):
        return _join_people(joined, parts)
    return joined


def _join_people(joined: Dataset, parts: Sequence[Dataset]) -> Dataset:
    """Two sites both have a person 1. Wrongly joining them would harm more than keeping apart."""
    person, camera, times, tracks_only = [], [], [], False
    people: list[str] = []
    cameras: list[str] = []
    for part in parts:
        assert isinstance(part.labels, Labels)
        person.append(part.labels.person + len(people))
        camera.append(part.labels.camera + len(cameras))
        if part.labels.time_s is not None:
            times.append(part.labels.time_s)
        people += part.person_names
        cameras += [f"{part.source}:{name}".rstrip(":") for name in part.labels.camera_names]
        tracks_only |= part.labels.tracks_only
    notes = []
    shared = [name for name, count in Counter(people).items() if name and count > 1]
    if shared and not tracks_only:
        notes.append(
            f"names that occur in several DATA arguments, such as {shared[0]!r}, are taken as "
            "different people; list them in one manifest if they are the same"
        )
    if 0 < len(times) < len(parts):
        notes.append(
            "the times are not used: some DATA arguments have none; give all of them times"
        )
    return replace(
        joined.noting(*notes),
        labels=Labels(
            np.concatenate(person),
            np.concatenate(camera),
            tracks_only,
            time_s=np.concatenate(times) if len(times) == len(parts) else None,
            camera_names=tuple(cameras),
        ),
        person_names=tuple(people),
    )
