"""The options for reading and judging a photo."""

from dataclasses import dataclass, replace

from facenis.core.boxes import Box
from facenis.core.errors import InputError, PhotoError
from facenis.core.rates import check_rate
from facenis.core.results import Result
from facenis.faces.detections import DetectedFace, FaceChoice, Veto, check_choice, too_many
from facenis.faces.features import Features
from facenis.io.photos import Photo, PhotoSource, opened_photo, path_given
from facenis.pipeline.pipeline import Pipeline
from facenis.scoring.decision import Decision

NO_FACE = "no face was found"
LEAST_FACE = 16

_BYSTANDER_WIDTH, _BYSTANDER_SHARE = 46, 0.4  # narrower than both: pixels, and of the widest face


@dataclass(frozen=True)
class Query:
    """How photos are to be read and judged."""

    cropped: bool = False
    face: FaceChoice = None
    top: int = 3
    false_match_rate: float | None = None
    smallest_face: int | None = None
    thorough: bool = True
    """Whether a photo with no face gets slower searches. Video has other frames to try."""
    checked: bool = False
    """Whether each face is put to the pipeline's checks, while the whole photo is at hand."""

    def __post_init__(self) -> None:
        check_choice(self.face)
        if self.top < 1:
            raise InputError(f"top must be 1 or more, not {self.top}")
        if self.smallest_face is not None and self.smallest_face < LEAST_FACE:
            raise InputError(f"the smallest face must be {LEAST_FACE} px or more")
        if self.false_match_rate is not None:
            check_rate(self.false_match_rate)

    def detections(self, pipeline: Pipeline, source: PhotoSource) -> list[DetectedFace]:
        with opened_photo(source, whole=self.smallest_face is not None) as photo:
            found = pipeline.find_faces(
                photo,
                cropped=self.cropped,
                face=self.face,
                smallest_face=self.smallest_face,
                thorough=self.thorough,
            )
            return [_checked(pipeline, photo, face) for face in found] if self.checked else found

    def described(self, pipeline: Pipeline, source: PhotoSource) -> list[tuple[Box, Features]]:
        return [(s.box, pipeline.describe(s.face)) for s in self.detections(pipeline, source)]

    def examined(
        self, pipeline: Pipeline, source: PhotoSource
    ) -> list[tuple[Box, Features, Veto | None]]:
        """All that a search needs of a photo. It may run in another process."""
        found = replace(self, checked=True).detections(pipeline, source)
        return [(face.box, pipeline.describe(face.face), face.veto) for face in found]

    def subjects(self, pipeline: Pipeline, source: PhotoSource) -> list[DetectedFace]:
        """The faces that a portrait may be of: one, if the rest are far in the background."""
        detections = self.detections(pipeline, source)
        widest = max((detection.box.width for detection in detections), default=0)
        least = min(_BYSTANDER_WIDTH, _BYSTANDER_SHARE * widest)
        near = [detection for detection in detections if detection.box.width >= least]
        return near if len(near) == 1 else detections

    @property
    def no_face(self) -> str:
        if self.smallest_face is None:
            return f"{NO_FACE}; if it is very small in this photo, try --smallest-face {LEAST_FACE}"
        return NO_FACE

    def detection(self, pipeline: Pipeline, source: PhotoSource) -> DetectedFace | None:
        """The photo's only face, if it has one. Raises `PhotoError` if it has several."""
        detections = self.subjects(pipeline, source)
        if len(detections) > 1:
            raise PhotoError(too_many(detections))
        return detections[0] if detections else None

    def result(self, source: PhotoSource, box: Box, decision: Decision) -> Result:
        return Result(
            path=path_given(source),
            status=decision.status,
            person=decision.person,
            box=box,
            candidates=decision.candidates[: self.top],
            reason=decision.reason,
        )


def _checked(pipeline: Pipeline, photo: Photo, found: DetectedFace) -> DetectedFace:
    return replace(found, veto=pipeline.veto(photo.pixels, found.box.scaled(1 / photo.reduction)))


def vetoed(decision: Decision, veto: Veto | None) -> Decision:
    """The decision, but naming nobody if it is a match to which a check objects."""
    if veto is None or not decision.person:
        return decision
    if veto.could_judge:
        return replace(decision, status="unknown", reason=veto.reason)
    return replace(decision, status="poor_quality", reason=veto.reason)
