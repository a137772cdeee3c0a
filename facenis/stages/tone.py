"""Tone maps that let the networks see into shadows."""

import math

import cv2
import numpy as np

from facenis.core.arrays import Floats
from facenis.faces.face import level_range

_DARK_OFFSET = 0.5  # grey levels; keeps the logarithm finite, and levels 0–5 apart
_FLAT_CONTRAST = 0.02  # below this, detail is taken for noise and is not amplified
_EVEN_RANGE = 0.35  # an evenly lit face's darkest quarter, over its brightest skin
_LIT_SKIN = 150  # grey levels
_BLACK = 0.1  # grey levels; under one, since averaging recovers fractions of a level
_THIRDS = np.full(3, 1 / 3, np.float32)


def tone_map(grey: Floats, *, sigma: float = 2.0) -> Floats:
    """Local contrast in −1..1, the same in shadow as in sunlight, for grey levels in 0..255.

    The blur is of the logarithm, so that a bright window casts no halo over a dark face.
    """
    log = np.log(grey + np.float32(_DARK_OFFSET))
    detail = log - cv2.GaussianBlur(log, (0, 0), sigma)
    contrast = cv2.GaussianBlur(np.abs(detail), (0, 0), 2 * sigma)
    return np.asarray(np.tanh(detail / (1.5 * contrast + _FLAT_CONTRAST)), np.float32)


def lift_shadows(chip: Floats, skin: tuple[slice, slice]) -> Floats:
    """Brighten an RGB chip until its `skin` has the range of an evenly lit face."""
    dark, bright = (level + _BLACK for level in level_range(chip[skin] @ _THIRDS))
    gamma = min(1, math.log(_EVEN_RANGE) / math.log(min(dark / bright, 0.99)))
    lifted = (chip / np.float32(bright)) ** np.float32(gamma) * np.float32(max(bright, _LIT_SKIN))
    return np.asarray(lifted.clip(0, 255))
