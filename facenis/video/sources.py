"""Frames from a video file, a camera, a stream, or a program's own pictures."""

import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeAlias

from facenis.core.errors import InputError
from facenis.io.photos import PhotoSource, load_photo
from facenis.video.addresses import Address, parse_address
from facenis.video.frames import USUAL_RATE, Frame, turned
from facenis.video.live import Connection, LiveFeed

Pictures: TypeAlias = Iterable[PhotoSource | tuple[float, PhotoSource]]
VideoSource: TypeAlias = str | os.PathLike[str] | int | Pictures


class Source:
    """An open source of frames. Its `str` holds no password.

    `rotate` turns each frame clockwise, and `start` is the clock at a recording's first frame.
    Raises `VideoError` if it cannot be opened.
    """

    def __init__(
        self, source: VideoSource, *, rotate: int = 0, start: datetime | None = None
    ) -> None:
        self._rotate, self._start = rotate, start
        self._live: LiveFeed | None = None
        self.is_decoded = isinstance(source, str | os.PathLike | int)
        """False for a program's own pictures."""
        if not isinstance(source, str | os.PathLike | int):
            self._name = self.camera = "frames"
            self.rate, self._frames = USUAL_RATE, _given(source)
            return
        address = parse_address(source)
        connection = _connect(address)
        self._name, self.camera, self.rate = address.name, address.camera, connection.rate
        if connection.is_recording():
            self._frames = _recorded(connection)
        elif start:
            connection.close()
            raise InputError(f"{self} is live and has its own clock: a start is for a recording")
        else:
            self._live = LiveFeed(address.name, connection, partial(_connect, address))
            self._frames = self._live.frames()

    def __str__(self) -> str:
        return self._name

    @property
    def is_live(self) -> bool:
        return self._live is not None

    @property
    def is_lost(self) -> bool:
        """Whether a live source is being reconnected."""
        return self._live is not None and self._live.is_lost

    def frames(self) -> Generator[Frame]:
        """Every frame of a recording. Of a live source, always the newest, and without end."""
        with closing(self._frames):
            for frame in self._frames:
                pixels = None if frame.pixels is None else turned(frame.pixels, self._rotate)
                elapsed = timedelta(seconds=round(frame.time, 3))  # as a visit's `time` is rounded
                clock = self._start + elapsed if self._start else frame.clock
                yield replace(frame, pixels=pixels, clock=clock)


def _connect(address: Address) -> Connection:
    if address.kind == "device":
        from facenis.video.webcam import Webcam

        is_number = address.text.lstrip("-").isdecimal()
        return Webcam(int(address.text) if is_number else address.text, address.name)
    from facenis.video.decoding import Decoder

    return Decoder(Path(address.text) if address.kind == "file" else address.text, address.name)


def _recorded(connection: Connection) -> Generator[Frame]:
    with closing(connection):
        for time, picture in connection:
            yield Frame(picture(), time)


def _given(pictures: Pictures) -> Generator[Frame]:
    last = -math.inf
    for time, picture in _timed(pictures):
        if not last < time < math.inf:
            raise InputError(f"the frames' times must increase, but {time} follows {last}")
        last = time
        # A copy, since the program may fill the same array with its next picture.
        yield Frame(load_photo(picture, whole=True).pixels.copy(), time)


def _timed(pictures: Pictures) -> Iterator[tuple[float, PhotoSource]]:
    for number, picture in enumerate(pictures):
        yield picture if isinstance(picture, tuple) else (number / USUAL_RATE, picture)
