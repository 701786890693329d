"""Contact sheets: cards of captioned crops, flowed into one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lssl_edge.base.arrays import Image
from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output, write_atomically
from lssl_edge.drawing.annotate import GREY, WHITE, Colour, put_text, text_width

TILES_IN_A_ROW = 12
CROP_WIDTH, CROP_HEIGHT = 84, 160

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_GAP, _MARGIN = 6, 16
_HEADING, _TITLE, _CAPTION = 15, 11, 9  # heights of capitals
_TITLE_BAR, _LINE = 24, 15
_ROW_WIDTH = TILES_IN_A_ROW * (CROP_WIDTH + _GAP) + _GAP
_PAPER: Colour = (242, 240, 238)


@dataclass(frozen=True)
class Tile:
    """A crop, or None for an empty place, above a few short lines."""

    crop_bgr: Image | None
    caption: Sequence[str] = ()


@dataclass(frozen=True)
class Card:
    """Tiles under a coloured title. Those past `TILES_IN_A_ROW` are left out."""

    title: str
    tiles: Sequence[Tile]
    colour: Colour = GREY


def check_sheet_path(path: PathLike) -> Path:
    """Refuse a sheet that could not be written, before the work that fills it."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a sheet is a picture. End its name in .png or .jpg.")
    return check_output(path)


def write_sheet(path: PathLike, heading: str, cards: Sequence[Card]) -> None:
    """Draw the cards and save them, whole or not at all."""
    suffix = check_sheet_path(path).suffix.lower()
    content = cv2.imencode(suffix, _draw_sheet(heading, cards))[1].tobytes()
    write_atomically(path, content, private=True)


def _draw_sheet(heading: str, cards: Sequence[Card]) -> Image:
    """Cards from left to right, then downwards."""
    pictures = [_draw_card(card) for card in cards]
    places, left, top, bottom = [], 0, 0, 0
    for picture in pictures:
        if left and left + picture.shape[1] > _ROW_WIDTH:
            left, top = 0, bottom
        places.append((left + _MARGIN, top + _HEADING + 2 * _MARGIN))
        left += picture.shape[1] + _MARGIN
        bottom = max(bottom, top + picture.shape[0] + _MARGIN)
    shape = (bottom + _HEADING + 2 * _MARGIN, _ROW_WIDTH + 2 * _MARGIN, 3)
    sheet = np.full(shape, _PAPER, np.uint8)
    put_text(sheet, heading, (_MARGIN, _MARGIN + _HEADING), _HEADING, most_width=_ROW_WIDTH)
    for picture, (left, top) in zip(pictures, places, strict=True):
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet


def fit_crop(crop_bgr: Image) -> Image:
    """A crop as large as a tile can show it."""
    rows, columns = crop_bgr.shape[:2]
    scale = min(CROP_HEIGHT / rows, CROP_WIDTH / columns)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(crop_bgr, size, interpolation=method)


def _draw_card(card: Card) -> Image:
    tiles = card.tiles[:TILES_IN_A_ROW]
    lines = max((len(tile.caption) for tile in tiles), default=0)
    titled = min(text_width(card.title, _TITLE) + 2 * _GAP, _ROW_WIDTH)
    width = max(len(tiles) * (CROP_WIDTH + _GAP) + _GAP, titled)
    below = _TITLE_BAR + _GAP + CROP_HEIGHT
    picture = np.full((below + lines * _LINE + _GAP, width, 3), WHITE, np.uint8)
    picture[:_TITLE_BAR] = card.colour
    baseline = (_TITLE_BAR + _TITLE) // 2
    put_text(picture, card.title, (_GAP, baseline), _TITLE, most_width=width - 2 * _GAP)
    for index, tile in enumerate(tiles):
        left = _GAP + index * (CROP_WIDTH + _GAP)
        place = picture[below - CROP_HEIGHT : below, left : left + CROP_WIDTH]
        place[:] = _PAPER
        if tile.crop_bgr is not None:
            crop = fit_crop(tile.crop_bgr)
            y, x = (CROP_HEIGHT - crop.shape[0]) // 2, (CROP_WIDTH - crop.shape[1]) // 2
            place[y : y + crop.shape[0], x : x + crop.shape[1]] = crop
        for row, text in enumerate(tile.caption, 1):
            put_text(picture, text, (left, below + row * _LINE), _CAPTION, most_width=CROP_WIDTH)
    return picture
