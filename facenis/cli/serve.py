"""serve."""

import os
import signal
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.enroll import announce_creation
from facenis.cli.models import offer_models
from facenis.cli.options import open_gallery
from facenis.cli.output import counted, say
from facenis.core.errors import InputError, SinkError, missing_extra

_NO_LIVENESS = "Without a liveness check, a photo held up to the camera passes."


def serve(
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="The cameras to watch, the sinks and the log."),
    ] = None,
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
    """Serve a page and an API, and run cameras. The token is FACENIS_TOKEN, or else a new one."""
    try:
        from facenis.server import Config, Listener, check_token, new_token, read_config
    except ImportError:
        raise InputError(missing_extra("serve", "serve")) from None

    from facenis.gallery.store import is_vacant

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = os.environ.get("FACENIS_TOKEN", "").strip()
    token = check_token(chosen) if chosen else new_token()
    door = read_config(config) if config else Config()
    if pipeline is None and is_vacant(gallery):
        offer_models()
    with (
        closing(Listener(host, port)) as listener,
        open_gallery(gallery, pipeline, create=True) as people,
    ):
        announce_creation(people, pipeline)
        people.warm_up()
        if door.log_days:
            people.set_log_days(door.log_days)
            say(f"The log keeps enrolled people's visits for {counted(door.log_days, 'day')}.")
        if door.unnamed_minutes:
            held = counted(door.unnamed_minutes, "minute")
            say(f"The pictures of unnamed visits are held in memory for {held}.")
        say(_NO_LIVENESS)
        if not listener.is_loopback:
            say("Other machines can reach this address, and photos and the token go unencrypted.")
        say("This link signs a browser in. Ctrl+C stops the server.")
        cameras = people.run_cameras(
            door.cameras,
            sinks=door.sinks,
            log=bool(door.log_days),
            unnamed_minutes=door.unnamed_minutes,
        )
        try:
            with closing(cameras):
                print(f"{listener.url}/#token={token}")
                listener.serve(people, token, workers, cameras)
        except SinkError as error:
            say(f"Stopped, but {error}.")
            raise typer.Exit(1) from None
