"""Embedders: a deep network's view of a face, which copes with pose, expression and age."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.faces.face import Face
from facenis.models import install
from facenis.models.litert import LiteNetwork
from facenis.models.network import Network
from facenis.nis.normalization import unit_length
from facenis.stages.tone import lift_shadows

_SFACE_MARGIN = 0.05  # it recognises small and turned faces better with a little more around them
_CLEAR_LENGTH, _BLIND_LENGTH = 13, 7  # of its embedding for a good portrait, and a covered face
_SKIN_IN_SFACE_CHIP = np.s_[36:104:2, 30:82:2]

RESNET_SIZE = (150, 150)
RESNET_LANDMARKS = np.array([[37.1, 46.4], [58.4, 47.9], [89.6, 47.9], [111.0, 46.3], [74.0, 87.8]])
"""Where dlib's network saw the five landmarks in training."""

_SKIN_IN_RESNET_CHIP = np.s_[35:125:2, 35:115:2]
_SHARPNESS = 6.0
_SHARE_REMOVED = 0.75


@dataclass(frozen=True)
class SfaceEmbedder:
    """SFace (Zhong et al. 2021); needs `facenis models install`."""

    def __post_init__(self) -> None:
        install.SFACE.check_installed()

    @cached_property
    def network(self) -> LiteNetwork | Network:
        return install.SFACE.network()

    @property
    def fingerprint(self) -> str:
        return install.SFACE.sha256 + bundled.digest_of(bundled.SFACE_SPACE)

    @cached_property
    def _space(self) -> tuple[Floats, Floats]:
        with np.load(bundled.SFACE_SPACE) as space:
            return space["mean"], space["whitening"]

    def embed(self, face: Face) -> Floats:
        """About the average face, so that strangers' cosines lie about 0; of the raw length."""
        raw, (mean, whitening) = self.raw(self.view(face)), self._space
        return np.asarray(unit_length((unit_length(raw) - mean) @ whitening) * np.linalg.norm(raw))

    def weakness(self, embedding: Floats) -> float:
        length = float(np.linalg.norm(embedding))
        return min(max((_CLEAR_LENGTH - length) / (_CLEAR_LENGTH - _BLIND_LENGTH), 0), 1)

    def view(self, face: Face) -> Floats:
        return lift_shadows(face.arcface_chip(margin=_SFACE_MARGIN), _SKIN_IN_SFACE_CHIP)

    def raw(self, chip: Floats) -> Floats:
        """The network's own 128 numbers for an RGB chip."""
        return np.asarray(self.network(chip.transpose(2, 0, 1)[None])[0])


@dataclass(frozen=True)
class ResnetEmbedder:
    """dlib's face ResNet; needs `facenis models install --resnet`."""

    def __post_init__(self) -> None:
        _ = self.network  # missing weights should fail when the pipeline is built

    @property
    def fingerprint(self) -> str:
        return install.RESNET.sha256 + bundled.digest_of(bundled.CROWD)

    @cached_property
    def network(self) -> Network:
        graph = install.RESNET.read_graph()
        return Network(lambda: graph)

    @cached_property
    def _crowd(self) -> tuple[Floats, Floats, Floats]:
        with np.load(bundled.CROWD) as crowd:
            return crowd["mean"], crowd["whitening"], crowd["centres"]

    def raw(self, chip: Floats) -> Floats:
        """The network's own 128 numbers for an RGB chip."""
        return np.asarray(self.network(chip.transpose(2, 0, 1)[None])[0])

    def view(self, face: Face) -> Floats:
        return lift_shadows(face.chip(RESNET_LANDMARKS, RESNET_SIZE), _SKIN_IN_RESNET_CHIP)

    def embed(self, face: Face) -> Floats:
        mean, whitening, centres = self._crowd
        vector = unit_length((self.raw(self.view(face)) - mean) @ whitening)
        # Faces in a crowded part of the space, such as all dark or padded ones, are near
        # everyone. Take away what the face shares with the crowds around it.
        nearness = np.exp(_SHARPNESS * unit_length(centres) @ vector)
        return unit_length(vector - _SHARE_REMOVED * nearness @ centres / nearness.sum())
