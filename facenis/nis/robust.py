"""Correction by a fit to the inliers alone, which a large occluder cannot drag along."""

import numpy as np
from numpy.typing import ArrayLike

from facenis.core.arrays import Floats, Mask
from facenis.nis.correction import Correction, check_settings, residue_against
from facenis.nis.eigenspace import Eigenspace
from facenis.nis.local import blur
from facenis.nis.normalization import normalize

_SEARCH_WIDTH = 28  # the starting regions are tried on about this many pixels across
_SETTLED = 0.002  # the share of pixels that may still change sides
_DARK = 0.3  # of the average pixel; residues in darker places are taken against this


def correct_robustly(
    images: ArrayLike,
    space: Eigenspace,
    *,
    shape: tuple[int, int],
    threshold: float = 0.2,
    max_iterations: int = 10,
    known_noise: Mask | None = None,
) -> Correction:
    """Correct (..., pixels) images that were flattened from `shape`, which is (height, width).

    The eigenspace is fitted from six starting regions while the threshold tightens from twice its
    value. The best fit is then refined until its inliers settle. Outliers are judged by their
    neighbourhood, so lone noisy pixels are left alone and an occluder is replaced whole.
    `known_noise` marks pixels, in the images' shape, that are outliers however well they fit.
    """
    check_settings(threshold, max_iterations)
    normalized = normalize(images)
    if shape[0] * shape[1] != normalized.shape[-1]:
        raise ValueError(f"images of {normalized.shape[-1]} pixels cannot have the shape {shape}")
    # Scaled by its spread, each row has a coefficient of about 1, which the prior then favours.
    spreads = np.sqrt(np.where(space.variances > 0, space.variances, 1))
    rows = np.vstack([space.mean, spreads[:, None] * space.basis]).reshape(-1, *shape)
    known = np.broadcast_to(False if known_noise is None else known_noise, normalized.shape)
    results = [
        _correct_one(image, noise, rows, threshold, max_iterations)
        for image, noise in zip(
            normalized.reshape(-1, *shape), known.reshape(-1, *shape), strict=True
        )
    ]
    corrected, noise, iterations, converged = (
        np.array(part) for part in zip(*results, strict=True)
    )
    return Correction(
        normalize(corrected.reshape(normalized.shape)),
        noise.reshape(normalized.shape),
        iterations.reshape(normalized.shape[:-1]),
        converged.reshape(normalized.shape[:-1]),
    )


def _correct_one(
    image: Floats, known: Mask, rows: Floats, threshold: float, max_iterations: int
) -> tuple[Floats, Mask, int, bool]:
    step = max(image.shape[1] // _SEARCH_WIDTH, 1)
    coarse = (
        image[::step, ::step],
        known[::step, ::step],
        np.ascontiguousarray(rows[:, ::step, ::step]),
    )
    fit = np.tensordot(_best_start(*coarse, threshold), rows, 1)
    outliers, iterations, settled = known | _outliers(image, fit, threshold), 0, False
    while not settled and iterations < max_iterations:
        inliers = ~outliers & (_errors(image, fit) < 2 * threshold)
        fit = np.tensordot(_coefficients(image, rows, inliers), rows, 1)
        before, outliers = outliers, known | _outliers(image, fit, threshold)
        iterations, settled = iterations + 1, bool((before != outliers).mean() <= _SETTLED)
    return np.where(outliers, fit.clip(0), image), outliers, iterations, settled


def _best_start(image: Floats, known: Mask, rows: Floats, threshold: float) -> Floats:
    y, x = (np.indices(image.shape) + 0.5) / np.array(image.shape)[:, None, None] - 0.5
    rim = np.maximum(abs(x), abs(y)) > 0.35
    inliers = np.stack([np.ones_like(rim), rim, x < -0.1, x > 0.1, y < -0.1, y > 0.1])
    for looseness in (2, 1.6, 1.3, 1, 1):
        coefficients = np.stack([_coefficients(image, rows, region & ~known) for region in inliers])
        errors = _errors(image, np.tensordot(coefficients, rows, 1))
        inliers = errors < looseness * threshold
    # Lit pixels have the say. A black picture would otherwise fit a mostly shadowed face best.
    say = np.minimum(image / (image.mean() + 1e-30), 1.5) + 0.05
    say[known] = 0
    return np.asarray(coefficients[(np.minimum(errors, threshold) * say).sum(axis=(1, 2)).argmin()])


def _coefficients(image: Floats, rows: Floats, inliers: Mask) -> Floats:
    """Least squares over the inliers, at any gain, kept near the eigenspace's usual range."""
    flat = rows.reshape(len(rows), -1)
    seen = flat * (inliers if inliers.any() else ~inliers).ravel()
    prior = float(np.mean(flat[0] ** 2)) * np.diag([1e-6] + [1] * (len(rows) - 1))
    return np.asarray(np.linalg.solve(seen @ flat.T + prior, seen @ image.ravel()), image.dtype)


def _errors(image: Floats, fits: Floats) -> Floats:
    return abs(residue_against(image, fits, darkest=_DARK * float(image.mean()) + 1e-30))


def _outliers(image: Floats, fit: Floats, threshold: float) -> Mask:
    errors, width = _errors(image, fit), image.shape[1]
    bad, doubtful = errors >= threshold, errors >= threshold / 2
    core = blur(bad.astype(image.dtype), width / 18) > 0.55
    is_bright = image > np.maximum(fit, 1.4 * np.quantile(fit, 0.75))
    glare = is_bright & (blur(errors, width / 80) >= 2 * threshold)
    # An occluder's edges, and its parts that happen to fit, go with its core.
    fringe = doubtful & (blur(core.astype(image.dtype), width / 14) > 0.08)
    noise = (core | fringe).astype(image.dtype)
    return (blur(noise, width / 80) > 0.3) | (blur(noise, width / 14) > 0.5) | glare
