"""Remakes what a gallery derives from its samples: features, templates and sketches."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from facenis.core.errors import GalleryError
from facenis.engine import serialization
from facenis.engine.session import recipe_of
from facenis.faces.face import Face
from facenis.faces.features import Features
from facenis.gallery.records import Person, Sample, Settings
from facenis.gallery.transactions import Reader, Writer
from facenis.index import codes
from facenis.models.canonical import SIZE
from facenis.parallel.threads import Progress, ordered_map, reporting
from facenis.pipeline.pipeline import Pipeline

_log = logging.getLogger(__name__)


def settings_for(pipeline: Pipeline) -> Settings:
    sketcher = codes.fingerprint() if pipeline.can_shortlist else None
    return Settings(pipeline.name, pipeline.recipe.stages, pipeline.fingerprint, sketcher=sketcher)


def stored_pipeline(reader: Reader) -> Pipeline:
    return Pipeline(recipe_of(reader.settings()), stored_files=reader.model_files())


def refit(
    writer: Writer, pipeline: Pipeline, person_id: int, features: Sequence[Features] = ()
) -> None:
    """Remake one person's template and sketch from their samples' features."""
    features = features or _features(writer, person_id)
    writer.set_template(person_id, serialization.pack_template(pipeline.register(features)))
    if pipeline.can_shortlist:
        writer.set_sketch(person_id, codes.encode(features))


def redraw(writer: Writer, pipeline: Pipeline) -> None:
    """Remake only the sketches, which leaves every score and the calibration as they are."""
    writer.remove_sketches()
    if pipeline.can_shortlist:
        for person in writer.people():
            writer.set_sketch(person.id, codes.encode(_readable(writer, person.id)))
    writer.change_settings(sketcher=settings_for(pipeline).sketcher)


def rebuild(
    writer: Writer,
    pipeline: Pipeline,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Remake every sample's features and every template from the crops. No sample is dropped."""

    def redo(job: tuple[Person, list[Sample]]) -> tuple[int, list[Sample]]:
        person, samples = job
        try:
            return person.id, [
                redescribed(s, serialization.unpack_face(s), pipeline) for s in samples
            ]
        except GalleryError as error:
            raise GalleryError(
                f"cannot rebuild {person.name}, since {error}; `facenis gallery remove` erases it"
            ) from None

    people = writer.people()
    writer.remove_sketches()
    jobs = ((person, writer.samples(person.id)) for person in people)
    for person_id, samples in reporting(ordered_map(redo, jobs, workers), len(people), progress):
        for s in samples:
            writer.change_sample(
                s.id, placement=s.placement, visible=s.visible, features=s.features
            )
        refit(writer, pipeline, person_id)

    before, after = writer.settings(), settings_for(pipeline)
    if before.calibration and before.calibration.get("key") != pipeline.scoring_fingerprint:
        _log.warning("The gallery's own calibration no longer applies: run `facenis calibrate`.")
        writer.change_settings(calibration=None)
    writer.change_settings(
        pipeline_name=after.pipeline_name,
        pipeline_stages=after.pipeline_stages,
        fingerprint=after.fingerprint,
        sketcher=after.sketcher,
    )
    writer.replace_model_files(pipeline.files)


def _features(reader: Reader, person_id: int) -> Sequence[Features]:
    return [serialization.unpack_features(content) for content in reader.features(person_id)]


def _readable(reader: Reader, person_id: int) -> Sequence[Features]:
    """A damaged sample must not stop searches, which do not otherwise read it."""
    try:
        return _features(reader, person_id)
    except GalleryError:
        template = serialization.unpack_template(reader.template(person_id) or b"")
        mean = template.eigenspace.mean.reshape(SIZE[::-1])
        return [Features(mean, template.embedding, template.quality)]


def redescribed(sample: Sample, face: Face, pipeline: Pipeline) -> Sample:
    """The sample with its face, which is its own crop, placed and described anew."""
    face = pipeline.realign(face)
    features = pipeline.describe(face, to_enrol=True)
    return replace(
        sample,
        placement=face.placement.tolist(),
        visible=1 - features.quality.hidden,
        features=serialization.pack_features(features),
    )
