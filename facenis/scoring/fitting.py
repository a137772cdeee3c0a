"""Fits a calibration to measured pairs of faces and people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from facenis.core.arrays import Floats, Mask
from facenis.scoring.calibration import Calibration, Channel, Fusion
from facenis.scoring.comparisons import CONDITIONS, CROPPED, HIDDEN, Comparisons

_LEVELS = np.array([0.3, *np.arange(1, 6.1, 0.5)])
_USUAL_THRESHOLD = 4.5
_MOST_PAIRS_OF_A_KIND = 20_000

# How far each condition may move the bar for (the matcher, the embedder), in strangers' deviations.
_FREE, _NONE, _UP = (None, None), (0, 0), (0, None)
_SLOPE_BOUNDS = {
    "cropped": (_NONE, _UP),  # the matcher never sees the padding
    "coarse": (_FREE, _FREE),
    "fine": (_FREE, _NONE),  # the network's chip is too small for fine detail
    "uneven": (_FREE, _FREE),
    "hidden": (_NONE, _NONE),
    # Two people under one lamp share its shadows, and in the same sunglasses their outline. The
    # protocols hold few such pairs, so these are fixed at what such pairs were measured to add.
    "both_uneven": ((3.5, 3.5), _UP),
    "both_hidden": ((8, 8), (2, 2)),
    # A steadier embedding brings look-alikes closer, which shows only in the far tail.
    "photos": (_UP, (0.15, None)),
}
_OF_THE_PERSON = ("both_uneven", "both_hidden", "photos")

# A small gallery is often relatives, and cannot show how alike its people are. The network, more
# than NIS, finds such people alike.
_SMALLEST_CROWD, _SMALLEST_CROWD_WITH_EMBEDDER = 40, 100


@dataclass(frozen=True, eq=False)
class Trials:
    """The pairs of one setting, and which of them are of the same person."""

    measurements: Comparisons
    same: Mask

    @property
    def strangers(self) -> Comparisons:
        return self.measurements[~self.same]

    @property
    def supported_score(self) -> float:
        """The highest score that these pairs can vouch for: the last with three pairs above it."""
        return math.log10(max(int((~self.same).sum()), 1) / 3)


def fit_calibration(
    settings: Sequence[Trials], *, has_embedder: bool, keep_order: bool = False
) -> Calibration:
    """Fit everything, so that the score holds in the worst of these settings.

    With `keep_order`, people stay in the order that the matcher gives them.
    """
    fusion = _fit_fusion(settings, has_embedder)
    if keep_order:
        slopes = np.where(np.isin(CONDITIONS, _OF_THE_PERSON), 0, fusion.match.slopes)
        fusion = replace(fusion, match=replace(fusion.match, slopes=tuple(slopes.tolist())))
    curves = [stranger_curve(fusion, trials) for trials in settings]
    supported = np.array([trials.supported_score >= _LEVELS for trials in settings])
    measured = np.where(supported, curves, -np.inf).max(axis=0)
    # A small setting says nothing of rarer events, so beyond it the curve rises at the least as
    # the largest setting's does: at half that rate where that one has data, and then in full.
    largest = int(supported.sum(axis=1).argmax())
    least_rise = np.diff(curves[largest]) * np.where(supported[largest, 1:], 0.5, 1)
    for level, rise in enumerate(least_rise, 1):
        measured[level] = max(measured[level], measured[level - 1] + rise)
    calibration = Calibration(
        fusion, tuple(measured.tolist()), tuple(_LEVELS.tolist()), _SMALLEST_CROWD
    )
    if not has_embedder:
        return calibration
    # The network sees no hair, ears or chin in a cropped face, and confuses more of them than the
    # largest setting shows. Hold them to their own settings' tails, at a usual threshold.
    tails = [
        np.interp(_USUAL_THRESHOLD, _LEVELS, curve - measured)
        for curve, trials in zip(curves, settings, strict=True)
        if trials.measurements.conditions[:, CROPPED].all()
    ]
    handicap = float(max([0, *tails]))
    return replace(
        calibration, smallest_crowd=_SMALLEST_CROWD_WITH_EMBEDDER, cropped_handicap=handicap
    )


def refit_calibration(
    trials: Trials, known: Calibration | None, *, has_embedder: bool, enough: bool
) -> Calibration:
    """Fit the curve to one user's pairs. Unless there are `enough`, it can only get stricter."""
    fusion = known.fusion if known else _standardising(trials.strangers, has_embedder)
    curve = stranger_curve(fusion, trials, caution=1.5)
    if known and not enough:
        stricter = np.maximum(np.interp(known.scores, _LEVELS, curve), known.evidences)
        return replace(known, evidences=tuple(stricter.tolist()))
    return Calibration(fusion, tuple(curve.tolist()), tuple(_LEVELS.tolist()))


