"""Options that several commands share."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facenis.core.errors import InputError
from facenis.core.rates import parse_rate
from facenis.io.output import check_output

if TYPE_CHECKING:
    from facenis.api import Gallery
    from facenis.faces.detections import FaceChoice
    from facenis.parallel import threads

_PHOTOS_FOR_A_PROCESS = 12  # fewer do not repay starting it


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def _as_usage_error(text: str) -> float:
    try:
        return parse_rate(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


Name = Annotated[str, typer.Argument(metavar="NAME", help="The person's name.")]
Photo = Annotated[str, typer.Argument(metavar="PHOTO", help="A photo of one face.")]
GalleryPath = Annotated[
    str | None,
    typer.Option(
        "--gallery",
        metavar="PATH|URL",
        help="The gallery's file, or a postgresql:// URL. "
        "Default: FACENIS_GALLERY, or else in the user's data folder.",
    ),
]
PipelineName = Annotated[
    str | None,
    typer.Option(
        "--pipeline",
        metavar="NAME|FILE",
        help="paper, nis, fused or a TOML file. A gallery keeps the one that it is created with: "
        "by default fused if its models are installed, or else nis.",
    ),
]
Cropped = Annotated[bool, typer.Option("--cropped", help="Each image is already a face.")]
FaceOption = Annotated[
    str | None,
    typer.Option(
        "--face", metavar="center|largest|N", help="Use one face; N counts from 1, from the left."
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print results.")]
Top = Annotated[int, typer.Option(min=1, metavar="K", help="How many candidates to list.")]
Rate = Annotated[
    float | None,
    typer.Option(
        "--false-match-rate",
        parser=_as_usage_error,
        metavar="RATE",
        help="The share of strangers that may be named, as 0.005 or 0.5%. "
        "Default: the gallery's own, or else 0.5%.",
    ),
]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: every core.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Read the photos on this Dask cluster."),
]
SmallestFace = Annotated[
    int | None,
    typer.Option(
        metavar="PIXELS", help="Look for faces down to this width, 16 at least. Small is slow."
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change; change nothing.")]
Picture = Annotated[
    Path, typer.Option("--output", "-o", metavar="OUT.png", help="Where to write the picture.")
]


def face_choice(text: str | None) -> "FaceChoice":
    from facenis.faces.detections import parse_choice

    return parse_choice(text)


def open_gallery(
    path: str | None, pipeline: str | None = None, *, create: bool = False
) -> "Gallery":
    from facenis.api import Gallery

    return Gallery(path, create=create, pipeline=pipeline)


@contextmanager
def chosen_workers(
    count: int | None, scheduler: str | None, photos: Iterable[object], pipeline: str | None
) -> Iterator["threads.Workers"]:
    """For a job with these `photos`, of which it counts only the first few.

    Enter it before anything starts a thread. `pipeline` is the likeliest one's name.
    """
    from facenis.parallel.threads import thread_count

    if scheduler is not None:
        if count is not None:
            raise InputError("--workers is for this machine's cores: leave it out with --scheduler")
        from facenis.parallel.cluster import Cluster

        with Cluster(scheduler) as cluster:
            yield cluster
        return
    cores = thread_count(count)
    enough = cores * _PHOTOS_FOR_A_PROCESS
    if cores > 1 and len(list(islice(photos, enough))) == enough:
        from facenis.parallel.processes import forked

        if processes := forked(cores, pipeline):
            with closing(processes):
                yield processes
            return
    yield count


def check_picture(output: Path, *inputs: object) -> None:
    from facenis.drawing.sheet import check_picture_path

    check_output(output, inputs)
    check_picture_path(output)
