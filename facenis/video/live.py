"""Keeps a live source read and connected, and holds only its newest picture."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import Protocol

from facenis.core.errors import VideoError
from facenis.video.frames import Frame, Picture

FIRST_RETRY, SLOWEST_RETRY = 0.25, 5.0
_HEARTBEAT = 0.25
_BETWEEN_SNAPSHOTS = 0.1

_log = logging.getLogger(__name__)


class Connection(Protocol):
    """What `Decoder` and `Webcam` have in common."""

    rate: float

    def is_recording(self) -> bool: ...
    def __iter__(self) -> Iterator[tuple[float, Picture]]: ...
    def close(self) -> None: ...


class LiveFeed:
    """Reads `first`, and then whatever `connect` gives, on a thread of its own."""

    def __init__(self, name: str, first: Connection, connect: Callable[[], Connection]) -> None:
        self._name, self._connect = name, connect
        self._unread: Connection | None = first
        self._newest: queue.Queue[tuple[Picture, float, datetime]] = queue.Queue(1)
        self._stop = threading.Event()
        self.is_lost = False

    def frames(self) -> Generator[Frame]:
        """Always the newest, and without end."""
        start = time.monotonic()
        reader = threading.Thread(target=self._keep_reading, daemon=True)
        reader.start()
        try:
            while reader.is_alive():
                try:
                    picture, arrival, clock = self._newest.get(timeout=_HEARTBEAT)
                except queue.Empty:
                    yield Frame(None, time.monotonic() - start)
                else:
                    yield Frame(picture(), arrival - start, clock)
            raise VideoError(f"{self._name} can no longer be read")
        finally:
            self._stop.set()
            reader.join()  # a process that ends while a thread is inside a decoder aborts

    def _keep_reading(self) -> None:
        pause = retry = 0.0
        while not self._stop.wait(pause):
            count = self._read_connection()
            if count == 1:  # a snapshot URL, which gives a picture for each request
                pause, retry = _BETWEEN_SNAPSHOTS, 0
            elif not self._stop.is_set():
                if not self.is_lost:
                    _log.warning("Lost %s; reconnecting.", self._name)
                self.is_lost = True
                pause = retry = (
                    FIRST_RETRY if count else min(2 * retry + FIRST_RETRY, SLOWEST_RETRY)
                )

    def _read_connection(self) -> int:
        """Read until the connection ends, and say how many pictures it gave."""
        count, unread, self._unread = 0, self._unread, None
        with suppress(VideoError), closing(unread or self._connect()) as connection:
            for _, picture in connection:
                if self._stop.is_set():
                    break
                if self.is_lost:
                    _log.warning("Reconnected to %s.", self._name)
                count, self.is_lost = count + 1, False
                with suppress(queue.Empty):
                    self._newest.get_nowait()
                self._newest.put((picture, time.monotonic(), datetime.now().astimezone()))
        return count
