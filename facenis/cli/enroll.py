"""enroll and import."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facenis.cli import options
from facenis.cli.models import advise_fused, offer_models
from facenis.cli.options import Format, chosen_workers, face_choice
from facenis.cli.output import Printer, counted, progress_bar, say
from facenis.cli.results import box_cells, summary
from facenis.core.errors import InputError
from facenis.core.results import Enrolment

if TYPE_CHECKING:
    from facenis.api import Gallery
    from facenis.faces.detections import FaceChoice
    from facenis.io.roster import Entry
    from facenis.parallel.threads import Workers

Force = Annotated[
    bool,
    typer.Option("--force", help="Enrol a face that seems to be someone else, or is too poor."),
]

_MOST_SKIPPED_LISTED = 20


def enroll(
    name: options.Name,
    photos: Annotated[
        list[str] | None, typer.Argument(metavar="PHOTO...", help="Photos or folders.")
    ] = None,
    camera: Annotated[
        bool,
        typer.Option(
            "--camera",
            help="Take a few frames from camera 0, or from the camera, video or stream that is "
            "given in place of photos.",
        ),
    ] = False,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    smallest_face: options.SmallestFace = None,
    force: Force = False,
    dry_run: options.DryRun = False,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Add photos of one person. One is enough."""
    from facenis.core.names import clean_name
    from facenis.io.folders import PhotoFinder
    from facenis.io.formats import has_image_content
    from facenis.io.roster import Entry

    if os.path.isfile(name) and has_image_content(name):
        raise InputError(f"{name} is a photo, but the person's name comes first: enroll NAME PHOTO")
    finder = PhotoFinder()
    name, choice = clean_name(name), face_choice(face)
    if camera:
        from facenis.video.portraits import take_portraits

        if len(photos or []) > 1 or cropped:
            raise InputError("--camera takes one camera, video or stream, and no --cropped")
        if not (photos and os.path.isfile(photos[0])):
            say("Opening the camera. Look at it, and turn your head a little.")
        frames = take_portraits(
            photos[0] if photos else 0, face=choice, smallest_face=smallest_face
        )
        entries = [Entry(name, frame) for frame in frames]
    elif not photos:
        raise InputError("give photos or folders after the name, or --camera")
    elif not (entries := [Entry(name, photo) for photo in finder.find(photos)]):
        raise InputError(f"there are no photos in {', '.join(photos)}")
    job = _Job(entries, cropped, choice, smallest_face, force, workers)
    outcomes = job.run(gallery, pipeline, dry_run=dry_run)
    _report(outcomes, entries, finder.other_files, dry_run, output_format)


def import_people(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER|ROSTER.csv",
            help="FOLDER/<person>/*, FOLDER/<person>.jpg, or a CSV or .xlsx of names and photos.",
        ),
    ],
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    smallest_face: options.SmallestFace = None,
    force: Force = False,
    dry_run: options.DryRun = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Enrol many people. Run it again to resume, or to add what is new."""
    from facenis.io.folders import PhotoFinder
    from facenis.io.roster import read_entries

    finder = PhotoFinder()
    entries = read_entries(source, finder)
    job = _Job(entries, cropped, face_choice(face), smallest_face, force, workers, scheduler)
    outcomes = job.run(gallery, pipeline, dry_run=dry_run)
    _report(outcomes, entries, finder.other_files, dry_run, output_format)


def announce_creation(people: "Gallery", pipeline: str | None) -> None:
    if people.created:
        say(f"Created the gallery {people.location} (pipeline {people.pipeline.name}).")
        if pipeline is None and people.pipeline.name == "nis":
            say(
                "`nis` misses many people: run `facenis models install`, and then "
                "`facenis gallery rebuild --pipeline fused`."
            )
    elif pipeline is None:
        advise_fused(people)


@dataclass(frozen=True)
class _Job:
    entries: list["Entry"]
    cropped: bool
    face: "FaceChoice"
    smallest_face: int | None
    force: bool
    workers: int | None
    scheduler: str | None = None

    def run(
        self, gallery: str | None, pipeline: str | None, *, dry_run: bool
    ) -> Iterator[Enrolment]:
        with chosen_workers(self.workers, self.scheduler, self.entries, pipeline) as crew:
            yield from self._run(gallery, pipeline, crew, dry_run)

    def _run(
        self, gallery: str | None, pipeline: str | None, crew: "Workers", dry_run: bool
    ) -> Iterator[Enrolment]:
        from facenis.api import Gallery
        from facenis.gallery.location import resolve, shown
        from facenis.gallery.store import is_vacant
        from facenis.pipeline.pipeline import Pipeline

        stages: Pipeline | str | None = pipeline
        path = shown(resolve(gallery))
        if is_vacant(gallery):
            if pipeline is None and not dry_run:
                offer_models()
            # Rehearsed first, so that no gallery is made unless someone can go into it.
            stages, rehearsed = Pipeline(pipeline), []
            with Gallery(":memory:", create=True, pipeline=stages) as scratch:
                for outcome in self._enrol(scratch, crew, dry_run=True):
                    if outcome.ok and not dry_run:
                        break
                    rehearsed.append(outcome)
                else:
                    say(f"The gallery {path} {'would be' if dry_run else 'was not'} created.")
                    yield from rehearsed
                    return
        with Gallery(gallery, create=True, pipeline=stages) as people:
            announce_creation(people, pipeline)
            yield from self._enrol(people, crew, dry_run=dry_run)

    def _enrol(self, people: "Gallery", crew: "Workers", *, dry_run: bool) -> Iterator[Enrolment]:
        from facenis.parallel.threads import reporting

        outcomes = people.enroll_many(
            self.entries,
            cropped=self.cropped,
            face=self.face,
            smallest_face=self.smallest_face,
            force=self.force,
            dry_run=dry_run,
            workers=crew,
        )
        with progress_bar("Enrolling") as progress, closing(outcomes):
            yield from reporting(outcomes, len(self.entries), progress)


def _report(
    outcomes: Iterator[Enrolment],
    entries: list["Entry"],
    other_files: int,
    dry_run: bool,
    output_format: Format,
) -> None:
    path_width = min(max(len(e.photo) if isinstance(e.photo, str) else 0 for e in entries), 60)
    name_width = min(max(len(entry.name) for entry in entries), 30)
    widths = {"path": path_width, "status": 9, "person": name_width, "reason": 0}
    printer, statuses, added, skipped = Printer(output_format, widths), Counter[str](), set(), []
    doubts = 0
    for outcome in outcomes:
        record = outcome.to_dict()
        plain = {key: value for key, value in record.items() if key != "box"}
        printer(record, cells=plain | box_cells(outcome.box))
        statuses[outcome.status] += 1
        if outcome.status in ("enrolled", "new"):
            added.add(outcome.person)
            doubts += bool(outcome.reason)
        elif not outcome.ok:
            skipped.append(outcome)

    say(summary(len(entries), statuses, other_files))
    verb = "Dry run: nothing was stored. Would add" if dry_run else "Added"
    say(f"{verb} photos of {counted(len(added), 'person', 'people')}.")
    if doubts:
        say(f"Of those, {counted(doubts, 'photo')} should be looked at: the results say why.")
    for outcome in skipped[:_MOST_SKIPPED_LISTED]:
        say(f"Skipped {outcome.path or outcome.person}: {outcome.reason}")
    if len(skipped) > _MOST_SKIPPED_LISTED:
        say(f"… and {len(skipped) - _MOST_SKIPPED_LISTED} more, which the results list.")
    raise typer.Exit(1 if skipped else 0)
