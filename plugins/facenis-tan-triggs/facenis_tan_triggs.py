"""Lighting correction after Tan and Triggs (2010): gamma, band-pass, contrast equalisation."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from facenis.plugin import Floats


@dataclass(frozen=True)
class TanTriggs:
    gamma: float = 0.2
    alpha: float = 0.1
    tau: float = 10.0

    size = (84, 96)

    def correct(self, faces: Floats) -> Floats:
        lifted = (faces + 0.5) ** self.gamma
        band = gaussian_filter(lifted, (0, 0.7, 0.7)) - gaussian_filter(lifted, (0, 1.4, 1.4))
        for limit in (np.inf, self.tau):
            powers = np.minimum(abs(band), limit) ** self.alpha
            band /= powers.mean(axis=(1, 2), keepdims=True) ** (1 / self.alpha) + 1e-6
        return self.tau * np.tanh(band / self.tau)
