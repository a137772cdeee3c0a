"""Puts the people of an export into a gallery: all of them, or none."""

from dataclasses import replace

from facenis import packing
from facenis.admin.archive import Export, ExportedPerson
from facenis.engine import Engine, refit
from facenis.errors import GalleryError
from facenis.gallery.records import Sample
from facenis.gallery.transactions import Writer
from facenis.workers import Progress, ordered_map, reporting


def restore(
    engine: Engine,
    export: Export,
    *,
    overwrite: bool,
    workers: int | None,
    progress: Progress | None,
) -> list[str]:
    pipeline = engine.pipeline

    def prepare(person: ExportedPerson) -> tuple[ExportedPerson, list[Sample]]:
        samples = []
        for sample in export.samples(person):
            features = pipeline.describe(export.face(sample))
            samples.append(replace(sample, features=packing.pack_features(features)))
        return person, samples

    with engine.writing(pipeline) as writer:
        if not writer.people():
            _adopt_settings(writer, export)
        replaced = _make_room(writer, export.people, overwrite)
        prepared = ordered_map(prepare, export.people, workers)
        for person, samples in reporting(prepared, len(export.people), progress):
            person_id = writer.add_person(
                person.name, external_id=person.external_id, expires_on=person.expires_on
            )
            writer.add_samples(person_id, samples)
            refit(writer, pipeline, person_id)
    if replaced:
        engine.store.database.scrub()
    return [person.name for person in export.people]


def _adopt_settings(writer: Writer, export: Export) -> None:
    """A gallery that holds people keeps its own threshold, whatever an export says."""
    own, theirs = writer.settings(), export.settings
    writer.change_settings(false_match_rate=own.false_match_rate or theirs.false_match_rate)
    if own.fingerprint == theirs.fingerprint:
        writer.change_settings(calibration=own.calibration or theirs.calibration)


def _make_room(writer: Writer, people: list[ExportedPerson], overwrite: bool) -> bool:
    found = [writer.find(person.name) for person in people]
    found += [writer.find_by_external_id(p.external_id) for p in people if p.external_id]
    clashes = {person.id: person.name for person in found if person}
    if clashes and not overwrite:
        names = ", ".join(list(clashes.values())[:5]) + ", …" * (len(clashes) > 5)
        raise GalleryError(f"already enrolled: {names}. Nothing was restored; --force overwrites")
    for person_id in clashes:
        writer.remove_person(person_id)
    return bool(clashes)
