"""watch and serve: the commands that keep running."""

import os
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.enrolling import announce_creation
from facenis.cli.options import Format, open_gallery
from facenis.cli.output import Printer, counted, say
from facenis.cli.recognising import box_cells
from facenis.errors import InputError, TruncatedVideoError, missing_extra
from facenis.video.timing import GAP, PATIENCE

_NO_LIVENESS = "There is no liveness check: a photo held up to the camera passes."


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


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond this machine, put TLS in front.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")
    ] = 8000,
    gallery: options.GalleryPath = None,
    pipeline: options.PipelineName = None,
    workers: options.Workers = None,
) -> None:
    """Serve a web page and an HTTP API. The token is FACENIS_TOKEN, or else new on each start."""
    try:
        from facenis.server import Listener, check_token, new_token
    except ImportError:
        raise InputError(missing_extra("serve", "serve")) from None

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = os.environ.get("FACENIS_TOKEN", "").strip()
    token = check_token(chosen) if chosen else new_token()
    with (
        closing(Listener(host, port)) as listener,
        open_gallery(gallery, pipeline, create=True) as people,
    ):
        announce_creation(people, pipeline)
        people.warm_up()
        say(_NO_LIVENESS)
        if not listener.is_loopback:
            say("Other machines can reach this address, and photos and the token go unencrypted.")
        say("This link signs a browser in. Ctrl+C stops the server.")
        print(f"{listener.url}/#token={token}")
        listener.serve(people, token, workers)
