"""serve."""

import os
import signal
from contextlib import closing
from typing import Annotated

import typer

from facenis.cli import options
from facenis.cli.enroll import announce_creation
from facenis.cli.options import open_gallery
from facenis.cli.output import say
from facenis.core.errors import InputError, missing_extra

_NO_LIVENESS = "There is no liveness check: a photo held up to the camera passes."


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
