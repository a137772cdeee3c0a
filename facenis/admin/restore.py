"""Puts the people of an export into a gallery: all of them, or none."""

import logging
from contextlib import closing
from dataclasses import replace

from facenis.admin.archive import Export, ExportedPerson
from facenis.core.errors import GalleryError
from facenis.core.names import name_key
from facenis.engine import crops
from facenis.engine.calibrating import calibrate_if_needed
from facenis.engine.engine import Engine
from facenis.engine.rebuild import redescribed, refit
from facenis.engine.session import Session
from facenis.faces.face import Face
from facenis.gallery import tables
from facenis.gallery.expiry import never_later
from facenis.gallery.location import Location
from facenis.gallery.records import Person, Sample
from facenis.gallery.store import is_vacant
from facenis.gallery.transactions import Reader, Writer
from facenis.parallel.threads import Progress, ordered_map, reporting
from facenis.pipeline.pipeline import Pipeline

_log = logging.getLogger(__name__)


def restore_into(
    location: Location | None,
    path: Location,
    pipeline: Pipeline | Location | None,
    *,
    overwrite: bool,
    dry_run: bool,
    workers: int | None,
    progress: Progress | None,
) -> list[str]:
    """A missing gallery is created like the exported one."""
    with closing(Export(path)) as export:
        is_new = is_vacant(location)
        if is_new or dry_run:
            export.check()
        if is_new:
            pipeline = pipeline or Pipeline(export.recipe, stored_files=export.model_files())
        if not (is_new and dry_run):
            with closing(Session(location, create=not dry_run, pipeline=pipeline)) as gallery:
                if dry_run:
                    with gallery.store.reading() as reader:
                        _in_the_way(reader, export, overwrite=overwrite)
                else:
                    _restore(gallery.engine, export, overwrite, workers, progress)
        return [person.name for person in export.people]


def _restore(
    engine: Engine, export: Export, overwrite: bool, workers: int | None, progress: Progress | None
) -> None:
    pipeline = engine.pipeline

    def stored(sample: Sample, face: Face) -> Sample:
        return replace(redescribed(sample, face, pipeline), crop=crops.encode(face.crop))

    def prepare(person: ExportedPerson) -> tuple[ExportedPerson, list[Sample]]:
        return person, [stored(sample, export.face(sample)) for sample in export.samples(person)]

    with engine.writing(pipeline) as writer:
        if not writer.count_people():
            _adopt_settings(writer, export, pipeline)
        replaced = _in_the_way(writer, export, overwrite=overwrite)
        # An older export must not wipe the visits that have been logged since.
        logged = {name_key(known.name): writer.log.read(known.id) for known in replaced}
        for known in replaced:
            writer.remove_person(known.id)
        before = {name_key(known.name): known for known in replaced}
        prepared = ordered_map(prepare, export.people, workers)
        for person, samples in reporting(prepared, len(export.people), progress):
            expiry = never_later(before.get(name_key(person.name)), person.expires_on)
            person_id = writer.add_person(
                person.name, external_id=person.external_id, expires_on=expiry
            )
            writer.add_samples(person_id, samples)
            refit(writer, pipeline, person_id)
            for visit in (*logged.get(name_key(person.name), ()), *person.visits):
                writer.log.add(person_id, visit)
        horizon = writer.log.horizon()
        if old := sum(v.ended_at < horizon for person in export.people for v in person.visits):
            _log.warning(
                "Left out visits older than the log's %d days: %d.", writer.log.days(), old
            )
        writer.log.prune()
    if replaced:
        _log.warning("Overwrote %s.", ", ".join(known.name for known in replaced))
        engine.store.database.scrub(tables.people, tables.visits)
    calibrate_if_needed(engine)


def _adopt_settings(writer: Writer, export: Export, pipeline: Pipeline) -> None:
    """A gallery that holds people keeps its own threshold, whatever an export says."""
    own, theirs = writer.settings(), export.settings
    writer.change_settings(false_match_rate=own.false_match_rate or theirs.false_match_rate)
    if export.log_days and not writer.log.own_days():
        writer.log.set_days(export.log_days)
    if theirs.calibration and theirs.calibration["key"] == pipeline.scoring_fingerprint:
        writer.change_settings(calibration=own.calibration or theirs.calibration)


def _in_the_way(reader: Reader, export: Export, *, overwrite: bool) -> list[Person]:
    """Whom restoring would overwrite. Someone who only shares an id or a name never is."""
    same = []
    for person in export.people:
        known, theirs = reader.find(person.name), person.external_id
        holder = reader.find_by_external_id(theirs) if theirs else None
        if holder and holder != known:
            raise GalleryError(
                f"the id {theirs} is {holder.name}'s here, but {person.name}'s in the export. "
                f"Nothing was restored; rename or remove {holder.name} first"
            )
        if known and theirs and known.external_id not in (None, theirs):
            raise GalleryError(
                f"{known.name} has the id {known.external_id} here, but {theirs} in the export, so "
                "they are namesakes. Nothing was restored; rename the one here first"
            )
        same += [known] if known else []
    if same and not overwrite:
        names = ", ".join(known.name for known in same[:5]) + ", …" * (len(same) > 5)
        raise GalleryError(f"already enrolled: {names}. Nothing was restored; --force overwrites")
    return same
