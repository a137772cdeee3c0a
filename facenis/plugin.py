"""Everything that a stage's author needs, in one place. docs/plugins.md is the tutorial."""

from facenis.core.arrays import Floats
from facenis.core.boxes import Box
from facenis.core.errors import SinkError, VisitRefusedError
from facenis.core.results import Visit
from facenis.faces.face import Face
from facenis.models.network import ModelFile, Network
from facenis.nis import Eigenspace
from facenis.stages.protocols import (
    AdjustableDetector,
    Aligner,
    Alignment,
    ConnectedSink,
    Corrector,
    Detector,
    Embedder,
    KeypointDetector,
    Matcher,
    Proposal,
    QualityAwareEmbedder,
    RefiningAligner,
    Registrar,
    Sink,
    TwoPassDetector,
    ViewableEmbedder,
    ViewableMatcher,
)

__all__ = [
    "AdjustableDetector",
    "Aligner",
    "Alignment",
    "Box",
    "ConnectedSink",
    "Corrector",
    "Detector",
    "Eigenspace",
    "Embedder",
    "Face",
    "Floats",
    "KeypointDetector",
    "Matcher",
    "ModelFile",
    "Network",
    "Proposal",
    "QualityAwareEmbedder",
    "RefiningAligner",
    "Registrar",
    "Sink",
    "SinkError",
    "TwoPassDetector",
    "ViewableEmbedder",
    "ViewableMatcher",
    "Visit",
    "VisitRefusedError",
]
