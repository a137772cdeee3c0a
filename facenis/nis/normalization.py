"""Normalisation by the L1 norm (§2.1)."""

import numpy as np
from numpy.typing import ArrayLike

from facenis.core.arrays import Floats


def as_floats(values: ArrayLike) -> Floats:
    """float64 stays as it is; everything else becomes float32."""
    array = np.asarray(values)
    return array.astype(np.float64 if array.dtype == np.float64 else np.float32, copy=False)


def as_intensities(images: ArrayLike) -> Floats:
    intensities = as_floats(images)
    if not (np.isfinite(intensities).all() and (intensities >= 0).all()):
        raise ValueError("images must hold finite intensities of 0 or more")
    return intensities


def normalize(images: ArrayLike) -> Floats:
    """Scale flattened images, of shape (..., pixels), so that each sums to 1.

    A black image has no direction, and maps to the uniform image as any constant one does.
    """
    intensities = as_intensities(images)
    totals = intensities.sum(axis=-1, keepdims=True)
    uniform = np.full_like(intensities, 1 / intensities.shape[-1])
    return np.asarray(np.divide(intensities, totals, out=uniform, where=totals > 0))


def unit_length(vectors: Floats) -> Floats:
    """Scale (..., n) vectors to an L2 norm of 1, leaving zero vectors as they are."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0))
