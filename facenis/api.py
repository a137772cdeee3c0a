"""`Gallery`, through which the command line and Python programs do everything.

Its methods import what they need when called, so that listing people loads no vision library.
"""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from facenis.admin import people as people_admin
from facenis.admin import visits as visits_admin
from facenis.admin.info import GalleryInfo, info
from facenis.admin.search import matching
from facenis.core.errors import ConflictError
from facenis.core.rates import check_rate
from facenis.core.results import Enrolment, Result, Visit
from facenis.engine.session import Session
from facenis.gallery.location import Location
from facenis.gallery.records import Person
from facenis.gallery.visit_log import Attendance, LoggedVisit, attendance
from facenis.video.timing import GAP, PATIENCE, Timing

if TYPE_CHECKING:
    from facenis.admin.audit import Finding
    from facenis.admin.profile import Profile
    from facenis.core.arrays import Array
    from facenis.correction.repair import Method, Restoration
    from facenis.engine.calibrating import CalibrationReport
    from facenis.faces.detections import FaceChoice
    from facenis.faces.face import Face
    from facenis.io.photos import PhotoSource
    from facenis.io.roster import Entry
    from facenis.parallel.threads import Progress, Workers
    from facenis.pipeline.pipeline import Pipeline
    from facenis.recognition.explain import Explanation
    from facenis.stages.protocols import Sink
    from facenis.video.camera import Camera
    from facenis.video.runner import Cameras
    from facenis.video.sources import VideoSource
    from facenis.video.zones import Zone


