"""Boxes and names on a photo."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from facenis.core.arrays import Array
from facenis.core.boxes import Box
from facenis.drawing.sheet import GREEN, GREY, line_width, write_line

_WHITE = (255, 255, 255)


@dataclass(frozen=True)
class Mark:
    box: Box
    person: str | None
    status: str
    """Shown where there is no name."""


def marked(pixels: Array, marks: Iterable[Mark]) -> Array:
    """An RGB copy."""
    eight_bits = pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)
    page = eight_bits.copy() if pixels.ndim == 3 else cv2.cvtColor(eight_bits, cv2.COLOR_GRAY2RGB)
    height, width = page.shape[:2]
    for mark in marks:
        box, colour = mark.box, GREEN if mark.person else GREY
        size = max(box.width // 9, max(height, width) // 70, 12)
        cv2.rectangle(page, (box.left, box.top), (box.right, box.bottom), colour, size // 6)
        if text := mark.person or mark.status.replace("_", " "):
            margin, tall = size // 3, round(1.4 * size)
            wide = min(line_width(text, size, bold=True) + 2 * margin, width)
            x, y = max(min(box.left, width - wide), 0), max(min(box.bottom, height - tall), 0)
            cv2.rectangle(page, (x, y), (x + wide, y + tall), colour, cv2.FILLED)
            write_line(page, text, x + margin, y, wide - 2 * margin, _WHITE, size, bold=True)
    return page
