"""Principal components of more images than fit in memory."""

import numpy as np

from facenis.core.arrays import Floats
from facenis.nis.eigenspace import Eigenspace


class StreamingComponents:
    """Keeps the strongest directions seen so far as a few rows, and folds new images into them."""

    def __init__(self, pixels: int, dimensions: int) -> None:
        self.count = 0
        self._dimensions = dimensions
        # Spare rows let a direction that is weak at first grow into the result.
        self._kept = 3 * dimensions + 20
        self._total = np.zeros(pixels)
        self._rows: list[Floats] = []

    def add(self, images: Floats) -> None:
        """Take in a (count, pixels) batch."""
        mean = images.mean(axis=0, dtype=np.float64)
        # Pooled scatter is each part's own, plus a term for the gap between their means.
        weight = np.sqrt(self.count * len(images) / (self.count + len(images)))
        gap = weight * (mean - self._total / max(self.count, 1))
        self._rows.append(np.vstack([images - mean, gap]).astype(np.float32))
        self._total += mean * len(images)
        self.count += len(images)
        if sum(map(len, self._rows)) > 3 * self._kept:
            self._compress()

    def eigenspace(self) -> Eigenspace:
        self._compress()
        # Rows together with their negatives have a mean of 0 and the same directions.
        rows = self._rows[0]
        fitted = Eigenspace.fit(np.vstack([rows, -rows]), dimensions=self._dimensions)
        mean = (self._total / self.count).astype(np.float32)
        return Eigenspace(mean, fitted.basis, fitted.variances * len(rows) / self.count)

    def _compress(self) -> None:
        rows = np.vstack(self._rows)
        strongest = np.linalg.eigh(rows @ rows.T)[1][:, -self._kept :]
        self._rows = [strongest.T @ rows]
