"""What a pipeline makes of one face, and of all the faces of one person."""

from dataclasses import dataclass

from facenis.arrays import Floats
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
    hidden: float
    """The largest share of the face that any of the photos hides."""
