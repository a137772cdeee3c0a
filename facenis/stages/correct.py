"""Correctors: take the light out of an aligned face, with the canonical eigenspaces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facenis import nis
from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.models import canonical
from facenis.models.canonical import CanonicalModel
from facenis.models.network import ModelFile
from facenis.nis.correction import check_settings
from facenis.nis.local import blur


@dataclass(frozen=True)
class CanonicalCorrector:
    """What the built-in correctors share: the bundled canonical model, or the user's own."""

    model: ModelFile | None = None

    @property
    def size(self) -> tuple[int, int]:
        return canonical.SIZE

    @property
    def fingerprint(self) -> str:
        return bundled.digest_of(bundled.CANONICAL)

    def __post_init__(self) -> None:
        if self.model:
            _ = self.canonical  # a wrong file should fail when the pipeline is built

    @cached_property
    def canonical(self) -> CanonicalModel:
        if self.model:
            return CanonicalModel.from_bytes(self.model.content)
        return canonical.bundled_model()


@dataclass(frozen=True)
class ProjectionCorrector(CanonicalCorrector):
    """Whole-face NIS, with outliers replaced from the canonical eigenface, as in the paper."""

    dimensions: int = 45
    threshold: float = 0.5
    max_iterations: int = 10

    repairs_occlusion = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self.threshold, self.max_iterations)
        if self.dimensions < 0:
            raise ValueError(f"dimensions must be 0 or more, not {self.dimensions}")

    @cached_property
    def _space(self) -> nis.Eigenspace:
        return self.canonical.whole.truncated(self.dimensions)

    def correct(self, faces: Floats) -> Floats:
        correction = nis.correct(
            faces.reshape(len(faces), -1),
            self._space,
            threshold=self.threshold,
            max_iterations=self.max_iterations,
        )
        return correction.images.reshape(faces.shape)


@dataclass(frozen=True)
class LocalCorrector(CanonicalCorrector):
    """Local NIS, with the average face and the canonical lighting eigenspace projected out."""

    project_out: bool = True

    suits_shortlist = True
    # It projects out the user's model as well as the bundled one, never instead of it.
    options_that_keep_calibration = ("model",)

    @cached_property
    def _nuisance(self) -> Floats:
        """Orthonormal rows. They span the mean too, since a dim face holds less of it."""
        models = dict.fromkeys([canonical.bundled_model(), self.canonical])
        rows = np.vstack([np.vstack([m.lighting.basis, m.common.linear_basis()]) for m in models])
        energies, mixtures = np.linalg.eigh(rows @ rows.T)
        kept = energies > 1e-3
        return np.asarray((mixtures[:, kept] / np.sqrt(energies[kept])).T @ rows)

    def correct(self, faces: Floats) -> Floats:
        texture = nis.local_nis(faces)
        if not self.project_out:
            return texture
        flat = texture.reshape(len(faces), -1)
        nuisance = ((flat @ self._nuisance.T) @ self._nuisance).reshape(faces.shape)
        # A black or burnt-out area must stay blank: if the projection were taken from it too,
        # any two faces that are blank there would share a pattern.
        presence = np.minimum(4 * blur(np.abs(texture), 2.0), 1)
        return np.asarray(texture - presence * nuisance)
