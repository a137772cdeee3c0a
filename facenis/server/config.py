"""The TOML file that names the cameras, the sinks and the log for `serve`."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from facenis.core.errors import FacenisError, InputError
from facenis.core.names import name_key
from facenis.core.rates import parse_rate
from facenis.gallery.visit_log import MOST_DAYS
from facenis.io.text import read_text
from facenis.pipeline.query import Query
from facenis.pipeline.registry import find_plugin
from facenis.stages.protocols import Sink
from facenis.video.addresses import parse_address
from facenis.video.camera import Camera
from facenis.video.timing import GAP, PATIENCE, Timing
from facenis.video.zones import Zones

_COOLDOWN = 60.0
_MOST_MINUTES = 60
_HINTS = {
    "extra_forbidden": "there is no such setting",
    "missing": "it is needed",
    "model_type": "it must be a table, such as [log] or [[camera]]",
    "list_type": "it must be a list: [[camera]], [[sink]] and zones have double brackets",
}


@dataclass(frozen=True)
class Config:
    cameras: list[Camera] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)
    log_days: int | None = None
    """None if nothing is to be logged."""
    unnamed_minutes: int = 0
    """How long the picture of an unnamed visit is held in memory."""


class _Table(BaseModel):
    # A misspelt zone must not pass for no zone.
    model_config = ConfigDict(extra="forbid", strict=True)


class _CameraTable(_Table):
    name: str
    source: str | int
    rotate: int = 0
    start: datetime | None = None
    zones: list[list[int]] = []
    ignore: list[list[int]] = []
    cooldown: float = _COOLDOWN
    patience: float = PATIENCE
    gap: float = GAP
    smallest_face: int | None = None
    false_match_rate: float | str | None = None


class _SinkTable(_Table):
    model_config = ConfigDict(extra="allow")  # the plugin's options, which it checks

    type: str


class _LogTable(_Table):
    days: Annotated[int, Field(ge=1, le=MOST_DAYS)]


class _UnnamedTable(_Table):
    minutes: Annotated[int, Field(ge=1, le=_MOST_MINUTES)]


class _File(_Table):
    camera: Annotated[list[_CameraTable], Field(min_length=1)]
    sink: list[_SinkTable] = []
    log: _LogTable | None = None
    unnamed: _UnnamedTable | None = None


def read_config(path: Path) -> Config:
    """Raises `InputError`, which says where the mistake is but quotes no URL or password."""
    try:
        tables = _File.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}") from None
    except ValidationError as error:
        raise InputError(f"in {path}, {_problems(error)}") from None
    cameras, sinks = list[Camera](), list[Sink]()
    for number, table in enumerate(tables.camera, 1):
        with _blaming(f"in {path}, camera {number}"):
            if any(name_key(table.name) == name_key(str(other.name)) for other in cameras):
                raise InputError(f"another camera is called {table.name}")
            cameras.append(_camera(table, path.parent))
    for number, sink in enumerate(tables.sink, 1):
        with _blaming(f"in {path}, sink {number}"):
            sinks.append(cast(Sink, find_plugin("sink", sink.type).build(sink.model_extra or {})))
    minutes = tables.unnamed.minutes if tables.unnamed else 0
    return Config(cameras, sinks, tables.log.days if tables.log else None, minutes)


def _camera(table: _CameraTable, folder: Path) -> Camera:
    rate = None if table.false_match_rate is None else parse_rate(str(table.false_match_rate))
    return Camera(
        parse_address(table.source, folder).text,
        table.name,
        table.rotate,
        table.start,
        Zones.of(table.zones, table.ignore),
        Query(false_match_rate=rate, smallest_face=table.smallest_face),
        Timing(table.patience, table.gap),
        table.cooldown,
    )


def _problems(error: ValidationError) -> str:
    problems: dict[str, str] = {}
    for problem in error.errors():
        depth = 2 if problem["loc"][0] in ("log", "unnamed") else 3
        place = " ".join(str(p + 1) if isinstance(p, int) else p for p in problem["loc"][:depth])
        problems.setdefault(place, _HINTS.get(problem["type"], problem["msg"].lower()))
    return "; ".join(f"{place}: {message}" for place, message in problems.items())


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except FacenisError as error:
        raise InputError(f"{place}: {error}") from None
