"""How the common data sets, and users' own folders, say who is in each image."""

import re
from collections.abc import Sequence

from lssl_edge.datasets.listing import Listing

Place = tuple[tuple[str, ...], str]
"""An image's folders below some root, and its name."""


# The first that fits is taken. Each is for a file's name or, if it holds a slash, for its path. It
# has the groups `person` and `camera`, and `scope` where each pair of cameras counts from 1.
_PATTERNS = {
    "DukeMTMC-reID": r"(?P<person>\d{4})_c(?P<camera>\d)_f\d{7}\.",
    "VeRi": r"(?P<person>\d{4})_c(?P<camera>\d{3})_\d{8}_",
    "DukeMTMC-VideoReID": r"(?P<person>\d{4})_?C(?P<camera>\d)_?F\d+",
    "CUHK03-NP": r"(?P<person>\d{4})_c(?P<camera>[12])_\d+\.png",
    # Many other sets are converted to Market's names, so this follows the stricter ones.
    "Market-1501": r"(?P<person>-1|\d{1,6})_c(?P<camera>\d+)(?:s\d+)?_",
    "MSMT17": r"(?P<person>\d{4})_\d+_(?P<camera>\d\d)_\d{4}[a-z]+_",
    "MARS": r"(?P<person>\d{4}|00-1)C(?P<camera>\d)T\d{4}F\d+\.",
    "GRID": r"(?P<person>\d{4})_(?P<camera>\d)(?:_-?\d+){5}\.",
    # Neither number is 0, unlike in a date or a counter.
    "WARD": r"(?!0000)(?P<person>\d{4})(?!0000)(?P<camera>00\d\d)\d{4}\.",
    "CUHK01": r"(?!0000)(?P<person>\d{4})00(?P<camera>[1-4])\.",
    "CUHK02": r"(?P<scope>P\d)/(?P<camera>cam[12])/(?P<person>\d+)_",
    "CUHK03": r"(?P<scope>[1-5])_(?P<person>\d{3})_(?P<camera>[12])_\d\d\.",
    "VIPeR": r"(?P<camera>(?i:cam_[ab]))/(?P<person>\d{3})_\d{1,3}\.",
    "PRID2011": r"(?P<camera>cam_[ab])/person_(?P<person>\d{4})[./]",
    "iLIDS-VID": r"(?P<camera>cam[12])/(?P<person>person\d{3})/cam[12]_person",
    "Occluded-REID": r"(?P<camera>occluded|partial|whole)_body_images/(?P<person>\d+)[/_]",
}

BACKGROUND = dict.fromkeys(("Market-1501", "MARS", "GRID"), "0000")
"""The number that a data set gives to all the people who are nobody's match."""

PART_FOLDERS = {
    **dict.fromkeys(("bounding_box_train", "image_train", "bbox_train", "mask_train_v2"), "train"),
    **dict.fromkeys(("bounding_box_test", "image_test", "bbox_test", "mask_test_v2"), "test"),
    "image_query": "query",
}
"""What data sets call the parts of their split, beside the plain words."""

VERSIONS = (
    ("detected", "labeled"),
    ("images_detected", "images_labeled"),
    ("multi_shot", "single_shot"),
    ("sequences", "images"),
)
"""Folders that hold the same people twice, in CUHK03, PRID2011 and iLIDS-VID. The first is read."""

PEOPLE_FOLDER = re.compile(r"persons?|people|pedestrians?", re.I)
"""What a detector or a tracker calls the folder of that class's crops."""

_REMEDY = (
    "Put each person's crops in a folder of their own (PERSON/*.jpg or PERSON/CAMERA/*.jpg), or "
    "list them in a CSV file with the columns path and person."
)

_CAMERA_FOLDER = re.compile(r"cam(?:era)?(?:[ _-]?\d+|[ _-]\w+)|camera[a-z]", re.I)
_TRACK_FOLDER = re.compile(r"track(?:let)?[ _-]?(?:id[ _-]?)?\d+", re.I)
_PRID_IN_BOTH = 200  # After these, each of PRID2011's cameras numbers its own people.
_FEW_FOLDERS = 8  # as many as a site has cameras, or a detector has classes in view
_SAMPLED = 200


