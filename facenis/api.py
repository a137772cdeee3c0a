"""`Gallery`, through which the command line and Python programs do everything.

Its methods import what they need when called, so that listing people loads no vision library.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

from facenis.admin import people as people_admin
from facenis.errors import GalleryError
from facenis.gallery.database import path_of
from facenis.gallery.records import Person, Settings
from facenis.gallery.store import Store
from facenis.rates import check_rate
from facenis.recipe import PRESETS, read_recipe
from facenis.results import Enrolment, Result

if TYPE_CHECKING:
    from facenis.admin.audit import Finding
    from facenis.admin.calibrate import CalibrationReport
    from facenis.admin.profile import Profile
    from facenis.arrays import Array
    from facenis.engine import Engine
    from facenis.enrolment import Entry
    from facenis.faces import Face
    from facenis.gallery.transactions import Reader
    from facenis.photos import PhotoSource
    from facenis.pictures.explanation import Explanation
    from facenis.pipeline import Pipeline
    from facenis.restoration import Method, Restoration
    from facenis.sightings import FaceChoice
    from facenis.workers import Progress

Location: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class GalleryInfo:
    path: str
    pipeline: str
    people: int
    samples: int
    false_match_rate: float
    own_calibration: bool
    bytes: int
    fingerprint: str


class Gallery:
    """The enrolled people in one SQLite file.

    `location` defaults to FACENIS_GALLERY, and then to the user's data folder. A missing gallery
    is an error unless `create` is set. `pipeline` is chosen at creation, and naming another later
    is an error. Threads may share one object, and processes one file; each call sees every change
    made before it.
    """

    def __init__(
        self,
        location: Location | None = None,
        *,
        create: bool = False,
        pipeline: Pipeline | Location | None = None,
    ) -> None:
        self._wanted = pipeline
        self._pipeline: Pipeline | None = None
        self._started: Engine | None = None
        self._lock = threading.Lock()
        self._store = Store(location, founding=self._found if create else None)
        try:
            if not self.created:
                self._check_pipeline()
        except BaseException:
            self.close()
            raise

    @property
    def path(self) -> Path:
        return self._store.database.path

    @property
    def created(self) -> bool:
        """Whether opening it made it."""
        return self._store.created

    @property
    def pipeline(self) -> Pipeline:
        return self._engine.pipeline

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Enrolling

    def enroll(
        self,
        name: str,
        *photos: PhotoSource | Iterable[PhotoSource],
        cropped: bool = False,
        face: FaceChoice = None,
        force: bool = False,
    ) -> list[Enrolment]:
        """Add photos, folders or lists of them to a person, and say what became of each."""
        from facenis.enrolment import Entry
        from facenis.folders import PhotoFinder
        from facenis.names import clean_name

        entries = [Entry(clean_name(name), photo) for photo in PhotoFinder().find_any(photos)]
        return list(self.enroll_many(entries, cropped=cropped, face=face, force=force))

    def enroll_many(
        self,
        source: Location | Iterable[Entry],
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        force: bool = False,
        dry_run: bool = False,
        workers: int | None = None,
    ) -> Generator[Enrolment]:
        """Enrol a folder of people, a CSV roster or entries, as the result is iterated."""
        from facenis.enrolment import Enroller
        from facenis.folders import PhotoFinder
        from facenis.identification import Query
        from facenis.roster import read_entries

        if isinstance(source, str | os.PathLike):
            source = read_entries(Path(source), PhotoFinder())
        enroller = Enroller(self._engine, Query(cropped, face), force=force, dry_run=dry_run)
        return enroller.run(source, workers)

    def import_people(
        self,
        source: Location,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> list[Enrolment]:
        """Enrol FOLDER/<person>/*, FOLDER/<person>.jpg, or a CSV of person,path."""
        return list(
            self.enroll_many(source, cropped=cropped, face=face, force=force, dry_run=dry_run)
        )

    # Recognising

    def identify(
        self,
        photo: PhotoSource,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        top: int = 3,
        false_match_rate: float | None = None,
    ) -> list[Result]:
        """A result for each face from left to right, or one `no_face`. Raises `PhotoError`."""
        from facenis.identification import Query, identify

        return identify(self._engine, photo, Query(cropped, face, top, false_match_rate))

    def identify_many(
        self,
        photos: PhotoSource | Iterable[PhotoSource],
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        top: int = 3,
        false_match_rate: float | None = None,
        workers: int | None = None,
    ) -> Iterator[list[Result]]:
        """`identify` for each photo or each one in a folder, in order. A bad one is an `error`."""
        from facenis.folders import PhotoFinder
        from facenis.identification import Query, identify_or_explain
        from facenis.workers import ordered_map

        engine, query = self._engine, Query(cropped, face, top, false_match_rate)
        found = PhotoFinder().find_any([photos])
        return ordered_map(lambda photo: identify_or_explain(engine, photo, query), found, workers)

    def verify(
        self,
        name: str,
        photo: PhotoSource,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        false_match_rate: float | None = None,
    ) -> Result:
        """Whether a photo shows this person. Several faces and no `face` raise `PhotoError`."""
        from facenis.identification import Query, verify

        return verify(self._engine, name, photo, Query(cropped, face, 1, false_match_rate))

    def explain(
        self,
        photo: PhotoSource,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        top: int = 3,
        false_match_rate: float | None = None,
    ) -> Explanation:
        from facenis.identification import Query
        from facenis.pictures.explanation import explain

        return explain(self._engine, photo, Query(cropped, face, top, false_match_rate))

    def correct(
        self,
        photo: PhotoSource,
        *,
        person: str | None = None,
        cropped: bool = False,
        face: FaceChoice = None,
        method: Method | None = None,
    ) -> Restoration:
        """Repair a face against a person's own eigenspace, or the pipeline's canonical one."""
        from facenis.restoration import correct

        like = [] if person is None else self._faces(person)
        return correct(
            photo, cropped=cropped, face=face, method=method, pipeline=self.pipeline, like=like
        )

    def calibrate(
        self,
        strangers: PhotoSource | Iterable[PhotoSource] = (),
        *,
        cropped: bool = False,
        false_match_rate: float | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> CalibrationReport:
        """Refit the thresholds to this gallery. A `false_match_rate` becomes the gallery's own."""
        from facenis.admin.calibrate import calibrate
        from facenis.folders import PhotoFinder
        from facenis.identification import Query

        query = Query(cropped, false_match_rate=false_match_rate)
        photos = PhotoFinder().find_any([strangers])
        return calibrate(self._engine, photos, query, workers=workers, progress=progress)

    def reset_calibration(self) -> None:
        with self._store.writing() as writer:
            writer.change_settings(calibration=None)

    def set_false_match_rate(self, rate: float | None) -> None:
        """Store the rate that searches use when they name none; None is the default, 0.005."""
        with self._store.writing() as writer:
            writer.change_settings(false_match_rate=None if rate is None else check_rate(rate))

    # Looking

    def people(self) -> list[Person]:
        with self._store.reading() as reader:
            return reader.people()

    def person(self, name: str) -> Person:
        """Raises `UnknownPersonError`, which suggests near names."""
        with self._store.reading() as reader:
            return reader.person(name)

    def info(self) -> GalleryInfo:
        with self._store.reading() as reader:
            settings, people = reader.settings(), reader.people()
        return GalleryInfo(
            path=str(self.path),
            pipeline=settings.pipeline_name,
            people=len(people),
            samples=sum(person.samples for person in people),
            false_match_rate=settings.rate_in_force,
            own_calibration=settings.calibration is not None,
            bytes=self.path.stat().st_size,
            fingerprint=settings.fingerprint,
        )

    def profile(self, name: str) -> Profile:
        """A person's samples, their quality, and advice."""
        from facenis.admin.profile import profile

        return profile(self._store, name)

    def eigenfaces(self, name: str) -> Array:
        """An RGB picture of a person's mean and eigenfaces in whole-face NIS."""
        from facenis.pictures.figures import person_sheet

        return person_sheet(self.person(name).name, self._faces(name), self.pipeline)

    def check(self) -> list[str]:
        """What is damaged; empty for a sound gallery."""
        from facenis.admin.check import check

        return check(self._store)

    def audit(
        self, *, workers: int | None = None, progress: Progress | None = None
    ) -> list[Finding]:
        """One person under two names, misfiled samples, look-alikes and poor samples."""
        from facenis.admin.audit import audit

        return audit(self._engine, workers=workers, progress=progress)

    # Changing

    def rename(self, name: str, new_name: str) -> None:
        people_admin.rename(self._store, name, new_name)

    def expire(self, name: str, day: date | None) -> None:
        """Stop matching a person from this day on, in local time; None lifts that."""
        people_admin.expire(self._store, name, day)

    def purge(self) -> list[str]:
        """Erase everyone who has expired, and return their names."""
        return people_admin.purge(self._store)

    def remove(self, name: str, *, sample: int | None = None) -> None:
        """Erase a person, or one of their samples."""
        if sample is None:
            return people_admin.remove(self._store, name)
        from facenis.admin.samples import remove_sample

        with self._store.reading() as reader:
            pipeline = self._own_pipeline(reader)
        return remove_sample(self._store, pipeline, name, sample)

    def merge(self, name: str, into: str) -> None:
        """Move a person's samples to another, and erase the first name."""
        from facenis.admin.samples import merge

        merge(self._engine, name, into)

    def rebuild(
        self,
        pipeline: Pipeline | Location | None = None,
        *,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Remake all templates from the stored crops, under this pipeline or the gallery's own."""
        from facenis.engine import rebuild
        from facenis.pipeline import as_pipeline

        with self._store.writing() as writer:
            own = self._own_pipeline(writer) if pipeline is None else as_pipeline(pipeline)
            rebuild(writer, own, workers=workers, progress=progress)
        with self._lock:
            self._pipeline, self._started = own, None

    def export(self, path: Location, *, person: str | None = None) -> int:
        """Write everyone, or one person, to a zip file. Returns how many people."""
        from facenis.admin.archive import export
        from facenis.writing import check_output

        check_output(path, [self.path])
        return export(self._store, path, person)

    @classmethod
    def restore(
        cls,
        export: Location,
        location: Location | None = None,
        *,
        pipeline: Pipeline | Location | None = None,
        overwrite: bool = False,
        dry_run: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[str]:
        """Add an export's people to a gallery. A missing one is created like the exported one."""
        from facenis.admin.archive import Export
        from facenis.admin.restore import in_the_way, restore
        from facenis.pipeline import Pipeline

        with closing(Export(export)) as archive:
            is_new = not path_of(location).exists()
            if is_new or dry_run:
                archive.check()
            if is_new:
                pipeline = pipeline or Pipeline(archive.recipe, stored_files=archive.model_files())
            elif dry_run:
                with (
                    cls(location, pipeline=pipeline) as gallery,
                    gallery._store.reading() as reader,
                ):
                    in_the_way(reader, archive, overwrite=overwrite)
            if dry_run:
                return [person.name for person in archive.people]
            with cls(location, create=True, pipeline=pipeline) as gallery:
                return restore(
                    gallery._engine,
                    archive,
                    overwrite=overwrite,
                    workers=workers,
                    progress=progress,
                )

    @property
    def _engine(self) -> Engine:
        from facenis.engine import Engine

        with self._lock:
            self._started = self._started or Engine(self._store, self._pipeline)
            return self._started

    def _own_pipeline(self, reader: Reader) -> Pipeline:
        """The one given at opening, unless the gallery has been rebuilt with another since."""
        from facenis.engine import stored_pipeline

        if self._pipeline and self._pipeline.recipe.stages == reader.settings().pipeline_stages:
            return self._pipeline
        return stored_pipeline(reader)

    def _faces(self, name: str) -> list[Face]:
        from facenis.packing import unpack_face

        with self._store.reading() as reader:
            return [unpack_face(sample) for sample in reader.samples(reader.person(name).id)]

    def _built(self) -> Pipeline:
        from facenis.pipeline import as_pipeline

        self._pipeline = self._pipeline or as_pipeline(self._wanted)
        return self._pipeline

    def _found(self) -> tuple[Settings, Mapping[str, bytes]]:
        from facenis.engine import settings_for

        return settings_for(self._built()), self._built().files

    def _check_pipeline(self) -> None:
        if self._wanted is None:
            self._pipeline = None  # built in vain, if another process created the gallery first
            return
        with self._store.reading() as reader:
            settings = reader.settings()
        # A preset is compared unbuilt, so that the answer does not depend on installed models.
        is_preset = isinstance(self._wanted, str) and self._wanted in PRESETS
        wanted = read_recipe(str(self._wanted)) if is_preset else self._built().recipe
        if wanted.stages != settings.pipeline_stages:
            raise GalleryError(
                f"{self.path} uses the pipeline {settings.pipeline_name}, and its templates cannot "
                f"be compared with those of this {wanted.name}; to change over, run "
                f"`facenis gallery rebuild --pipeline {wanted.name}`"
            )
