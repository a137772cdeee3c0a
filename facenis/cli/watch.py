"""watch."""

import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.options import Format, open_gallery
from facenis.cli.output import Printer, counted, say
from facenis.cli.results import box_cells
from facenis.core.errors import TruncatedVideoError
from facenis.video.timing import GAP, PATIENCE


def watch(
    source: Annotated[
        str,
        typer.Argument(metavar="VIDEO|CAMERA|URL", help="A file, a camera's number, or a stream."),
    ],
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="OUT.mp4", help="Record the video, strangers too, with faces marked."),
    ] = None,
    patience: Annotated[
        float, typer.Option(metavar="SECONDS", help="In clear view, before someone is unknown.")
    ] = PATIENCE,
    gap: Annotated[
        float, typer.Option(metavar="SECONDS", help="Out of view, before a visit is over.")
    ] = GAP,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    false_match_rate: options.Rate = None,
    smallest_face: options.SmallestFace = None,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Print one line for each visit. A held-up photo passes: do not open a lock by this alone."""
    widths = {"time": 8, "status": 9, "person": 12, "score": 5, "at": 9, "reason": 0}
    printer, count = Printer(output_format, widths), 0
    # So that a service manager's stop finishes the annotated video.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_gallery(gallery, pipeline) as people, suppress(KeyboardInterrupt):
        visits = people.watch(
            source,
            false_match_rate=false_match_rate,
            smallest_face=smallest_face,
            patience=patience,
            gap=gap,
            annotate=annotate,
            workers=workers,
        )
        try:
            with closing(visits):
                for visit in visits:
                    record, count = visit.to_dict(), count + 1
                    plain = {key: value for key, value in record.items() if key != "box"}
                    row = plain | {
                        "time": visit.clock[11:19] if visit.clock else f"{visit.time:.2f}",
                        "score": None if visit.score is None else f"{visit.score:z.1f}",
                        "at": f"{visit.box.left},{visit.box.top}",
                    }
                    printer(record, row=row, cells=plain | box_cells(visit.box))
        except TruncatedVideoError as error:
            say(f"{counted(count, 'visit')}, but {error}.")
            raise typer.Exit(1) from None
    say(f"{counted(count, 'visit')}.")
