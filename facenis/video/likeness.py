"""Whether a face is one that was seen a moment ago."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from facenis.faces.features import Features, Template
from facenis.pipeline.pipeline import Pipeline
from facenis.scoring.decision import Policy

# In points of score.
_DOUBTFUL, _POSSIBLE, _CERTAIN = 2.0, 2.6, 4.0
_SHARED_SHADOWS = 8.0  # what two people in the same hard light can get from its shadows alone
_LOST_IN_SHADOW = 2.0  # what one person can lose when the light changes


class Grade(IntEnum):
    ANOTHER = 0
    DOUBTFUL = 1
    POSSIBLE = 2
    LIKELY = 3
    CERTAIN = 4


class Likeness(NamedTuple):
    grade: Grade
    score: float


def likenesses(
    pipeline: Pipeline, policy: Policy, face: Features, among: Sequence[Template]
) -> dict[Template, Likeness]:
    if not among:
        return {}
    scores = policy.scores(pipeline.compare(face, among), None)
    uneven = np.array([template.quality.uneven for template in among])
    both, either = np.minimum(face.quality.uneven, uneven), np.maximum(face.quality.uneven, uneven)
    proofs = scores - _SHARED_SHADOWS * np.minimum(3 * both, 1)
    excuses = _LOST_IN_SHADOW * np.minimum(3 * either, 1)
    # In hard light, hardly any score proves that two faces differ.
    readings = np.column_stack([scores + 1.5 * excuses, scores + excuses, proofs + excuses, proofs])
    grades = map(Grade, (readings >= [_DOUBTFUL, _POSSIBLE, _CERTAIN, _CERTAIN]).sum(axis=1))
    return dict(zip(among, map(Likeness, grades, scores.tolist()), strict=True))
