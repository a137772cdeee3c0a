"""What is measured when a face is compared with a person, before any calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.faces.face import Face
from facenis.faces.features import Features, Template

CONDITIONS = (
    "cropped",
    "coarse",
    "fine",
    "uneven",
    "hidden",
    "both_uneven",
    "both_hidden",
    "photos",
)
"""What moves strangers' raw scores up or down. The first five are the face's own."""

CROPPED, COARSE, UNEVEN, HIDDEN = map(CONDITIONS.index, ("cropped", "coarse", "uneven", "hidden"))
BOTH_UNEVEN = CONDITIONS.index("both_uneven")


def conditions_of(face: Face) -> Floats:
    """Each is 0 for a whole, evenly lit face of modest size, and about 1 at its extreme."""
    dark, bright = face.level_range
    octaves = math.log2(face.eye_span / 48)
    uneven = (math.log((bright + 0.5) / (dark + 0.5)) - 0.8) / 3
    values = [face.cropped, -octaves, octaves, uneven, 1 - face.visible]
    return np.array(values, np.float32).clip(0, 1)


def is_clear(face: Features) -> bool:
    """Whole, evenly lit and not small."""
    return bool(face.conditions[UNEVEN] == 0 and face.conditions[[COARSE, HIDDEN]].max() < 0.15)


def visible_share(conditions: Floats) -> float:
    return 1 - float(conditions[HIDDEN])


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One row for each pair of a face and a person."""

    raw: Floats
    """(pairs, 2): the matcher's score, and the embeddings' cosine (0 with no embedder)."""

    conditions: Floats
    """(pairs, CONDITIONS)."""

    @classmethod
    def of(cls, matches: Floats, face: Features, templates: Sequence[Template]) -> "Comparisons":
        # Past a few dozen photos an eigenspace hardly changes.
        growth = np.log([min(template.photos, 30) for template in templates]) / math.log(30)
        own = np.tile(face.conditions, (len(matches), 1))
        shared = np.minimum(own, np.reshape([t.worst_conditions for t in templates], own.shape))
        both_hidden = ((shared[:, HIDDEN] - 0.08) / 0.12).clip(0, 1)  # sunglasses hide a quarter
        conditions = np.column_stack([own, shared[:, UNEVEN], both_hidden, growth])
        cosines = [template.embedding @ face.embedding for template in templates]
        return cls(np.column_stack([matches, cosines]).astype(float), conditions)

    @classmethod
    def joined(cls, parts: Sequence["Comparisons"]) -> "Comparisons":
        return cls(np.vstack([p.raw for p in parts]), np.vstack([p.conditions for p in parts]))

    def __getitem__(self, rows: Array) -> "Comparisons":
        return Comparisons(self.raw[rows], self.conditions[rows])

    def __len__(self) -> int:
        return len(self.raw)
