"""What a pipeline makes of one face, and of all the faces of one person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facenis.core.arrays import Floats
from facenis.faces.quality import Quality
from facenis.nis import Eigenspace


@dataclass(frozen=True, eq=False)
class Features:
    corrected: Floats
    """The face with its light taken out; empty in a pipeline with no matcher."""
    embedding: Floats
    """Each embedder's vector in turn; empty in a pipeline with none."""
    quality: Quality


@dataclass(frozen=True, eq=False)
class Template:
    """One person: their eigenspace, and their photos' average embedding and quality."""

    eigenspace: Eigenspace
    embedding: Floats
    photos: int
    quality: Quality


def lined_up(faces: Sequence[Features]) -> Sequence[Features]:
    """Those whose pixels can be compared with each other, or all of them if none can."""
    return [face for face in faces if not face.quality.unaligned] or faces


def average(faces: Sequence[Features]) -> Features:
    """Several views of one person as one, with less of each view's noise."""
    if len(faces) == 1:
        return faces[0]
    quality = Quality(*np.mean([face.quality for face in faces], axis=0).tolist())
    frontal = lined_up(faces)
    return Features(
        np.mean([face.corrected for face in frontal], axis=0),
        np.mean([face.embedding for face in faces], axis=0),
        quality._replace(unaligned=frontal[0].quality.unaligned),
    )
