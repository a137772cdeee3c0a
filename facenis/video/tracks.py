"""One face through the frames, and the best that has been seen of it."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from facenis.core.boxes import Box
from facenis.core.results import Visit
from facenis.faces.features import Features, Template, average
from facenis.nis.normalization import unit_length
from facenis.scoring.decision import Decision

_VIEWS_KEPT = 5
_FRAMES_IN_A_VIEW = 12
_SAME_VIEW = 0.4


@dataclass(frozen=True, eq=False)
class Observation:
    """A face in one frame. `template` is for finding it in later ones."""

    box: Box
    features: Features
    template: Template
    time: float
    clock: datetime | None


@dataclass(eq=False)
class View:
    """Frames in which a face looks the same but for noise, which their average takes out."""

    observations: list[Observation]
    frames_judged: int = 0
    share: float = 0
    """Of the false-match rate, once it has been judged."""

    @property
    def features(self) -> Features:
        return average([observation.features for observation in self.observations])


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    observation: Observation

    @property
    def favourite(self) -> str | None:
        return self.decision.candidates[0].person if self.decision.candidates else None

    @property
    def score(self) -> float:
        return self.decision.candidates[0].score if self.decision.candidates else -np.inf

    def visit(self, began: float) -> Visit:
        clock = self.observation.clock
        return Visit(
            time=round(self.observation.time, 3),
            clock=clock.isoformat(timespec="milliseconds") if clock else None,
            status=self.decision.status,
            person=self.decision.person,
            score=self.score if self.favourite else None,
            box=self.observation.box,
            reason=self.decision.reason,
            began=round(began, 3),
        )


@dataclass(eq=False)
class Track:
    first: Observation
    last: Observation
    views: list[View] = field(default_factory=list)
    share: float = 0
    """Of the visit's false-match rate, once it has been judged."""
    views_judged: int = 0
    seen: float = 0
    """For how many seconds."""
    verdict: Verdict | None = None
    """The best so far."""
    is_given_up: bool = False
    anchors: list[Template] = field(default_factory=list)
    """What a face must be like to carry on `person`'s name."""

    @property
    def person(self) -> str | None:
        return self.verdict.decision.person if self.verdict else None

    @property
    def unsearched_views(self) -> list[View]:
        return [view for view in self.views if len(view.observations) >= 4 * view.frames_judged]

    @property
    def templates(self) -> list[Template]:
        return [
            self.last.template,
            *(v.observations[0].template for v in self.views),
            *self.anchors,
        ]

    def add(self, observation: Observation) -> None:
        self.last = observation
        for view in reversed(self.views):
            if resemblance(view.observations[0].features, observation.features) > _SAME_VIEW:
                if len(view.observations) < _FRAMES_IN_A_VIEW:
                    view.observations.append(observation)
                return
        if len(self.views) == _VIEWS_KEPT:
            self.views.remove(
                min(self.views, key=lambda view: view.observations[0].features.quality.merit)
            )
        self.views.append(View([observation]))


def resemblance(one: Features, other: Features) -> float:
    """Pixel by pixel: near 1 for the same picture, and low after a turn or a change of light."""
    first, second = (unit_length(f.corrected.ravel() - f.corrected.mean()) for f in (one, other))
    return float(first @ second)
