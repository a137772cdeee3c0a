"""Searches the gallery for one visit's face, within one false-match rate for all its searches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from facenis.core.results import Visit
from facenis.engine.snapshot import Snapshot
from facenis.faces.detections import Veto
from facenis.faces.features import average
from facenis.pipeline.query import vetoed
from facenis.scoring.decision import Decision
from facenis.video.views import View


def share(look: int) -> float:
    """Alpha spending: the share of the false-match rate that the nth look may use, from 1."""
    return 1 / (look * (look + 1))


@dataclass(frozen=True)
class Answer:
    decision: Decision
    view: View
    is_vetoed: bool = False

    @property
    def score(self) -> float | None:
        return self.decision.candidates[0].score if self.decision.candidates else None

    @property
    def rank(self) -> tuple[bool, bool, tuple[bool, float]]:
        """Higher for the answer that says most about why nobody was named."""
        return self.is_vetoed, self.decision.status == "ambiguous", self.view.rank

    def visit(self, began: float) -> Visit:
        frame = self.view.frame
        return Visit(
            time=round(frame.time, 3),
            clock=frame.clock.isoformat(timespec="milliseconds") if frame.clock else None,
            status=self.decision.status,
            person=self.decision.person,
            score=self.score,
            box=self.view.box,
            reason=self.decision.reason,
            began=round(began, 3),
        )


class Inquiry:
    """The looks that one visit has had. `best` is the most telling one that named nobody."""

    def __init__(self) -> None:
        self.best: Answer | None = None
        self._looks = 0
        self._vetoes: list[Veto] = []

    @property
    def is_vetoed(self) -> bool:
        return self.best is not None and self.best.is_vetoed

    def look(
        self, gallery: Snapshot, rate: float | None, view: View, others: Sequence[View]
    ) -> Answer:
        """Search for a view, and failing that for its average with `others` of the same face."""
        self._looks += 1
        faces = [view.features]
        if others:
            faces.append(average([each.features for each in (view, *others)]))
        policy = replace(gallery.policy(rate), share=share(self._looks) / len(faces))
        decision = gallery.search(faces[0], policy)
        if others and not decision.person:
            pooled = gallery.search(faces[1], policy)
            # An average can hide one view of somebody else, so the new view must agree.
            if pooled.person and pooled.person == decision.candidates[0].person:
                decision = pooled
        answer = Answer(decision, view)
        if decision.person and (veto := self._veto(gallery, view)):
            answer = Answer(vetoed(decision, veto), view, is_vetoed=True)
        if not answer.decision.person:
            self._note(answer)
        return answer

    def absorb(self, other: "Inquiry") -> None:
        self._looks += other._looks
        self._vetoes += other._vetoes
        if other.best:
            self._note(other.best)

    def _note(self, answer: Answer) -> None:
        if self.best is None or answer.rank >= self.best.rank:
            self.best = answer

    def _veto(self, gallery: Snapshot, view: View) -> Veto | None:
        """Most of the views judged must pass, or a print could be waved about until one did."""
        assert view.frame.pixels is not None
        veto = gallery.pipeline.veto(view.frame.pixels, view.box)
        if veto is None:
            return self._vetoes.pop() if self._vetoes else None
        if veto.could_judge:
            self._vetoes.append(veto)
        return veto
