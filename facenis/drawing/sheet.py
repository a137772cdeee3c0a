"""Lays out captioned images in rows, and saves the result."""

import math
import os
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont

from facenis.core.arrays import Array, Floats, Mask
from facenis.core.errors import InputError
from facenis.io.output import write_atomically
from facenis.io.photos import levels

Colour: TypeAlias = tuple[int, int, int]
INK: Colour = (28, 33, 40)
GREY: Colour = (96, 104, 114)
GREEN: Colour = (22, 128, 66)
RED: Colour = (200, 40, 60)

_MARGIN, _GAP, _LINE, _TILE_HEIGHT, _NARROWEST = 20, 12, 19, 192, 560
# The font has Latin and Cyrillic letters. Other names are transliterated.
_UNDRAWABLE = re.compile("[^ -\u017e\u0400-\u045f–—‘’“”…]+")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")


@dataclass(frozen=True, eq=False)
class Tile:
    """A grey or RGB image, of integers or of floats in 0..255, with lines of text under it."""

    image: Array
    caption: str = ""
    detail: str = ""
    colour: Colour = INK


@dataclass(frozen=True)
class Row:
    heading: str
    tiles: Sequence[Tile]


def sheet(rows: Sequence[Row], *, title: str = "", note: str = "") -> Array:
    """An RGB picture."""
    images = [[_fitted(tile.image) for tile in row.tiles] for row in rows]
    inner = max(
        _NARROWEST * bool(title), *(sum(i.shape[1] + _GAP for i in row) - _GAP for row in images)
    )
    title_lines, note_lines = textwrap.wrap(title, inner // 12), textwrap.wrap(note, inner // 8)
    tallest = 30 * len(title_lines) + _LINE * len(note_lines) + len(rows) * (_TILE_HEIGHT + 100)
    page = np.full((tallest + 2 * _MARGIN, inner + 2 * _MARGIN, 3), 255, np.uint8)
    y = _MARGIN
    for line in title_lines:
        y += write_line(page, line, _MARGIN, y, inner, INK, size=21, bold=True)
    for line in note_lines:
        y += write_line(page, line, _MARGIN, y, inner, GREY)
    for row, row_images in zip(rows, images, strict=True):
        y += _GAP * (y > _MARGIN)
        y += write_line(page, row.heading, _MARGIN, y, inner, INK, size=16, bold=True)
        x, bottom = _MARGIN, y
        for tile, image in zip(row.tiles, row_images, strict=True):
            width, below = image.shape[1], y + _TILE_HEIGHT + 4
            page[y : y + _TILE_HEIGHT, x : x + width] = image
            below += write_line(page, tile.caption, x, below, width, tile.colour, bold=True)
            below += write_line(page, tile.detail, x, below, width, GREY, size=13)
            x, bottom = x + width + _GAP, max(bottom, below)
        y = bottom
    return page[: y + _MARGIN]


def stretched(image: Floats) -> Floats:
    """An image of any scale, with its brightest part near white."""
    return np.asarray(image * (235 / (np.quantile(image, 0.995) + 1e-12))).clip(0, 255)


def signed(image: Floats) -> Floats:
    """An image of any scale, with 0 as middle grey."""
    return np.asarray(127.5 + image * (127.5 / (np.quantile(abs(image), 0.995) + 1e-12))).clip(
        0, 255
    )


def tinted(image: Array, where: Mask) -> Floats:
    """The image in grey, and red where marked."""
    floats = _as_levels(image)
    grey = floats.mean(axis=2) if floats.ndim == 3 else floats
    return np.where(
        where[..., None], 0.35 * grey[..., None] + 0.65 * np.array(RED), grey[..., None]
    )


def check_picture_path(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot write {path}: a picture's name ends in {', '.join(_SUFFIXES)}")


def save_picture(image: Array, path: str | os.PathLike[str]) -> None:
    """Grey or RGB pixels, in the format that the name's ending gives."""
    check_picture_path(path)
    write_atomically(path, encoded(image, Path(path).suffix.lower()))


def encoded(image: Array, suffix: str) -> bytes:
    if suffix not in (".png", ".tif", ".tiff"):
        image = _as_levels(image).clip(0, 255).round().astype(np.uint8)
    colour = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR)
    is_grey = suffix == ".pgm" or (image.ndim == 2 and suffix != ".ppm")
    pixels = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY) if is_grey else colour
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _as_levels(image: Array) -> Floats:
    return image.astype(np.float32) if image.dtype.kind == "f" else levels(image)


def _fitted(image: Array) -> Array:
    width = min(max(round(image.shape[1] * _TILE_HEIGHT / image.shape[0]), 1), 3 * _TILE_HEIGHT)
    method = cv2.INTER_AREA if len(image) > _TILE_HEIGHT else cv2.INTER_CUBIC
    fitted = cv2.resize(_as_levels(image), (width, _TILE_HEIGHT), interpolation=method)
    return np.atleast_3d(fitted.clip(0, 255).round().astype(np.uint8))


def write_line(
    page: Array,
    text: str,
    x: int,
    y: int,
    width: int,
    colour: Colour,
    size: int = 14,
    bold: bool = False,
) -> int:
    """Write one line with its top at y, shortened to fit. Returns the height that it took."""
    if not text:
        return 0
    text = _drawable(text)
    while len(text) > 2 and line_width(text, size, bold) > width:
        text = text[:-2] + "…"
    height = round(1.4 * size)
    line = page[y : y + height, x : x + width]
    if line.size:
        canvas = Image.fromarray(line)
        ImageDraw.Draw(canvas).text((0, size), text, colour, _font(size, bold), anchor="ls")
        line[:] = canvas
    return height


def line_width(text: str, size: int, bold: bool) -> int:
    return math.ceil(_font(size, bold).getlength(_drawable(text)))


@lru_cache(maxsize=32)
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Not OpenCV's, which has only ASCII before version 5."""
    import font_source_sans_pro as fonts

    path = fonts.SourceSansProSemibold if bold else fonts.SourceSansPro
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _drawable(text: str) -> str:
    return _UNDRAWABLE.sub(lambda run: anyascii(run[0]), text)
