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
    FRAME_LANDMARKS,
    FRAME_SIZE,
    apply,
    compose,
    face_square,
    resample,
    resizing,
    scale_of,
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
    `visible` is the share of the face that the aligner could see.
    """

    crop: Array
    placement: Floats
    cropped: bool
    visible: float = 1.0

    @classmethod
    def cut(cls, pixels: Array, landmarks: Floats, *, others: Iterable[Box] = ()) -> "Face":
        """The face at these landmarks. The `others` in its margin are painted out."""
        x, y, side = face_square(landmarks)
        whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
        region = Box.around(x, y, side * _CROP_IN_BOXES).intersection(whole)
        crop = pixels[region.slices].copy()
        for other in others:
            crop[other.slices_within(region)] = cv2.mean(crop)[: 3 if crop.ndim == 3 else 1]
        own = Box.around(x, y, side).intersection(region)
        crop[own.slices_within(region)] = pixels[own.slices]
        placement = similarity(FRAME_LANDMARKS, landmarks - [region.left, region.top])
        return cls(*shrunk(crop, placement, _LARGEST_CROP / _CROP_IN_BOXES / side), False)

    @classmethod
    def from_cropped(cls, pixels: Array) -> "Face":
        """An image that is already a face, in the frame's framing at any size."""
        placement = resizing(FRAME_SIZE, (pixels.shape[1], pixels.shape[0]))
        scale = max(FRAME_SIZE) / max(min(pixels.shape[:2]), max(pixels.shape[:2]) / 1.5)
        crop, placement = shrunk(pixels, placement, scale)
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
        placement = compose(flip_crop, compose(self.placement, flip_frame))
        return replace(self, crop=cv2.flip(self.crop, 1), placement=placement)

    @property
    def eye_span(self) -> float:
        """Pixels between the outer corners of the eyes."""
        return float(np.linalg.norm(self.landmarks[3] - self.landmarks[0]))

    def aligned(self, size: tuple[int, int] = FRAME_SIZE) -> Floats:
        """The frame as grey levels in 0..255, at this (width, height)."""
        return self._sampled(self.grey, resizing(size, FRAME_SIZE), size)

    def chip(self, landmarks: Floats, size: tuple[int, int]) -> Floats:
        """RGB in 0..255, framed so that the five landmarks fall near these points."""
        chip = self._sampled(levels(self.crop), similarity(landmarks, FRAME_LANDMARKS), size)
        return chip if chip.ndim == 3 else np.dstack([chip] * 3)

    @cached_property
    def grey(self) -> Floats:
        return grey_levels(self.crop)

    @cached_property
    def level_range(self) -> tuple[float, float]:
        """The grey levels of the face's darkest quarter, and of its brightest skin."""
        thumbnail = resample(self.grey, compose(self.placement, resizing(_TINY, FRAME_SIZE)), _TINY)
        ordered = np.sort(thumbnail, axis=None)
        return float(ordered[len(ordered) // 4]), float(ordered[-len(ordered) // 50])

    def _sampled(self, image: Floats, chip_to_frame: Floats, size: tuple[int, int]) -> Floats:
        transform = compose(self.placement, chip_to_frame)
        brightest = self.level_range[1]
        if brightest < _GRAINY_LEVELS:
            # So few grey levels are mostly rounding noise until neighbours are averaged.
            sigma = scale_of(self.placement) * 4 / math.sqrt(max(brightest, 1))
            image = cv2.GaussianBlur(image, (0, 0), sigma)
        if scale_of(transform) >= 0.8:
            return resample(image, transform, size)
        # Enlarged linearly, pixel edges would pass for texture; and outside the logarithm,
        # a sharp kernel rings from the lit side into the shadow.
        log = resample(np.log1p(image), transform, size, interpolation=cv2.INTER_LANCZOS4)
        return np.asarray(np.expm1(log).clip(0, 255))


def shrunk(crop: Array, placement: Floats, scale: float) -> tuple[Array, Floats]:
    """Shrink a crop, and its placement with it, if `scale` is under 1."""
    if scale >= 1:
        return crop, placement
    before = crop.shape[1], crop.shape[0]
    after = max(round(before[0] * scale), 1), max(round(before[1] * scale), 1)
    shrunk = cv2.resize(crop, after, interpolation=cv2.INTER_AREA)
    return shrunk, compose(resizing(before, after), placement)
