"""What is measured when a face is compared with a person, before any calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.faces.features import Template
from facenis.faces.quality import Quality

_BOTH = ("cropped", "fine", "uneven", "blurred", "noisy", "turned", "shadowed", "weak")
_MEAN = ("uneven", "dark", "blurred", "turned")
_SEEING, _BLIND = 0.55, 0.9  # of a weakness, or of a blank share, that both faces have

CONDITIONS = (
    "constant",
    *(f"both_{name}" for name in _BOTH),
    "both_hidden",
    *_MEAN,
    "blank",
    "hidden",
    "clear",
    "photos",
    "unaligned",
    "blind",
)
"""What is known of a pair besides its scores, each in 0..1. `both_` is what the two share."""

UNALIGNED, BLIND = CONDITIONS.index("unaligned"), CONDITIONS.index("blind")

_COLUMN = {name: column for column, name in enumerate(Quality._fields)}
_BOTH_COLUMNS, _MEAN_COLUMNS = ([_COLUMN[name] for name in names] for names in (_BOTH, _MEAN))


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One face against some people, or with more leading axes, many faces."""

    raw: Floats
    """(..., people, channels): each embedder's cosine, then the matcher's score if there is one."""

    conditions: Floats
    """(..., people, CONDITIONS)."""

    @classmethod
    def of(cls, raw: Floats, face: Quality, templates: Sequence[Template]) -> "Comparisons":
        people = np.array([t.quality for t in templates], np.float32).reshape(-1, len(face))
        photos = np.array([template.photos for template in templates], np.float32)
        return cls(raw, pair_conditions(np.array(face, np.float32), people, photos))

    def __getitem__(self, rows: Array | slice) -> "Comparisons":
        return Comparisons(self.raw[rows], self.conditions[rows])


def pair_conditions(faces: Floats, people: Floats, photos: Floats) -> Floats:
    """`CONDITIONS`, from qualities as arrays that broadcast, and each person's count of photos."""
    faces, people = faces.copy(), people.copy()
    for one in (faces, people):
        turned = one[..., _COLUMN["turned"]]
        np.maximum(turned, one[..., _COLUMN["unaligned"]], out=turned)
    both, either = np.minimum(faces, people), np.maximum(faces, people)
    shared, worse = (Quality(*np.moveaxis(pair, -1, 0)) for pair in (both, either))
    others = [
        # A matcher's score for strangers goes with the root of the share that it can use.
        1 - np.sqrt(1 - worse.blank),
        worse.hidden**2,  # a network copes with sunglasses, and not with twice as much
        (shared.fine * (1 - worse.weak) * (1 - worse.hidden) * (1 - worse.uneven)) ** 2,
        np.broadcast_to(1 - 1 / photos, both.shape[:-1]),  # how much of a photo's noise is gone
        worse.unaligned,
        # A network gives much the same answer for any two faces that it cannot make out.
        ((np.maximum(shared.weak, shared.blank) - _SEEING) / (_BLIND - _SEEING)).clip(0, 1),
    ]
    columns = [
        np.ones_like(both[..., :1]),
        (faces * people)[..., _BOTH_COLUMNS],  # as a cosine goes with what each holds of a nuisance
        np.minimum(4 * both[..., [_COLUMN["hidden"]]], 1),  # sunglasses hide a quarter
        (both + either)[..., _MEAN_COLUMNS] / 2,
        np.stack(others, axis=-1),
    ]
    return np.concatenate(columns, axis=-1)
