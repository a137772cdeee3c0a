"""Tells a camera's number, a URL and a file apart, and names each without its password."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from facenis.core.errors import VideoError


@dataclass(frozen=True)
class Address:
    kind: Literal["device", "url", "file"]
    text: str = field(repr=False)
    name: str
    """For messages."""
    camera: str
    """What its visits say, unless the camera is given a name."""


def parse_address(source: str | os.PathLike[str] | int, folder: Path = Path()) -> Address:
    """A file is looked for from `folder`. Raises `VideoError` if it is not there."""
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if isinstance(source, int) or re.fullmatch(r"\d{1,4}|/dev/(video\d+|v4l/.*)", text):
        return Address("device", text, f"camera {text}", f"camera {text}")
    if "://" in text:
        # Cameras take passwords in a URL's path and query too.
        scheme, rest = text.split("://", 1)
        authority, *tail = re.split(r"[/?#]", rest, maxsplit=1)
        host = "…" if "@" in "".join(tail) else authority.rpartition("@")[2]
        return Address("url", text, f"{scheme}://{host}/…", host or scheme)
    if os.path.isfile(path := folder / text):
        # Not the file's name, or a copy of a recording would be logged as another camera's.
        return Address("file", str(path.absolute()), text, "recording")
    if re.search(r":.*@|\?.*=", text):
        raise VideoError("there is no such video; a stream's URL starts with rtsp:// or http://")
    problem = "it is a folder" if os.path.isdir(path) else "there is no such file"
    raise VideoError(f"cannot open the video {text}: {problem}")
