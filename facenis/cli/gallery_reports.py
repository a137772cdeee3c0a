"""The gallery commands that change nothing."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.models import advise_fused
from facenis.cli.options import Format, check_picture, open_gallery
from facenis.cli.output import Printer, counted, print_records, progress_bar, say


def list_people(
    gallery: options.GalleryPath = None, output_format: options.FormatOption = Format.table
) -> None:
    """One line for each person."""
    with open_gallery(gallery) as people:
        records = [vars(person.listing()) for person in people.people()]
    used = [key for key in ("id", "expires_on") if any(record[key] for record in records)]
    print_records(output_format, records, ["person", "samples", *used])
    if not records:
        say("Nobody is enrolled.")


def info(
    gallery: options.GalleryPath = None, output_format: options.FormatOption = Format.table
) -> None:
    """Where the gallery is, its pipeline and its size."""
    with open_gallery(gallery) as people:
        record = asdict(people.info())
        advise_fused(people)
    if output_format is Format.table:
        rows = [{"setting": key.replace("_", " "), "value": value} for key, value in record.items()]
        print_records(output_format, rows)
    else:
        print_records(output_format, [record])


def show(
    name: options.Name,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.png", help="Draw their mean and eigenfaces."),
    ] = None,
    gallery: options.GalleryPath = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """A person's samples and their quality, with advice."""
    with open_gallery(gallery) as people:
        profile = people.profile(name)
        if output:
            from facenis.drawing.sheet import save_picture

            check_picture(output)
            save_picture(people.eigenfaces(name), output)
    if output_format is Format.jsonl:
        Printer(output_format, {})(asdict(profile))
        return
    print_records(output_format, [{"person": profile.person} | asdict(s) for s in profile.samples])
    if profile.expires_on:
        say(f"{profile.person} is not matched from {profile.expires_on}.")
    for advice in profile.advice:
        say(f"Advice: {advice}.")


def check(
    gallery: options.GalleryPath = None, output_format: options.FormatOption = Format.table
) -> None:
    """Read everything, and list what is damaged. Exits 0 if the gallery is sound."""
    with open_gallery(gallery) as people:
        faults = people.check()
    print_records(output_format, [{"fault": fault} for fault in faults])
    say(f"The gallery has {counted(len(faults), 'fault')}." if faults else "The gallery is sound.")
    raise typer.Exit(1 if faults else 0)


def audit(
    gallery: options.GalleryPath = None,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Look for split or mixed identities, misfiled samples, look-alikes and poor samples."""
    with open_gallery(gallery) as people, progress_bar("Auditing") as progress:
        findings = people.audit(workers=workers, progress=progress)
    print_records(output_format, [asdict(finding) for finding in findings])
    say(f"{counted(len(findings), 'finding')}.")
