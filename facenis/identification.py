"""Who is in a photo, and whether a photo shows a given person."""

import os
from dataclasses import dataclass

from facenis.boxes import Box
from facenis.decision import Decision
from facenis.errors import InputError, PhotoError
from facenis.photos import PhotoSource, load_photo
from facenis.pipeline import Pipeline
from facenis.rates import check_rate
from facenis.results import Result
from facenis.sightings import FaceChoice, Sighting, check_choice, too_many
from facenis.snapshot import Snapshot
from facenis.templates import Features
from facenis.workers import Workers, delegate

NO_FACE = "no face was found"
LEAST_FACE = 16


@dataclass(frozen=True)
class Query:
    """How photos are to be read and judged."""

    cropped: bool = False
    face: FaceChoice = None
    top: int = 3
    false_match_rate: float | None = None
    smallest_face: int | None = None

    def __post_init__(self) -> None:
        check_choice(self.face)
        if self.top < 1:
            raise InputError(f"top must be 1 or more, not {self.top}")
        if self.smallest_face is not None and self.smallest_face < LEAST_FACE:
            raise InputError(f"the smallest face must be {LEAST_FACE} px or more")
        if self.false_match_rate is not None:
            check_rate(self.false_match_rate)

    def sightings(self, pipeline: Pipeline, source: PhotoSource) -> list[Sighting]:
        photo = load_photo(source, whole=self.smallest_face is not None)
        return pipeline.find_faces(
            photo, cropped=self.cropped, face=self.face, smallest_face=self.smallest_face
        )

    def described(self, pipeline: Pipeline, source: PhotoSource) -> list[tuple[Box, Features]]:
        return [(s.box, pipeline.describe(s.face)) for s in self.sightings(pipeline, source)]

    def sighting(self, pipeline: Pipeline, source: PhotoSource) -> Sighting | None:
        """The photo's only face, if it has one. Raises `PhotoError` if it has several."""
        sightings = self.sightings(pipeline, source)
        if len(sightings) > 1:
            raise PhotoError(too_many(sightings))
        return sightings[0] if sightings else None

    def result(self, source: PhotoSource, box: Box, decision: Decision) -> Result:
        return Result(
            path=path_given(source),
            status=decision.status,
            person=decision.person,
            box=box,
            candidates=decision.candidates[: self.top],
            reason=decision.reason,
        )


def path_given(source: PhotoSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def identify(
    gallery: Snapshot, source: PhotoSource, query: Query, workers: Workers = None
) -> list[Result]:
    """One result for each face, or one that says that there is none."""
    policy = gallery.policy(query.false_match_rate)
    results = [
        query.result(source, box, gallery.search(features, policy, query.top))
        for box, features in delegate(workers, query.described, gallery.pipeline, source)
    ]
    return results or [Result(path=path_given(source), status="no_face", reason=NO_FACE)]


def identify_or_explain(
    gallery: Snapshot, source: PhotoSource, query: Query, workers: Workers
) -> list[Result]:
    try:
        return identify(gallery, source, query, workers)
    except PhotoError as error:
        return [Result(path=path_given(source), status="error", reason=str(error))]


def verify(gallery: Snapshot, name: str, source: PhotoSource, query: Query) -> Result:
    """A search of a gallery of one, which has the threshold of one."""
    with gallery.reading() as reader:
        person = reader.person(name)
    sighting = query.sighting(gallery.pipeline, source)
    if sighting is None:
        return Result(path=path_given(source), status="no_face", reason=NO_FACE)
    if person.is_expired(gallery.day):
        expired = Decision("unknown", reason=f"{person.name} expired on {person.expires_on}")
        return query.result(source, sighting.box, expired)
    among = {known.name: t for known, t in gallery.templates_of([person.id]).items()}
    features = gallery.pipeline.describe(sighting.face)
    decision = gallery.pipeline.search(features, among, gallery.policy(query.false_match_rate))
    return query.result(source, sighting.box, decision)
