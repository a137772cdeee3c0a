"""Follows a face from frame to frame by its pixels, at a hundredth of the cost of embedding it."""

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.io.photos import grey_levels

_SIDE = 24  # pixels across the face
_REACH = 8  # how many of those it may move from one frame to the next
_SHADING = 3.0  # what is smoother than this many is light, or is common to all faces
_LOST = 0.5  # a correlation that any two faces reach
_JOLT = 0.1  # a change in it from one frame to the next that smooth movement does not bring


class Follower:
    """Moves a box with its face until the next detection, by normalised cross-correlation.

    Pixels cannot tell who a face is. They show only that nothing sudden has happened to it.
    """

    def __init__(self, pixels: Array, box: Box) -> None:
        self._correlation: float | None = None
        self.restart(pixels, box)

    def restart(self, pixels: Array, box: Box) -> None:
        """The detector has found the face here."""
        self.box, self._patch = box, _patch(pixels, box)
        self.is_lost, self.is_steady = False, True

    def lose(self) -> None:
        self.is_lost, self.is_steady, self._correlation = True, False, None

    def follow(self, pixels: Array) -> None:
        if self.is_lost:
            return
        box = self.box
        fits = cv2.matchTemplate(_detail_around(pixels, box), self._patch, cv2.TM_CCOEFF_NORMED)
        _, correlation, _, (column, row) = cv2.minMaxLoc(fits)
        if correlation < _LOST:
            self.lose()
            return
        # How high it is depends on the face's size and the camera's noise, so only a change counts.
        self.is_steady &= abs(correlation - (self._correlation or correlation)) < _JOLT
        right = round((column - _REACH) * box.width / _SIDE)
        down = round((row - _REACH) * box.height / _SIDE)
        self.box = Box(box.left + right, box.top + down, box.right + right, box.bottom + down)
        self._patch, self._correlation = _patch(pixels, self.box), correlation


def _patch(pixels: Array, box: Box) -> Floats:
    return _detail_around(pixels, box)[_REACH:-_REACH, _REACH:-_REACH]


def _detail_around(pixels: Array, box: Box) -> Floats:
    side = _SIDE + 2 * _REACH
    # Sampled at twice the size and then averaged, so that the cost is the same for any face.
    across, down = box.width / (2 * _SIDE), box.height / (2 * _SIDE)
    x, y = box.centre
    to_frame = np.array(
        [[across, 0, x - across * (side - 0.5)], [0, down, y - down * (side - 0.5)]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(pixels, to_frame, (2 * side,) * 2, None, flags, cv2.BORDER_REPLICATE)
    # In the logarithm, a bright window behind the head does not drown a face in the shade.
    log = np.log1p(cv2.resize(grey_levels(window), (side, side), interpolation=cv2.INTER_AREA))
    return np.asarray(log - cv2.GaussianBlur(log, (0, 0), _SHADING))
