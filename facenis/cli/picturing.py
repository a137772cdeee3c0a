"""demo, explain and correct: the commands that write a picture."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format, face_choice, open_gallery
from facenis.cli.output import print_records, say
from facenis.cli.recognising import ResultPrinter
from facenis.errors import InputError
from facenis.writing import check_output


class MethodName(StrEnum):
    robust = "robust"
    paper = "paper"


def check_picture(output: Path, *inputs: object) -> None:
    from facenis.pictures.sheet import check_picture_path

    check_output(output, inputs)
    check_picture_path(output)


def demo(
    output: options.Picture = Path("facenis-demo.png"),
    output_format: options.FormatOption = Format.table,
) -> None:
    """Enrol rendered people from one photo each, then find them in harsh light."""
    from facenis.demo import run_demo

    check_picture(output)
    say("Enrolling five rendered people from one photo each, and leaving out a stranger.")
    trials = run_demo(output)
    printer = ResultPrinter(output_format, 3, max(len(t.result.path or "") for t in trials))
    for trial in trials:
        printer(trial.result)
    right = sum(trial.is_right for trial in trials)
    say(f"{right} of {len(trials)} answers are right. The picture is {output.absolute()}")
    raise typer.Exit(0 if right == len(trials) else 1)


def explain(
    photo: options.Photo,
    output: options.Picture,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    top: options.Top = 3,
    false_match_rate: options.Rate = None,
    smallest_face: options.SmallestFace = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Draw why a face gets the answer that it does."""
    from facenis.pictures.sheet import save_picture

    check_picture(output, photo, pipeline)
    with open_gallery(gallery, pipeline) as people:
        explanation = people.explain(
            photo,
            cropped=cropped,
            face=face_choice(face),
            top=top,
            false_match_rate=false_match_rate,
            smallest_face=smallest_face,
        )
    save_picture(explanation.picture, output)
    ResultPrinter(output_format, top)(explanation.result)
    say(f"{explanation.sentence} The picture is {output}")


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
    from facenis import restoration
    from facenis.pictures.figures import triplet_row
    from facenis.pictures.sheet import save_picture, sheet
    from facenis.pipeline import Pipeline

    for picture in filter(None, (output, triplet)):
        check_picture(picture, photo, pipeline)
    if triplet and triplet.resolve() == output.resolve():
        raise InputError("--output and --triplet name the same file")
    how = restoration.Method(method.value, threshold, dimensions, max_iterations)
    choice = face_choice(face)
    if person is None:
        stages = Pipeline(pipeline or "nis")
        done = restoration.correct(photo, cropped=cropped, face=choice, method=how, pipeline=stages)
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
