"""Recognise enrolled people in bad light.

>>> gallery = facenis.Gallery("people.db", create=True)
>>> gallery.enroll("Ana", "ana.jpg")
>>> gallery.identify("door.jpg")
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facenis.api import Gallery
    from facenis.core.boxes import Box
    from facenis.core.errors import (
        ClusterError,
        ConflictError,
        FacenisError,
        GalleryError,
        InputError,
        ModelError,
        PhotoError,
        PipelineError,
        SinkError,
        UnknownPersonError,
        VideoError,
    )
    from facenis.core.results import Candidate, Enrolment, Result, Visit
    from facenis.correction.repair import Method, correct
    from facenis.correction.training import train_canonical
    from facenis.evaluation import evaluate
    from facenis.events.webhook import Webhook
    from facenis.models.install import install_models
    from facenis.parallel.cluster import Cluster
    from facenis.pipeline.pipeline import Pipeline
    from facenis.pipeline.registry import installed_plugins
    from facenis.recognition.standalone import Comparison, Detection, compare, detect, embed

__version__ = "0.4.0"

__all__ = [
    "Box",
    "Candidate",
    "Cluster",
    "ClusterError",
    "Comparison",
    "ConflictError",
    "Detection",
    "Enrolment",
    "FacenisError",
    "Gallery",
    "GalleryError",
    "InputError",
    "Method",
    "ModelError",
    "PhotoError",
    "Pipeline",
    "PipelineError",
    "Result",
    "SinkError",
    "UnknownPersonError",
    "VideoError",
    "Visit",
    "Webhook",
    "compare",
    "correct",
    "detect",
    "embed",
    "evaluate",
    "install_models",
    "installed_plugins",
    "train_canonical",
]

# Each is imported only when needed, so that `facenis --help` starts at once.
_MODULE_OF = {
    "Box": "core.boxes",
    "Candidate": "core.results",
    "Cluster": "parallel.cluster",
    "ClusterError": "core.errors",
    "Comparison": "recognition.standalone",
    "ConflictError": "core.errors",
    "Detection": "recognition.standalone",
    "Enrolment": "core.results",
    "FacenisError": "core.errors",
    "Gallery": "api",
    "GalleryError": "core.errors",
    "InputError": "core.errors",
    "Method": "correction.repair",
    "ModelError": "core.errors",
    "PhotoError": "core.errors",
    "Pipeline": "pipeline.pipeline",
    "PipelineError": "core.errors",
    "Result": "core.results",
    "SinkError": "core.errors",
    "UnknownPersonError": "core.errors",
    "VideoError": "core.errors",
    "Visit": "core.results",
    "Webhook": "events.webhook",
    "compare": "recognition.standalone",
    "correct": "correction.repair",
    "detect": "recognition.standalone",
    "embed": "recognition.standalone",
    "evaluate": "evaluation",
    "install_models": "models.install",
    "installed_plugins": "pipeline.registry",
    "train_canonical": "correction.training",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'facenis' has no attribute '{name}'")
    return getattr(importlib.import_module(f"facenis.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
