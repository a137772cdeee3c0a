"""A frame, and a picture that is still to become one."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

import numpy as np

from facenis.core.arrays import Array

USUAL_RATE = 25.0
"""Frames a second, where a source does not say."""

Picture: TypeAlias = Callable[[], Array]
"""Gives RGB pixels. Most of a live source's pictures are dropped, and so are never converted."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Upright pixels; or none, to say that time passes while a live source is silent."""

    pixels: Array | None
    time: float
    """Seconds from the start."""
    clock: datetime | None = None


def turned(pixels: Array, clockwise: float) -> Array:
    """Turn a picture by the multiple of 90 degrees that is nearest to `clockwise`."""
    return np.ascontiguousarray(np.rot90(pixels, -round(clockwise / 90)))
