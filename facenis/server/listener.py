"""Binds the port, and runs the service on it."""

import ipaddress
import os
import socket
from contextlib import suppress
from typing import cast

import uvicorn
from fastapi import FastAPI

from facenis.api import Gallery
from facenis.core.errors import InputError
from facenis.server.app import create_app
from facenis.video.runner import Cameras

_MOST_CONNECTIONS = 500


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for every answer to be complete, which a stream of events never is."""
        cast(FastAPI, self.config.app).state.service.streams.close()
        await super().shutdown(sockets)


class Listener:
    """Holds the port from the start, so that the link to it cannot lead to another program."""

    def __init__(self, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            )
            raise InputError(f"cannot listen on {host}, port {port}: {cause.lower()}") from None
        # Or each answer would wait 40 ms for the client to acknowledge its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = self._socket.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        self.is_loopback = address.is_loopback
        if address.is_unspecified:
            # Not "localhost", whose other address another user could be listening on.
            bound = "::1" if ":" in bound else "127.0.0.1"
        name = f"[{bound}]" if ":" in bound else bound
        self.url = f"http://{name}:{port}"

    def serve(self, gallery: Gallery, token: str, workers: int | None, cameras: Cameras) -> None:
        config = uvicorn.Config(
            create_app(gallery, token, workers=workers, cameras=cameras),
            access_log=False,  # it would be a record of who was looked for, and when
            log_level="error",
            server_header=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=10,
        )
        with suppress(KeyboardInterrupt):
            _Server(config).run([self._socket])

    def close(self) -> None:
        self._socket.close()
