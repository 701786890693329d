"""Image files and arrays, as people have them, turned into upright BGR bytes."""

import os
import stat
import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike
from lssl_edge.base.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS

if TYPE_CHECKING:
    import PIL.Image

_FORMAT_OF = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "JPEG"),
    **{".png": "PNG", ".bmp": "BMP", ".gif": "GIF", ".tif": "TIFF", ".tiff": "TIFF"},
    **dict.fromkeys((".pbm", ".pgm", ".pnm", ".ppm"), "PPM"),
    ".webp": "WEBP",
}
IMAGE_SUFFIXES = frozenset(_FORMAT_OF)

_UINT8 = np.dtype(np.uint8)
_BACKDROP = 128  # shows through transparency; mid-grey favours neither dark nor light clothes
CROP_ASPECT = 1.8  # height over width: a phone's upright photo has up to 1.78, a person 2 to 3
_LEAST_SCENE_WIDTH = 160  # in a smaller picture, a person who did not fill it would be a smudge

# Pillow warns of images that are within our own limit, which `_decode` checks.
warnings.filterwarnings("ignore", "Image size .* decompression bomb")


def read_image(path: PathLike) -> Image:
    """Read an image file as `[H,W,3]` uint8 BGR, turned upright and laid on grey if transparent.

    Raises `InputError` if the file is missing, damaged, cut short or past the size limit.
    """
    import PIL.Image  # here, since a caller who has arrays need not wait for it

    _check_file(path)
    # Trying the suffix's format first spares loading all of Pillow's plug-ins.
    likely = _FORMAT_OF.get(os.path.splitext(path)[1].lower(), "JPEG")  # noqa: PTH122
    try:
        with PIL.Image.open(path, formats=(likely, *_FORMAT_OF.values())) as image:
            return _decode(image, str(path))
    except (InputError, MemoryError):
        raise
    except PIL.UnidentifiedImageError as error:
        raise InputError(
            f"{path}: is not a JPEG, PNG, BMP, TIFF, WebP, GIF or PNM image, or is damaged. Save "
            "it as one; HEIC and AVIF are not read."
        ) from error
    except PIL.Image.DecompressionBombError as error:
        limit = f"the limit of {MAX_IMAGE_PIXELS:,} pixels"
        raise InputError(f"{path}: is past {limit}. Scale it down.") from error
    except PermissionError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error
    except Exception as error:  # the decoders raise many types for a damaged file
        raise InputError(f"{path}: the image is truncated or damaged. Copy it again.") from error


def as_bgr8(image: Any, name: str = "the image") -> Image:
    """A grey, BGR or BGRA array of 8 or 16 bits as `[H,W,3]` uint8; the same array if it is that.

    A fourth channel is dropped, since cameras and screen grabbers leave it undefined.
    """
    if not isinstance(image, np.ndarray):
        hint = " (cv2.imread returns None for a file that it cannot read)" if image is None else ""
        raise InputError(f"{name}: is {type(image).__name__}{hint}. Give a NumPy array, [H,W,3].")
    shape = image.shape
    if len(shape) not in (2, 3) or (len(shape) == 3 and shape[2] not in (1, 3, 4)):
        raise InputError(f"{name}: has shape {shape}. Give [H,W], [H,W,3] BGR or [H,W,4] BGRA.")
    if not 0 < shape[0] * shape[1] <= MAX_IMAGE_PIXELS:
        raise _wrong_size(name, shape[1], shape[0])
    if image.dtype is _UINT8 and len(shape) == 3 and shape[2] == 3:
        return image
    image = np.atleast_3d(_eight_bits(image, name))
    return image.repeat(3, axis=2) if image.shape[2] == 1 else np.ascontiguousarray(image[..., :3])


def _check_file(path: PathLike) -> None:
    try:
        status = os.stat(path)  # noqa: PTH116 - building a Path costs as much as reading a crop
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is not a file. Give an image file.")
    if not status.st_size:
        raise InputError(f"{path}: the file is empty. Copy it again.")
    if status.st_size > MAX_IMAGE_BYTES:
        limit = MAX_IMAGE_BYTES // 2**20
        raise InputError(f"{path}: is larger than the limit of {limit} MB. Scale it down.")


def _decode(image: "PIL.Image.Image", name: str) -> Image:
    from PIL.ImageOps import exif_transpose

    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise _wrong_size(name, image.width, image.height)
    exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":  # grey of more than 8 bits, which `convert` would clip to white
        grey = np.asarray(image)
        return as_bgr8(grey.astype(np.uint16) if image.format in ("PNG", "PPM") else grey, name)
    if image.has_transparency_data:
        rgb = _on_backdrop(np.asarray(image.convert("RGBA")))
    else:
        rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return rgb.take([2, 1, 0], axis=2)


def _wrong_size(name: str, width: int, height: int) -> InputError:
    if not width * height:
        return InputError(f"{name}: is empty ({width}x{height} pixels). Give one with pixels.")
    return InputError(
        f"{name}: {width}x{height} pixels is past the limit of {MAX_IMAGE_PIXELS:,}. Scale it down."
    )


def _eight_bits(image: Image, name: str) -> Image:
    if image.dtype == _UINT8:
        return image
    if image.dtype.kind == "u" and image.dtype.itemsize == 2:
        return (image >> 8).astype(np.uint8)
    raise InputError(
        f"{name}: holds {image.dtype} values of unknown range. Convert it to uint8, 0 to 255."
    )


def _on_backdrop(image: Image) -> Image:
    """Transparent pixels hold whatever the editor left there, so they must not be seen."""
    colour, alpha = image[..., :-1], image[..., -1:]
    if alpha.min() == 255 or alpha.max() == 0:  # all zero: a 32-bit file with the channel unused
        return colour
    weight = alpha.astype(np.uint16)
    blended: Image = (colour * weight + (_BACKDROP * (255 - weight) + 127)) // 255
    return blended.astype(np.uint8)


def looks_like_scene(image: Image) -> bool:
    """Whether a picture has the shape of a whole photo, and not of a crop of one person."""
    rows, columns = image.shape[:2]
    return bool(rows < CROP_ASPECT * columns and columns >= _LEAST_SCENE_WIDTH)


def sorted_by_pixel(images: Sequence[Image]) -> list[Image]:
    """Pictures of one shape, with each pixel's values in order. `np.sort` is far slower at that."""
    ordered = list(images)
    for low, high in combinations(range(len(ordered)), 2):
        pair = ordered[low], ordered[high]
        ordered[low], ordered[high] = np.minimum(*pair), np.maximum(*pair)
    return ordered
