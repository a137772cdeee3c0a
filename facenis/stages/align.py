"""The aligner: landmarks on the tone-mapped face, and whether it is a face at all."""

from dataclasses import dataclass

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.core.boxes import Box
from facenis.faces.geometry import (
    MIRRORED_LANDMARKS,
    apply,
    resample,
    similarity,
    typical_landmarks,
)
from facenis.models.litert import bundled_network
from facenis.stages.protocols import Alignment
from facenis.stages.tone import tone_map

CHIP_SIDE = 64
CHIP_LANDMARKS = typical_landmarks(31.5, 31.5, CHIP_SIDE / 1.35)
OFFSET_UNIT = 4
"""The network gives each landmark's offset from `CHIP_LANDMARKS`, in this many pixels."""

_HOPELESS = 0.05


@dataclass(frozen=True)
class LandmarkAligner:
    """Five landmarks from a small network trained on relit faces."""

    @property
    def fingerprint(self) -> str:
        return bundled.digest_of(bundled.LANDMARKS)

    def align(self, grey: Floats, box: Box) -> Alignment | None:
        rough = self.refine(grey, typical_landmarks(*box.centre, (box.width + box.height) / 2))
        if rough.confidence < _HOPELESS:
            return None
        return self.refine(grey, rough.landmarks)

    def refine(self, grey: Floats, guess: Floats) -> Alignment:
        """One look about these landmarks, averaged with a look at the mirror image."""
        chip_to_image = similarity(CHIP_LANDMARKS, guess)
        chip = tone_map(resample(grey, chip_to_image, (CHIP_SIDE, CHIP_SIDE)))
        output = bundled_network(bundled.LANDMARKS)(np.stack([chip, chip[:, ::-1]])[:, None])
        plain, mirrored = CHIP_LANDMARKS + OFFSET_UNIT * output[:, :10].reshape(2, 5, 2)
        unmirrored = mirrored[MIRRORED_LANDMARKS] * [-1, 1] + [CHIP_SIDE - 1, 0]
        confidence, visible = 0.5 + 0.5 * np.tanh(output[:, 10:].mean(axis=0) / 2)
        landmarks = apply(chip_to_image, (plain + unmirrored) / 2)
        return Alignment(landmarks, float(confidence), float(visible))
