"""YuNet (Shiqi Yu), which finds turned and small faces, beside the detector for the dark."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats, Mask
from facenis.core.boxes import Box
from facenis.faces.geometry import (
    ARCFACE_KEYPOINTS,
    MIRRORED_KEYPOINTS,
    apply,
    face_square,
    invert,
    landmarks_from,
    resample,
    resizing,
    scale_of,
    scaled,
    similarity,
    yaw_of,
)
from facenis.io.photos import grey_levels, levels
from facenis.models import install
from facenis.models.litert import LiteNetwork
from facenis.models.network import ModelFile, Network
from facenis.stages.detect import CnnDetector, check_options, default_smallest_face, least_face
from facenis.stages.protocols import Proposal
from facenis.stages.tone import lift_shadows

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{name}_{stride}" for stride in _STRIDES for name in ("cls", "obj", "bbox", "kps")]
_SMALLEST_SEEN = 12  # pixels; the photo is shrunk until the smallest face wanted is this wide
_LARGEST_SEEN = 320  # wider faces are lost, so a photo that could hold one is searched small too
_SIZE_TOLERANCE = 0.8
_SAME_FACE, _SAME_PLACE = 0.3, 0.15  # IoU of two hits; their centres' distance, in face widths
_DARK = 24  # grey levels; YuNet may miss a face with nothing brighter

# The second look is at a crop in which the face is upright, and of the size that YuNet knows best.
_CROP_SIZE = (96, 96)
_CROP_KEYPOINTS = (ARCFACE_KEYPOINTS - [56, 66]) * 0.64 + 47.5
_CROP_CENTRE = (47.5, 44)
_FRONTAL = 0.15  # yaw
_SKIN_IN_CROP = np.s_[30:72:2, 32:64:2]
_SURE = 0.85  # under this, the dark detector may have the better box


class _Hit(NamedTuple):
    score: float
    width: float
    centre: Floats
    keypoints: Floats


@dataclass(frozen=True)
class YunetDetector:
    """YuNet and the `cnn` detector together; needs `facenis models install`."""

    smallest_face: int | None = None
    threshold: float = 0.45
    """The score from which a place gets a second look."""
    longest_side: int | None = None
    """YuNet sees a larger photo shrunk to this, which is quicker and misses small faces."""
    model: ModelFile | None = None
    """Another release of YuNet, in place of the installed one."""

    def __post_init__(self) -> None:
        check_options(self.smallest_face, self.threshold)
        if self.longest_side is not None and self.longest_side < _STRIDES[-1]:
            raise ValueError(f"longest_side must be {_STRIDES[-1]} or more")
        if not self.model:
            install.YUNET.check_installed()

    @property
    def fingerprint(self) -> str:
        return install.YUNET.sha256 + self._in_the_dark.fingerprint

    @cached_property
    def _network(self) -> LiteNetwork | Network:
        if model := self.model:
            return Network(lambda: model.content)
        return install.YUNET.network(shapes=3)  # a photo, its small copy, and a crop

    @cached_property
    def _in_the_dark(self) -> CnnDetector:
        return CnnDetector()

    def detect(self, grey: Floats) -> list[Box]:
        return [proposal.box for proposal in self.propose(grey.round().astype(np.uint8), None)]

    def propose(self, pixels: Array, smallest_face: float | None) -> list[Proposal]:
        asked, side = smallest_face or self.smallest_face, max(pixels.shape[:2])
        smallest = asked or least_face(pixels.shape)
        longest = max(side * _SMALLEST_SEEN / smallest, min(side, _LARGEST_SEEN))
        small = _fitted(pixels, min(longest, self.longest_side or longest))
        proposals = self._refined(pixels, self._search(small, pixels), smallest)
        sure = [proposal.box for proposal in proposals if proposal.confidence >= _SURE]
        # The other detector takes longer than YuNet, and adds nothing where the light is good.
        in_the_dark = asked or default_smallest_face(pixels.shape)
        whole = Box(0, 0, *pixels.shape[1::-1])
        detect = partial(self._in_the_dark.detect_from, smallest_face=in_the_dark)
        dark = [
            box.moved(region.left, region.top)
            for region in (_dark_regions(whole, small, in_the_dark) if sure else [whole])
            for box in detect(grey_levels(pixels[region.slices]))
        ]
        return proposals + [Proposal(box) for box in dark if all(box.iou(s) < 0.4 for s in sure)]

    def look_closer(self, pixels: Array) -> list[Proposal]:
        """Larger, a face under striped shadows or seen from below scores higher."""
        if self.longest_side or self.smallest_face:
            return []
        side, smallest = max(pixels.shape[:2]), least_face(pixels.shape)
        longest = max(2 * side * _SMALLEST_SEEN / smallest, min(2 * side, 2 * _LARGEST_SEEN))
        return self._refined(pixels, self._search(_fitted(pixels, longest), pixels), smallest)

    def _search(self, copy: Array, pixels: Array) -> list[_Hit]:
        """The faces in a scaled `copy` of the photo, in the photo's own pixels."""
        is_large = max(copy.shape[:2]) > 1.5 * _LARGEST_SEEN
        cells = []
        for image in [copy, *([_fitted(copy, _LARGEST_SEEN / 2)] if is_large else [])]:
            in_range = image if image.dtype == np.uint8 else levels(image)
            scores, widths, points = self._run(in_range, self.threshold)
            to_photo = resizing(image.shape[1::-1], pixels.shape[1::-1])
            cells.append((scores, widths * scale_of(to_photo), apply(to_photo, points)))
        return _merged(*map(np.concatenate, zip(*cells, strict=True)))

    def _refined(self, pixels: Array, hits: list[_Hit], smallest_face: float) -> list[Proposal]:
        """What is well under the size that was asked for is more often a speck than a face."""
        wanted = [hit for hit in hits if hit.width >= _SIZE_TOLERANCE * smallest_face]
        return [self._second_look(pixels, hit) for hit in wanted]

    def _second_look(self, pixels: Array, first: _Hit) -> Proposal:
        """Steadier keypoints: averaged with those of a crop, and if in doubt of its mirror."""
        to_photo = invert(similarity(first.keypoints, _CROP_KEYPOINTS))
        crop = _in_colour(levels(resample(pixels, to_photo, _CROP_SIZE)))
        crop = lift_shadows(crop, _SKIN_IN_CROP)
        is_plain = first.score >= _SURE and yaw_of(first.keypoints) < _FRONTAL
        scores, guesses = [first.score], [first.keypoints]
        for is_mirrored in (False,) if is_plain else (False, True):
            hits = _merged(*self._run(crop[:, ::-1] if is_mirrored else crop, 0.3))
            if hit := next((h for h in hits if math.dist(h.centre, _CROP_CENTRE) < 24), None):
                unmirrored = hit.keypoints[MIRRORED_KEYPOINTS] * [-1, 1] + [_CROP_SIZE[0] - 1, 0]
                scores.append(hit.score)
                guesses.append(apply(to_photo, unmirrored if is_mirrored else hit.keypoints))
        keypoints = _consensus(np.array(guesses), np.array(scores))
        return Proposal(Box.around(*face_square(landmarks_from(keypoints))), keypoints, first.score)

    def _run(self, image: Array, threshold: float) -> tuple[Floats, Floats, Floats]:
        """For each cell of the network's three grids that scores this much, what it found.

        That is a score, a width, and six points: the box's centre and then the keypoints.
        """
        below, beside = (-length % _STRIDES[-1] for length in image.shape[:2])
        padded = cv2.copyMakeBorder(_in_colour(image), 0, below, 0, beside, cv2.BORDER_CONSTANT)
        batch = cv2.cvtColor(padded, cv2.COLOR_RGB2BGR).transpose(2, 0, 1)[None]
        outputs = [output[0] for output in self._network.outputs(batch, _OUTPUTS)]
        is_face, is_object, boxes, points = (np.concatenate(outputs[n::4]) for n in range(4))
        scores = np.sqrt(is_face * is_object).ravel()
        cells = np.flatnonzero(scores >= threshold)
        grid, boxes = _grid(*padded.shape[:2])[cells], boxes[cells]
        offsets = np.concatenate([boxes[:, :2], points[cells]], axis=1).reshape(-1, 6, 2)
        widths = grid[:, 2] * np.exp((boxes[:, 2] + boxes[:, 3]) / 2)
        return scores[cells], widths, grid[:, None, 2:] * (grid[:, None, :2] + offsets)


