"""Everything that a stage's author needs, in one place. docs/plugins.md is the tutorial."""

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.core.errors import ModelError, SinkError, VisitRefusedError
from facenis.core.results import Visit
from facenis.faces.detections import Veto
from facenis.faces.face import Face
from facenis.io.output import write_atomically
from facenis.models.download import download_model, read_model
from facenis.models.install import models_folder
from facenis.models.network import ModelFile, Network
from facenis.nis import Eigenspace
from facenis.stages.protocols import (
    AdjustableDetector,
    Aligner,
    Alignment,
    Check,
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
    "Array",
    "Box",
    "Check",
    "ConnectedSink",
    "Corrector",
    "Detector",
    "Eigenspace",
    "Embedder",
    "Face",
    "Floats",
    "KeypointDetector",
    "Matcher",
    "ModelError",
    "ModelFile",
    "Network",
    "Proposal",
    "QualityAwareEmbedder",
    "RefiningAligner",
    "Registrar",
    "Sink",
    "SinkError",
    "TwoPassDetector",
    "Veto",
    "ViewableEmbedder",
    "ViewableMatcher",
    "Visit",
    "VisitRefusedError",
    "download_model",
    "models_folder",
    "read_model",
    "write_atomically",
]
