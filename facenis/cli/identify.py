"""identify, verify and explain."""

from collections import Counter
from itertools import tee
from os.path import realpath
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.models import advise_fused
from facenis.cli.options import Format, check_picture, chosen_workers, face_choice, open_gallery
from facenis.cli.output import progress_bar, say
from facenis.cli.results import ResultPrinter, summary
from facenis.core.errors import InputError, PhotoError
from facenis.core.results import Result


def identify(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Photos or folders.")],
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    top: options.Top = 3,
    false_match_rate: options.Rate = None,
    smallest_face: options.SmallestFace = None,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write copies with the faces marked.")
    ] = None,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy each photo into DIR/<person>/.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Say who is in each photo."""
    from facenis.io.folders import PhotoFinder
    from facenis.parallel.threads import reporting
    from facenis.recognition.copies import Copier

    if annotate and annotate.is_dir() and realpath(annotate) in map(realpath, paths):
        raise InputError(f"{annotate} is one of the inputs: annotate into another folder")
    finder, statuses = PhotoFinder(passing_over=filter(None, (annotate, copy_to))), Counter[str]()
    first, every = tee(finder.find(paths))
    with (
        chosen_workers(workers, scheduler, first, pipeline) as crew,
        open_gallery(gallery, pipeline) as people,
        progress_bar("Identifying") as progress,
    ):
        if pipeline is None:
            advise_fused(people)
        copier = Copier(annotate=annotate, sort_into=copy_to)
        photos = list(every)
        printer = ResultPrinter(output_format, top, max(map(len, photos), default=0))
        answers = people.identify_many(
            photos,
            cropped=cropped,
            face=face_choice(face),
            top=top,
            false_match_rate=false_match_rate,
            smallest_face=smallest_face,
            workers=crew,
        )
        for results in reporting(copier.copying(answers, workers), len(photos), progress):
            for result in results:
                printer(result)
                statuses[result.status] += 1
    if len(photos) != 1 or finder.other_files:
        say(summary(len(photos), statuses, finder.other_files))
    for failure in copier.failures:
        say(f"Not copied: {failure}")
    raise typer.Exit(1 if statuses["error"] or copier.failures else 0)


def verify(
    name: options.Name,
    photo: options.Photo,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    false_match_rate: options.Rate = None,
    smallest_face: options.SmallestFace = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Check that a photo shows one given person. Exits 0 only if it does."""
    with open_gallery(gallery, pipeline) as people:
        try:
            result = people.verify(
                name,
                photo,
                cropped=cropped,
                face=face_choice(face),
                false_match_rate=false_match_rate,
                smallest_face=smallest_face,
            )
        except PhotoError as error:
            result = Result(path=photo, status="error", reason=str(error))
    ResultPrinter(output_format, top=1)(result)
    raise typer.Exit(0 if result.status == "match" else 1)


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
    from facenis.drawing.sheet import save_picture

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
