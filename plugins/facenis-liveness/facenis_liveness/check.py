"""Judges a face and its surroundings with Minivision's two MiniFASNet models."""

from functools import cache, partial

import cv2
import numpy as np

from facenis.plugin import Array, Box, Floats, Network, Veto
from facenis_liveness.checkpoint import read_checkpoint
from facenis_liveness.graph import SIDE, to_onnx
from facenis_liveness.weights import MODELS, read_installed

_LIVE = 1  # of the three classes; the other two are kinds of attack
_LEAST_SURROUNDINGS = 1.5  # times the face; with less, the edge of a print is out of the picture
_LEAST_CHROMA = 1.0  # grey levels; a grey picture's channels differ by no more than its rounding


class Liveness:
    """Vetoes a face that looks like a print or a screen; needs `facenis-liveness install`.

    Parameters
    ----------
    threshold
        The probability of being live that a face must reach, from 0 to 1.
    """

    fingerprint = "".join(model.sha256 for model in MODELS)

    def __init__(self, threshold: float = 0.5) -> None:
        if not 0 < threshold < 1:
            raise ValueError(f"threshold must lie between 0 and 1, not {threshold}")
        self.threshold = threshold
        self._networks = {
            model.context: Network(partial(_graph, read_installed(model))) for model in MODELS
        }

    def check(self, pixels: Array, box: Box) -> Veto | None:
        """None if the face in this box of a whole photo looks live."""
        if min(pixels.shape[:2]) < _LEAST_SURROUNDINGS * max(box.width, box.height):
            return _cannot_judge("the face fills the picture")
        if pixels.ndim == 2 or _chroma(cut(pixels, box, 1)) < _LEAST_CHROMA:
            return _cannot_judge("the picture has no colour")
        if self.probability(pixels, box) < self.threshold:
            return Veto("the face looks like a print or a screen")
        return None

    def probability(self, pixels: Array, box: Box) -> float:
        """That the face in this box of an RGB photo is live: the mean of the two models."""
        answers = [
            network(cut(pixels, box, context).transpose(2, 0, 1)[None, ::-1])  # they take BGR
            for context, network in self._networks.items()
        ]
        return float(np.mean([answer[0, _LIVE] for answer in answers]))


def cut(pixels: Array, box: Box, context: float) -> Floats:
    """A square `context` times the box, in 0..255, shrunk and moved to stay within the photo."""
    height, width = pixels.shape[:2]
    side = min(round(context * max(box.width, box.height, 1)), height, width)
    x, y = box.centre
    left = min(max(round(x - side / 2), 0), width - side)
    top = min(max(round(y - side / 2), 0), height - side)
    # Not averaged: the models learnt from linear sampling, which keeps a screen's moiré.
    patch = cv2.resize(pixels[top : top + side, left : left + side], (SIDE, SIDE))
    return patch.astype(np.float32) / (1 if pixels.dtype == np.uint8 else 257)


def _chroma(patch: Floats) -> float:
    return float(np.ptp(patch, axis=2).mean())


def _cannot_judge(cause: str) -> Veto:
    return Veto(f"liveness cannot be judged: {cause}", could_judge=False)


@cache
def _graph(checkpoint: bytes) -> bytes:
    return to_onnx(read_checkpoint(checkpoint))
