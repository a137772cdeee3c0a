"""Recognise enrolled people in bad light.

>>> gallery = facenis.Gallery("people.db", create=True)
>>> gallery.enroll("Ana", "ana.jpg")
>>> gallery.identify("door.jpg")
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facenis.api import Gallery
    from facenis.boxes import Box
    from facenis.canonical_training import train_canonical
    from facenis.cluster import Cluster
    from facenis.errors import (
        ClusterError,
        FacenisError,
        GalleryError,
        InputError,
        ModelError,
        PhotoError,
        PipelineError,
        UnknownPersonError,
        VideoError,
    )
    from facenis.evaluation import evaluate
    from facenis.models.store import install_models
    from facenis.pipeline import Pipeline
    from facenis.restoration import Method, correct
    from facenis.results import Candidate, Enrolment, Result, Visit
    from facenis.stages.registry import installed_plugins

__version__ = "0.2.0"

__all__ = [
    "Box",
    "Candidate",
    "Cluster",
    "ClusterError",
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
    "UnknownPersonError",
    "VideoError",
    "Visit",
    "correct",
    "evaluate",
    "install_models",
    "installed_plugins",
    "train_canonical",
]

# Cheapest first. Each is imported only when needed, so that `facenis --help` starts at once.
_HOMES = (
    "errors",
    "results",
    "models.store",
    "stages.registry",
    "api",
    "restoration",
    "canonical_training",
    "evaluation",
    "cluster",
)


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"facenis.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'facenis' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
