"""All that the rest of facenis knows of the tracker: frames go in, visits and marks come out."""

import math
from dataclasses import dataclass, field, replace

from facenis.core.results import Visit
from facenis.drawing.annotations import Mark
from facenis.engine.snapshot import Snapshot
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from facenis.video.frames import Frame
from facenis.video.timing import Timing
from facenis.video.tracks import Observation
from facenis.video.visits import VisitTracker
from facenis.video.zones import Zones


@dataclass(frozen=True)
class Step:
    """What one frame brought.

    Each visit is in `decided` once, with `began`. It is in `ended` once, in the same step or a
    later one, unchanged but for `ended`. The id, camera and roster id are filled in afterwards.
    """

    decided: list[Visit] = field(default_factory=list)
    ended: list[Visit] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """The frame's faces, each labelled with what is known so far."""


class Tracker:
    """Follows faces at one camera, under one pipeline."""

    def __init__(
        self, pipeline: Pipeline, query: Query, timing: Timing, zones: Zones, rate: float
    ) -> None:
        self.pipeline, self._query, self._zones = pipeline, query, zones
        self._visits = VisitTracker(timing, query.false_match_rate, 1 / rate)
        self._aspect: float | None = None

    def read(self, frame: Frame) -> list[Observation]:
        """The work that needs no earlier frame. It may run ahead of `see`, on several threads."""
        found = observations_in(frame, self.pipeline, self._query)
        return [observation for observation in found if self._zones.admit(observation.box)]

    def see(self, gallery: Snapshot, frame: Frame, reading: list[Observation]) -> Step:
        """Take in the next frame, with what `read` made of it."""
        cut = self.finish(gallery) if self._is_a_cut(frame) else Step()
        decided = cut.decided + self._visits.see(gallery, frame.time, reading)
        marks = [Mark(face.box, *self._visits.label(face)) for face in reading]
        return Step(decided, cut.ended + self._visits.departures(), marks)

    def finish(self, gallery: Snapshot) -> Step:
        """The scene is over: decide and end every visit."""
        return Step(self._visits.finish(gallery), self._visits.departures())

    def abandon(self) -> Step:
        """End the visits that are decided, and drop the rest, without asking the gallery."""
        return Step(ended=self._visits.departures(everyone=True))

    def _is_a_cut(self, frame: Frame) -> bool:
        """A picture of another shape is another scene. One of another size need not be."""
        if frame.pixels is None:
            return False
        before, self._aspect = self._aspect, frame.pixels.shape[1] / frame.pixels.shape[0]
        return before is not None and not math.isclose(before, self._aspect, rel_tol=0.1)


def observations_in(frame: Frame, pipeline: Pipeline, query: Query) -> list[Observation]:
    described = (
        []
        if frame.pixels is None
        else replace(query, thorough=False).described(pipeline, frame.pixels)
    )
    return [
        Observation(box, features, pipeline.register([features]), frame.time, frame.clock)
        for box, features in described
    ]
