"""Turns raw scores into one that says how rarely a stranger does as well.

docs/method.md explains the three steps: normalise each channel, fuse them, and read off the score.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.scoring.comparisons import BLIND, CONDITIONS, UNALIGNED, Comparisons

PRIOR_WEIGHT = 5
"""The calibration's own idea of a stranger's score counts as much as this many people's."""

SCORES = np.array([0.01, 0.1, 0.3, *np.arange(0.5, 6.6, 0.5)])
"""The scores at which a calibration's curve has a point."""

_ARRAYS = ("means", "log_spreads", "bars", "margin", "curve")


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each of the first four holds weights for the `CONDITIONS`; three, a row for each channel."""

    means: Floats
    """What a stranger's raw score is expected to be."""
    log_spreads: Floats
    """How widely it varies."""
    bars: Floats
    """How many spreads a channel must rise before it counts."""
    margin: Floats
    """What the evidence must make up for, where strangers have a heavier tail."""
    curve: Floats
    """The evidence that one stranger in 10**SCORES[i] reaches."""
    has_matcher: bool
    """Whether the last channel is a matcher's, which cannot judge an unaligned face."""

    def __post_init__(self) -> None:
        channels = len(self.means), len(CONDITIONS)
        shapes = [channels, channels, channels, channels[1:], SCORES.shape]
        arrays = [getattr(self, name) for name in _ARRAYS]
        is_sound = all(
            a.shape == s and np.isfinite(a).all() for a, s in zip(arrays, shapes, strict=True)
        )
        if not (is_sound and (np.diff(self.curve) > 0).all()):
            raise ValueError("the calibration's numbers are impossible")

    def score(self, pairs: Comparisons, cohort: Comparisons | None) -> Floats:
        """One stranger in 10**score is as like each person. Past the curve, it only ranks."""
        evidence = self.fused(self.normalised(pairs, cohort), pairs.conditions)
        beyond = evidence - evidence.clip(self.curve[0], self.curve[-1])
        return np.asarray(np.interp(evidence, self.curve, SCORES) + beyond)

    def normalised(self, pairs: Comparisons, cohort: Comparisons | None) -> Floats:
        """Each raw score, in spreads above a stranger's.

        The `cohort` is the same face against other people. If it scores high with all of them, as
        under a shared camera or lamp, that is taken out: test normalisation, or T-norm.
        """
        excess, others = self._excess(pairs), 0
        if cohort is not None and (others := max(cohort.raw.shape[-2] - 1, 0)):
            usual = self._excess(cohort)
            # The best of them may be the face's own person.
            total = usual.sum(axis=-2, keepdims=True) - usual.max(axis=-2, keepdims=True)
            excess = excess - total / (others + PRIOR_WEIGHT)
        # The fewer people there are to go by, the less sure that level is.
        doubt = math.sqrt(1 + 1 / (others + PRIOR_WEIGHT))
        return np.asarray(excess / (doubt * np.exp(pairs.conditions @ self.log_spreads.T)))

    def fused(self, normalised: Floats, conditions: Floats) -> Floats:
        above = normalised - conditions @ self.bars.T
        return np.asarray(fuse(above, self.weights(conditions)) - conditions @ self.margin)

    def weights(self, conditions: Floats) -> Floats:
        """1, but for a matcher on an unaligned face, and an embedder blind to both faces."""
        failures = [BLIND] * (len(self.means) - self.has_matcher) + [UNALIGNED] * self.has_matcher
        return np.asarray(1 - conditions[..., failures])

    def _excess(self, pairs: Comparisons) -> Floats:
        return np.asarray(pairs.raw - pairs.conditions @ self.means.T)

    def to_dict(self, key: str) -> dict[str, Any]:
        """`key` says which pipelines it is for."""
        arrays = {name: getattr(self, name).round(7).tolist() for name in _ARRAYS}
        return {"key": key, "has_matcher": self.has_matcher} | arrays

    @classmethod
    def from_dict(cls, numbers: dict[str, Any]) -> "Calibration":
        means, log_spreads, bars, margin, curve = (np.array(numbers[n], float) for n in _ARRAYS)
        return cls(means, log_spreads, bars, margin, curve, bool(numbers["has_matcher"]))


def fuse(normalised: Floats, weights: Floats | float) -> Floats:
    """The length of the channels' positive parts.

    Either may fail where another works: a turn defeats NIS, and a cover defeats a network. So a
    low score takes nothing away, a high one counts in full, and two middling ones add up.
    """
    positive = np.logaddexp(0, 2 * normalised) / 2  # smooth, so that low scores still rank
    return np.asarray(np.linalg.norm(weights * positive, axis=-1))


def bundled_calibrations() -> dict[str, dict[str, Any]]:
    return dict(json.loads(bundled.CALIBRATIONS.read_text(encoding="utf-8")))


def calibration_for(key: str, entries: Sequence[dict[str, Any] | None]) -> Calibration | None:
    """The first of these stored calibrations that was fitted for pipelines with this key."""
    return next((Calibration.from_dict(e) for e in entries if e and e.get("key") == key), None)
