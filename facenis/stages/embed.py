"""The embedder: a deep network's view of a face, which copes with pose, expression and age."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.faces.face import Face
from facenis.models import install
from facenis.models.network import Network
from facenis.nis.normalization import unit_length

CHIP_SIZE = (150, 150)
CHIP_LANDMARKS = np.array([[37.1, 46.4], [58.4, 47.9], [89.6, 47.9], [111.0, 46.3], [74.0, 87.8]])
"""Where the network saw the five landmarks in training."""

_FACE_IN_CHIP = np.s_[35:125:2, 35:115:2]
_DARKEST_QUARTILE = 0.45  # of the brightest skin, in an evenly lit face
_SHARPNESS = 6.0
_SHARE_REMOVED = 0.75


def lift_shadows(chip: Floats) -> Floats:
    """Brighten an RGB chip until it has the range of an evenly lit face; leave such a one alone."""
    dark, bright = np.quantile(chip[_FACE_IN_CHIP].mean(axis=2), [0.25, 0.98]) + 0.5
    gamma = min(1, math.log(_DARKEST_QUARTILE) / math.log(min(dark / bright, 0.99)))
    lifted = (chip / np.float32(bright)) ** np.float32(gamma) * np.float32(max(bright, 200))
    return np.asarray(lifted.clip(0, 255))


@dataclass(frozen=True)
class ResnetEmbedder:
    """dlib's face ResNet; needs `facenis models install`."""

    def __post_init__(self) -> None:
        _ = self.network  # missing weights should fail when the pipeline is built

    @property
    def fingerprint(self) -> str:
        return install.WEIGHTS_SHA256 + bundled.digest_of(bundled.CROWD)

    @cached_property
    def network(self) -> Network:
        graph = install.read_graph()
        return Network(lambda: graph)

    @cached_property
    def _crowd(self) -> tuple[Floats, Floats, Floats]:
        with np.load(bundled.CROWD) as crowd:
            return crowd["mean"], crowd["whitening"], crowd["centres"]

    def raw(self, chip: Floats) -> Floats:
        """The network's own 128 numbers for an RGB chip."""
        return np.asarray(self.network(chip.transpose(2, 0, 1)[None])[0])

    def view(self, face: Face) -> Floats:
        """The chip that the network is shown."""
        return lift_shadows(face.chip(CHIP_LANDMARKS, CHIP_SIZE))

    def embed(self, face: Face) -> Floats:
        mean, whitening, centres = self._crowd
        vector = unit_length((self.raw(self.view(face)) - mean) @ whitening)
        # Faces in a crowded part of the space, such as all dark or padded ones, are near
        # everyone. Take away what the face shares with the crowds around it.
        nearness = np.exp(_SHARPNESS * unit_length(centres) @ vector)
        return unit_length(vector - _SHARE_REMOVED * nearness @ centres / nearness.sum())
