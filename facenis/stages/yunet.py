"""YuNet (Shiqi Yu), which finds turned and small faces, beside the detector for the dark."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats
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
    similarity,
    yaw_of,
)
from facenis.io.photos import grey_levels, levels
from facenis.models import install
from facenis.models.ncnn_network import NcnnNetwork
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
        _ = self._network  # missing weights should fail when the pipeline is built

    @property
    def fingerprint(self) -> str:
        return install.YUNET.sha256 + self._in_the_dark.fingerprint

    @cached_property
    def _network(self) -> Network | NcnnNetwork:
        if model := self.model:
            return Network(lambda: model.content)
        return NcnnNetwork(install.YUNET.read_translation())

    @cached_property
    def _in_the_dark(self) -> CnnDetector:
        return CnnDetector()

    def detect(self, grey: Floats) -> list[Box]:
        return [proposal.box for proposal in self.propose(grey.round().astype(np.uint8), None)]

    def propose(self, pixels: Array, smallest_face: float | None) -> list[Proposal]:
        asked, side = smallest_face or self.smallest_face, max(pixels.shape[:2])
        smallest = asked or least_face(pixels.shape)
        longest = max(side * _SMALLEST_SEEN / smallest, min(side, _LARGEST_SEEN))
        small = _scaled(pixels, min(longest, self.longest_side or longest))
        proposals = self._refined(pixels, self._search(small, pixels), smallest)
        sure = [proposal.box for proposal in proposals if proposal.confidence >= _SURE]
        # The other detector takes longer than YuNet, and adds nothing where the light is good.
        in_the_dark = asked or default_smallest_face(pixels.shape)
        if sure and not _has_dark_patch(small, in_the_dark * max(small.shape[:2]) / side):
            return proposals
        dark = self._in_the_dark.detect_from(grey_levels(pixels), in_the_dark)
        return proposals + [Proposal(box) for box in dark if all(box.iou(s) < 0.4 for s in sure)]

    def look_closer(self, pixels: Array) -> list[Proposal]:
        """Larger, a face under striped shadows or seen from below scores higher."""
        if self.longest_side or self.smallest_face:
            return []
        side, smallest = max(pixels.shape[:2]), least_face(pixels.shape)
        longest = max(2 * side * _SMALLEST_SEEN / smallest, min(2 * side, 2 * _LARGEST_SEEN))
        return self._refined(pixels, self._search(_scaled(pixels, longest), pixels), smallest)

    def _search(self, scaled: Array, pixels: Array) -> list[_Hit]:
        """The faces in a `scaled` copy of the photo, in the photo's own pixels."""
        is_large = max(scaled.shape[:2]) > 1.5 * _LARGEST_SEEN
        cells = []
        for image in [scaled, *([_scaled(scaled, _LARGEST_SEEN / 2)] if is_large else [])]:
            scores, widths, points = self._run(levels(image), self.threshold)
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

    def _run(self, image: Floats, threshold: float) -> tuple[Floats, Floats, Floats]:
        """For each cell of the network's three grids that scores this much, what it found.

        That is a score, a width, and six points: the box's centre and then the keypoints.
        """
        height, width = (math.ceil(n / _STRIDES[-1]) * _STRIDES[-1] for n in image.shape[:2])
        batch = np.zeros((1, 3, height, width), np.float32)
        blue_first = _in_colour(image).transpose(2, 0, 1)[::-1]
        batch[0, :, : image.shape[0], : image.shape[1]] = blue_first
        outputs, found = self._network.outputs(batch, _OUTPUTS), []
        for level, stride in enumerate(_STRIDES):
            is_face, is_object, boxes, points = (o[0] for o in outputs[4 * level : 4 * level + 4])
            scores = np.sqrt(is_face * is_object).ravel()
            cells = np.flatnonzero(scores >= threshold)
            corners = np.stack(np.divmod(cells, width // stride)[::-1], axis=1)
            offsets = np.hstack([boxes[cells, :2], points[cells]]).reshape(-1, 6, 2)
            widths = stride * np.exp((boxes[cells, 2] + boxes[cells, 3]) / 2)
            found.append((scores[cells], widths, stride * (corners[:, None] + offsets)))
        scores, widths, places = map(np.concatenate, zip(*found, strict=True))
        return scores, widths, places


def _scaled(pixels: Array, longest: float) -> Array:
    """With its longer side of this length. Halving is far quicker than other averaging."""
    scale = longest / max(pixels.shape[:2])
    size = max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1)
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return cv2.resize(pixels, size)


def _has_dark_patch(pixels: Array, face_width: float) -> bool:
    """Whether the middle of a face of this width would fit anywhere that is dark throughout."""
    window = np.ones((max(round(0.7 * face_width), 1),) * 2, np.uint8)
    return bool(cv2.dilate(grey_levels(pixels), window).min() < _DARK)


def _in_colour(image: Floats) -> Floats:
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
    return np.asarray(np.tensordot(weights / weights.sum(), guesses, 1))
