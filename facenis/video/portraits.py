"""Takes a few good, differing frames of one person, to enrol."""

import os
from contextlib import closing
from dataclasses import dataclass

from facenis.core.arrays import Array
from facenis.core.errors import PhotoError
from facenis.faces.detections import FaceChoice
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from facenis.scoring.decision import Policy
from facenis.video.likeness import Grade, likenesses
from facenis.video.sources import Source
from facenis.video.tracking import observations_in
from facenis.video.tracks import Observation, resemblance

_PORTRAITS = 4
_CANDIDATES = 12
_SECONDS_TO_APPEAR, _SECONDS_TO_POSE = 30, 5
_MOST_OTHERS = 0.25  # a blurred frame or a passer-by is passed over
_SAME_PICTURE = 0.6
_WORSE_THAN_THE_BEST = 0.5


@dataclass(frozen=True, eq=False)
class _Candidate:
    pixels: Array
    observation: Observation

    @property
    def quality(self) -> float:
        return self.observation.features.quality.merit


def take_portraits(
    address: str | os.PathLike[str] | int = 0,
    *,
    face: FaceChoice = None,
    smallest_face: int | None = None,
) -> list[Array]:
    """RGB frames from the five seconds after a face appears. Raises `PhotoError` if it changes."""
    pipeline, query = Pipeline("nis"), Query(face=face, smallest_face=smallest_face)
    source, sitting, was_crowded = Source(address), _Sitting(pipeline), False
    deadline = _SECONDS_TO_APPEAR if source.is_live else float("inf")
    with closing(source.frames()) as frames:
        for frame in frames:
            if frame.time > deadline:
                break
            try:
                observations = observations_in(frame, pipeline, query)
            except PhotoError:  # the face of that number is not in this frame
                continue
            was_crowded |= len(observations) > 1
            if len(observations) == 1 and frame.pixels is not None:
                if not sitting.kept:
                    deadline = frame.time + _SECONDS_TO_POSE
                sitting.add(_Candidate(frame.pixels, observations[0]))
    if not (kept := sitting.kept):
        seen = "several faces: choose with --face largest" if was_crowded else "no face"
        raise PhotoError(f"{source} showed {seen}")
    if sitting.others > _MOST_OTHERS * sitting.frames:
        raise PhotoError(f"{source} seems to show more than one person, so nobody was enrolled")
    good = [c for c in kept if c.quality >= kept[0].quality - _WORSE_THAN_THE_BEST]
    return [candidate.pixels for candidate in good[:_PORTRAITS]]


class _Sitting:
    """Keeps only frames that a chain of certain likenesses links to the first face."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._last = pipeline, list[_Candidate]()
        self.kept: list[_Candidate] = []
        self.frames = self.others = 0

    def add(self, new: _Candidate) -> None:
        known = [candidate.observation.template for candidate in self.kept + self._last]
        policy = Policy(self._pipeline.calibration)
        like = likenesses(self._pipeline, policy, new.observation.features, known)
        self.frames += 1
        if like and max(like.values()).grade < Grade.CERTAIN:
            self.others += 1
        else:
            self.kept, self._last = _with(self.kept, new), [new]


def _with(kept: list[_Candidate], new: _Candidate) -> list[_Candidate]:
    """Best first. Of frames that look the same, only the best stays."""
    features = new.observation.features
    twins = [c for c in kept if resemblance(c.observation.features, features) > _SAME_PICTURE]
    if any(twin.quality >= new.quality for twin in twins):
        return kept
    rest = [candidate for candidate in kept if candidate not in twins]
    return sorted([*rest, new], key=lambda candidate: -candidate.quality)[:_CANDIDATES]
