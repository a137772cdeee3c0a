"""The gallery commands that change it, or copy it out and back."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format, open_gallery
from facenis.cli.output import confirm, counted, print_records, progress_bar, say
from facenis.core.dates import parse_expiry
from facenis.core.rates import parse_rate

_OUT_OF_REACH = (
    "facenis cannot reach the source photos, which a new import would enrol again, "
    "nor earlier exports and backups."
)


def rename(
    name: options.Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW", help="Their new name.")],
    gallery: options.GalleryPath = None,
) -> None:
    """Change a person's name."""
    with open_gallery(gallery) as people:
        people.rename(name, new_name)
    say(f"Renamed {name} to {new_name}.")


def merge(
    name: options.Name,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The name that stays.")],
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    gallery: options.GalleryPath = None,
) -> None:
    """Move NAME's samples to INTO, and erase NAME."""
    with open_gallery(gallery) as people:
        source, target = people.person(name), people.person(into)
        what = f"{source.name} ({counted(source.samples, 'sample')}) into {target.name}"
        if day := source.earlier_expiry(target):
            what += f", who is then expired from {day}"
        if _goes_ahead(f"merge {what}", yes, dry_run):
            people.merge(name, into)
            say(f"Merged {what}.")


def remove(
    name: options.Name,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="Only this sample, as `gallery show` numbers it."),
    ] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    gallery: options.GalleryPath = None,
) -> None:
    """Erase a person, or one of their samples, from the gallery."""
    with open_gallery(gallery) as people:
        person = people.person(name)
        what = f"{person.name} ({counted(person.samples, 'sample')})"
        what = what if sample is None else f"sample {sample} of {person.name}"
        if _goes_ahead(f"erase {what}", yes, dry_run):
            people.remove(name, sample=sample)
            say(f"Erased {what}. {_OUT_OF_REACH}")


def expire(
    name: options.Name,
    day: Annotated[str, typer.Argument(metavar="DATE|never", help="The first day without.")],
    gallery: options.GalleryPath = None,
) -> None:
    """Stop matching a person from a day on."""
    first_day = parse_expiry(day)
    with open_gallery(gallery) as people:
        people.expire(name, first_day)
    say(f"{name} is not matched from {first_day}." if first_day else f"{name} does not expire.")


def purge(
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    gallery: options.GalleryPath = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Erase everyone who has expired."""
    with open_gallery(gallery) as people:
        expired = [person for person in people.people() if person.is_expired(date.today())]
        print_records(
            output_format, [{"person": p.name, "expires_on": p.expires_on} for p in expired]
        )
        whom = counted(len(expired), "expired person", "expired people")
        if _goes_ahead(f"erase {whom}", yes or not expired, dry_run):
            say(f"Erased {', '.join(people.purge()) or 'nobody'}. {_OUT_OF_REACH}")


def rate(
    value: Annotated[str, typer.Argument(metavar="RATE|default", help="As 0.001 or 0.1%.")],
    gallery: options.GalleryPath = None,
) -> None:
    """Store the gallery's own false-match rate."""
    chosen = None if value == "default" else parse_rate(value)
    with open_gallery(gallery) as people:
        people.set_false_match_rate(chosen)
        say(f"The gallery's false-match rate is {100 * people.info().false_match_rate:g}%.")


def rebuild(
    pipeline: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Default: the gallery's own.")
    ] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    workers: options.Workers = None,
    gallery: options.GalleryPath = None,
) -> None:
    """Remake every template from the stored crops, all at once or not at all."""
    with open_gallery(gallery) as people:
        if dry_run:
            from facenis.pipeline.pipeline import Pipeline

            name = Pipeline(pipeline).name if pipeline else people.info().pipeline
            say(f"Dry run: would rebuild {counted(people.info().samples, 'sample')} with {name}.")
            return
        if pipeline and people.info().own_calibration:
            confirm("Other scoring stages lose the gallery's own calibration. Rebuild?", yes)
        with progress_bar("Rebuilding") as progress:
            people.rebuild(pipeline, workers=workers, progress=progress)
        now = people.info()
    say(f"Rebuilt {counted(now.samples, 'sample')} with the pipeline {now.pipeline}.")


def export(
    output: Annotated[Path, typer.Argument(metavar="OUT.zip", help="The file to write.")],
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    yes: options.Yes = False,
    gallery: options.GalleryPath = None,
) -> None:
    """Write the gallery, or one person, to a zip file."""
    from facenis.io.output import check_output

    with open_gallery(gallery) as people:
        check_output(output, [people.path])
        if output.exists():
            confirm(f"Overwrite {output}?", yes)
        count = people.export(output, person=person)
    say(f"Exported {counted(count, 'person', 'people')} to {output}, which now holds their faces.")


def restore(
    source: Annotated[Path, typer.Argument(metavar="EXPORT.zip", help="From `gallery export`.")],
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite people who are already enrolled.")
    ] = False,
    dry_run: options.DryRun = False,
    pipeline: options.PipelineName = None,
    workers: options.Workers = None,
    gallery: options.GalleryPath = None,
) -> None:
    """Add the people of an export, creating the gallery if there is none."""
    from facenis.api import Gallery
    from facenis.gallery.location import resolve, shown
    from facenis.gallery.store import is_vacant

    is_new = is_vacant(gallery)
    with progress_bar("Restoring") as progress:
        names = Gallery.restore(
            source,
            gallery,
            pipeline=pipeline,
            overwrite=force,
            dry_run=dry_run,
            workers=workers,
            progress=progress,
        )
    where = f"{'the new' if is_new else 'the'} gallery {shown(resolve(gallery))}"
    verb = "Dry run: would restore" if dry_run else "Restored"
    say(f"{verb} {counted(len(names), 'person', 'people')} to {where}.")


def _goes_ahead(action: str, yes: bool, dry_run: bool) -> bool:
    if dry_run:
        say(f"Dry run: would {action}.")
    else:
        confirm(f"{action[0].upper()}{action[1:]}? This cannot be undone.", yes)
    return not dry_run
