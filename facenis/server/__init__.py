"""The HTTP service: a thin layer over `Gallery`. It needs the `serve` extra."""

from facenis.server.app import create_app
from facenis.server.config import Config, read_config
from facenis.server.listener import Listener
from facenis.server.middleware import check_token, new_token

__all__ = ["Config", "Listener", "check_token", "create_app", "new_token", "read_config"]
