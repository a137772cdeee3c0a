"""Find and repair what an eigenspace cannot explain: shadows, glare and occluders (§3)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facenis.core.arrays import Array, Floats, Mask
from facenis.nis.eigenspace import Eigenspace
from facenis.nis.normalization import as_floats, normalize

# A reconstruction can be zero or negative; the residue divides by at least this share of the
# average pixel.
_DARKEST_RECONSTRUCTION = 0.05


@dataclass(frozen=True, eq=False)
class Correction:
    """Corrected images in NIS and the pixels replaced, each of the input's shape.

    `iterations` and `converged` hold one value for each image.
    """

    images: Floats
    noise: Mask
    iterations: Array
    converged: Mask


def relative_residue(images: ArrayLike, space: Eigenspace) -> Floats:
    """r − median(r) for (..., pixels) images in NIS (§3.2).

    Noise in one place pulls the whole projection towards it (equation 2). Taking the median away
    restores the zero level of the sound pixels.
    """
    return _shifted_residue(as_floats(images), space.reconstruct(images))


def correct(
    images: ArrayLike, space: Eigenspace, *, threshold: float = 0.5, max_iterations: int = 10
) -> Correction:
    """The paper's loop (§3.3) on (..., pixels) images: project, replace outliers, normalise.

    An image has converged once a pass finds no outlier. The paper does not prove that one will.
    """
    check_settings(threshold, max_iterations)
    current = normalize(images)
    noise = np.zeros(current.shape, bool)
    iterations = np.zeros(current.shape[:-1], int)
    for _ in range(max_iterations):
        reconstruction = space.reconstruct(current)
        outliers = abs(_shifted_residue(current, reconstruction)) >= threshold
        # Replacing a pixel by what it already is would be found again for ever.
        replacement = reconstruction.clip(0)
        outliers &= abs(replacement - current) > 1e-3 / current.shape[-1]
        unsettled = outliers.any(axis=-1)
        if not unsettled.any():
            break
        current = normalize(np.where(outliers, replacement, current))
        noise |= outliers
        iterations += unsettled
    return Correction(current, noise, iterations, np.asarray(~unsettled))


def check_settings(threshold: float, max_iterations: int) -> None:
    if not threshold > 0:
        raise ValueError(f"threshold must be above 0, not {threshold}")
    if max_iterations < 1:
        raise ValueError(f"max_iterations must be 1 or more, not {max_iterations}")


def residue_against(images: Floats, reconstruction: Floats, *, darkest: float) -> Floats:
    return np.asarray((images - reconstruction) / np.maximum(reconstruction, darkest))


def _shifted_residue(images: Floats, reconstruction: Floats) -> Floats:
    darkest = _DARKEST_RECONSTRUCTION / images.shape[-1]
    residue = residue_against(images, reconstruction, darkest=darkest)
    return np.asarray(residue - np.median(residue, axis=-1, keepdims=True))
