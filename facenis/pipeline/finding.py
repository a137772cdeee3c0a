"""From a photo to its faces: the detector proposes, and the aligner confirms and places."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box, non_max_suppression
from facenis.core.errors import PhotoError, PipelineError
from facenis.faces.detections import DetectedFace
from facenis.faces.face import Face
from facenis.faces.geometry import (
    FRAME_LANDMARKS,
    apply,
    face_square,
    landmarks_from,
    scaled,
    similarity,
    yaw_of,
)
from facenis.io.photos import Photo, grey_levels
from facenis.stages import protocols
from facenis.stages.protocols import Alignment, Proposal

_ALIGNER_IS_SURE = 0.8
_DETECTOR_IS_SURE = 0.6  # enough to keep a face that the aligner does not know, such as a profile
_KEYPOINTS_ARE_SURE = 0.8
_TURNED = 0.3  # yaw from which the far eye's corners are hidden
_LEAST_PROFILE = 32  # pixels; a smaller one has too few features to tell it from a blob
_MOST_FACES_OF_ROOM = 50_000  # a photo's area in smallest faces, with which a search's memory grows
_HARD_LIGHT = 4  # the brightest skin over the darkest quarter; the aligner does better beyond it
_THUMBNAIL_SIDE, _FACE_IN_THUMBNAIL = 400, 36  # pixels, for trying a photo on its other sides


@dataclass(frozen=True, eq=False)
class _Located:
    proposal: Proposal
    landmarks: Floats
    alignment: Alignment | None
    """None where the landmarks are only inferred from the detector's keypoints."""

    @cached_property
    def box(self) -> Box:
        return Box.around(*face_square(self.landmarks))

    @property
    def confidence(self) -> float:
        return self.proposal.confidence + (self.alignment.confidence if self.alignment else 0)

    def placed(self, face: Face) -> Face:
        """The face with the better of the detector's keypoints and the aligner's landmarks."""
        if self.alignment is None:
            return replace(face, aligned_well=False)
        dark, bright = face.level_range
        is_better = self.proposal.confidence >= _KEYPOINTS_ARE_SURE and bright < _HARD_LIGHT * dark
        keypoints = face.keypoints if is_better else None
        return replace(face, visible=self.alignment.visible, keypoints=keypoints)


