"""L1 normalisation per neighbourhood, over which light is nearly constant."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from facenis.core.arrays import Floats
from facenis.nis.normalization import as_intensities


def local_nis(
    images: ArrayLike,
    *,
    sigma: float = 1.1,
    contrast_sigma: float = 3.0,
    offset: float = 0.5,
    flat_contrast: float = 0.004,
) -> Floats:
    """Texture in −1..1 that hardly depends on the light, for (..., height, width) images.

    Each pixel's relative residue (§3.2) is taken against the mean of a neighbourhood of `sigma`
    pixels, and divided by the residues' own size over `contrast_sigma` pixels. `offset`, in grey
    levels, keeps black finite; residues under `flat_contrast` count as noise and stay small.
    """
    intensities = as_intensities(images) + offset
    local_mean = blur(intensities, sigma)
    ratio = np.divide(intensities, local_mean, out=np.ones_like(local_mean), where=local_mean > 0)
    residue = ratio - 1
    contrast = blur(np.abs(residue), contrast_sigma)
    return np.asarray(np.tanh(1.5 * residue / (contrast + flat_contrast)))


def blur(images: Floats, sigma: float) -> Floats:
    """A Gaussian blur of (..., height, width) images, as two matrix products for a whole batch."""
    height, width = images.shape[-2:]
    down, across = (gaussian_weights(n, sigma, images.dtype.char) for n in (height, width))
    return np.asarray(down @ images @ across.T)


@lru_cache(maxsize=32)
def gaussian_weights(count: int, sigma: float, dtype: str = "f") -> Floats:
    """Row i holds the weights, summing to 1, of each of `count` places in the blur about i."""
    distances = np.subtract.outer(np.arange(count), np.arange(count)) / sigma
    # Cut off, since the far tail is subnormal in float32, which is very slow.
    weights = np.exp(-(distances**2) / 2) * (abs(distances) <= 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype)
