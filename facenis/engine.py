"""Joins a gallery to its pipeline, and keeps its templates in memory and current."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from facenis import packing
from facenis.calibration import Calibration
from facenis.decision import Policy
from facenis.errors import GalleryError
from facenis.gallery.records import Person, Sample, Settings
from facenis.gallery.store import Store
from facenis.gallery.transactions import Reader, Writer
from facenis.pipeline import Pipeline
from facenis.recipe import Recipe
from facenis.templates import Template
from facenis.workers import Progress, ordered_map, reporting

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A gallery at one moment."""

    pipeline: Pipeline
    settings: Settings
    day: date
    people: dict[Person, Template]

    @cached_property
    def templates(self) -> dict[str, Template]:
        """Of those who may be matched today, by name."""
        return {p.name: t for p, t in self.people.items() if not p.is_expired(self.day)}

    def policy(self, false_match_rate: float | None = None) -> Policy:
        own = self.settings.calibration
        calibration = Calibration.from_dict(own) if own else self.pipeline.calibration
        if false_match_rate is None:
            false_match_rate = self.settings.rate_in_force
        return Policy(calibration, false_match_rate)


class Engine:
    def __init__(self, store: Store, pipeline: Pipeline | None) -> None:
        """Templates from other versions of the pipeline's models are rebuilt here."""
        self.store = store
        with store.reading() as reader:
            self._pipeline = pipeline or stored_pipeline(reader)
            is_current = reader.settings().fingerprint == self._pipeline.fingerprint
        if not is_current:
            with store.upgrading() as connection:
                writer = Writer(connection)
                # Asked again, since another process may have got the lock first.
                now = writer.settings()
                is_due = now.fingerprint != self._pipeline.fingerprint
                if is_due and now.pipeline_stages == self._pipeline.recipe.stages:
                    _log.warning("The models have changed: rebuilding templates from the crops.")
                    rebuild(writer, self._pipeline)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        """The gallery as it is now. Costs one small query if nothing has changed."""
        with self._lock, self.store.reading() as reader:
            settings, today, old = reader.settings(), date.today(), self._snapshot
            if old and (old.settings, old.day) == (settings, today):
                return old
            if settings.fingerprint != self._pipeline.fingerprint:
                self._pipeline = stored_pipeline(reader)
                check_fingerprint(settings, self._pipeline)
            known = {(p.id, p.stamp): t for p, t in old.people.items()} if old else {}
            people = {
                p: known.get((p.id, p.stamp)) or _template(reader, p) for p in reader.people()
            }
            self._snapshot = Snapshot(self._pipeline, settings, today, people)
            return self._snapshot

    @property
    def pipeline(self) -> Pipeline:
        with self.store.reading() as reader:
            is_current = reader.settings().fingerprint == self._pipeline.fingerprint
        return self._pipeline if is_current else self.snapshot().pipeline

    @contextmanager
    def writing(self, pipeline: Pipeline) -> Iterator[Writer]:
        """A transaction that stores what this pipeline made."""
        with self.store.writing() as writer:
            check_fingerprint(writer.settings(), pipeline)
            yield writer


def check_fingerprint(settings: Settings, pipeline: Pipeline) -> None:
    if settings.fingerprint != pipeline.fingerprint:
        raise GalleryError("the gallery was rebuilt with other models meanwhile: open it again")


def settings_for(pipeline: Pipeline) -> Settings:
    return Settings(pipeline.name, pipeline.recipe.stages, pipeline.fingerprint)


def refit(writer: Writer, pipeline: Pipeline, person_id: int) -> None:
    """Remake one person's template from their samples."""
    features = [packing.unpack_features(content) for content in writer.features(person_id)]
    writer.set_template(person_id, packing.pack_template(pipeline.register(features)))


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
            return person.id, [_redone(sample, pipeline) for sample in samples]
        except GalleryError as error:
            raise GalleryError(
                f"cannot rebuild {person.name}, since {error}; `facenis gallery remove` erases it"
            ) from None

    people = writer.people()
    jobs = ((person, writer.samples(person.id)) for person in people)
    for person_id, samples in reporting(ordered_map(redo, jobs, workers), len(people), progress):
        for s in samples:
            writer.change_sample(
                s.id, placement=s.placement, visible=s.visible, features=s.features
            )
        refit(writer, pipeline, person_id)

    before, after = writer.settings(), settings_for(pipeline)
    if before.calibration and before.fingerprint != after.fingerprint:
        _log.warning("The gallery's own calibration no longer applies: run `facenis calibrate`.")
        writer.change_settings(calibration=None)
    writer.change_settings(
        pipeline_name=after.pipeline_name,
        pipeline_stages=after.pipeline_stages,
        fingerprint=after.fingerprint,
    )
    writer.replace_model_files(pipeline.files)


def _template(reader: Reader, person: Person) -> Template:
    return packing.unpack_template(reader.template(person.id) or b"")


def _redone(sample: Sample, pipeline: Pipeline) -> Sample:
    face = pipeline.realign(packing.unpack_face(sample))
    features = packing.pack_features(pipeline.describe(face, to_enrol=True))
    return replace(
        sample, placement=face.placement.tolist(), visible=face.visible, features=features
    )


def stored_pipeline(reader: Reader) -> Pipeline:
    settings = reader.settings()
    recipe = Recipe(settings.pipeline_name, settings.pipeline_stages)
    return Pipeline(recipe, stored_files=reader.model_files())
