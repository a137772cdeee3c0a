"""Frames from a video file, a camera or a stream."""

import logging
import os
import queue
import re
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import cv2

from facenis.core.arrays import Array
from facenis.core.errors import TruncatedVideoError, VideoError

_USUAL_RATE = 25.0
_TIMEOUT_MS = 5000
_FIRST_RETRY, _SLOWEST_RETRY = 0.25, 5.0
_HEARTBEAT = 0.25

_log = logging.getLogger(__name__)


def for_opencv(name: str | os.PathLike[str]) -> Any:
    """As bytes, since OpenCV crashes on text that stands for a name which is not UTF-8."""
    return os.fsencode(name)


@dataclass(frozen=True, eq=False)
class Frame:
    """RGB pixels; or none, to say that time passes while a live source is silent."""

    pixels: Array | None
    time: float
    """Seconds from the start."""
    clock: datetime | None = None


class Source:
    """A camera's number or device, a URL, or a file. Its `str` holds no password."""

    def __init__(self, source: str | os.PathLike[str] | int) -> None:
        text = str(source) if isinstance(source, int) else os.fspath(source)
        self.path: str | None = None
        if isinstance(source, int) or re.fullmatch(r"\d{1,4}|/dev/(video\d+|v4l/.*)", text):
            self._address: str | int = int(text) if text.lstrip("-").isdecimal() else text
            self._name, self._is_camera = f"camera {text}", True
        elif "://" in text:
            # Cameras take passwords in a URL's path and query too.
            scheme, rest = text.split("://", 1)
            authority, *tail = re.split(r"[/?#]", rest, maxsplit=1)
            host = "…" if "@" in "".join(tail) else authority.rpartition("@")[2]
            self._address, self._name, self._is_camera = text, f"{scheme}://{host}/…", False
        elif os.path.isfile(text):
            # Absolute, so that FFmpeg takes no part of the name for a protocol.
            self._address = self.path = os.path.abspath(text)
            self._name, self._is_camera = text, False
        elif re.search(r":.*@", text):
            raise VideoError(
                "there is no such video; a stream's URL starts with rtsp:// or http://"
            )
        else:
            problem = "it is a folder" if os.path.isdir(text) else "there is no such file"
            raise VideoError(f"cannot open the video {text}: {problem}")
        self._capture = self._open()
        if not self._capture.isOpened():
            why = "it does not answer with video; check its address, path and password"
            why = "it is missing or in use" if self._is_camera else why
            why = "it is not a video, or is damaged" if self.path else why
            raise VideoError(f"cannot open {self}: {why}")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate <= 1000 else _USUAL_RATE
        self._length = max(self._capture.get(cv2.CAP_PROP_FRAME_COUNT), 0) / self.rate
        # A URL may name a recording, which has a length.
        self.is_live = self._is_camera or not (self.path or self._length)

    def __str__(self) -> str:
        return self._name

    def frames(self) -> Generator[Frame]:
        """Every frame of a recording. Of a live source, always the newest, and without end."""
        return self._live() if self.is_live else self._recorded()

    def _open(self) -> cv2.VideoCapture:
        if self._is_camera:
            return cv2.VideoCapture(self._address, cv2.CAP_ANY)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS]
        limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS, cv2.CAP_PROP_N_THREADS, 1]
        return cv2.VideoCapture(for_opencv(str(self._address)), cv2.CAP_FFMPEG, limits)

    def _recorded(self) -> Generator[Frame]:
        moment = None
        try:
            while (pixels := self._capture.read()[1]) is not None:
                stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                # A bare stream of frames has no times of its own.
                moment = (
                    0.0 if moment is None else stamp if stamp > moment else moment + 1 / self.rate
                )
                yield Frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), moment)
        finally:
            self._capture.release()
        if moment is None:
            raise VideoError(f"{self} holds no frame that can be read")
        # The length is an estimate, and may be the sound's.
        if moment + 1 / self.rate < 0.9 * self._length - 1:
            raise TruncatedVideoError(
                f"{self} breaks off at {moment:.1f} s of {self._length:.1f} s"
            )

    def _live(self) -> Generator[Frame]:
        newest: queue.Queue[Frame] = queue.Queue(1)
        stop, start = threading.Event(), time.monotonic()
        reader = threading.Thread(target=self._keep_reading, args=(newest, stop, start))
        reader.daemon = True
        reader.start()
        try:
            while True:
                try:
                    yield newest.get(timeout=_HEARTBEAT)
                except queue.Empty:
                    yield Frame(None, time.monotonic() - start)
        finally:
            stop.set()
            reader.join()  # a process that ends while a thread is inside OpenCV aborts

    def _keep_reading(
        self, newest: queue.Queue[Frame], stop: threading.Event, start: float
    ) -> None:
        retry = 0.0
        while not stop.is_set():
            if (pixels := self._capture.read()[1]) is None:
                if not retry:
                    _log.warning("Lost %s; reconnecting.", self)
                retry = min(2 * retry or _FIRST_RETRY, _SLOWEST_RETRY)
                self._capture.release()
                if not stop.wait(retry):
                    self._capture = self._open()
                continue
            if retry:
                _log.warning("Reconnected to %s.", self)
            retry, rgb = 0, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
            with suppress(queue.Empty):
                newest.get_nowait()
            newest.put(Frame(rgb, time.monotonic() - start, datetime.now().astimezone()))
        self._capture.release()
