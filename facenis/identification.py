"""Who is in a photo, and whether a photo shows a given person."""

import os
from dataclasses import dataclass

from facenis.decision import Decision
from facenis.engine import Engine
from facenis.errors import InputError, PhotoError
from facenis.photos import PhotoSource, load_photo
from facenis.pipeline import Pipeline
from facenis.rates import check_rate
from facenis.results import Result
from facenis.sightings import FaceChoice, Sighting, check_choice, too_many

NO_FACE = "no face was found"


@dataclass(frozen=True)
class Query:
    """How photos are to be read and judged."""

    cropped: bool = False
    face: FaceChoice = None
    top: int = 3
    false_match_rate: float | None = None

    def __post_init__(self) -> None:
        check_choice(self.face)
        if self.top < 1:
            raise InputError(f"top must be 1 or more, not {self.top}")
        if self.false_match_rate is not None:
            check_rate(self.false_match_rate)

    def sightings(self, pipeline: Pipeline, source: PhotoSource) -> list[Sighting]:
        return pipeline.find_faces(load_photo(source), cropped=self.cropped, face=self.face)

    def sighting(self, pipeline: Pipeline, source: PhotoSource) -> Sighting | None:
        """The photo's only face, if it has one. Raises `PhotoError` if it has several."""
        sightings = self.sightings(pipeline, source)
        if len(sightings) > 1:
            raise PhotoError(too_many(sightings))
        return sightings[0] if sightings else None

    def result(self, source: PhotoSource, sighting: Sighting, decision: Decision) -> Result:
        return Result(
            path=path_given(source),
            status=decision.status,
            person=decision.person,
            box=sighting.box,
            candidates=decision.candidates[: self.top],
            reason=decision.reason,
        )


def path_given(source: PhotoSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def identify(engine: Engine, source: PhotoSource, query: Query) -> list[Result]:
    """One result for each face, or one that says that there is none."""
    gallery = engine.snapshot()
    pipeline, policy = gallery.pipeline, gallery.policy(query.false_match_rate)
    results = [
        query.result(
            source, s, pipeline.search(pipeline.describe(s.face), gallery.templates, policy)
        )
        for s in query.sightings(pipeline, source)
    ]
    return results or [Result(path=path_given(source), status="no_face", reason=NO_FACE)]


def identify_or_explain(engine: Engine, source: PhotoSource, query: Query) -> list[Result]:
    try:
        return identify(engine, source, query)
    except PhotoError as error:
        return [Result(path=path_given(source), status="error", reason=str(error))]


def verify(engine: Engine, name: str, source: PhotoSource, query: Query) -> Result:
    """A search of a gallery of one, which has the threshold of one."""
    gallery = engine.snapshot()
    with engine.store.reading() as reader:
        person = reader.person(name)
    sighting = query.sighting(gallery.pipeline, source)
    if sighting is None:
        return Result(path=path_given(source), status="no_face", reason=NO_FACE)
    if person.is_expired(gallery.day):
        expired = Decision("unknown", reason=f"{person.name} expired on {person.expires_on}")
        return query.result(source, sighting, expired)
    among = {known.name: t for known, t in gallery.people.items() if known.id == person.id}
    features = gallery.pipeline.describe(sighting.face)
    decision = gallery.pipeline.search(features, among, gallery.policy(query.false_match_rate))
    return query.result(source, sighting, decision)
