"""Chooses the frames in which to look for faces, which costs more than all else together."""

import math
from enum import Enum, auto

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.io.photos import grey_levels
from facenis.video.frames import Frame

INTERVAL = 0.25
"""Seconds between detections. Someone who walks through a door is in view for several."""

_INTERVAL_WHEN_STILL = 2.0  # in case a face has come too faintly to count as motion
_CELL = 8  # pixels: a third of the smallest face that is found by default
# In square roots of grey levels, in which photon noise is the same at any brightness.
# It is 8 levels at mid-grey, and under 2 in the dark.
_MOTION = 0.35


class Task(Enum):
    DETECT = auto()
    FOLLOW = auto()
    """Too soon to detect again."""
    REUSE = auto()
    """Nothing has moved since the last detection, so its faces still hold."""


class Sampler:
    """For one camera's frames, in order."""

    def __init__(self) -> None:
        self._time, self._shape = -math.inf, tuple[int, ...]()
        self._thumbnail: Floats = np.empty(0, np.float32)

    def task_for(self, frame: Frame) -> Task:
        if frame.pixels is None:
            self._shape = ()
            return Task.DETECT
        elapsed, is_comparable = frame.time - self._time, frame.pixels.shape == self._shape
        if is_comparable and elapsed < INTERVAL:
            return Task.FOLLOW
        thumbnail = _thumbnail(frame.pixels)
        is_still = is_comparable and np.abs(thumbnail - self._thumbnail).max() < _MOTION
        if is_still and elapsed < _INTERVAL_WHEN_STILL:
            return Task.REUSE
        self._time, self._shape, self._thumbnail = frame.time, frame.pixels.shape, thumbnail
        return Task.DETECT


def _thumbnail(pixels: Array) -> Floats:
    size = max(pixels.shape[1] // _CELL, 1), max(pixels.shape[0] // _CELL, 1)
    return np.sqrt(cv2.resize(grey_levels(pixels), size, interpolation=cv2.INTER_AREA))
