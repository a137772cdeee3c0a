"""Everything that a stage's author needs, in one place. docs/plugins.md is the tutorial."""

from facenis.arrays import Floats
from facenis.boxes import Box
from facenis.faces import Face
from facenis.nis import Eigenspace
from facenis.stages.files import ModelFile
from facenis.stages.network import Network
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
