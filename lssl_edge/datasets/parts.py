"""The folders and lists that divide a data set into training, query and gallery."""

import re
from collections.abc import Collection
from pathlib import Path

from lssl_edge.datasets.dataset import Role
from lssl_edge.datasets.feature_arrays import read_only_array
from lssl_edge.datasets.listing import ROLES
from lssl_edge.datasets.naming import PART_FOLDERS
from lssl_edge.datasets.table import TextFile

_WORDS = ROLES | {folder: ROLES[word] for folder, word in PART_FOLDERS.items()}


def split_folders(names: Collection[str]) -> dict[str, Role]:
    """Those of some folders that make a split, in the order of their roles; or none."""
    exact = {name: _WORDS[name.casefold()] for name in names if name.casefold() in _WORDS}
    # Such as `reid_train` and `test images`.
    worded = {
        name: ROLES[word]
        for name in names
        for word in re.split(r"[\W_]+", name.casefold())
        if word in ROLES
    }
    for parts in (exact, worded if len(worded) <= len(Role) else {}):
        roles = set(parts.values())
        # Among many people, one may be called Val or Test; but hardly one Train as well.
        if len(roles) > 1 and (roles & {Role.TRAIN, Role.QUERY} or len(parts) == len(names)):
            if Role.QUERY in roles and Role.GALLERY not in roles:
                parts = {n: Role.GALLERY if "test" in n.lower() else r for n, r in parts.items()}
            elif Role.QUERY not in roles:
                parts = {n: Role.TEST if r == Role.GALLERY else r for n, r in parts.items()}
            return dict(sorted(parts.items(), key=lambda part: (part[1], part[0])))
    return {}


def listed_queries(folder: Path, layout: str) -> set[str]:
    """The names of the test images that MSMT17's or MARS's lists, if present, make queries."""
    if layout == "MSMT17" and (listed := folder / "list_query.txt").is_file():
        return {Path(cells[0]).name for _, cells in TextFile(listed).rows(" ")}
    files = [folder / "info" / name for name in ("test_name.txt", "tracks_test_info.mat")]
    if layout == "MARS" and all(map(Path.is_file, [*files, folder / "info/query_IDX.mat"])):
        return _mars_queries(folder / "info")
    return set()


def _mars_queries(info: Path) -> set[str]:
    names = [cells[0] for _, cells in TextFile(info / "test_name.txt").rows(" ")]
    # A tracklet's row starts with its first and last image. MATLAB counts all of them from 1.
    tracklets = read_only_array(info / "tracks_test_info.mat")
    queries = set(read_only_array(info / "query_IDX.mat").ravel().tolist())
    spans = [row[:2] for number, row in enumerate(tracklets.tolist(), 1) if number in queries]
    return {name for first, last in spans for name in names[int(first) - 1 : int(last)]}
