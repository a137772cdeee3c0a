"""How well a face was seen: its size, light, sharpness, pose and occlusion."""

import math
from enum import Enum
from typing import NamedTuple

import cv2
import numpy as np

from facenis.core.arrays import Floats
from facenis.faces.face import Face
from facenis.faces.geometry import yaw_of
from facenis.faces.occlusion import Occlusion, find_occlusion
from facenis.models import canonical
from facenis.nis.local import blur

_SPECTACLES = np.s_[8:48]  # the rows of an aligned face in which their rims lie


class Fault(Enum):
    """Why a failure to recognise a face would say nothing of who it is."""

    DARK = "the face is too dark"
    BLOWN = "the face is too over-exposed"
    SMALL = "the face is too small"
    TURNED = "the face is turned too far from the camera"
    NOISY = "the photo is too noisy"
    STRIPED = "the face is under striped shadows"
    BLURRED = "the face is too blurred"
    HIDDEN = "too little of the face is visible"
    UNCLEAR = "the face is too unclear"


class Quality(NamedTuple):
    """Each measure runs from 0, for a plain frontal face of modest size, to 1 at its extreme."""

    cropped: float = 0
    """1 if the user gave the face ready cropped, with no hair, ears or chin."""
    fine: float = 0
    """1 if it is large enough to show pores."""
    small: float = 0
    uneven: float = 0
    """Lit from one side."""
    dark: float = 0
    blurred: float = 0
    noisy: float = 0
    blown: float = 0
    """The share that is burnt out to white."""
    hidden: float = 0
    """The share that is covered, written on or burnt out."""
    marked: float = 0
    """The same, but for the band where spectacles lie."""
    shadowed: float = 0
    """Under cast shadows: 1 if they take a third of it."""
    blank: float = 0
    """The share that a matcher leaves out, which is what is hidden and its surroundings."""
    turned: float = 0
    unaligned: float = 0
    """1 if it could not be placed on the frame, so that only an embedder can judge it."""
    weak: float = 0
    """How little the embedder made of it, where the embedder can tell."""

    @property
    def is_clear(self) -> bool:
        """Whole, frontal, evenly lit and sharp."""
        return (
            max(self.small, self.uneven, self.dark, self.hidden, self.turned / 3) < 0.2
            and not self.faults
        )

    @property
    def faults(self) -> list[Fault]:
        """Causes come before what they may cause: a dark face is noisy too."""
        applies = {
            Fault.DARK: self.dark > 0.45,
            Fault.BLOWN: self.blown > 0.3,
            Fault.SMALL: self.small > 0.79,
            Fault.TURNED: self.unaligned and self.turned > 0.6,
            Fault.NOISY: self.noisy > 0.6,
            Fault.STRIPED: self.shadowed > 0.99 and self.uneven < 0.3,
            Fault.BLURRED: self.blurred > 0.8 and self.small < 0.3,  # a small one always is
            Fault.HIDDEN: self.hidden > 0.65,
            Fault.UNCLEAR: self.weak > 0.8,
        }
        return [fault for fault, does in applies.items() if does]

    @property
    def merit(self) -> float:
        """For choosing among views of one face: 0 at best, and lower for each shortcoming."""
        flaws = self.small, self.uneven, self.dark, self.blurred, self.turned, self.weak
        return -sum(flaws) - 3 * self.hidden


def quality_of(face: Face) -> Quality:
    """All that can be told of a face without embedding it."""
    aligned = face.aligned(canonical.SIZE)
    return assess(face, aligned, find_occlusion(aligned))


def assess(face: Face, aligned: Floats, occlusion: Occlusion) -> Quality:
    """`aligned` is the face at the size that its `occlusion` was found at."""
    darkest, brightest = face.level_range
    dark = _ramp(math.log(max(brightest, 0.1)), math.log(16), 0)
    # The segmentation takes black for a cover, and means nothing for a face that is off the frame.
    cover = (occlusion.cover > 0.5) * (1 - dark) * face.aligned_well
    sharpness, noise = _sharpness_and_noise(face, aligned)
    span = math.log2(face.eye_span)
    return Quality(
        cropped=float(face.cropped),
        fine=_ramp(span, math.log2(34), math.log2(96)),
        small=_ramp(span, math.log2(48), math.log2(12)),
        uneven=_ramp(math.log((brightest + 0.5) / (darkest + 0.5)), 0.8, 3.8),
        dark=dark,
        blurred=_ramp(sharpness, 0.25, 0.1),
        noisy=min(noise, 1),
        blown=float((aligned > 248).mean()),
        hidden=float(cover.mean()),
        marked=float(np.delete(cover, _SPECTACLES, axis=0).sum() / cover.size),
        shadowed=_ramp(float((occlusion.shadow > 0.5).mean()), 0, 1 / 3),
        blank=float(occlusion.not_evidence.mean()) * face.aligned_well,
        turned=0 if face.keypoints is None else _ramp(yaw_of(face.keypoints), 0.1, 0.35),
        unaligned=float(not face.aligned_well),
    )


def _sharpness_and_noise(face: Face, aligned: Floats) -> tuple[float, float]:
    """Fine detail in its weaker direction, and the crop's grain, both over the face's contrast."""
    floor = np.float32(0.05 * face.level_range[1] + 0.5)
    log = np.log(aligned + floor)
    contrast = float(np.abs(blur(log, 2.0) - blur(log, 5.0)).mean()) + 1e-6
    smooth = blur(log, 0.8)
    detail = min(float(np.abs(np.diff(smooth, 2, axis=axis)).mean()) for axis in (0, 1))
    # Second differences along both axes cancel edges and leave noise (Immerkær 1996).
    height, width = face.grey.shape
    middle = np.log(
        face.grey[height // 3 : height - height // 3, width // 3 : width - width // 3] + floor
    )
    kernel = np.array([1, -2, 1], np.float32)
    jumps = np.sort(np.abs(cv2.sepFilter2D(middle, -1, kernel, kernel)), axis=None)
    grain = float(jumps[len(jumps) // 2]) / 4  # the median; np.median would load numpy.ma
    shrinking = max(face.eye_span / 67, 1)  # to the aligned size, which averages noise away
    return detail / contrast, grain / shrinking / contrast


def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0), 1)
