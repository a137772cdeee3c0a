"""watch."""

import os
import signal
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facenis.cli import options
from facenis.cli.models import advise_fused
from facenis.cli.options import Format, open_gallery
from facenis.cli.output import Printer, counted, say
from facenis.cli.results import box_cells
from facenis.core.errors import InputError, SinkError, TruncatedVideoError
from facenis.core.results import Visit
from facenis.video.timing import GAP, PATIENCE

if TYPE_CHECKING:
    from facenis.stages.protocols import Sink

_CORNERS = "LEFT,TOP,RIGHT,BOTTOM"
_WIDTHS = {"time": 8, "status": 9, "person": 12, "score": 5, "at": 9, "reason": 0}


def watch(
    source: Annotated[
        str,
        typer.Argument(metavar="VIDEO|CAMERA|URL", help="A file, a camera's number, or a stream."),
    ],
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="OUT.mp4", help="Record the video, strangers too, with faces marked."),
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="The camera's name, in each visit.")
    ] = None,
    rotate: Annotated[
        int, typer.Option(metavar="DEGREES", help="Turn the picture clockwise: 90, 180 or 270.")
    ] = 0,
    zone: Annotated[
        list[str] | None,
        typer.Option(metavar=_CORNERS, help="Watch only here, in pixels. It may be repeated."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar=_CORNERS, help="Ignore faces here, in pixels. It may be repeated."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="ISO_TIME", help="When a recording began, as 2027-01-02T08:15."),
    ] = None,
    log: Annotated[
        bool, typer.Option("--log", help="Keep enrolled people's visits in the gallery.")
    ] = False,
    webhook: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="POST each visit, signed with FACENIS_WEBHOOK_SECRET."),
    ] = None,
    cooldown: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Out of view, before a person is announced again."),
    ] = 0,
    when_ended: Annotated[
        bool, typer.Option("--when-ended", help="Print a visit once it is over, with its end.")
    ] = False,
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
    printer, count, named = Printer(output_format, _WIDTHS), 0, 0
    # So that a service manager's stop finishes the annotated video.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_gallery(gallery, pipeline) as people, suppress(KeyboardInterrupt):
        if pipeline is None:
            advise_fused(people)
        visits = people.watch(
            source,
            camera=camera,
            rotate=rotate,
            zones=zone or (),
            ignore=ignore or (),
            start=None if start is None else _parse_start(start),
            log=log,
            sinks=[_webhook(url) for url in webhook or ()],
            cooldown=cooldown,
            when_ended=when_ended,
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
                    count, named = count + 1, named + bool(visit.person)
                    _print(printer, visit)
        except (TruncatedVideoError, SinkError) as error:
            say(f"{counted(count, 'visit')}, but {error}.")
            raise typer.Exit(1) from None
    say(f"{counted(count, 'visit')}.")
    if not named:
        say(_advice(count, has_zones=bool(zone or ignore)))


def _parse_start(text: str) -> datetime:
    # A day alone would pass for its midnight.
    if len(text.strip()) > len("2027-01-02"):
        with suppress(ValueError, OverflowError):
            start = datetime.fromisoformat(text.strip())
            return start if start.tzinfo else start.astimezone()
    raise InputError(f"'{text}' is not a day and a time: write it as 2027-01-02T08:15:00")


def _webhook(url: str) -> "Sink":
    from facenis.events.webhook import Webhook

    return Webhook(url, os.environ.get("FACENIS_WEBHOOK_SECRET") or None)


def _print(printer: Printer, visit: Visit) -> None:
    record = visit.to_dict()
    plain = {key: value for key, value in record.items() if key != "box"}
    row = plain | {
        "time": visit.clock[11:19] if visit.clock else f"{visit.time:.2f}",
        "score": None if visit.score is None else f"{visit.score:z.1f}",
        "at": f"{visit.box.left},{visit.box.top}",
    }
    # Spreadsheets may count on the places of the first columns, so the box stays among them.
    first = ("time", "clock", "status", "person", "score", "reason")
    printer(record, row=row, cells=dict.fromkeys(first) | box_cells(visit.box) | plain)


def _advice(visits: int, *, has_zones: bool) -> str:
    rotate = "If the picture is on its side or upside down, try --rotate 90, 180 or 270."
    if visits:
        return f"Nobody was named. {rotate}"
    zones = " A face counts only if --zone and --ignore allow its centre." if has_zones else ""
    return f"{rotate} If faces are small, try --smallest-face 24.{zones}"