def stranger_curve(fusion: Fusion, trials: Trials, *, caution: float = 1) -> Floats:
    """The evidence that strangers reach at each level, and an exponential tail past the data."""
    evidence = np.sort(fusion.evidence(trials.strangers))
    curve = np.quantile(evidence, 1 - 10 ** -np.minimum(_LEVELS, trials.supported_score))
    # An exponential tail's mean excess over any cut is its scale.
    tail = evidence[-max(min(len(evidence) // 10, 100), 5) :]
    rise = caution * math.log(10) * float(np.mean(tail[1:] - tail[0]))
    return np.asarray(curve + rise * (_LEVELS - trials.supported_score).clip(0) + 1e-6 * _LEVELS)


def _standardising(strangers: Comparisons, has_embedder: bool) -> Fusion:
    """For stages of unknown habits: count each score from two deviations above strangers' mean."""
    means, deviations = strangers.raw.mean(axis=0), strangers.raw.std(axis=0) + 1e-9
    channels = [
        Channel(
            float(mean + 2 * deviation),
            float(3 / deviation),
            tuple(float(deviation * (_SLOPE_BOUNDS[c][column][0] or 0)) for c in CONDITIONS),
        )
        for column, (mean, deviation) in enumerate(zip(means, deviations, strict=True))
    ]
    return Fusion(*channels[: 1 + has_embedder])


def _fit_fusion(settings: Sequence[Trials], has_embedder: bool) -> Fusion:
    pairs, same, weights = _balanced(settings)
    match = _level_strangers(pairs[~same], 0, weights[~same])
    if not has_embedder:
        return Fusion(match)
    seen = (1 - pairs.conditions[:, HIDDEN]) ** 2
    embed = _level_strangers(pairs[~same], 1, (weights * seen)[~same])

    def fusion_of(x: Floats) -> Fusion:
        channels = [
            replace(c, centre=float(c.centre + shift / c.gain), gain=c.gain * math.exp(stretch))
            for c, (shift, stretch) in zip((match, embed), x.reshape(2, 2), strict=True)
        ]
        return Fusion(*channels)

    def loss(x: Floats) -> float:
        # Logistic, with strangers far the likelier, as they are among a search's candidates.
        odds = fusion_of(x[1:]).evidence(pairs) + x[0]
        return float(weights @ np.where(same, np.logaddexp(0, -odds), 3000 * np.logaddexp(0, odds)))

    return fusion_of(optimize.minimize(loss, [-8, 0, 0, 0, 0], method="L-BFGS-B").x[1:])


def _balanced(settings: Sequence[Trials]) -> tuple[Comparisons, Mask, Floats]:
    """A sample of the pairs, weighted so that each setting, and each kind of pair, counts alike."""
    rng = np.random.default_rng(0)
    parts = [
        (trials, rng.permutation(np.flatnonzero(trials.same == same))[:_MOST_PAIRS_OF_A_KIND])
        for trials in settings
        for same in (False, True)
    ]
    return (
        Comparisons.joined([trials.measurements[rows] for trials, rows in parts]),
        np.concatenate([trials.same[rows] for trials, rows in parts]),
        np.concatenate([np.ones(len(rows)) / len(rows) for _, rows in parts]),
    )


def _level_strangers(strangers: Comparisons, column: int, weights: Floats) -> Channel:
    """Regress the score that one stranger in 100 reaches on the conditions."""
    raw = strangers.raw[:, column]
    spread = float(raw.std())
    design = np.column_stack([np.ones(len(raw)), strangers.conditions])
    bounds = [_FREE, *(_SLOPE_BOUNDS[condition][column] for condition in CONDITIONS)]

    def pinball(x: Floats) -> tuple[float, Floats]:
        excess = raw / spread - design @ x
        loss = weights @ (0.99 * excess + 0.1 * np.logaddexp(0, -10 * excess))
        return float(loss), -design.T @ (weights * (0.99 - special.expit(-10 * excess)))

    start = np.zeros(design.shape[1])
    start[0] = np.quantile(raw, 0.99) / spread
    fitted = optimize.minimize(pinball, start, jac=True, bounds=bounds).x
    centre, *slopes = (fitted * spread).tolist()
    return Channel(centre, 3 / spread, tuple(slopes))
