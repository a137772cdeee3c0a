"""An ONNX face model with the usual 112×112 input, as the embed stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import onnx

from facenis.plugin import Face, Floats, ModelFile, Network

_SIDE = 112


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
        # Older exporters list a graph's weights among its inputs, so the picture's must be named.
        graph = onnx.load_from_string(self.model.content).graph
        weights = {tensor.name for tensor in graph.initializer}
        name = next(entry.name for entry in graph.input if entry.name not in weights)
        return Network(lambda: self.model.content, input_name=name)

    def embed(self, face: Face) -> Floats:
        chip = cv2.resize(face.arcface_chip(), (self.side, self.side))
        chip = (chip[..., :: 1 if self.channels == "rgb" else -1] - self.mean) / self.scale
        return self._network(
            (chip.transpose(2, 0, 1) if self.layout == "nchw" else chip)[None]
        ).ravel()
