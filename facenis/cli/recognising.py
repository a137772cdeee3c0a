"""identify and verify."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from facenis.boxes import Box
from facenis.cli import options
from facenis.cli.options import Format, chosen_workers, face_choice, open_gallery
from facenis.cli.output import Printer, counted, progress_bar, say
from facenis.errors import InputError, PhotoError
from facenis.results import Result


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
    from facenis.copies import Copier
    from facenis.folders import PhotoFinder
    from facenis.workers import reporting

    if annotate and annotate.is_dir() and annotate.resolve() in {Path(p).resolve() for p in paths}:
        raise InputError(f"{annotate} is one of the inputs: annotate into another folder")
    finder, statuses = PhotoFinder(passing_over=filter(None, (annotate, copy_to))), Counter[str]()
    with (
        open_gallery(gallery, pipeline) as people,
        chosen_workers(workers, scheduler) as crew,
        progress_bar("Identifying") as progress,
    ):
        copier = Copier(annotate=annotate, sort_into=copy_to)
        photos = list(finder.find(paths))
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


def summary(photos: int, statuses: Counter[str], other_files: int) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    passed = f" Passed over {counted(other_files, 'file')} of other kinds." if other_files else ""
    return f"{counted(photos, 'photo')}{': ' if counts else ''}{counts}.{passed}"


def box_cells(box: Box | None) -> dict[str, int | None]:
    return asdict(box) if box else dict.fromkeys(["left", "top", "right", "bottom"])


class ResultPrinter:
    def __init__(self, output_format: Format, top: int, path_width: int = 0) -> None:
        widths = {"path": min(path_width, 60), "status": 9, "person": 12, "at": 9, "details": 0}
        self._print, self._top = Printer(output_format, widths), top

    def __call__(self, result: Result) -> None:
        candidates = ", ".join(f"{c.person} {c.score:z.1f}" for c in result.candidates)
        plain = {"path": result.path, "status": result.status, "person": result.person}
        cells: dict[str, object] = {**plain, **box_cells(result.box), "reason": result.reason}
        for rank in range(min(self._top, 100)):
            candidate = result.candidates[rank] if rank < len(result.candidates) else None
            cells[f"candidate_{rank + 1}"] = candidate and candidate.person
            cells[f"score_{rank + 1}"] = candidate and candidate.score
        reason = f"({result.reason})" if candidates and result.reason else result.reason
        row = plain | {
            "at": result.box and f"{result.box.left},{result.box.top}",
            "details": " ".join(filter(None, [candidates, reason])),
        }
        self._print(result.to_dict(), row=row, cells=cells)