@lru_cache(maxsize=8)
def _grid(height: int, width: int) -> Array:
    """The column, row and stride of each cell, in the order of the network's answers."""
    grids = []
    for stride in _STRIDES:
        rows, columns = np.indices((height // stride, width // stride)).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(grids)


def _fitted(pixels: Array, longest: float) -> Array:
    """With its longer side of this length."""
    return scaled(pixels, longest / max(pixels.shape[:2]), roughly=True)


def _dark_regions(whole: Box, copy: Array, face_width: float) -> list[Box]:
    """What takes in every face, this wide or wider, whose middle could be dark throughout."""
    grey, scale = grey_levels(copy), whole.width / copy.shape[1]
    side = 0.7 * face_width / scale
    window, core = (np.ones((max(round(n), 2),) * 2, np.uint8) for n in (side, side / 2))
    centres = cv2.dilate(grey, window) < _DARK
    if not centres.any():
        return []
    # A black border, or any other flat area, shows nothing.
    centres &= cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, core) > 0
    wanted = np.zeros_like(centres)
    for patch in _patches(centres):
        # With the rest of a face, and of its head.
        margin = round(face_width / scale + min(patch.width, patch.height) / 4)
        top, left = max(patch.top - margin, 0), max(patch.left - margin, 0)
        wanted[top : patch.bottom + margin, left : patch.right + margin] = True
    regions = [patch.scaled(scale).intersection(whole) for patch in _patches(wanted)]
    return regions if sum(region.area for region in regions) < whole.area else [whole]


def _patches(marks: Mask) -> list[Box]:
    outlines = cv2.findContours(marks.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]


def _in_colour(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def _merged(scores: Floats, widths: Floats, points: Floats) -> list[_Hit]:
    """One hit for each face, best first, with keypoints averaged over the cells that found it."""
    centres, keypoints = points[:, 0], points[:, 1:]
    squares = np.column_stack([centres - widths[:, None] / 2, widths, widths])
    hits = []
    for best in cv2.dnn.NMSBoxes(squares.tolist(), scores.tolist(), 0, _SAME_FACE):
        same = np.linalg.norm(centres - centres[best], axis=1) <= _SAME_PLACE * widths[best]
        agreed = _consensus(keypoints[same], scores[same])
        hits.append(_Hit(float(scores[best]), float(widths[best]), centres[best], agreed))
    return hits


def _consensus(guesses: Floats, scores: Floats) -> Floats:
    """An average in which a clearly lower score has next to no say."""
    weights = scores**8
    return (weights @ guesses.reshape(len(guesses), -1)).reshape(-1, 2) / weights.sum()