def read_places(places: Sequence[Place]) -> Listing:
    """Label images by their names if those are a data set's, and otherwise by their folders."""
    name = next((name for name in _PATTERNS if _fits(name, places)), None)
    if name is None:
        return _by_folders(places)
    labels = [_label(name, place) for place in places]
    if "/" in _PATTERNS[name] or _folders_agree(places, labels):
        people, cameras = map(list, zip(*labels, strict=True))
        return Listing("", name, columns={"person": people, "camera": cameras})
    note = f"the files are named like {name}'s, but the folders tell who is who"
    return _by_folders(places).noting(note)


def is_camera(folder: str) -> bool:
    """Whether a folder is named like a camera."""
    return _CAMERA_FOLDER.fullmatch(folder) is not None


def _match(data_set: str, place: Place) -> re.Match[str] | None:
    (folders, name), pattern = place, _PATTERNS[data_set]
    return re.match(pattern, "/".join((*folders, name)) if "/" in pattern else name)


def _fits(data_set: str, places: Sequence[Place]) -> bool:
    """A stray picture does not hide a data set."""
    sample = places[:: max(1, len(places) // _SAMPLED)]
    return sum(_match(data_set, place) is not None for place in sample) >= 0.9 * len(sample)


def _label(data_set: str, place: Place) -> tuple[str, str]:
    if not (found := _match(data_set, place)):
        return "", ""
    person, camera = found["person"], found["camera"]
    if data_set == "CUHK01":  # two shots from one camera, and then two from the other
        camera = "1" if camera in "12" else "2"
    elif data_set == "PRID2011" and int(person) > _PRID_IN_BOTH:
        person = f"{camera}/{person}"
    elif scope := found.groupdict().get("scope"):
        person, camera = f"{scope}/{person}", f"{scope}/{camera}"
    return "-1" if person == "00-1" else person, str(int(camera)) if camera.isdecimal() else camera


def _folders_agree(places: Sequence[Place], labels: Sequence[tuple[str, str]]) -> bool:
    """Whether the top folders, if there are any, are cameras or have the names' own numbers."""
    pairs = zip(places, labels, strict=True)
    tops = {(folders[0], person) for (folders, _), (person, _) in pairs if folders and person}
    agreeing = sum(
        is_camera(top) or re.sub(r"^\D*0*", "", top) == name.lstrip("0") for top, name in tops
    )
    return agreeing >= 0.9 * sum(name != "-1" for _, name in tops)


def _by_folders(places: Sequence[Place]) -> Listing:
    nested = {folders for folders, _ in places if folders}
    if not nested:
        return Listing("", "images", unlabelled=_REMEDY)
    tops, seconds = ({path[depth] for path in nested if len(path) > depth} for depth in (0, 1))

    def level(depth: int) -> list[str]:
        return [folders[depth] if depth < len(folders) else "" for folders, _ in places]

    def labelled(layout: str, **columns: list[str]) -> Listing:
        return Listing("", f"{layout} folders", columns=columns)

    if tracks := [track for path in nested if (track := _below_people(path))]:
        note = f"folders such as {tracks[0]!r} are taken for a tracker's ids in their own camera"
        ids = [_below_people(folders) for folders, _ in places]
        return labelled("camera/track", track=ids, camera=level(0)).noting(note)
    if all(map(is_camera, tops)):
        if not seconds:
            doubt = f"Its folders, such as {min(tops)!r}, do not name people. {_REMEDY}"
            return Listing("", "images", unlabelled=doubt)
        if all(map(_TRACK_FOLDER.fullmatch, seconds)):
            return labelled("camera/track", track=level(1), camera=level(0))
        return labelled("camera/person", person=level(1), camera=level(0))
    if len(tops) <= _FEW_FOLDERS and len(seconds) > 2 * len(tops) and not is_camera(min(seconds)):
        doubt = (
            f"Its folders {', '.join(sorted(tops))} hold {len(seconds):,} others, such as "
            f"{min(seconds)!r}, so either level could be the people. Give one of those folders; "
            "or, if they are cameras, name them cam1, cam2 and so on; or list the crops in a CSV "
            "file with the columns path, person and camera."
        )
        return Listing("", "images", unlabelled=doubt)
    return labelled("person/camera" if seconds else "person", person=level(0), camera=level(1))


def _below_people(folders: tuple[str, ...]) -> str:
    """The id in `CAMERA/.../person/ID`, or ''."""
    is_track = len(folders) > 2 and PEOPLE_FOLDER.fullmatch(folders[-2]) and folders[-1].isdecimal()
    return folders[-1] if is_track else ""
