"""correct and canonical train."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format, check_picture, face_choice, open_gallery
from facenis.cli.output import counted, print_records, progress_bar, say
from facenis.core.errors import InputError


class MethodName(StrEnum):
    robust = "robust"
    paper = "paper"


def correct(
    photo: options.Photo,
    output: options.Picture,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this enrolled person's own eigenspace.")
    ] = None,
    triplet: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Also draw input, noise and result.")
    ] = None,
    method: Annotated[
        MethodName, typer.Option(help="A fit to the inliers, or the paper's exact loop.")
    ] = MethodName.robust,
    threshold: Annotated[
        float | None, typer.Option(help="The relative residue from which a pixel is noise.")
    ] = None,
    dimensions: Annotated[
        int | None, typer.Option(min=0, help="Default: 45, or 8 for a person.")
    ] = None,
    max_iterations: Annotated[int, typer.Option(min=1, help="The most passes to make.")] = 10,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Remove cast shadows, glare and occluders from a face."""
    from facenis.correction import repair
    from facenis.correction.figures import triplet_row
    from facenis.drawing.sheet import save_picture, sheet
    from facenis.pipeline.pipeline import Pipeline

    for picture in filter(None, (output, triplet)):
        check_picture(picture, photo, pipeline)
    if triplet and triplet.resolve() == output.resolve():
        raise InputError("--output and --triplet name the same file")
    how = repair.Method(method.value, threshold, dimensions, max_iterations)
    choice = face_choice(face)
    if person is None:
        stages = Pipeline(pipeline or "nis")
        done = repair.correct(photo, cropped=cropped, face=choice, method=how, pipeline=stages)
    else:
        with open_gallery(gallery, pipeline) as people:
            done = people.correct(photo, person=person, cropped=cropped, face=choice, method=how)
    save_picture(done.image, output)
    if triplet:
        save_picture(sheet([triplet_row(done)]), triplet)
    record = {
        "path": photo,
        "output": str(output),
        "replaced": round(float(done.noise.mean()), 4),
        "dimensions": done.dimensions,
        "iterations": done.iterations,
        "converged": done.converged,
    }
    print_records(output_format, [record])


def train(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="FOLDER/<person>/*, each in several lights.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write.")],
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    workers: options.Workers = None,
) -> None:
    """Build canonical eigenspaces from your own faces, for a pipeline's [correct] model."""
    from facenis.correction.training import train_canonical

    with progress_bar("Training") as progress:
        report = train_canonical(
            folder,
            output,
            cropped=cropped,
            face=face_choice(face),
            workers=workers,
            progress=progress,
        )
    for problem in report.skipped:
        say(f"Skipped {problem}")
    people = counted(report.people, "person", "people")
    say(f"Trained on {counted(report.faces, 'face')} of {people}, and wrote {output}")
    say(f"To use it, put model = '{output}' under [correct] in a pipeline's TOML file.")
    raise typer.Exit(1 if report.skipped else 0)
