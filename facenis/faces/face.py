"""A face, cut from its photo: what every stage after alignment works on, and a gallery keeps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.faces.geometry import (
    ARCFACE_LANDMARKS,
    ARCFACE_SIZE,
    FRAME_LANDMARKS,
    FRAME_SIZE,
    MIRRORED_KEYPOINTS,
    apply,
    arcface_placement,
    compose,
    face_square,
    resample,
    resizing,
    scale_of,
    scaled,
    similarity,
)
from facenis.io.photos import grey_levels, levels

_CROP_IN_BOXES = 1.6  # room to align again, and for a deep model's chip at any tilt
_LARGEST_CROP = 288
_GRAINY_LEVELS = 10
_TINY = (21, 24)


@dataclass(frozen=True, eq=False)
class Face:
    """Grey or RGB pixels around one face, and the transform from the frame to those pixels.

    `cropped` records that the user gave the face ready cropped, so that its margin is padding.
    `visible` is the share of the face that the aligner could see. `keypoints` are the
    detector's, in the crop, if it gave any. A face that is not `aligned_well` was placed by those
    alone, as a profile is, so its pixels do not line up with other faces'.
    """

    crop: Array
    placement: Floats
    cropped: bool
    visible: float = 1.0
    keypoints: Floats | None = None
    aligned_well: bool = True

    @classmethod
    def cut(
        cls,
        pixels: Array,
        landmarks: Floats,
        *,
        keypoints: Floats | None = None,
        others: Iterable[Box] = (),
    ) -> "Face":
        """The face at these landmarks. The `others` in its margin are painted out."""
        x, y, side = face_square(landmarks)
        whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
        region = Box.around(x, y, side * _CROP_IN_BOXES).intersection(whole)
        crop = pixels[region.slices].copy()
        if near := [other for other in others if other.overlap(region)]:
            for other in near:
                crop[other.slices_within(region)] = cv2.mean(crop)[: 3 if crop.ndim == 3 else 1]
            own = Box.around(x, y, side).intersection(region)
            crop[own.slices_within(region)] = pixels[own.slices]
        corner = np.array([region.left, region.top])
        placement = similarity(FRAME_LANDMARKS, landmarks - corner)
        face = cls(
            crop, placement, False, keypoints=None if keypoints is None else keypoints - corner
        )
        return face.shrunk(_LARGEST_CROP / _CROP_IN_BOXES / side)

    @classmethod
    def from_cropped(cls, pixels: Array) -> "Face":
        """An image that is already a face, in the frame's framing at any size."""
        placement = resizing(FRAME_SIZE, (pixels.shape[1], pixels.shape[0]))
        scale = max(FRAME_SIZE) / max(min(pixels.shape[:2]), max(pixels.shape[:2]) / 1.5)
        small = cls(pixels, placement, True).shrunk(scale)
        crop, placement = small.crop, small.placement
        down, across = (math.ceil(0.4 * length) for length in crop.shape[:2])
        padded = cv2.copyMakeBorder(crop, down, down, across, across, cv2.BORDER_REPLICATE)
        return cls(padded, placement + np.array([[0, 0, across], [0, 0, down]]), True)

    @property
    def landmarks(self) -> Floats:
        """The frame's landmarks, in the crop."""
        return apply(self.placement, FRAME_LANDMARKS)

    def mirrored(self) -> "Face":
        flip_crop = np.array([[-1, 0, self.crop.shape[1] - 1], [0, 1, 0]])
        flip_frame = np.array([[-1, 0, FRAME_LANDMARKS[[0, 3], 0].sum()], [0, 1, 0]])
        face = self._moved(cv2.flip(self.crop, 1), flip_crop)
        keypoints = None if face.keypoints is None else face.keypoints[MIRRORED_KEYPOINTS]
        return replace(face, placement=compose(face.placement, flip_frame), keypoints=keypoints)

    def shrunk(self, scale: float) -> "Face":
        """The face in a smaller crop; itself, if `scale` is 1 or more."""
        if scale >= 1:
            return self
        crop = scaled(self.crop, scale)
        return self._moved(crop, resizing(self.crop.shape[1::-1], crop.shape[1::-1]))

    def _moved(self, crop: Array, to_crop: Floats) -> "Face":
        keypoints = None if self.keypoints is None else apply(to_crop, self.keypoints)
        placement = compose(to_crop, self.placement)
        return replace(self, crop=crop, placement=placement, keypoints=keypoints)

    @property
    def eye_span(self) -> float:
        """Pixels between the outer corners of the eyes."""
        return float(np.linalg.norm(self.landmarks[3] - self.landmarks[0]))

    def aligned(self, size: tuple[int, int] = FRAME_SIZE) -> Floats:
        """The frame as grey levels in 0..255, at this (width, height)."""
        image = self._denoised(self.grey)
        transform = compose(self.placement, resizing(size, FRAME_SIZE))
        if scale_of(transform) >= 0.8:
            return resample(image, transform, size)
        # Enlarged linearly, pixel edges would pass for texture; and outside the logarithm,
        # a sharp kernel rings from the lit side into the shadow.
        log = resample(np.log1p(image), transform, size, interpolation=cv2.INTER_LANCZOS4)
        return np.asarray(np.expm1(log).clip(0, 255))

    def chip(self, landmarks: Floats, size: tuple[int, int]) -> Floats:
        """RGB in 0..255, framed so that the five landmarks fall near these points."""
        return self._in_colour(similarity(landmarks, self.landmarks), size)

    def arcface_chip(self, *, margin: float = 0) -> Floats:
        """RGB in 0..255, in ArcFace's 112×112 framing, widened by the share `margin`."""
        if self.keypoints is None:
            placement = similarity(ARCFACE_LANDMARKS, self.landmarks)
        else:
            placement = arcface_placement(self.keypoints)
        widening = cv2.getRotationMatrix2D((55.5, 55.5), 0, 1 + margin)
        return self._in_colour(compose(placement, widening), ARCFACE_SIZE)

    def _in_colour(self, chip_to_crop: Floats, size: tuple[int, int]) -> Floats:
        chip = resample(self._denoised(levels(self.crop)), chip_to_crop, size)
        return chip if chip.ndim == 3 else np.dstack([chip] * 3)

    @cached_property
    def grey(self) -> Floats:
        return grey_levels(self.crop)

    @cached_property
    def level_range(self) -> tuple[float, float]:
        """The grey levels of the face's darkest quarter, and of its brightest skin."""
        thumbnail = resample(self.grey, compose(self.placement, resizing(_TINY, FRAME_SIZE)), _TINY)
        return level_range(thumbnail)

    def _denoised(self, image: Floats) -> Floats:
        """A few grey levels are mostly rounding noise until neighbours are averaged."""
        brightest = self.level_range[1]
        if brightest >= _GRAINY_LEVELS:
            return image
        sigma = scale_of(self.placement) * 4 / math.sqrt(max(brightest, 1))
        return cv2.GaussianBlur(image, (0, 0), sigma)


def level_range(skin: Floats) -> tuple[float, float]:
    """The grey levels of the darkest quarter of a face, and of its brightest skin.

    The darkest quarter is that of the upper or the lower half, whichever is lighter, so that
    sunglasses or a black mask do not pass for a shadow.
    """
    halves = [np.sort(half, axis=None) for half in np.array_split(skin, 2)]
    ordered = np.sort(skin, axis=None)
    return float(max(half[len(half) // 4] for half in halves)), float(ordered[-len(ordered) // 50])
