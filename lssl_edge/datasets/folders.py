"""Folders of images: finding the data set in one, as its archive unpacks."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import walk
from lssl_edge.base.images import IMAGE_SUFFIXES
from lssl_edge.datasets.dataset import Role, Skipped
from lssl_edge.datasets.listing import Listing
from lssl_edge.datasets.naming import (
    BACKGROUND,
    PEOPLE_FOLDER,
    VERSIONS,
    Place,
    is_camera,
    read_places,
)
from lssl_edge.datasets.parts import listed_queries, split_folders
from lssl_edge.datasets.times import market_times

UNREAD = (".heic", ".heif", ".avif")


def read_folder(folder: Path) -> Listing:
    """List a folder's images, with the labels that its layout gives."""
    skipped: list[Skipped] = []
    places: list[Place] = []
    for inner, names in walk(folder, lambda path, why: skipped.append(Skipped(path, why))):
        below = Path(inner).relative_to(folder).parts
        for name in names:
            if (suffix := name[name.rfind(".") :].lower()) in IMAGE_SUFFIXES:
                places.append((below, name))
            else:
                why = "HEIC and AVIF must be saved as JPEG" if suffix in UNREAD else "not an image"
                skipped.append(Skipped(inner + os.sep + name, why))
    if not places:
        found = f"; {skipped[0].path}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"{folder}: holds no images{found}. Give a folder of crops, or a file.")
    listing = replace(_read(folder, places), source=str(folder)).noting(skipped=skipped)
    if listing.layout == "Market-1501":
        listing.columns["time"] = market_times(listing.paths or [])
    return listing


def _read(folder: Path, places: Sequence[Place]) -> Listing:
    inside = _by_top_folder(places)
    if parts := split_folders(inside):
        return _without_others(_read_split(folder, inside, parts), folder, places, *parts)
    for first, second in VERSIONS:
        if inside.keys() == {first, second}:
            return _without_others(_read(folder / first, inside[first]), folder, places, first)
    classes = [name for name in inside if PEOPLE_FOLDER.fullmatch(name)]
    if classes and any(folders for folders, _ in inside[classes[0]]):  # crops/CLASS/ID/FRAME.jpg
        listing = _read(folder / classes[0], inside[classes[0]])
        return _without_others(listing, folder, places, classes[0])
    if classes:
        doubt = f"{folder / classes[0]} is a class, not a person. Save crops by their track's id."
        return Listing("", "images", _paths(folder, places), unlabelled=doubt)
    if len(inside) == 1:  # An archive unpacks into a folder of its own.
        ((name, below),) = inside.items()
        listing = _read(folder / name, below)
        is_named = listing.layout not in ("images", "person folders")
        if (is_named or not _is_one_person(below)) and 2 * len(below) > len(places):
            return _without_others(listing, folder, places, name)
    if whole := [name for name, below in inside.items() if _is_data_set(below)]:
        doubt = f"It holds a whole data set, {folder / whole[0]}, beside more. Give only one."
        return Listing("", "images", _paths(folder, places), unlabelled=doubt)
    return replace(read_places(places), paths=_paths(folder, places))


def _read_split(folder: Path, inside: dict[str, list[Place]], parts: dict[str, Role]) -> Listing:
    paths: list[str] = []
    people: list[str] = []
    cameras: list[str] = []
    roles: list[Role] = []
    readings = [read_places(inside[name]) for name in parts]
    for (name, role), reading in zip(parts.items(), readings, strict=True):
        paths += _paths(folder / name, inside[name])
        blank = [""] * len(inside[name])
        people += reading.columns.get("person", blank)
        cameras += reading.columns.get("camera", blank)
        roles += [role] * len(blank)
    first = next((reading for reading in readings if reading.columns), readings[0])
    notes = tuple(dict.fromkeys(note for reading in readings for note in reading.notes))
    listing = replace(
        first, paths=paths, notes=notes, columns={"person": people, "camera": cameras}
    )
    background = BACKGROUND.get(first.layout)
    if queries := listed_queries(folder, first.layout):
        for row, path in enumerate(paths):
            if roles[row] == Role.TEST:
                roles[row] = Role.QUERY if path.rpartition(os.sep)[2] in queries else Role.GALLERY
    sought = {person for person, role in zip(people, roles, strict=True) if role == Role.QUERY}
    for row, person in enumerate(people):
        if roles[row] == Role.TRAIN:
            continue
        if first.layout == "MSMT17" and person:  # Its test people are numbered from 0 again.
            people[row] = f"test/{person}"
        elif person == background and person not in sought:
            roles[row] = Role.DISTRACTOR
    if first.layout == "GRID":  # Its two folders are views. Trials divide its people at random.
        listing.columns["person"] = ["-1" if p == background else p for p in people]
        return listing.noting("GRID's background crops are left out, which makes ranking easier")
    listing.columns["split"] = [role.name for role in roles]
    return listing


def _without_others(listing: Listing, folder: Path, places: Sequence[Place], *read: str) -> Listing:
    """Say what lay beside the folders that were read."""
    others = [place for place in places if not (place[0] and place[0][0] in read)]
    loose = _paths(folder, [place for place in others if not place[0]])
    if names := ", ".join(_by_top_folder(others)):
        listing = listing.noting(f"in {folder}, {', '.join(read)} is read and not {names}")
    return listing.noting(skipped=[Skipped(p, "outside the data set's folders") for p in loose])


def _is_one_person(places: Sequence[Place]) -> bool:
    """Whether a lone folder looks like one person's, with a folder for each camera."""
    inside = _by_top_folder(places)
    shallow = all(len(folders) <= 1 for folders, _ in places)
    return shallow and (len(inside) <= 2 or all(map(is_camera, inside)))


def _is_data_set(places: Sequence[Place]) -> bool:
    inside = _by_top_folder(places)
    return bool(split_folders(inside)) or any(inside.keys() == set(pair) for pair in VERSIONS)


def _by_top_folder(places: Sequence[Place]) -> dict[str, list[Place]]:
    inside: dict[str, list[Place]] = defaultdict(list)
    for folders, name in places:
        if folders:
            inside[folders[0]].append((folders[1:], name))
    return dict(inside)


def _paths(root: Path, places: Sequence[Place]) -> list[str]:
    below = {folders for folders, _ in places}
    starts = {folders: str(Path(root, *folders)).rstrip(os.sep) + os.sep for folders in below}
    return [starts[folders] + name for folders, name in places]
