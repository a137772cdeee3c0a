"""From a photo to a sample: the part of enrolment that needs no gallery."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass

from facenis.core.boxes import Box
from facenis.core.results import EnrolmentCause
from facenis.engine import serialization
from facenis.enrolment import guards
from facenis.faces.detections import too_many
from facenis.gallery.records import Sample
from facenis.io.photos import PhotoSource, path_given
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query


@dataclass(frozen=True)
class Seen:
    box: Box | None = None
    sample: Sample | None = None
    objection: str | None = None
    cause: EnrolmentCause | None = None


def read_face(query: Query, force: bool, pipeline: Pipeline, photo: PhotoSource) -> Seen:
    detections = query.subjects(pipeline, photo)
    if not detections:
        return Seen(objection=query.no_face, cause="no_face")
    if len(detections) > 1:
        return Seen(objection=too_many(detections), cause="several_faces")
    face, box = detections[0].face, detections[0].box
    features = pipeline.describe(face, to_enrol=True)
    if not force and (objection := guards.unusable(face, features.quality)):
        return Seen(box, objection=guards.forceable(objection), cause="poor_photo")
    return Seen(box, serialization.pack_sample(face, features))


def source_digest(photo: PhotoSource, query: Query) -> str | None:
    """Of the file, and of how its face is chosen: another choice gives another sample."""
    with suppress(OSError, ValueError):  # reading the photo will say what is wrong
        if isinstance(photo, str | os.PathLike) and os.path.isfile(photo):
            with open(photo, "rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            digest.update(f"{query.cropped} {query.face}".encode())
            return digest.hexdigest()
    return None


def file_name(photo: PhotoSource) -> str | None:
    path = path_given(photo)
    return path and os.fsencode(os.path.basename(path)).decode(errors="replace")
