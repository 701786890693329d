"""A photo to the crop of the person in it."""

from collections.abc import Callable

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.boxes import areas, heights
from lssl_edge.base.errors import InputError
from lssl_edge.base.images import CROP_ASPECT, looks_like_scene
from lssl_edge.detection.detector import Detections
from lssl_edge.features import crop_boxes

Find = Callable[[Image], Detections]

_TALLEST_CROP = 400  # rows; a taller picture of a crop's shape may be a phone's screenshot
_CROP_SHARE = 0.6  # of a picture that is already cut to its person
_BYSTANDER_HEIGHT = 1 / 3  # of the tallest person's
_MOST_LISTED = 8


def person_in(
    name: str,
    photo_bgr: Image,
    find: Find | None,
    tell: Callable[[str], None],
    box_xyxy: list[float] | None = None,
    *,
    is_upright: bool = True,
) -> Image:
    """A photo cut to the box, or to its one person. A scene where nobody is found is refused.

    Only the crop of something that `is_upright` can be told from a scene by its shape.
    """
    if box_xyxy is not None:
        try:
            return crop_boxes(photo_bgr, [box_xyxy])[0]
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    crop = None if find is None else _found_in(name, photo_bgr, find, tell)
    if crop is None and is_upright and looks_like_scene(photo_bgr):
        rows, columns = photo_bgr.shape[:2]
        remedy = "The detector finds nobody, so" if find else "Add --detector yolox-nano, or"
        raise InputError(
            f"{name}: at {columns}x{rows} it is a whole scene, not one person from head to foot. "
            f"{remedy} crop it, or give the person's --box X1,Y1,X2,Y2."
        )
    return photo_bgr if crop is None else crop


def _found_in(name: str, photo_bgr: Image, find: Find, tell: Callable[[str], None]) -> Image | None:
    rows, columns = photo_bgr.shape[:2]
    if CROP_ASPECT * columns <= rows <= _TALLEST_CROP:
        return photo_bgr
    boxes_xyxy = np.rint(find(photo_bgr).within(columns, rows).xyxy)
    if not len(boxes_xyxy):
        return None
    boxes_xyxy = boxes_xyxy[heights(boxes_xyxy) > _BYSTANDER_HEIGHT * heights(boxes_xyxy).max()]
    fills = areas(boxes_xyxy).max() > _CROP_SHARE * rows * columns
    if fills and rows >= CROP_ASPECT * columns:
        return photo_bgr
    if len(boxes_xyxy) > 1:
        from_left = boxes_xyxy[np.argsort(boxes_xyxy[:_MOST_LISTED, 0])]
        raise InputError(
            f"{name}: shows {len(boxes_xyxy)} people. Choose one; from the left: "
            f"{'; '.join(map(_as_option, from_left))}."
        )
    tell(f"{name}: the person is at {_as_option(boxes_xyxy[0])}.")
    return crop_boxes(photo_bgr, boxes_xyxy)[0]


def _as_option(box_xyxy: Floats) -> str:
    return "--box " + ",".join(f"{side:.0f}" for side in box_xyxy)
