"""Which pixels of an aligned face are not the face: a small network's segmentation.

It is trained by `training.occlusion`, on faces under drawn text, logos, fences, spectacles, masks
and shadows. Matching ignores these pixels, and `facenis correct` repairs them.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats, Mask
from facenis.models.litert import bundled_network
from facenis.nis import local_nis
from facenis.nis.local import blur

MARGIN = 2
"""Columns added on each side, so that the network can halve the face's width three times."""


@dataclass(frozen=True, eq=False)
class Occlusion:
    """For each pixel, the probability that it is covered or blown, and that of a cast shadow."""

    cover: Floats
    shadow: Floats

    @cached_property
    def covered(self) -> Mask:
        """The cover with its gaps closed: a logo on a mask is not skin, whatever it resembles."""
        sure = self.cover > 0.5
        return sure | (blur(sure.astype(np.float32), 3.0) > 0.5) if sure.any() else sure

    @cached_property
    def not_evidence(self) -> Mask:
        """Where any two faces would agree: on and beside a cover, and along a shadow's edge."""
        shadow = self.shadow > 0.5
        return widened(self.covered, 2) | (widened(shadow, 1) & widened(~shadow, 2))

    def inpainted(self, face: Floats) -> Floats:
        """The aligned face, at any size, with its cover smoothed over, so that it casts no halo."""
        if not self.covered.any():
            return face
        return inpainted(face, _at_size(widened(self.covered, 1), face))

    def blanked(self, corrected: Floats) -> Floats:
        """A corrected face of any size, about its mean, and 0 where it is not evidence."""
        blank = _at_size(self.not_evidence, corrected)
        level = 0 if blank.all() else corrected[~blank].mean()
        return np.where(blank, np.float32(0), corrected - level)


def find_occlusion(face: Floats) -> Occlusion:
    """Segment an aligned grey face of the size `canonical.SIZE`."""
    logits = bundled_network(bundled.OCCLUSION)(network_input(face)[None])[0, :, :, MARGIN:-MARGIN]
    return Occlusion(*(0.5 + 0.5 * np.tanh(logits / 2)))


def network_input(face: Floats) -> Floats:
    """Two channels that do not depend on the exposure: fine texture, and relative brightness."""
    log = np.log(face + np.float32(1))
    channels = local_nis(face), log - log.mean()
    return np.array(
        [cv2.copyMakeBorder(c, 0, 0, MARGIN, MARGIN, cv2.BORDER_REPLICATE) for c in channels]
    )


def widened(mask: Mask, pixels: int = 1) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def inpainted(image: Floats, holes: Mask) -> Floats:
    """A grey or RGB image whose holes continue their surroundings smoothly (push-pull filling)."""
    if not holes.any() or holes.all():
        return image
    weights = (~holes).astype(np.float32).reshape(holes.shape + (1,) * (image.ndim - 2))
    weights = np.broadcast_to(weights, image.shape)
    return _pulled((image * weights).astype(np.float32), np.ascontiguousarray(weights))


def _at_size(mask: Mask, image: Floats) -> Mask:
    return cv2.resize(mask.astype(np.float32), image.shape[1::-1]) > 0.3


def _pulled(sums: Floats, weights: Floats) -> Floats:
    """Where there is weight, the weighted mean; elsewhere, that of the image at half the size."""
    if min(sums.shape[:2]) <= 2:
        coarse = sums.sum(axis=(0, 1)) / weights.sum(axis=(0, 1))
    else:
        smaller = _pulled(cv2.pyrDown(sums), cv2.pyrDown(weights))
        coarse = cv2.pyrUp(smaller, dstsize=sums.shape[1::-1])
    trust = np.minimum(4 * weights, 1)
    return np.asarray(trust * sums / np.maximum(weights, 1e-12) + (1 - trust) * coarse, np.float32)
