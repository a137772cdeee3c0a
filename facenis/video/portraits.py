"""Takes a few good, differing frames of one person, to enrol."""

import os
from contextlib import closing
from dataclasses import dataclass

from facenis.arrays import Array
from facenis.decision import Policy
from facenis.errors import PhotoError
from facenis.identification import Query
from facenis.pipeline import Pipeline
from facenis.sightings import FaceChoice
from facenis.video.likeness import Grade, likenesses
from facenis.video.sources import Source
from facenis.video.tracks import Glimpse, quality, resemblance
from facenis.video.watching import glimpses_in

_PORTRAITS = 4
_CANDIDATES = 12
_SECONDS_TO_APPEAR, _SECONDS_TO_POSE = 30, 5
_SAME_PICTURE = 0.6
_WORSE_THAN_THE_BEST = 0.5


@dataclass(frozen=True, eq=False)
class _Candidate:
    pixels: Array
    glimpse: Glimpse

    @property
    def quality(self) -> float:
        return quality(self.glimpse.features)


def take_portraits(
    address: str | os.PathLike[str] | int = 0,
    *,
    face: FaceChoice = None,
    smallest_face: int | None = None,
) -> list[Array]:
    """RGB frames from the five seconds after a face appears. Raises `PhotoError` if it changes."""
    pipeline, query = Pipeline("nis"), Query(face=face, smallest_face=smallest_face)
    source, kept, was_crowded = Source(address), list[_Candidate](), False
    deadline = _SECONDS_TO_APPEAR if source.is_live else float("inf")
    with closing(source.frames()) as frames:
        for frame in frames:
            if frame.time > deadline:
                break
            try:
                glimpses = glimpses_in(frame, pipeline, query)
            except PhotoError:  # the face of that number is not in this frame
                continue
            was_crowded |= len(glimpses) > 1
            if len(glimpses) == 1 and frame.pixels is not None:
                if not kept:
                    deadline = frame.time + _SECONDS_TO_POSE
                kept = _with(kept, _Candidate(frame.pixels, glimpses[0]))
    if not kept:
        seen = "several faces: choose with --face largest" if was_crowded else "no face"
        raise PhotoError(f"{source} showed {seen}")
    good = [c for c in kept if c.quality >= kept[0].quality - _WORSE_THAN_THE_BEST]
    if not _are_of_one_person(pipeline, [candidate.glimpse for candidate in good]):
        raise PhotoError(f"{source} seems to show more than one person, so nobody was enrolled")
    return [candidate.pixels for candidate in good[:_PORTRAITS]]


def _with(kept: list[_Candidate], new: _Candidate) -> list[_Candidate]:
    """Best first. Of frames that look the same, only the best stays."""
    features = new.glimpse.features
    twins = [c for c in kept if resemblance(c.glimpse.features, features) > _SAME_PICTURE]
    if any(twin.quality >= new.quality for twin in twins):
        return kept
    rest = [candidate for candidate in kept if candidate not in twins]
    return sorted([*rest, new], key=lambda candidate: -candidate.quality)[:_CANDIDATES]


def _are_of_one_person(pipeline: Pipeline, glimpses: list[Glimpse]) -> bool:
    """Each must be linked to the best by a chain of clear likenesses."""
    policy, linked, rest = Policy(pipeline.calibration), glimpses[:1], glimpses[1:]
    for glimpse in linked:
        like = likenesses(pipeline, policy, glimpse.features, [other.template for other in rest])
        linked += [other for other in rest if like[other.template].grade is Grade.CERTAIN]
        rest = [other for other in rest if other not in linked]
    return not rest
