"""Fit every number between a raw score and a name, for each bundled pipeline.

Needs `facenis models install`, and the same with `--resnet`. Give each data set as `--set` and its
protocols. `--held-out` also fits without each set in turn, for `benchmarks.accuracy`.
"""

import argparse
import json
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special

from facenis.core import bundled
from facenis.core.arrays import Floats, Mask
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.recipe import Recipe, read_recipe
from facenis.scoring.calibration import SCORES, Calibration, fuse
from facenis.scoring.comparisons import BLIND, CONDITIONS, UNALIGNED, Comparisons
from facenis.scoring.decision import is_too_close
from facenis.scoring.fitting import NORMAL_CURVE
from training.heads import HeadModel
from training.trials import Bench, Trial

PIPELINES = {
    "fused": ("sface", "nis"),
    "nis": ("nis",),
    "paper": ("paper",),
    "sface": ("sface",),
    "resnet": ("resnet", "nis"),
}
"""The channels of each. `sface` is the network alone, and `resnet` is `nis` with dlib's network."""

_FREE, _UP, _NONE = (None, None), (0, None), (0, 0)
# Which conditions each part may use, and which way. What two faces share, and more photos, can
# only make strangers more alike; a fit that found otherwise would be learning one set's people.
_OF_STRANGERS = {name: _UP if name.startswith("both_") else _FREE for name in CONDITIONS} | {
    "photos": _UP,
    "hidden": _NONE,
    "clear": _NONE,
    "unaligned": _NONE,
    "blind": _NONE,
}
_OF_THE_MARGIN = dict.fromkeys(
    [
        "clear",
        "photos",
        "both_cropped",
        "both_blurred",
        "both_fine",
        "both_shadowed",
        "both_hidden",
        "both_uneven",
    ],
    _UP,
)
_OF_A_NETWORKS_BAR = {"hidden": _UP}
_OF_A_MATCHERS_BAR = {"constant": _FREE} | dict.fromkeys(
    ["both_shadowed", "both_hidden", "both_uneven"], _UP
)

_WORST_RATE = DEFAULT_FALSE_MATCH_RATE  # in any real setting; the average is well under
# With no network beside it, a matcher's tail differs more from one set to the next.
_WORST_RATE_OF_A_MATCHER = _WORST_RATE / 2.5
_FEWEST_SEARCHES = 100  # for a setting to show such a rate
_STEEPNESS = 6  # of the smooth step that stands for passing the threshold
# Naming strangers at `_WORST_RATE` in a setting costs as much as missing this share of its people.
# The cost goes with the cube of the rate, so the fit guards the settings that need it.
_COST_OF_THE_WORST_RATE = 0.03


@dataclass(frozen=True, eq=False)
class Setting:
    trial: Trial
    pairs: Comparisons
    weight: float

    @property
    def same(self) -> Mask:
        return self.trial.same


def settings_of(sets: Sequence[Sequence[Trial]], channels: Sequence[str]) -> list[Setting]:
    """Weighted so that no set, large or with many protocols, drowns the others."""
    settings = []
    for trials in sets:
        kinds = Counter(trial.is_made_up for trial in trials)
        for trial in trials:
            weight = (min(trial.same.sum() / 100, 1) / kinds[trial.is_made_up]) ** 0.5
            settings.append(
                Setting(
                    trial, trial.comparisons(channels), weight * (0.6 if trial.is_made_up else 1)
                )
            )
    return settings


def fit(sets: Sequence[Sequence[Trial]], name: str) -> Calibration:
    channels = PIPELINES[name]
    settings, has_matcher = settings_of(sets, channels), channels[-1] in ("nis", "paper")
    bounds = _OF_STRANGERS
    if name == "paper":  # where the nearest eigenspace must win, whatever the person's photos
        bounds = {"constant": _FREE}
    fitted = [
        _fit_strangers(
            settings, channel, bounds, is_matcher=has_matcher and channel == len(channels) - 1
        )
        for channel in range(len(channels))
    ]
    means, log_spreads = map(np.array, zip(*fitted, strict=True))
    calibration = Calibration(
        means, log_spreads, 0 * means, 0 * means[0], NORMAL_CURVE, has_matcher
    )
    if name != "paper":
        calibration = _fit_fusion(settings, calibration)
    return replace(calibration, curve=NORMAL_CURVE + _least_safe_shift(settings, calibration))


