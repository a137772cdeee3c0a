"""Everything that a stage's author needs, in one place. docs/plugins.md is the tutorial."""

from facenis.core.arrays import Floats
from facenis.core.boxes import Box
from facenis.faces.face import Face
from facenis.models.network import ModelFile, Network
from facenis.nis import Eigenspace
from facenis.stages.protocols import (
    AdjustableDetector,
    Aligner,
    Alignment,
    Corrector,
    Detector,
    Embedder,
    Matcher,
    Registrar,
)

__all__ = [
    "AdjustableDetector",
    "Aligner",
    "Alignment",
    "Box",
    "Corrector",
    "Detector",
    "Eigenspace",
    "Embedder",
    "Face",
    "Floats",
    "Matcher",
    "ModelFile",
    "Network",
    "Registrar",
]
