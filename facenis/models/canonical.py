"""The canonical eigenspaces: what all faces have in common, and what light does to them."""

import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.core.errors import InputError, ModelError
from facenis.nis import Eigenspace, local_nis, normalize
from facenis.nis.streaming import StreamingComponents

SIZE = (84, 96)
"""The (width, height) of the aligned faces that the eigenspaces describe."""

_DIMENSIONS = {"whole": 45, "shading": 9, "lighting": 60, "common": 20}
_PIXELS = SIZE[0] * SIZE[1]


@dataclass(frozen=True, eq=False)
class CanonicalModel:
    """Four eigenspaces of flattened faces."""

    whole: Eigenspace
    """Whole-face NIS over all people and lights: the paper's canonical eigenface (§4.3)."""

    shading: Eigenspace
    """Whole-face NIS of each face over its person's mean: what light multiplies a face by."""

    lighting: Eigenspace
    """Local NIS about each person's own mean: the shadow edges that local NIS leaves."""

    common: Eigenspace
    """Local NIS of people's means: the broad variation that says little of who someone is."""

    @classmethod
    def train(cls, people: Iterable[Floats]) -> "CanonicalModel":
        """Fit to (count, height, width) aligned faces of each person, in bounded memory."""
        sums = {name: StreamingComponents(_PIXELS, size) for name, size in _DIMENSIONS.items()}
        for faces in people:
            whole = normalize(faces.reshape(len(faces), -1))
            local = local_nis(faces).reshape(len(faces), -1)
            sums["whole"].add(whole)
            sums["common"].add(local.mean(axis=0, keepdims=True))
            if len(faces) > 1:
                sums["shading"].add(_gentle_shadings(whole))
                sums["lighting"].add(local - local.mean(axis=0))
        if not sums["whole"].count:
            raise InputError("no face was found to train on; for cropped faces, use --cropped")
        spaces = {name: part.eigenspace() for name, part in sums.items() if part.count}
        if "lighting" not in spaces:
            # Single photos do not show what light does to one face.
            spaces |= {"lighting": bundled_model().lighting, "shading": bundled_model().shading}
        # With more dimensions, these would span the people themselves, who could then not be told
        # apart.
        spaces["common"] = spaces["common"].truncated(sums["common"].count // 10)
        return cls(**spaces)

    def to_bytes(self) -> bytes:
        arrays = {}
        for name in _DIMENSIONS:
            space = getattr(self, name)
            arrays[f"{name}_mean"] = space.mean
            arrays[f"{name}_basis"] = space.basis.astype(np.float16)
            arrays[f"{name}_variances"] = space.variances
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "CanonicalModel":
        try:
            with np.load(io.BytesIO(content)) as arrays:
                spaces = {
                    name: Eigenspace(
                        *(arrays[f"{name}_{p}"] for p in ("mean", "basis", "variances"))
                    )
                    for name in _DIMENSIONS
                }
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ModelError(
                "its model is damaged, or not from `facenis canonical train`"
            ) from error
        if any(space.mean.size != _PIXELS for space in spaces.values()):
            raise ModelError(f"the canonical model is not of {SIZE[0]}×{SIZE[1]} faces")
        return cls(**spaces)


def _gentle_shadings(whole: Floats) -> Floats:
    """One person's faces over their mean, for the more evenly lit half of them."""
    gentlest = whole[np.argsort(whole.var(axis=1))[: max(len(whole) // 2, 2)]]
    return normalize(gentlest / (gentlest.mean(axis=0) + 0.01 / _PIXELS))


@cache
def bundled_model() -> CanonicalModel:
    return CanonicalModel.from_bytes(bundled.CANONICAL.read_bytes())
