"""An ONNX face model with the usual 112×112 input, as the embed stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from facenis.plugin import Face, Floats, ModelFile, Network

_SIDE = 112
# These models see the eyes' centres at (38.3, 51.7) and (73.5, 51.5), and the mouth at y = 92.3.
# This is where that leaves the eye corners and the base of the nose.
_LANDMARKS = np.array([[30.1, 51.6], [45.5, 51.6], [66.3, 51.6], [81.7, 51.6], [55.9, 79.5]])


@dataclass(frozen=True)
class OnnxEmbedder:
    """The network is given (pixel − mean) / scale, with pixels in 0..255."""

    model: ModelFile
    mean: float = 127.5
    scale: float = 127.5
    channels: Literal["rgb", "bgr"] = "rgb"
    layout: Literal["nchw", "nhwc"] = "nchw"
    side: int = _SIDE

    def __post_init__(self) -> None:
        if self.scale <= 0 or not 16 <= self.side <= 1024:
            raise ValueError("scale must be above 0, and side from 16 to 1024")

    @cached_property
    def _network(self) -> Network:
        return Network(lambda: self.model.content)

    def embed(self, face: Face) -> Floats:
        chip = face.chip(_LANDMARKS * self.side / _SIDE, (self.side, self.side))
        chip = (chip[..., :: 1 if self.channels == "rgb" else -1] - self.mean) / self.scale
        return self._network(
            (chip.transpose(2, 0, 1) if self.layout == "nchw" else chip)[None]
        ).ravel()
