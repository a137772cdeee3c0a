"""What a pipeline makes of one face, and of all the faces of one person."""

from dataclasses import dataclass

from facenis.core.arrays import Floats
from facenis.nis import Eigenspace


@dataclass(frozen=True, eq=False)
class Features:
    """A corrected face, and a unit embedding, which is empty in a pipeline with no embedder."""

    corrected: Floats
    embedding: Floats
    conditions: Floats
    """How the face was seen: `measurements.conditions_of`."""


@dataclass(frozen=True, eq=False)
class Template:
    eigenspace: Eigenspace
    embedding: Floats
    photos: int
    worst_conditions: Floats
    """The highest of each of the photos' conditions."""
