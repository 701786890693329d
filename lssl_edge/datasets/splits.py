"""Users' own splits: a table of `person`, `split` and, for several, `trial`."""

import numpy as np

from lssl_edge.base.arrays import Bools
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.labels import Labels
from lssl_edge.datasets.dataset import Dataset, Role
from lssl_edge.datasets.listing import ROLES, number
from lssl_edge.datasets.table import LABEL_COLUMNS, Names, Table, TextFile, clean_ids, read_table

_COLUMNS: Names = {
    "person": (*LABEL_COLUMNS["person"], *LABEL_COLUMNS["track"]),
    "split": ("split", "set", "role"),
    "trial": ("trial", "fold", "run"),
}
_UNLISTED = -1


def read_splits(path: PathLike, dataset: Dataset) -> list[tuple[Bools, Bools]]:
    """For each trial, the `[N]` rows that train and those that test.

    If a trial lists only one side, everybody else is on the other.
    """
    if not isinstance(dataset.labels, Labels):
        raise InputError(f"{path}: splits people, and a pair list has none. Give it a fold column.")
    table = read_table(TextFile(path), _COLUMNS, [("person",), ("split",)])
    trial, names = number(table.ids("trial") or [""] * len(table.lines))
    sides = np.full((len(names), len(dataset.person_names)), _UNLISTED, np.int8)
    for row, person in enumerate(_people(table, dataset)):
        side = ROLES.get(table.columns["split"][row].casefold())
        if side not in (Role.TRAIN, Role.TEST):
            raise table.error(
                row, f"the split is {table.columns['split'][row]!r}. Use train or test."
            )
        if sides[trial[row], person] not in (_UNLISTED, side):
            raise table.error(row, "this person is in both train and test. Keep one.")
        sides[trial[row], person] = side
    splits = []
    for side_of in sides[:, dataset.labels.person]:
        train, test = side_of == Role.TRAIN, side_of == Role.TEST
        splits.append((train if train.any() else ~test, test if test.any() else ~train))
    return splits


def _people(table: Table, dataset: Dataset) -> list[int]:
    known = {name: at for at, name in enumerate(dataset.person_names) if name}
    people = []
    for row, name in enumerate(clean_ids(table.columns["person"])):
        name = name if name in known else name.removeprefix("'")  # a report's guard on formulas
        if name not in known:
            raise table.error(row, f"{name!r} is nobody in {dataset.source}. Spell it as there.")
        people.append(known[name])
    return people
