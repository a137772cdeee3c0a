"""An affine subspace fitted by principal components (§2.4)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facenis.core.arrays import Floats
from facenis.nis.normalization import as_floats


@dataclass(frozen=True, eq=False)
class Eigenspace:
    """A mean (pixels,), orthonormal rows (dimensions, pixels), and the variance along each row.

    Methods take one flattened image or a batch, of shape (..., pixels).
    """

    mean: Floats
    basis: Floats
    variances: Floats

    def __post_init__(self) -> None:
        for name in ("mean", "basis", "variances"):
            own = as_floats(getattr(self, name)).copy()
            own.flags.writeable = False
            object.__setattr__(self, name, own)
        if self.mean.ndim != 1 or self.basis.shape != (*self.variances.shape, *self.mean.shape):
            raise ValueError(
                f"a mean {self.mean.shape}, basis {self.basis.shape} and variances "
                f"{self.variances.shape} do not make an eigenspace"
            )

    @classmethod
    def fit(cls, images: ArrayLike, *, dimensions: int | None = None) -> "Eigenspace":
        """The best-fitting eigenspace of (count, pixels) images, of at most `dimensions`.

        n images span at most n − 1 dimensions, so one image gives a mean alone.
        """
        vectors = as_floats(images)
        if vectors.ndim != 2 or not vectors.size:
            raise ValueError(f"images must have the shape (count, pixels), not {vectors.shape}")
        if not np.isfinite(vectors).all():
            raise ValueError("images must be finite")
        if dimensions is not None and dimensions < 0:
            raise ValueError(f"dimensions must be 0 or more, not {dimensions}")

        mean = vectors.mean(axis=0, dtype=np.float64)
        centred = vectors - mean
        # With centred = U·S·Vᵀ, the smaller of its two Gram matrices gives S² and U or V.
        few = len(centred) < centred.shape[1]
        energies, axes = np.linalg.eigh(centred @ centred.T if few else centred.T @ centred)
        # Below this, a direction is the rounding of the input or of the Gram matrix.
        rounding = (4 * np.finfo(vectors.dtype).eps * np.linalg.norm(vectors)) ** 2
        kept = np.flatnonzero(energies > max(rounding, 1e-10 * energies[-1]))[::-1][:dimensions]
        basis = axes[:, kept].T
        if few:
            basis = basis @ centred / np.sqrt(energies[kept, None])
        # An eigenvector's sign is arbitrary: make each one's largest element positive.
        basis = basis * np.sign(np.take_along_axis(basis, abs(basis).argmax(1)[:, None], 1))
        parts = mean, basis, energies[kept] / len(vectors)
        return cls(*(part.astype(vectors.dtype) for part in parts))

    @property
    def dimensions(self) -> int:
        return len(self.basis)

    def project(self, images: ArrayLike) -> Floats:
        """The coordinates x* = Φᵀ(x − x̄), of shape (..., dimensions)."""
        return np.asarray((as_floats(images) - self.mean) @ self.basis.T)

    def image_at(self, coordinates: ArrayLike) -> Floats:
        """The image x̄ + Φx* at these coordinates."""
        return np.asarray(self.mean + as_floats(coordinates) @ self.basis)

    def reconstruct(self, images: ArrayLike) -> Floats:
        """The nearest image that lies in the eigenspace."""
        return self.image_at(self.project(images))

    def project_out(self, images: ArrayLike) -> Floats:
        """The residual x# = x − x̄ − Φx*, which the eigenspace cannot explain."""
        return np.asarray(as_floats(images) - self.reconstruct(images))

    def truncated(self, dimensions: int) -> "Eigenspace":
        return Eigenspace(self.mean, self.basis[:dimensions], self.variances[:dimensions])

    def linear_basis(self) -> Floats:
        """Orthonormal rows that span the eigenspace and the origin: its images at any gain.

        The rows of `basis` come first, and last what the mean adds to them, if anything.
        """
        rest = self.mean - (self.basis @ self.mean) @ self.basis
        length = np.linalg.norm(rest)
        if length <= 1e-5 * np.linalg.norm(self.mean):
            return self.basis
        return np.vstack([self.basis, rest / length])

    @classmethod
    def from_linear_basis(cls, rows: ArrayLike) -> "Eigenspace":
        """Where a linear subspace meets NIS: the inverse of `linear_basis` (§2.4).

        The mean is the point nearest the origin, and the variances, which are unknown, are 0.
        """
        span = np.linalg.qr(as_floats(rows).T)[0].T
        sums = span.sum(axis=1)
        if np.linalg.norm(sums) < 1e-4:
            raise ValueError("every image of this subspace sums to 0, so it does not meet NIS")
        # The other right singular vectors of `sums` are the mixtures that sum to 0.
        basis = np.linalg.svd(sums[None])[2][1:] @ span
        return cls(sums @ span / (sums @ sums), basis, np.zeros(len(basis), span.dtype))
