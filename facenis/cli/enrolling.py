"""enroll and import."""

import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format, face_choice, open_gallery
from facenis.cli.output import Printer, counted, progress_bar, say
from facenis.cli.recognising import box_cells, summary
from facenis.errors import InputError
from facenis.results import Enrolment

if TYPE_CHECKING:
    from facenis.api import Gallery
    from facenis.enrolment import Entry

Force = Annotated[
    bool, typer.Option("--force", help="Enrol a face that seems to be someone else, or is hidden.")
]

_MOST_SKIPPED_LISTED = 20


def enroll(
    name: options.Name,
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Photos or folders.")],
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    force: Force = False,
    dry_run: options.DryRun = False,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Add photos of one person. One is enough."""
    from facenis.enrolment import Entry
    from facenis.folders import PhotoFinder
    from facenis.names import clean_name

    finder = PhotoFinder()
    entries = [Entry(clean_name(name), photo) for photo in finder.find(photos)]
    if not entries:
        raise InputError(f"there are no photos in {', '.join(photos)}")
    _run(
        entries,
        finder.other_files,
        gallery,
        pipeline,
        cropped,
        face,
        force,
        dry_run,
        workers,
        output_format,
    )


def import_people(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER|ROSTER.csv",
            help="FOLDER/<person>/*, FOLDER/<person>.jpg, or a CSV with the columns person,path.",
        ),
    ],
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    force: Force = False,
    dry_run: options.DryRun = False,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Enrol many people. Run it again to resume, or to add what is new."""
    from facenis.folders import PhotoFinder
    from facenis.roster import read_entries

    finder = PhotoFinder()
    entries = read_entries(source, finder)
    _run(
        entries,
        finder.other_files,
        gallery,
        pipeline,
        cropped,
        face,
        force,
        dry_run,
        workers,
        output_format,
    )


def _run(
    entries: list["Entry"],
    other_files: int,
    gallery: str | None,
    pipeline: str | None,
    cropped: bool,
    face: str | None,
    force: bool,
    dry_run: bool,
    workers: int | None,
    output_format: Format,
) -> None:
    from facenis.gallery.database import path_of
    from facenis.workers import reporting

    choice, statuses, added, skipped = face_choice(face), Counter[str](), set(), []
    path_width = min(max(len(str(entry.photo)) for entry in entries), 60)
    name_width = min(max(len(entry.name) for entry in entries), 30)
    widths = {"path": path_width, "status": 9, "person": name_width, "reason": 0}
    printer = Printer(output_format, widths)
    with ExitStack() as stack:
        if dry_run and not path_of(gallery).exists():
            say(f"The gallery {path_of(gallery)} would be created.")
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            people = stack.enter_context(open_gallery(f"{scratch}/dry.db", pipeline, create=True))
        else:
            people = stack.enter_context(open_gallery(gallery, pipeline, create=True))
            _announce_creation(people, pipeline)
        progress = stack.enter_context(progress_bar("Enrolling"))
        outcomes = people.enroll_many(
            entries, cropped=cropped, face=choice, force=force, dry_run=dry_run, workers=workers
        )
        for outcome in reporting(outcomes, len(entries), progress):
            record = outcome.to_dict()
            plain = {key: value for key, value in record.items() if key != "box"}
            printer(record, cells=plain | box_cells(outcome.box))
            statuses[outcome.status] += 1
            if outcome.status in ("enrolled", "new"):
                added.add(outcome.person)
            elif not outcome.ok:
                skipped.append(outcome)

    say(summary(len(entries), statuses, other_files))
    verb = "Dry run: nothing was stored. Would add" if dry_run else "Added"
    say(f"{verb} photos of {counted(len(added), 'person', 'people')}.")
    _list_skipped(skipped)
    raise typer.Exit(1 if skipped else 0)


def _announce_creation(people: "Gallery", pipeline: str | None) -> None:
    if people.created:
        say(f"Created the gallery {people.path} (pipeline {people.pipeline.name}).")
        if pipeline is None and people.pipeline.name == "nis":
            say("`facenis models install` would add a deep model, for turned heads and snapshots.")


def _list_skipped(skipped: list[Enrolment]) -> None:
    for outcome in skipped[:_MOST_SKIPPED_LISTED]:
        say(f"Skipped {outcome.path or outcome.person}: {outcome.reason}")
    if len(skipped) > _MOST_SKIPPED_LISTED:
        say(f"… and {len(skipped) - _MOST_SKIPPED_LISTED} more, which the results list.")
