"""A check for facenis that vetoes a face which looks like a print or a screen."""

from facenis_liveness.check import Liveness
from facenis_liveness.weights import install

__all__ = ["Liveness", "install"]