def searches(setting: Setting, calibration: Calibration) -> Iterator[tuple[int, Floats, Floats]]:
    """The gallery's size, and the normalised scores with and without each probe's own person.

    First for the whole gallery, and then for a gallery of each person alone.
    """
    pairs, same = setting.pairs, setting.same
    whole = calibration.normalised(pairs, pairs)
    without = whole.copy()
    if len(rows := np.nonzero(same)[0]):
        others = np.argsort(same[rows], axis=1, kind="stable")[:, :-1, None]
        parts = (
            np.take_along_axis(part[rows], others, 1) for part in (pairs.raw, pairs.conditions)
        )
        without[rows] = calibration.normalised(pairs[rows], Comparisons(*parts))
    yield same.shape[1], whole, without
    alone = calibration.normalised(pairs, None)
    yield 1, alone, alone


def threshold(people: int) -> float:
    """As evidence, on the normal curve."""
    return float(np.interp(np.log10(people / DEFAULT_FALSE_MATCH_RATE), SCORES, NORMAL_CURVE))


def _bounds(allowed: dict[str, Any]) -> list[Any]:
    return [allowed.get(name, _NONE) for name in CONDITIONS]


def _fit_strangers(
    settings: Sequence[Setting], channel: int, allowed: dict[str, Any], *, is_matcher: bool
) -> tuple[Floats, Floats]:
    """Regress strangers' mean score, and then the logarithm of its spread, on the conditions."""
    failure = UNALIGNED if is_matcher else BLIND
    masks = [~s.same & (s.pairs.conditions[..., failure] < 0.5) for s in settings]
    steps = [
        1 + int(m.sum()) // (500 if s.trial.is_made_up else 2500)
        for s, m in zip(settings, masks, strict=True)
    ]

    def sampled(arrays: Sequence[Floats]) -> Floats:
        return np.concatenate([a[m][::n] for a, m, n in zip(arrays, masks, steps, strict=True)])

    design = sampled([s.pairs.conditions for s in settings]).astype(float)
    raw = sampled([s.pairs.raw[..., channel] for s in settings])
    weights = sampled(
        [
            np.full(m.shape, s.weight * n / max(m.sum(), 1))
            for s, m, n in zip(settings, masks, steps, strict=True)
        ]
    )
    weights, unit = weights / weights.sum(), float(raw.std())
    ridge = np.array([0] + [1e-3] * (len(CONDITIONS) - 1))

    def minimise(loss: Any) -> Floats:
        return optimize.minimize(loss, np.zeros(len(ridge)), jac=True, bounds=_bounds(allowed)).x

    def squares(x: Floats) -> tuple[float, Floats]:
        error = design @ x - raw / unit
        return weights @ error**2 / 2 + ridge @ x**2, (weights * error) @ design + 2 * ridge * x

    means = unit * minimise(squares)

    def about_each_probes_mean(setting: Setting, mask: Mask) -> Floats:
        """What is left after T-norm."""
        excess = setting.pairs.raw[..., channel] - setting.pairs.conditions @ means
        count = mask.sum(axis=1, keepdims=True).clip(2)
        level = (excess * mask).sum(axis=1, keepdims=True) / count
        return np.asarray((excess - level) * np.sqrt(count / (count - 1)))

    # Only the upper tail names strangers, so match its third moment to a normal one's.
    excess = sampled(list(map(about_each_probes_mean, settings, masks))) / unit
    moments = excess.clip(0) ** 3 / np.sqrt(2 / np.pi)

    def tails(x: Floats) -> tuple[float, Floats]:
        ratio = moments * np.exp(-3 * design @ x)
        loss = weights @ (ratio / 3 + design @ x) + 4 * ridge @ x**2
        return loss, (weights * (1 - ratio)) @ design + 8 * ridge * x

    log_spreads = minimise(tails)
    log_spreads[0] += np.log(unit)
    return means, log_spreads


