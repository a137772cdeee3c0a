"""Rates with confidence intervals, and the CMC and DET curves. A face not found is a miss."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from facenis.core.arrays import Floats
from facenis.evaluation.run import Evaluation, Outcome

OVERALL = "all"
MEASURES = {
    "found": "found",
    "rank_1": "rank-1",
    "named_rightly": "named rightly",
    "named_wrongly": "named wrongly",
    "strangers_named": "strangers named",
    "fnir_at_fpir_10": "FNIR at FPIR 10%",
    "fnir_at_fpir_1": "FNIR at FPIR 1%",
}

_Z_95 = 1.959964


@dataclass(frozen=True)
class Rate:
    """`count` of `total`, with a 95% interval, all as shares of 1."""

    value: float
    low: float
    high: float
    count: int
    total: int

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.1f}–{100 * self.high:.1f})"


@dataclass(frozen=True)
class Summary:
    """One pipeline on one group. A measure is None where there are too few probes for it."""

    pipeline: str
    group: str
    probes: int
    rates: dict[str, Rate | None]

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        rates = fields.pop("rates")
        return fields | rates


def rate(outcomes: Sequence[Outcome], holds: Callable[[Outcome], bool]) -> Rate | None:
    """Wilson's interval, widened where outcomes go together by person, as photos of one do."""
    if not outcomes:
        return None
    totals = Counter(outcome.shot.person for outcome in outcomes)
    counts = Counter(outcome.shot.person for outcome in outcomes if holds(outcome))
    value, size = counts.total() / len(outcomes), float(len(outcomes))
    variance = sum((counts[p] - value * total) ** 2 for p, total in totals.items()) / size**2
    if variance > 0:
        size = min(size, value * (1 - value) / variance * (1 - 1 / len(totals)))
    spread = _Z_95**2 / size
    centre = (value + spread / 2) / (1 + spread)
    half = math.sqrt(spread * value * (1 - value) + spread**2 / 4) / (1 + spread)
    low, high = max(min(centre - half, value), 0), min(max(centre + half, value), 1)
    return Rate(value, low, high, counts.total(), len(outcomes))


def summarize(evaluation: Evaluation) -> list[Summary]:
    """Overall first, then each group if there are several."""
    outcomes = evaluation.outcomes
    groups = sorted({outcome.shot.group for outcome in outcomes})
    parts = [(OVERALL, outcomes)]
    if len(groups) > 1:
        parts += [(g or "(none)", [o for o in outcomes if o.shot.group == g]) for g in groups]
    # One threshold serves every group, as it would in use.
    thresholds = {percent: _threshold_at(outcomes, percent / 100) for percent in (10, 1)}
    return [
        Summary(evaluation.pipeline.name, group, len(part), _rates(part, thresholds))
        for group, part in parts
    ]


def cmc_curve(evaluation: Evaluation, ranks: int = 20) -> tuple[Floats, Floats]:
    """The share of enrolled people's probes that have the right person within each rank."""
    found = np.array([o.rank or np.inf for o in evaluation.outcomes if not o.is_stranger])
    within = np.arange(1.0, min(ranks, len(evaluation.people)) + 1 if len(found) else 1)
    return within, np.array([(found <= rank).mean() for rank in within])


def det_curve(evaluation: Evaluation) -> tuple[Floats, Floats]:
    """FPIR and FNIR as the threshold falls; empty without both strangers and enrolled people."""
    outcomes = evaluation.outcomes
    strangers = -np.sort([-o.best_score for o in outcomes if o.is_stranger])
    hits = np.sort(
        [o.best_score if o.rank == 1 else -np.inf for o in outcomes if not o.is_stranger]
    )
    if not len(hits):
        return np.empty(0), np.empty(0)
    # With the threshold at a stranger's score, those above it are named.
    named = np.arange(1, len(strangers))
    missed = np.searchsorted(hits, strangers[1:], side="right")
    return named / max(len(strangers), 1), missed / len(hits)


def _threshold_at(outcomes: Sequence[Outcome], fpir: float) -> float | None:
    """The lowest score that at most this share of strangers exceed."""
    strangers = sorted((o.best_score for o in outcomes if o.is_stranger), reverse=True)
    allowed = int(fpir * len(strangers) + 1e-9)
    return strangers[allowed] if allowed else None


def _rates(
    outcomes: Sequence[Outcome], thresholds: dict[int, float | None]
) -> dict[str, Rate | None]:
    members = [outcome for outcome in outcomes if not outcome.is_stranger]
    strangers = [outcome for outcome in outcomes if outcome.is_stranger]

    def fnir(threshold: float | None) -> Rate | None:
        if threshold is None:
            return None
        return rate(members, lambda o: not (o.rank == 1 and o.best_score > threshold))

    return {
        "found": rate(outcomes, lambda o: o.scores is not None),
        "rank_1": rate(members, lambda o: o.rank == 1),
        "named_rightly": rate(members, lambda o: o.status == "match" and not o.is_misnamed),
        "named_wrongly": rate(members, lambda o: o.is_misnamed),
        "strangers_named": rate(strangers, lambda o: o.is_misnamed),
    } | {f"fnir_at_fpir_{percent}": fnir(threshold) for percent, threshold in thresholds.items()}
