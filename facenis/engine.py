"""Joins a gallery to its pipeline, and keeps its templates in memory and current."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date

from facenis import packing
from facenis.calibration import Calibration
from facenis.decision import Policy
from facenis.errors import GalleryError
from facenis.gallery.records import Sample, Settings
from facenis.gallery.store import Store
from facenis.gallery.transactions import Reader, Writer
from facenis.pipeline import Pipeline
from facenis.rates import DEFAULT_FALSE_MATCH_RATE
from facenis.recipe import Recipe
from facenis.templates import Template
from facenis.workers import Progress, ordered_map, reporting

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A gallery at one moment. `templates` holds, by name, everyone who has not expired."""

    pipeline: Pipeline
    settings: Settings
    day: date
    templates: dict[str, Template]
    by_id: dict[int, Template]

    def policy(self, false_match_rate: float | None = None) -> Policy:
        own = self.settings.calibration
        calibration = Calibration.from_dict(own) if own else self.pipeline.calibration
        if false_match_rate is None:
            false_match_rate = self.settings.false_match_rate or DEFAULT_FALSE_MATCH_RATE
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
                if writer.settings().pipeline_stages == self._pipeline.recipe.stages:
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
            if old and old.settings.generation > settings.generation:
                old = None  # an earlier copy was put in its place
            changed = reader.templates(changed_after=old.settings.generation if old else -1)
            people = reader.people()
            known = (old.by_id if old else {}) | {
                number: packing.unpack_template(content) for number, content in changed.items()
            }
            if missing := [person.name for person in people if person.id not in known]:
                raise GalleryError(f"{missing[0]} has no template: run `facenis gallery rebuild`")
            active = {p.name: known[p.id] for p in people if not p.is_expired(today)}
            by_id = {person.id: known[person.id] for person in people}
            self._snapshot = Snapshot(self._pipeline, settings, today, active, by_id)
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

    def redo(job: tuple[int, list[Sample]]) -> tuple[int, list[Sample]]:
        return job[0], [_redone(sample, pipeline) for sample in job[1]]

    people = writer.people()
    jobs = ((person.id, writer.samples(person.id)) for person in people)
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


def _redone(sample: Sample, pipeline: Pipeline) -> Sample:
    face = pipeline.realign(packing.unpack_face(sample))
    features = packing.pack_features(pipeline.describe(face))
    return replace(
        sample, placement=face.placement.tolist(), visible=face.visible, features=features
    )


def stored_pipeline(reader: Reader) -> Pipeline:
    settings = reader.settings()
    recipe = Recipe(settings.pipeline_name, settings.pipeline_stages)
    return Pipeline(recipe, stored_files=reader.model_files())
