"""compare and detect: the commands that need no gallery."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facenis.cli import options
from facenis.cli.options import Format, face_choice
from facenis.cli.output import Printer, print_records, progress_bar, say
from facenis.cli.results import box_cells, summary
from facenis.core.errors import PhotoError
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE

if TYPE_CHECKING:
    from facenis.recognition.standalone import Detection

PipelineName = Annotated[
    str | None,
    typer.Option(
        "--pipeline",
        metavar="NAME|FILE",
        help="paper, nis, fused or a TOML file. Default: fused if its models are installed.",
    ),
]


def compare(
    first: options.Photo,
    second: options.Photo,
    pipeline: PipelineName = None,
    cropped: options.Cropped = False,
    face: options.FaceOption = None,
    false_match_rate: options.Rate = None,
    smallest_face: options.SmallestFace = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Check that two photos show the same person. Exits 0 only if they do."""
    from facenis.models.install import has_fused_models
    from facenis.recognition import standalone

    try:
        answer = standalone.compare(
            first,
            second,
            cropped=cropped,
            face=face_choice(face),
            false_match_rate=false_match_rate or DEFAULT_FALSE_MATCH_RATE,
            smallest_face=smallest_face,
            pipeline=pipeline,
        )
    except PhotoError as error:
        answer = standalone.Comparison("error", reason=str(error))
    print_records(output_format, [{"first": first, "second": second} | answer.to_dict()])
    if answer.status == "unknown" and pipeline is None and not has_fused_models():
        say("Without `facenis models install`, many photos of one person do not match.")
    raise typer.Exit(0 if answer else 1)


def detect(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Photos or folders.")],
    pipeline: PipelineName = None,
    face: options.FaceOption = None,
    smallest_face: options.SmallestFace = None,
    workers: options.Workers = None,
    output_format: options.FormatOption = Format.table,
) -> None:
    """Find faces, with their landmarks and quality. One line for each."""
    from facenis.io.folders import PhotoFinder
    from facenis.parallel.threads import delegate, ordered_map, reporting
    from facenis.pipeline.query import Query
    from facenis.recognition import standalone

    stages, query = (
        standalone.shared_pipeline(pipeline),
        Query(face=face_choice(face), smallest_face=smallest_face),
    )

    def lines_of(path: str) -> list[tuple[str, str, "Detection | None", str | None]]:
        try:
            found = delegate(crew, partial(standalone.detections, query), stages, path)
        except PhotoError as error:
            return [(path, "error", None, str(error))]
        return [(path, "face", one, None) for one in found] or [
            (path, "no_face", None, query.no_face)
        ]

    finder, statuses = PhotoFinder(), Counter[str]()
    photos = list(finder.find(paths))
    widths = {
        "path": min(max(map(len, photos), default=0), 60),
        "status": 7,
        "at": 9,
        "width": 5,
        "details": 0,
    }
    printer = Printer(output_format, widths)
    with (
        options.chosen_workers(workers, None, photos, stages.name) as crew,
        progress_bar("Detecting") as progress,
    ):
        for lines in reporting(ordered_map(lines_of, photos, crew), len(photos), progress):
            for line in lines:
                _print(printer, *line)
                statuses[line[1]] += 1
    if len(photos) != 1 or finder.other_files:
        say(summary(len(photos), statuses, finder.other_files))
    raise typer.Exit(1 if statuses["error"] else 0)


def _print(
    printer: Printer, path: str, status: str, found: "Detection | None", reason: str | None
) -> None:
    plain: dict[str, Any] = {"path": path, "status": status}
    nothing: dict[str, Any] = {"box": None, "landmarks": None, "quality": None, "faults": []}
    box, faults = (found.box, found.faults) if found else (None, ())
    printer(
        plain | (found.to_dict() if found else nothing) | {"reason": reason},
        row=plain
        | {
            "at": box and f"{box.left},{box.top}",
            "width": box and box.width,
            "details": reason or faults,
        },
        cells=plain | box_cells(box) | {"faults": faults, "reason": reason},
    )