class Gallery:
    """The enrolled people in one SQLite file, on a PostgreSQL server, or in ":memory:".

    `location` defaults to FACENIS_GALLERY, and then to the user's data folder. A missing gallery
    is an error unless `create` is set. `pipeline` is chosen at creation, and naming another later
    is an error. Threads may share one object, and processes one gallery; each call sees every
    change made before it.
    """

    def __init__(
        self,
        location: Location | None = None,
        *,
        create: bool = False,
        pipeline: Pipeline | Location | None = None,
    ) -> None:
        self._session = Session(location, create=create, pipeline=pipeline)
        self._store = self._session.store

    @property
    def location(self) -> str:
        """The file's path, or the server's URL without its password."""
        return str(self._store.database)

    @property
    def path(self) -> Path | None:
        """None for a gallery on a server or in memory."""
        return self._store.path

    @property
    def created(self) -> bool:
        """Whether opening it made it."""
        return self._store.created

    @property
    def pipeline(self) -> Pipeline:
        return self._session.engine.pipeline

    @property
    def pipeline_name(self) -> str:
        """Known without building the pipeline, and so without its models."""
        with self._store.reading() as reader:
            return reader.settings().pipeline_name

    @property
    def stamp(self) -> int:
        """A number that differs after each change to the people or the settings, by anyone."""
        with self._store.reading() as reader:
            return reader.settings().stamp

    def warm_up(self) -> None:
        """Load now what the first search would wait for."""
        self._session.engine.warm_up()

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
        """Add photos to a person, who is created if need be.

        Parameters
        ----------
        name
            Names that differ only in case, spacing or Unicode form are one person.
        photos
            Photos as `identify` takes them, folders, or lists of either.
        cropped, face
            As for `identify`.
        force
            Store a face that seems to be someone else, or is too poor.

        Returns
        -------
        What became of each photo. One that is refused or unreadable raises nothing.

        Raises
        ------
        InputError
            If the name cannot be used.
        """
        from facenis.core.names import clean_name
        from facenis.io.folders import PhotoFinder
        from facenis.io.roster import Entry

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
        create: bool = True,
        smallest_face: int | None = None,
        workers: Workers = None,
    ) -> Generator[Enrolment]:
        """Enrol many people, as the result is iterated.

        Parameters
        ----------
        source
            A folder of people, a roster, or entries.
        cropped, face, force, smallest_face
            As for `enroll` and `identify`.
        dry_run
            Say what would happen, and store nothing.
        create
            If false, a photo is refused unless its person is enrolled when it is stored.
        workers
            So many threads, or a `Cluster`. By default one for each core.

        Returns
        -------
        What became of each photo, in order, and only once it is safely stored.

        Raises
        ------
        InputError
            If the folder or roster cannot be read.
        """
        from facenis.enrolment.enroller import Enroller
        from facenis.io.folders import PhotoFinder
        from facenis.io.roster import read_entries
        from facenis.pipeline.query import Query

        if isinstance(source, str | os.PathLike):
            source = read_entries(Path(source), PhotoFinder())
        query = Query(cropped, face, smallest_face=smallest_face)
        enroller = Enroller(
            self._session.engine, query, force=force, dry_run=dry_run, create=create
        )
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
        """Enrol FOLDER/<person>/*, FOLDER/<person>.jpg, or a roster, all at once.

        Parameters
        ----------
        source, cropped, face, force, dry_run
            As for `enroll_many`.

        Returns
        -------
        What became of each photo.
        """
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
        smallest_face: int | None = None,
    ) -> list[Result]:
        """Say who is in a photo.

        Parameters
        ----------
        photo
            A path, a file's bytes, a PIL image, or a grey or RGB array.
        cropped
            Whether the image is already a face.
        face
            Use only one face: "center", "largest", or its number from the left, from 1.
        top
            How many candidates to list.
        false_match_rate
            The share of strangers that may be named. By default the gallery's own, or 0.005.
        smallest_face
            The width in pixels down to which to look. By default 24, up to a megapixel.

        Returns
        -------
        A result for each face from left to right, or one whose status is `no_face`.

        Raises
        ------
        PhotoError
            If the photo cannot be read.
        """
        from facenis.pipeline.query import Query
        from facenis.recognition.identify import identify

        query = Query(cropped, face, top, false_match_rate, smallest_face)
        return self._session.engine.with_retry(identify, photo, query)

    def identify_many(
        self,
        photos: PhotoSource | Iterable[PhotoSource],
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        top: int = 3,
        false_match_rate: float | None = None,
        smallest_face: int | None = None,
        workers: Workers = None,
    ) -> Iterator[list[Result]]:
        """`identify` for many photos, on all cores.

        Parameters
        ----------
        photos
            Photos, folders, or a list of either.
        cropped, face, top, false_match_rate, smallest_face
            As for `identify`.
        workers
            So many threads, or a `Cluster`. By default one for each core.

        Returns
        -------
        Each photo's results, in order. One that cannot be read has the status `error`.
        """
        from facenis.io.folders import PhotoFinder
        from facenis.parallel.threads import ordered_map
        from facenis.pipeline.query import Query
        from facenis.recognition.identify import identify_or_explain

        query = Query(cropped, face, top, false_match_rate, smallest_face)
        ask, found = self._session.engine.with_retry, PhotoFinder().find_any([photos])
        return ordered_map(lambda p: ask(identify_or_explain, p, query, workers), found, workers)

    def verify(
        self,
        name: str,
        photo: PhotoSource,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        false_match_rate: float | None = None,
        smallest_face: int | None = None,
    ) -> Result:
        """Say whether a photo shows one given person.

        Parameters
        ----------
        name
            Who it should be.
        photo, cropped, face, false_match_rate, smallest_face
            As for `identify`.

        Returns
        -------
        A result whose status is `match` only if it is them.

        Raises
        ------
        UnknownPersonError
            If nobody has that name.
        PhotoError
            If the photo cannot be read, or has several faces and `face` does not choose.
        """
        from facenis.pipeline.query import Query
        from facenis.recognition.identify import verify

        query = Query(cropped, face, 1, false_match_rate, smallest_face)
        return self._session.engine.with_retry(verify, name, photo, query)

    def watch(
        self,
        source: VideoSource,
        *,
        camera: str | None = None,
        rotate: int = 0,
        zones: Sequence[Zone] = (),
        ignore: Sequence[Zone] = (),
        start: datetime | None = None,
        log: bool = False,
        sinks: Sequence[Sink] = (),
        cooldown: float = 0,
        when_ended: bool = False,
        false_match_rate: float | None = None,
        smallest_face: int | None = None,
        patience: float = PATIENCE,
        gap: float = GAP,
        annotate: Location | None = None,
        workers: int | None = None,
    ) -> Generator[Visit]:
        """One answer for each visit, as soon as it is decided.

        Parameters
        ----------
        source
            A video file, a camera's number, a URL, or an iterable of frames. A frame is a photo
            as `identify` takes it, 1/25 s after the last, or a pair of its seconds and the photo.
        camera
            The name that the visits carry.
        rotate
            Degrees to turn each frame clockwise, in steps of 90.
        zones, ignore
            Where to look, and where not to: (left, top, right, bottom) in the upright frame.
        start
            When a recording began; in local time, if it has no time zone.
        log
            Keep enrolled people's visits in the gallery. A recording then needs `start`.
        sinks
            Where each visit is also sent, in the background, such as a `Webhook`.
        cooldown
            Seconds that a person must be out of view to be announced again.
        when_ended
            Yield each visit once it is over, so that it has its end.
        false_match_rate, smallest_face
            As for `identify`. The rate is for a whole visit.
        patience, gap
            Seconds in clear view before someone is unknown, and out of view before they are gone.
        annotate
            A new video file, to hold the frames with their faces marked.
        workers
            Threads for a recording; by default one for each core.

        Raises
        ------
        VideoError
            If the source cannot be opened, or, after its visits, if a recording breaks off.
        SinkError
            At the end, if a visit never reached a sink or the log.
        """
        from facenis.pipeline.query import Query
        from facenis.video.camera import Camera
        from facenis.video.watch import watch
        from facenis.video.zones import Zones

        query = Query(false_match_rate=false_match_rate, smallest_face=smallest_face)
        areas, timing = Zones.of(zones, ignore), Timing(patience, gap)
        return watch(
            self._session.engine,
            Camera(source, camera, rotate, start, areas, query, timing, cooldown),
            sinks=sinks,
            log=log,
            when_ended=when_ended,
            annotate=annotate,
            workers=workers,
        )

    def run_cameras(
        self,
        cameras: Sequence[Camera],
        *,
        sinks: Sequence[Sink] = (),
        log: bool = False,
        unnamed_minutes: float = 0,
    ) -> Cameras:
        """Watch named cameras in the background until the result is closed, as `serve` does.

        `sinks` and `log` are as for `watch`, and are shared by all the cameras. For
        `unnamed_minutes`, the picture of each unnamed visit is held in the result's `unnamed`.
        """
        from facenis.video.runner import Cameras

        return Cameras(self._session.engine, cameras, sinks, log, unnamed_minutes)

    def explain(
        self,
        photo: PhotoSource,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        top: int = 3,
        false_match_rate: float | None = None,
        smallest_face: int | None = None,
    ) -> Explanation:
        """Draw why a face gets the answer that it does.

        Parameters
        ----------
        photo, cropped, face, top, false_match_rate, smallest_face
            As for `identify`.

        Returns
        -------
        The result, its threshold, a sentence and an RGB picture.

        Raises
        ------
        PhotoError
            If the photo cannot be read, or has several faces and `face` does not choose.
        """
        from facenis.pipeline.query import Query
        from facenis.recognition.explain import explain

        query = Query(cropped, face, top, false_match_rate, smallest_face)
        return self._session.engine.with_retry(explain, photo, query)

    def correct(
        self,
        photo: PhotoSource,
        *,
        person: str | None = None,
        cropped: bool = False,
        face: FaceChoice = None,
        method: Method | None = None,
    ) -> Restoration:
        """Remove marks, covers and cast shadows from a face.

        Parameters
        ----------
        photo, cropped, face
            As for `identify`.
        person
            Whose own eigenspace to repair it from. By default the canonical one is used.
        method
            The algorithm and its options.

        Returns
        -------
        The face before and after, and which pixels were replaced.

        Raises
        ------
        PhotoError
            If the photo cannot be read, or has several faces and `face` does not choose.
        """
        from facenis.correction.repair import correct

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
        """Fit a new pipeline to this gallery, or tighten a bundled calibration if need be.

        Parameters
        ----------
        strangers
            Photos or folders of people who are not enrolled. Nothing of them is kept.
        cropped
            Whether the image is already a face.
        false_match_rate
            If given, it becomes the gallery's own.
        workers, progress
            So many threads; and a function that is told how many steps are done, and of how many.

        Returns
        -------
        How many faces there were, and whether a fit was stored.

        Raises
        ------
        GalleryError
            If there are too few photos, or many of the people are the same.
        """
        from facenis.engine.calibrating import calibrate
        from facenis.io.folders import PhotoFinder
        from facenis.pipeline.query import Query

        query = Query(cropped, false_match_rate=false_match_rate)
        photos = PhotoFinder().find_any([strangers])
        return calibrate(self._session.engine, photos, query, workers=workers, progress=progress)

    def reset_calibration(self) -> None:
        with self._store.writing() as writer:
            writer.change_settings(calibration=None)

    def set_false_match_rate(self, rate: float | None) -> None:
        """Store the rate that searches use when they name none; None is the default, 0.005."""
        with self._store.writing() as writer:
            writer.change_settings(false_match_rate=None if rate is None else check_rate(rate))

    # Looking

    def people(self, search: str = "") -> list[Person]:
        """In alphabetical order: everyone, or those whose name has each word of `search`."""
        with self._store.reading() as reader:
            return matching(reader.people(), search)

    def person(self, name: str) -> Person:
        """Raises `UnknownPersonError`, which suggests near names."""
        with self._store.reading() as reader:
            return reader.person(name)

    def info(self) -> GalleryInfo:
        return info(self._store)

    def profile(self, name: str) -> Profile:
        """A person's samples, their quality, and advice."""
        from facenis.admin.profile import profile

        return profile(self._store, name)

    def portrait(self, name: str, *, sample: int | None = None) -> Array:
        """The crop of a person's `sample`, or else of their first, as grey or RGB pixels."""
        from facenis.engine.serialization import unpack_face

        with self._store.reading() as reader:
            for stored in reader.samples(reader.person(name).id):
                if sample in (None, stored.id):
                    return unpack_face(stored).crop
        raise ConflictError(f"{name} has no sample {sample}")

    def eigenfaces(self, name: str) -> Array:
        """An RGB picture of a person's mean and eigenfaces in whole-face NIS."""
        from facenis.correction.figures import person_sheet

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

        return audit(self._session.engine, workers=workers, progress=progress)

    # The visit log

    def visits(
        self,
        person: str | None = None,
        *,
        camera: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> list[LoggedVisit]:
        """The logged visits, oldest first: of one `person` or `camera`, or else of all.

        `since` and `until` are the first and last days to list, by the camera's clock.
        """
        return visits_admin.visits(self._store, person, camera, since, until)

    def attendance(
        self,
        person: str | None = None,
        *,
        camera: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> list[Attendance]:
        """Each person's first and last sighting of each day. The arguments are as for `visits`."""
        return attendance(self.visits(person, camera=camera, since=since, until=until))

    @property
    def log_days(self) -> int:
        """How many days the log keeps a visit."""
        return visits_admin.log_days(self._store)

    def set_log_days(self, days: int) -> None:
        """Keep visits for this many `days` from now on, and erase those that are older."""
        visits_admin.set_log_days(self._store, days)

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
            pipeline = self._session.own_pipeline(reader)
        return remove_sample(self._store, pipeline, name, sample)

    def merge(self, name: str, into: str) -> None:
        """Move a person's samples to another, and erase the first name."""
        from facenis.admin.samples import merge

        merge(self._session.engine, name, into)

    def rebuild(
        self,
        pipeline: Pipeline | Location | None = None,
        *,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Remake all templates from the stored crops, all at once or not at all.

        Parameters
        ----------
        pipeline
            A preset, a TOML file or a `Pipeline` to change over to. By default the gallery's own.
        workers, progress
            So many threads; and a function that is told how many steps are done, and of how many.

        Raises
        ------
        GalleryError
            If a crop is damaged.
        """
        from facenis.engine.calibrating import calibrate_if_needed
        from facenis.engine.rebuild import rebuild
        from facenis.pipeline.pipeline import as_pipeline

        with self._store.writing() as writer:
            own = self._session.own_pipeline(writer) if pipeline is None else as_pipeline(pipeline)
            rebuild(writer, own, workers=workers, progress=progress)
        self._session.change_over(own)
        calibrate_if_needed(self._session.engine)

    def export(self, path: Location, *, person: str | None = None) -> int:
        """Write everyone, or one person, to a zip file. Returns how many people."""
        from facenis.admin.archive import export
        from facenis.io.output import check_output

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
        """Add an export's people to a gallery. A missing one is created like the exported one.

        Parameters
        ----------
        export
            The zip file.
        location, pipeline
            As for `Gallery`.
        overwrite
            Replace people who are enrolled already.
        dry_run
            Check everything, and store nothing.
        workers, progress
            So many threads; and a function that is told how many steps are done, and of how many.

        Returns
        -------
        The export's names.

        Raises
        ------
        GalleryError
            If the export is damaged, or someone is in the way. Nothing is restored then.
        """
        from facenis.admin.restore import restore_into

        return restore_into(
            location,
            export,
            pipeline,
            overwrite=overwrite,
            dry_run=dry_run,
            workers=workers,
            progress=progress,
        )

    def _faces(self, name: str) -> list[Face]:
        from facenis.engine.serialization import unpack_face

        with self._store.reading() as reader:
            return [unpack_face(sample) for sample in reader.samples(reader.person(name).id)]