def _fit_fusion(settings: Sequence[Setting], calibration: Calibration) -> Calibration:
    """The bars and the margin that miss the fewest people, and hold the rate in every setting."""
    # Group 0 is the pairs of one person. Made-up settings are small, so they share a group.
    parts, costs = [], [0.0, 1.0, 1.0]
    made_up = sum(setting.trial.is_made_up for setting in settings)
    for setting in settings:
        conditions, same = setting.pairs.conditions, setting.same
        for people, mated, unmated in searches(setting, calibration):
            needed, hit = (
                threshold(people),
                setting.weight / max(same.sum(), 1) * (0.8 if people > 1 else 0.2),
            )
            naming = people / (~same).sum() / _WORST_RATE
            if setting.trial.is_made_up:
                group, naming = 1 + (people > 1), naming / made_up
            else:
                group = len(costs)
                costs.append(float(len(same) >= _FEWEST_SEARCHES))
            near = ~same & (fuse(unmated, calibration.weights(conditions)) > needed - 1)
            for scores, rows, facts in (
                (mated, same, (needed, hit, 0)),
                (unmated, near, (needed, naming, group)),
            ):
                parts.append((scores[rows], conditions[rows], *np.tile(facts, (rows.sum(), 1)).T))
    normalised, design, thresholds, shares, groups = map(np.concatenate, zip(*parts, strict=True))
    groups, cost, channels = (
        groups.astype(int),
        _COST_OF_THE_WORST_RATE * np.array(costs),
        normalised.shape[1],
    )
    counts = calibration.weights(design)
    ridge = np.array([0] + [0.005] * (len(CONDITIONS) - 1))

    def loss(flat: Floats) -> tuple[float, Floats]:
        x = flat.reshape(channels + 1, -1)
        above = normalised - design @ x[:-1].T
        length = fuse(above, counts) + 1e-9
        passes = special.expit(_STEEPNESS * (length - design @ x[-1] - thresholds))
        rates = np.bincount(groups, shares * passes, len(cost))
        by_rate = np.array([-1, *(3 * cost * rates**2)[1:]])
        slopes = by_rate[groups] * shares * _STEEPNESS * passes * (1 - passes)
        pulls = (
            counts**2 * np.logaddexp(0, 2 * above) / 2 * special.expit(2 * above) / length[:, None]
        )
        gradient = -(np.column_stack([pulls, np.ones(len(passes))]) * slopes[:, None]).T @ design
        return cost @ rates**3 - rates[0] + np.sum(ridge * x**2), (gradient + 2 * ridge * x).ravel()

    bars: list[dict[str, Any]] = [_OF_A_NETWORKS_BAR, _OF_A_MATCHERS_BAR] if channels > 1 else [{}]
    bounds = [
        b for allowed in (*bars, _OF_THE_MARGIN | {"constant": _FREE}) for b in _bounds(allowed)
    ]
    start = np.zeros((channels + 1, len(CONDITIONS)))
    start[1:-1, 0], start[-1, 0] = 2, 0.5  # on the safe side, where the cost is not yet steep
    x = optimize.minimize(loss, start.ravel(), jac=True, bounds=bounds).x.reshape(start.shape)
    x[-1, 0] = 0  # the curve's shift takes its place
    return replace(calibration, bars=x[:-1], margin=x[-1])


def _least_safe_shift(settings: Sequence[Setting], calibration: Calibration) -> float:
    """How far the curve must move for no real setting to name too many strangers."""
    is_a_matcher = calibration.has_matcher and len(calibration.means) == 1
    shifts, rate = [], _WORST_RATE_OF_A_MATCHER if is_a_matcher else _WORST_RATE
    for setting in settings:
        if setting.trial.is_made_up or len(setting.same) < _FEWEST_SEARCHES:
            continue
        for people, _, unmated in searches(setting, calibration):
            evidence = calibration.fused(unmated, setting.pairs.conditions)
            best = evidence[~setting.same]
            if people > 1:
                second, best = np.sort(np.where(setting.same, -9, evidence))[:, -2:].T
                scores = (
                    np.interp(e, NORMAL_CURVE, SCORES) + (e - NORMAL_CURVE[-1]).clip(0)
                    for e in (best, second)
                )
                best = np.where(is_too_close(*scores), -9, best)
            shifts.append(np.sort(best)[-1 - round(rate * len(best))] - threshold(people))
    return float(max(shifts)) + 1e-3


def key_of(name: str) -> str:
    if name == "sface":
        return Pipeline("fused", match=None).calibration_key
    if name == "resnet":
        return Pipeline(
            Recipe(name, read_recipe("nis").stages | {"embed": {"stage": name}})
        ).calibration_key
    return Pipeline(name).calibration_key


def write(path: Path, sets: Sequence[Sequence[Trial]]) -> None:
    lines = [
        f' "{name}": {json.dumps(fit(sets, name).to_dict(key_of(name)))}' for name in PIPELINES
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head_model", type=Path, help="ICT-FaceKit, as .npz")
    parser.add_argument("work", type=Path, help="a folder that keeps the measurements between runs")
    parser.add_argument("--set", type=Path, nargs="+", action="append", required=True, dest="sets")
    parser.add_argument(
        "--simulated",
        type=Path,
        nargs="+",
        default=[],
        help="protocols whose probes' light is pasted on",
    )
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    bench, sets = Bench(HeadModel(arguments.head_model)), {}
    arguments.work.mkdir(exist_ok=True)
    for seed, paths in enumerate(arguments.sets, 1):
        kept = arguments.work / f"{paths[0].stem}.pickle"
        if not kept.exists():
            kept.write_bytes(pickle.dumps(list(bench.trials(paths, arguments.simulated, seed))))
        sets[kept] = pickle.loads(kept.read_bytes())
    write(bundled.CALIBRATIONS, list(sets.values()))
    for kept in sets if arguments.held_out else ():
        write(
            kept.with_suffix(".json"), [trials for other, trials in sets.items() if other != kept]
        )


if __name__ == "__main__":
    main()
