"""Takes a few good, differing frames of one person, to enrol."""

import os
from contextlib import closing

import numpy as np

from facenis.core.arrays import Array
from facenis.core.errors import PhotoError
from facenis.faces.detections import FaceChoice
from facenis.nis.normalization import unit_length
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from facenis.scoring.decision import Policy
from facenis.video.sources import Source
from facenis.video.views import DIFFERENT, SAME, View

_PORTRAITS = 4
_CANDIDATES = 12
_SECONDS_TO_APPEAR, _SECONDS_TO_POSE = 30, 5
_MOST_OTHERS = 0.25  # a passer-by is passed over
_SAME_PICTURE = 0.6
_WORSE_THAN_THE_BEST = 0.5


def take_portraits(
    address: str | os.PathLike[str] | int = 0,
    *,
    face: FaceChoice = None,
    smallest_face: int | None = None,
) -> list[Array]:
    """Choose up to four frames from the five seconds after a face appears.

    Parameters
    ----------
    address
        A camera's number, a video file or a stream's URL.
    face, smallest_face
        As for `Gallery.enroll`.

    Returns
    -------
    Whole RGB frames, the best first.

    Raises
    ------
    PhotoError
        If there is no face, there are several, or one person gives way to another.
    """
    pipeline, query = Pipeline(), Query(face=face, smallest_face=smallest_face, thorough=False)
    source, sitting, was_crowded = Source(address), _Sitting(pipeline), False
    deadline = _SECONDS_TO_APPEAR if source.is_live else float("inf")
    with closing(source.frames()) as frames:
        for frame in frames:
            if frame.time > deadline:
                break
            try:
                faces = [] if frame.pixels is None else query.subjects(pipeline, frame.pixels)
            except PhotoError:  # the face of that number is not in this frame
                continue
            was_crowded |= len(faces) > 1
            if len(faces) == 1:
                if not sitting.kept:
                    deadline = frame.time + _SECONDS_TO_POSE
                sitting.add(View.of(frame, faces[0], pipeline))
    if not (kept := sitting.kept):
        seen = "several faces: choose with --face largest" if was_crowded else "no face"
        raise PhotoError(f"{source} showed {seen}")
    if sitting.others > _MOST_OTHERS * sitting.frames:
        raise PhotoError(f"{source} seems to show more than one person, so nobody was enrolled")
    good = [v for v in kept if v.quality.merit >= kept[0].quality.merit - _WORSE_THAN_THE_BEST]
    return [view.frame.pixels for view in good[:_PORTRAITS] if view.frame.pixels is not None]


class _Sitting:
    """Keeps only views that a chain of sure likenesses links to the first face.

    A view that is neither surely that person nor surely another, as behind a hand, is passed over.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._last = pipeline, list[View]()
        self.kept: list[View] = []
        self.frames = self.others = 0

    def add(self, new: View) -> None:
        self.frames += 1
        if known := [view.template for view in self.kept + self._last]:
            policy = Policy(self._pipeline.calibration)
            score = max(new.likeness(known, self._pipeline, policy).values())
            if score < SAME:
                self.others += new.is_good and score < DIFFERENT
                return
        self.kept, self._last = _with(self.kept, new), [new]


def _with(kept: list[View], new: View) -> list[View]:
    """Best first. Of frames that look the same, only the best stays."""
    twins = [view for view in kept if _resemblance(view, new) > _SAME_PICTURE]
    if any(twin.rank >= new.rank for twin in twins):
        return kept
    rest = [view for view in kept if view not in twins]
    return sorted([*rest, new], key=lambda view: view.rank, reverse=True)[:_CANDIDATES]


def _resemblance(*views: View) -> float:
    """Pixel by pixel: near 1 for the same picture, and low after a turn or a change of light."""
    first, second = (view.features.corrected.ravel() for view in views)
    return float(np.dot(unit_length(first - first.mean()), unit_length(second - second.mean())))
