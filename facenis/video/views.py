"""A face as one frame shows it, and how alike two such views must be to be of one person."""

from collections.abc import Sequence
from dataclasses import dataclass

from facenis.core.boxes import Box
from facenis.faces.detections import DetectedFace
from facenis.faces.features import Features, Template
from facenis.faces.quality import Quality
from facenis.pipeline.pipeline import Pipeline
from facenis.scoring.decision import Policy
from facenis.video.frames import Frame

# Calibrated scores, so they mean the same under every pipeline.
SAME = 3.0
"""One stranger in a thousand is this alike."""
DIFFERENT = 1.0
"""One stranger in ten is this alike. Under it, two good views are of two people."""


@dataclass(frozen=True, eq=False)
class View:
    """An embedded face. `template` is for comparing later views with it."""

    frame: Frame
    box: Box
    features: Features
    template: Template

    @classmethod
    def of(cls, frame: Frame, found: DetectedFace, pipeline: Pipeline) -> "View":
        features = pipeline.describe(found.face)
        return cls(frame, found.box, features, pipeline.register([features]))

    def likeness(
        self, templates: Sequence[Template], pipeline: Pipeline, policy: Policy
    ) -> dict[Template, float]:
        """Its score against each, as a pair of photos would have it."""
        if not (distinct := list(dict.fromkeys(templates))):
            return {}
        scores = policy.scores(pipeline.compare(self.features, distinct), None)
        return dict(zip(distinct, scores.tolist(), strict=True))

    @property
    def quality(self) -> Quality:
        return self.features.quality

    @property
    def is_good(self) -> bool:
        """Whether a low score says something of who it is."""
        return not self.quality.faults

    @property
    def rank(self) -> tuple[bool, float]:
        """Higher for a better view."""
        return self.is_good, self.quality.merit
