"""From scores to an answer. Naming the wrong person is worse than naming no one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facenis.core.arrays import Floats
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE, check_rate
from facenis.core.results import Candidate, Status
from facenis.scoring.calibration import Calibration
from facenis.scoring.comparisons import Comparisons

LEAST_VISIBLE = 0.35

_NEIGHBOURS = 9
_NOISE_OF_THE_MEDIAN = 0.15
_MOST_RELIEF = 1.7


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

    def scores(self, measurements: Comparisons) -> Floats:
        if self.calibration:
            return self.calibration.score(measurements)
        # Only the order matters here. A cosine spreads about as widely as a matcher's score.
        return np.asarray(measurements.raw.sum(axis=1))

    def threshold(self, people: int) -> float:
        """Each enrolled person is one more chance for a stranger to resemble someone."""
        crowd = math.hypot(people, self.calibration.smallest_crowd if self.calibration else 0)
        return math.log10(crowd / (self.share * self.false_match_rate))

    def decide(
        self, names: Sequence[str], scores: Floats, *, visible: float, people: int = 0
    ) -> Decision:
        """`people` is the gallery's size, where `names` are only a shortlist of it."""
        people = max(people, len(names))
        order = np.argsort(-scores, kind="stable")
        rounded = scores.round(3).tolist()
        candidates = tuple(Candidate(names[i], rounded[i]) for i in order.tolist())
        if self.calibration is None:
            reason = "this pipeline names nobody until `facenis calibrate` has run"
            return Decision("unknown", candidates, None, reason)

        threshold = self.threshold(people) + _crowding(scores[order], people)
        best, *others = candidates
        if best.score < threshold and visible < LEAST_VISIBLE:
            return Decision(
                "poor_quality", candidates, threshold, "too little of the face is visible"
            )
        if best.score < threshold:
            reason = f"the best score, {best.score:z.1f}, is under the threshold of {threshold:.1f}"
            return Decision("unknown", candidates, threshold, reason)
        if others and best.score - others[0].score < max(1, 0.2 * best.score):
            reason = f"{best.person} and {others[0].person} score too nearly the same"
            return Decision("ambiguous", candidates, threshold, reason)
        return Decision("match", candidates, threshold)


def _crowding(ranked: Floats, people: int) -> float:
    """How much more like this face the gallery's people are than the calibration expects.

    The calibration is for people who are much alike, such as colleagues before one camera. The
    runners-up are strangers to this face, and show where this gallery stands. If they beat what
    chance gives their ranks, the threshold rises by as much. If they fall short, it comes down,
    but only as far as the gallery is large enough to be believed.
    """
    runners_up = ranked[1:_NEIGHBOURS]
    if len(runners_up) < 3:
        return 0.0
    by_chance = np.log10(people / (np.arange(len(runners_up)) + 1))
    excess = float(np.median(runners_up - by_chance))
    if excess > 0:
        return excess
    return people / (people + 100) * max(min(excess + _NOISE_OF_THE_MEDIAN, 0), -_MOST_RELIEF)
