"""Detectors: where in a photo there may be a face. The aligner has the last word on each."""

import math
import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box, non_max_suppression
from facenis.core.errors import PipelineError
from facenis.faces.geometry import scaled
from facenis.io.photos import MODEST_PIXELS, grey_levels
from facenis.models.litert import bundled_network
from facenis.stages.protocols import Proposal
from facenis.stages.tone import tone_map

CELL = 8
"""The network answers once for each square of this many pixels."""

FACE_SIDE = 32
"""The middle of the octave of face sizes that the network finds at one scale."""

_GAP = 2 * CELL
_PIXELS_AT_ONCE = 1_000_000  # the network's working memory is some 60 bytes for each
_REACH = 6 * CELL  # further than any pixel that a cell's answer depends on
_HOG_SIDE = 72


def check_options(smallest_face: int | None, threshold: float) -> None:
    if smallest_face is not None and smallest_face < 16:
        raise ValueError(f"smallest_face must be 16 or more, not {smallest_face}")
    if not 0 < threshold < 1:
        raise ValueError(f"threshold must lie between 0 and 1, not {threshold}")


def least_face(shape: tuple[int, ...]) -> float:
    """The smallest face that is found by default: 24 px up to a megapixel, and 82 px at twelve."""
    return 24 * max(math.sqrt(shape[0] * shape[1] / 2**20), 1)


def default_smallest_face(shape: tuple[int, ...]) -> float:
    """For a quick search: 46 px at 640×480, 64 px to two megapixels, then 1/25 of the width."""
    if shape[0] * shape[1] > MODEST_PIXELS:
        return max(shape) / 25
    return min(max(max(shape) / 14, 24), 64)


@dataclass(frozen=True)
class CnnDetector:
    """A small network trained on relit faces."""

    smallest_face: int | None = None
    threshold: float = 0.2

    def __post_init__(self) -> None:
        check_options(self.smallest_face, self.threshold)

    @property
    def fingerprint(self) -> str:
        return bundled.digest_of(bundled.DETECTOR)

    def detect(self, grey: Floats) -> list[Box]:
        return self.detect_from(grey, self.smallest_face or default_smallest_face(grey.shape))

    def look_closer(self, pixels: Array) -> list[Proposal]:
        smallest = least_face(pixels.shape)
        if self.smallest_face or smallest >= default_smallest_face(pixels.shape):
            return []
        return list(map(Proposal, self.detect_from(grey_levels(pixels), smallest)))

    def detect_from(self, grey: Floats, smallest_face: float) -> list[Box]:
        levels = _pyramid(grey, FACE_SIDE / math.sqrt(2) / smallest_face)
        mosaic, places = _pack([tone_map(level) for level in levels])
        logits, right, down, log_side = _answers(mosaic)

        rows, columns = np.nonzero(logits > math.log(self.threshold / (1 - self.threshold)))
        boxes = []
        for index in np.argsort(-logits[rows, columns]):
            cell = rows[index], columns[index]
            x, y = CELL * float(cell[1] + right[cell]), CELL * float(cell[0] + down[cell])
            side = FACE_SIDE * math.exp(log_side[cell])
            for place in places:
                if place.left <= x < place.right and place.top <= y < place.bottom:
                    wide, high = grey.shape[1] / place.width, grey.shape[0] / place.height
                    centre = (x - place.left + 0.5) * wide, (y - place.top + 0.5) * high
                    boxes.append(Box.around(centre[0] - 0.5, centre[1] - 0.5, side * wide))
        return [boxes[index] for index in non_max_suppression(boxes, by=Box.iou, above=0.4)]


@dataclass(frozen=True)
class HogDetector:
    """dlib's frontal detector, on the tone-mapped photo."""

    threshold: float = -0.3

    @cached_property
    def _local(self) -> threading.local:
        return threading.local()

    def detect(self, grey: Floats) -> list[Box]:
        return self.detect_from(grey, max(64, default_smallest_face(grey.shape)))

    def detect_from(self, grey: Floats, smallest_face: float) -> list[Box]:
        if not hasattr(self._local, "detector"):
            try:
                import dlib  # slow to load, and no other stage needs it
            except ImportError:
                raise PipelineError("the hog detector needs dlib: `pip install dlib`") from None

            self._local.detector = dlib.get_frontal_face_detector()
        scale = _HOG_SIDE / smallest_face
        toned = (127.5 + 127.5 * tone_map(scaled(grey, scale), sigma=8)).astype(np.uint8)
        margin = min(toned.shape) // 4  # so that a face that fills the photo fits the window
        padded = np.pad(toned, margin, constant_values=127)
        found = self._local.detector.run(padded, 0, self.threshold)[0]
        squares = [(r.center().x - margin, r.center().y - margin, 0.92 * r.width()) for r in found]
        return [Box.around(x / scale, y / scale, side / scale) for x, y, side in squares]


def _answers(mosaic: Floats) -> Floats:
    """The network's four for each cell. A large image goes through it in overlapping strips."""
    rows = max(_PIXELS_AT_ONCE // mosaic.shape[1] // CELL * CELL, 4 * _REACH)
    strips = []
    for top in range(0, len(mosaic), rows):
        above = min(top, _REACH)
        strip = mosaic[top - above : top + rows + _REACH]
        answers = bundled_network(bundled.DETECTOR)(strip[None, None])[0]
        strips.append(answers[:, above // CELL : (above + rows) // CELL])
    return np.concatenate(strips, axis=1)


def _pyramid(grey: Floats, scale: float) -> list[Floats]:
    """Octaves, down to where a face that overflows the photo is small enough to be found."""
    levels = [scaled(grey, scale)]
    while min(levels[-1].shape) > 0.8 * FACE_SIDE:
        levels.append(scaled(levels[-1], 0.5))
    return levels


def _pack(levels: list[Floats]) -> tuple[Floats, list[Box]]:
    """One image with the first level on the left and the others in a column: one network call."""
    places = []
    left = top = CELL
    for level in levels:
        places.append(Box(left, top, left + level.shape[1], top + level.shape[0]))
        if len(places) == 1:
            left += level.shape[1] + _GAP
        else:
            top += level.shape[0] + _GAP
    shape = max(p.bottom for p in places) + CELL, max(p.right for p in places) + CELL
    mosaic = np.zeros(shape, np.float32)
    for level, place in zip(levels, places, strict=True):
        mosaic[place.top : place.bottom, place.left : place.right] = level
    return mosaic, places
