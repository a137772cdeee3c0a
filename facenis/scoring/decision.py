"""From scores to an answer. Naming the wrong person is worse than naming no one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facenis.core.arrays import Floats, Mask
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE, check_rate
from facenis.core.results import Candidate, Status
from facenis.faces.quality import Quality
from facenis.scoring.calibration import Calibration, fuse
from facenis.scoring.comparisons import Comparisons


@dataclass(frozen=True)
class Decision:
    status: Status
    candidates: tuple[Candidate, ...] = ()
    """Everyone scored, best first."""
    threshold: float | None = None
    reason: str | None = None

    @property
    def person(self) -> str | None:
        return self.candidates[0].person if self.status == "match" else None


@dataclass(frozen=True)
class Policy:
    """How sure a search must be: at most this share of strangers is to be given a name."""

    calibration: Calibration | None
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE
    share: float = 1
    """Of that rate, for one of several searches for the same face."""

    def __post_init__(self) -> None:
        check_rate(self.false_match_rate)

    def scores(self, pairs: Comparisons, cohort: Comparisons | None) -> Floats:
        """`cohort` is the same face against a fair sample of the gallery, which may be `pairs`."""
        if self.calibration:
            return self.calibration.score(pairs, cohort)
        return _provisional_scores(pairs, cohort or pairs)

    def threshold(self, people: int) -> float:
        """Each enrolled person is one more chance for a stranger to resemble someone."""
        return math.log10(max(people, 1) / (self.share * self.false_match_rate))

    def decide(
        self, names: Sequence[str], scores: Floats, quality: Quality, *, people: int = 0
    ) -> Decision:
        """`people` is the gallery's size, where `names` are only a shortlist of it."""
        rounded = scores.round(3).tolist()
        order = np.argsort(-scores, kind="stable").tolist()
        candidates = tuple(Candidate(names[index], rounded[index]) for index in order)
        if self.calibration is None:
            reason = "this pipeline names nobody until `facenis calibrate` has run"
            return Decision("unknown", candidates, None, reason)

        threshold = self.threshold(max(people, len(names)))
        best, *others = candidates
        if best.score < threshold and (faults := quality.faults):
            return Decision("poor_quality", candidates, threshold, faults[0].value)
        if best.score < threshold:
            # Rounded apart, so that a near miss does not read "4.3 is under 4.3".
            score, needed = math.floor(10 * best.score) / 10, math.ceil(10 * threshold) / 10
            reason = f"the best score, {score:z.1f}, is under the threshold of {needed:.1f}"
            return Decision("unknown", candidates, threshold, reason)
        if others and is_too_close(best.score, others[0].score):
            reason = f"{best.person} and {others[0].person} score too nearly the same"
            return Decision("ambiguous", candidates, threshold, reason)
        return Decision("match", candidates, threshold)


def is_too_close(best: Floats | float, second: Floats | float) -> Mask:
    return np.asarray(best - second < np.maximum(1, 0.2 * best))


def _provisional_scores(pairs: Comparisons, cohort: Comparisons) -> Floats:
    """For ranking with no calibration: each channel in deviations of the cohort's own scores."""
    if len(cohort.raw) < 4:
        return np.asarray(pairs.raw.sum(axis=-1))
    strangers = np.sort(cohort.raw, axis=0)[:-1]
    normalised = (pairs.raw - strangers.mean(axis=0)) / (strangers.std(axis=0) + 1e-9)
    return fuse(normalised, weights=1)