@dataclass(frozen=True)
class FaceFinder:
    detector: protocols.Detector
    aligner: protocols.Aligner
    blaming: Callable[[str], AbstractContextManager[None]]
    """Names the stage of this kind in any error from within."""

    def find(
        self, photo: Photo, smallest_face: int | None, *, thorough: bool
    ) -> list[DetectedFace]:
        """The faces from left to right.

        A `thorough` search that finds no frontal face tries the photo on its other three sides,
        since many have lost their orientation tag, and then looks closer.
        """
        pixels, turns = photo.pixels, 0
        least = math.ceil(math.sqrt(math.prod(photo.size) / _MOST_FACES_OF_ROOM))
        if smallest_face and smallest_face < least:
            raise PhotoError(f"in a photo this large, the smallest face must be {least} px or more")
        smallest = smallest_face and smallest_face / photo.reduction
        found = self._locate(pixels, self._propose(pixels, smallest))
        if thorough and not any(face.alignment for face in found):
            if turns := self._turns_to_upright(pixels):
                pixels = np.ascontiguousarray(np.rot90(pixels, turns))
                found = self._locate(pixels, self._propose(pixels, smallest))
            if not found and smallest is None:
                found = self._locate(pixels, self._look_closer(pixels))
        back = _turning_back(turns, photo.pixels.shape)
        whole, faces = Box(0, 0, *photo.size), []
        for located in found:
            others = [other.box for other in found if other is not located]
            keypoints = located.proposal.keypoints
            face = Face.cut(pixels, located.landmarks, keypoints=keypoints, others=others)
            in_photo = apply(back, located.landmarks)
            box = Box.around(*face_square(in_photo)).scaled(photo.reduction)
            landmarks = in_photo * photo.reduction
            faces.append(DetectedFace(located.placed(face), box.intersection(whole), landmarks))
        return sorted(faces, key=lambda face: face.box.centre)

    def realign(self, face: Face) -> Face:
        """A stored face as these stages place it. One that is cropped, or not found, stays put."""
        if face.cropped:
            return face
        box = Box.around(*face_square(face.landmarks))
        proposals = []
        if isinstance(self.detector, protocols.KeypointDetector):
            proposals = self._propose(face.crop, max(box.width / 2, 16))
        near = [proposal for proposal in proposals if proposal.box.iou(box) > 0.4]
        for proposal in [*near[:1], Proposal(box)]:
            for located in self._locate(face.crop, [proposal]):
                placement = similarity(FRAME_LANDMARKS, located.landmarks)
                return located.placed(Face(face.crop, placement, False, 1.0, proposal.keypoints))
        return face

    def _propose(self, pixels: Array, smallest_face: float | None) -> list[Proposal]:
        detector = self.detector
        with self.blaming("detect"):
            if isinstance(detector, protocols.KeypointDetector):
                return list(detector.propose(pixels, smallest_face))
            if smallest_face is None:
                return list(map(Proposal, detector.detect(grey_levels(pixels))))
            if not isinstance(detector, protocols.AdjustableDetector):
                raise PipelineError("this pipeline's detector cannot be told a smallest face")
            return list(map(Proposal, detector.detect_from(grey_levels(pixels), smallest_face)))

    def _look_closer(self, pixels: Array) -> list[Proposal]:
        if not isinstance(self.detector, protocols.TwoPassDetector):
            return []
        with self.blaming("detect"):
            return list(self.detector.look_closer(pixels))

    def _locate(self, pixels: Array, proposals: list[Proposal]) -> list[_Located]:
        """The proposals that are faces, one for each."""
        if not proposals:
            return []
        grey, inside = grey_levels(pixels), Box(0, 0, pixels.shape[1], pixels.shape[0])
        with self.blaming("align"):
            found = [face for p in proposals if (face := self._confirm(grey, p))]
        found = [face for face in found if face.box.overlap(inside) > 0.3]
        found.sort(key=lambda face: -face.confidence)
        kept = non_max_suppression([face.box for face in found], by=Box.overlap, above=0.5)
        return [found[index] for index in kept]

    def _confirm(self, grey: Floats, proposal: Proposal) -> _Located | None:
        keypoints, confidence = proposal.keypoints, proposal.confidence
        alignment = self._align(grey, proposal)
        if alignment and alignment.confidence >= _ALIGNER_IS_SURE:
            return _Located(proposal, alignment.landmarks, alignment)
        if keypoints is None or confidence < _DETECTOR_IS_SURE:
            return None
        is_a_blob = proposal.box.width < _LEAST_PROFILE and yaw_of(keypoints) >= _TURNED
        return None if is_a_blob else _Located(proposal, landmarks_from(keypoints), None)

    def _align(self, grey: Floats, proposal: Proposal) -> Alignment | None:
        if proposal.keypoints is not None and proposal.confidence >= _KEYPOINTS_ARE_SURE:
            if yaw_of(proposal.keypoints) >= _TURNED:
                return None
            if isinstance(self.aligner, protocols.RefiningAligner):
                return self.aligner.refine(grey, landmarks_from(proposal.keypoints))
        return self.aligner.align(grey, proposal.box)

    def _turns_to_upright(self, pixels: Array) -> int:
        """Quarter turns, anticlockwise, that show a frontal face most surely; 0 if none does."""
        small = scaled(pixels, min(_THUMBNAIL_SIDE / max(pixels.shape[:2]), 1))
        can_be_told = isinstance(
            self.detector, protocols.KeypointDetector | protocols.AdjustableDetector
        )
        sureness = [0.0]
        for turns in (1, 2, 3):
            turned = np.ascontiguousarray(np.rot90(small, turns))
            found = self._locate(
                turned, self._propose(turned, _FACE_IN_THUMBNAIL if can_be_told else None)
            )
            sureness.append(max((face.confidence for face in found if face.alignment), default=0))
        return int(np.argmax(sureness))


def _turning_back(turns: int, shape: tuple[int, ...]) -> Floats:
    """The transform to an image of this shape, from that image turned by `np.rot90`."""
    bottom, right = shape[0] - 1, shape[1] - 1
    transforms = [
        [[1, 0, 0], [0, 1, 0]],
        [[0, -1, right], [1, 0, 0]],
        [[-1, 0, right], [0, -1, bottom]],
        [[0, 1, 0], [-1, 0, bottom]],
    ]
    return np.array(transforms[turns], float)
