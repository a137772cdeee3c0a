"""Fits a calibration to one gallery's own pairs of different people.

Such pairs show how high strangers score in the conditions that they were taken in, and no others.
So what a condition does to a score is always taken from the bundled calibration, and a pipeline
that has one of its own can only be made stricter.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from facenis.core.arrays import Floats
from facenis.scoring.calibration import SCORES, Calibration, bundled_calibrations
from facenis.scoring.comparisons import Comparisons

NORMAL_CURVE = np.array([-NormalDist().inv_cdf(10**-score) for score in SCORES])
"""The curve of evidence that is normally distributed."""

FEWEST_PEOPLE_UNASKED = 20
"""From this many, their pairs show strangers' spread well enough to calibrate a new pipeline."""

_TAIL = 1.5  # the score from which strangers come near any threshold
_PAIRS_BEYOND = 5  # a quantile is believed if this many pairs lie above it


def fit_calibration(
    searches: Sequence[Comparisons], known: Calibration | None, *, has_matcher: bool
) -> Calibration:
    """Each of `searches` is one face against people who are all someone else."""
    base = known or _standardised(searches, has_matcher)
    evidence = [base.fused(base.normalised(pairs, pairs), pairs.conditions) for pairs in searches]
    curve = stranger_curve(np.concatenate(evidence), extrapolate=known is None)
    # A bundled curve may have to rise where the pairs end, and then it rises as much beyond.
    rise = np.maximum.accumulate(curve - base.curve).clip(0)
    return replace(base, curve=base.curve + rise)


def stranger_curve(evidence: Floats, *, extrapolate: bool) -> Floats:
    """The evidence that strangers reach at each of `SCORES`.

    Past what so many pairs can show, it goes on as an exponential tail does. Without
    `extrapolate`, only the part of the tail that they do show is given, and the rest is -inf.
    """
    supported = math.log10(len(evidence) / _PAIRS_BEYOND)
    curve = np.quantile(evidence, 1 - 10 ** -SCORES.clip(max=supported))
    if not extrapolate:
        return np.where((SCORES >= _TAIL) & (supported >= SCORES), curve, -np.inf)
    # An exponential tail's mean excess over any cut is its scale.
    tail = np.sort(evidence)[-int(np.clip(len(evidence) // 10, _PAIRS_BEYOND, 100)) :]
    rise = math.log(10) * float(np.mean(tail[1:] - tail[0]))
    return np.asarray(curve + rise * (SCORES - supported).clip(0))


def _standardised(searches: Sequence[Comparisons], has_matcher: bool) -> Calibration:
    """For stages of unknown habits: the bundled `fused` calibration, on their scale of scores."""
    fused = Calibration.from_dict(bundled_calibrations()["fused"])
    raw = np.concatenate([pairs.raw for pairs in searches])
    conditions = np.concatenate([pairs.conditions for pairs in searches])
    like = [0] * (raw.shape[1] - has_matcher) + [-1] * has_matcher  # the network's row, or NIS's
    means, log_spreads = fused.means[like], fused.log_spreads[like]
    scale = (raw.std(axis=0) + 1e-9) / np.exp(conditions @ log_spreads.T).mean(axis=0)
    means *= scale[:, None]
    means[:, 0] += (raw - conditions @ means.T).mean(axis=0)
    log_spreads[:, 0] += np.log(scale)
    # Alone, a matcher has no network to defer to.
    bars = fused.bars[like] * (len(like) > 1)
    return Calibration(means, log_spreads, bars, fused.margin, NORMAL_CURVE, has_matcher)
