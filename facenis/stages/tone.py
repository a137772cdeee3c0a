"""The tone map that faces are found and aligned on."""

import cv2
import numpy as np

from facenis.core.arrays import Floats

_DARK_OFFSET = 0.5  # grey levels; keeps the logarithm finite, and levels 0–5 apart
_FLAT_CONTRAST = 0.02  # below this, detail is taken for noise and is not amplified


def tone_map(grey: Floats, *, sigma: float = 2.0) -> Floats:
    """Local contrast in −1..1, the same in shadow as in sunlight, for grey levels in 0..255.

    The blur is of the logarithm, so that a bright window casts no halo over a dark face.
    """
    log = np.log(grey + np.float32(_DARK_OFFSET))
    detail = log - cv2.GaussianBlur(log, (0, 0), sigma)
    contrast = cv2.GaussianBlur(np.abs(detail), (0, 0), 2 * sigma)
    return np.asarray(np.tanh(detail / (1.5 * contrast + _FLAT_CONTRAST)), np.float32)
