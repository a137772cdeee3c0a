"""YuNet (Shiqi Yu), which finds turned and small faces, beside the detector for the dark."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box, non_max_suppression
from facenis.faces.geometry import (
    ARCFACE_KEYPOINTS,
    MIRRORED_KEYPOINTS,
    apply,
    face_square,
    invert,
    landmarks_from,
    resample,
    resized,
    resizing,
    similarity,
)
from facenis.io.photos import grey_levels, levels
from facenis.models import install
from facenis.models.network import ModelFile, Network
from facenis.stages.detect import CnnDetector, check_options, default_smallest_face, least_face
from facenis.stages.protocols import Proposal
from facenis.stages.tone import lift_shadows

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{name}_{stride}" for stride in _STRIDES for name in ("cls", "obj", "bbox", "kps")]
_SMALLEST_SEEN = 16  # pixels; the photo is shrunk until the smallest face wanted is this wide
_LARGEST_SEEN = 320  # wider faces are lost, so a photo that could hold one is searched small too
_CLOSER_SIDE = 640
_SIZE_TOLERANCE = 0.8

# The second look is at a crop in which the face is upright, and of the size that YuNet knows best.
_CROP_SIZE = (96, 96)
_CROP_KEYPOINTS = (ARCFACE_KEYPOINTS - [56, 66]) * 0.64 + 47.5
_SKIN_IN_CROP = np.s_[30:72:2, 32:64:2]
_SURE = 0.85  # under this, the dark detector may have the better box


class _Hit(NamedTuple):
    score: float
    box: Box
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
        _ = self._network  # missing weights should fail when the pipeline is built

    @property
    def fingerprint(self) -> str:
        return install.YUNET.sha256 + self._in_the_dark.fingerprint

    @cached_property
    def _network(self) -> Network:
        graph = self.model.content if self.model else install.YUNET.read_graph()
        return Network(lambda: graph)

    @cached_property
    def _in_the_dark(self) -> CnnDetector:
        return CnnDetector()

    def detect(self, grey: Floats) -> list[Box]:
        return [proposal.box for proposal in self.propose(grey.round().astype(np.uint8), None)]

    def propose(self, pixels: Array, smallest_face: float | None) -> list[Proposal]:
        smallest_face = smallest_face or self.smallest_face
        side = max(pixels.shape[:2])
        smallest = smallest_face or least_face(pixels.shape)
        longest = max(side * _SMALLEST_SEEN / smallest, min(side, _LARGEST_SEEN))
        hits = self._search(pixels, min(longest, self.longest_side or longest))
        proposals = self._refined(pixels, hits, smallest)
        sure = [proposal.box for proposal in proposals if proposal.confidence >= _SURE]
        dark = self._in_the_dark.detect_from(
            grey_levels(pixels), smallest_face or default_smallest_face(pixels.shape)
        )
        return proposals + [Proposal(box) for box in dark if all(box.iou(s) < 0.4 for s in sure)]

    def look_closer(self, pixels: Array) -> list[Proposal]:
        """Larger, a face under striped shadows or seen from below scores higher."""
        if self.longest_side or self.smallest_face:
            return []
        hits = self._search(pixels, min(2 * max(pixels.shape[:2]), _CLOSER_SIDE))
        return self._refined(pixels, hits, least_face(pixels.shape))

    def _search(self, pixels: Array, longest: float) -> list[_Hit]:
        """With the photo's longer side scaled to `longest`."""
        height, width = pixels.shape[:2]
        side = max(height, width)
        hits, image = [], pixels
        for length in [longest, *([_LARGEST_SEEN / 2] if longest > 1.5 * _LARGEST_SEEN else [])]:
            size = max(round(width * length / side), 1), max(round(height * length / side), 1)
            image = resized(image, size)
            to_photo = resizing(size, (width, height))
            hits += [
                _Hit(hit.score, hit.box.scaled(side / length), apply(to_photo, hit.keypoints))
                for hit in self._run(_in_colour(levels(image)), self.threshold)
            ]
        return _merged(hits)

    def _refined(self, pixels: Array, hits: list[_Hit], smallest_face: float) -> list[Proposal]:
        """What is well under the size that was asked for is more often a speck than a face."""
        wanted = [hit for hit in hits if hit.box.width >= _SIZE_TOLERANCE * smallest_face]
        return [self._second_look(pixels, hit) for hit in wanted]

    def _second_look(self, pixels: Array, first: _Hit) -> Proposal:
        """Steadier keypoints: averaged with those from a crop and from its mirror image."""
        to_photo = invert(similarity(first.keypoints, _CROP_KEYPOINTS))
        crop = _in_colour(levels(resample(pixels, to_photo, _CROP_SIZE)))
        crop = lift_shadows(crop, _SKIN_IN_CROP)
        middle = Box.around(*face_square(landmarks_from(_CROP_KEYPOINTS)))
        scores, guesses = [first.score], [first.keypoints]
        for is_mirrored in (False, True):
            hits = _merged(self._run(crop[:, ::-1] if is_mirrored else crop, 0.3))
            if hit := next((hit for hit in hits if hit.box.iou(middle) > 0.25), None):
                unmirrored = hit.keypoints[MIRRORED_KEYPOINTS] * [-1, 1] + [_CROP_SIZE[0] - 1, 0]
                scores.append(hit.score)
                guesses.append(apply(to_photo, unmirrored if is_mirrored else hit.keypoints))
        keypoints = _consensus(guesses, scores)
        return Proposal(Box.around(*face_square(landmarks_from(keypoints))), keypoints, first.score)

    def _run(self, image: Floats, threshold: float) -> list[_Hit]:
        """Every cell of the network's three grids that scores this much, for an RGB image."""
        height, width = (math.ceil(n / _STRIDES[-1]) * _STRIDES[-1] for n in image.shape[:2])
        batch = np.zeros((1, 3, height, width), np.float32)
        batch[0, :, : image.shape[0], : image.shape[1]] = image.transpose(2, 0, 1)[::-1]  # BGR
        outputs, hits = self._network.outputs(batch, _OUTPUTS), []
        for level, stride in enumerate(_STRIDES):
            is_face, is_object, boxes, points = (o[0] for o in outputs[4 * level : 4 * level + 4])
            scores = np.sqrt(is_face * is_object).ravel()
            for cell in np.flatnonzero(scores >= threshold).tolist():
                corner = np.array(divmod(cell, width // stride)[::-1])
                x, y = ((corner + boxes[cell, :2]) * stride).tolist()
                box = Box.around(x, y, stride * math.exp(boxes[cell, 2:].mean()))
                keypoints = (corner + points[cell].reshape(5, 2)) * stride
                hits.append(_Hit(float(scores[cell]), box, keypoints))
        return hits


def _in_colour(image: Floats) -> Floats:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def _merged(hits: list[_Hit]) -> list[_Hit]:
    """One hit for each face, best first, with keypoints averaged over the good hits on it."""
    hits = sorted(hits, key=lambda hit: -hit.score)
    merged = []
    for index in non_max_suppression([hit.box for hit in hits], by=Box.iou, above=0.3):
        same = [hit for hit in hits if hit.box.iou(hits[index].box) > 0.5]
        keypoints = _consensus([hit.keypoints for hit in same], [hit.score for hit in same])
        merged.append(hits[index]._replace(keypoints=keypoints))
    return merged


def _consensus(guesses: list[Floats], scores: list[float]) -> Floats:
    """An average in which a clearly lower score has next to no say."""
    return np.asarray(np.average(guesses, axis=0, weights=np.power(scores, 8)))
