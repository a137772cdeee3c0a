"""Who is in a photo, and whether a photo shows a given person."""

from dataclasses import replace

from facenis.core.errors import PhotoError
from facenis.core.results import Result
from facenis.engine.snapshot import Snapshot
from facenis.io.photos import PhotoSource, path_given
from facenis.parallel.threads import Workers, delegate
from facenis.pipeline.query import Query, vetoed
from facenis.scoring.decision import Decision


def identify(
    gallery: Snapshot, source: PhotoSource, query: Query, workers: Workers = None
) -> list[Result]:
    """One result for each face, or one that says that there is none."""
    policy = gallery.policy(query.false_match_rate)
    faces = delegate(workers, query.examined, gallery.pipeline, source)
    results = [
        query.result(source, box, vetoed(gallery.search(features, policy, query.top), veto))
        for box, features, veto in faces
    ]
    return results or [Result(path=path_given(source), status="no_face", reason=query.no_face)]


def identify_or_explain(
    gallery: Snapshot, source: PhotoSource, query: Query, workers: Workers
) -> list[Result]:
    try:
        return identify(gallery, source, query, workers)
    except PhotoError as error:
        return [Result(path=path_given(source), status="error", reason=str(error))]


def verify(gallery: Snapshot, name: str, source: PhotoSource, query: Query) -> Result:
    """Whether the photo's one face is this person."""
    with gallery.reading() as reader:
        person = reader.person(name)
    detection = replace(query, checked=True).detection(gallery.pipeline, source)
    if detection is None:
        return Result(path=path_given(source), status="no_face", reason=query.no_face)
    if person.is_expired(gallery.day):
        expired = Decision("unknown", reason=f"{person.name} expired on {person.expires_on}")
        return query.result(source, detection.box, expired)
    features = gallery.pipeline.describe(detection.face)
    decision = gallery.verify(features, person, gallery.policy(query.false_match_rate))
    return query.result(source, detection.box, vetoed(decision, detection.veto))
