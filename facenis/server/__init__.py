"""The HTTP service: a thin layer over `Gallery`. It needs the `serve` extra."""

from facenis.server.app import create_app
from facenis.server.gate import check_token, new_token
from facenis.server.listener import Listener

__all__ = ["Listener", "check_token", "create_app", "new_token"]
