"""Writes the annotated video."""

import os
from collections.abc import Iterable
from pathlib import Path

import cv2

from facenis.core.arrays import Array
from facenis.core.errors import InputError
from facenis.drawing.annotations import Mark, marked
from facenis.video.sources import for_opencv

_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
_LONGEST_FREEZE = 2.0


class Recording:
    def __init__(self, path: str | os.PathLike[str], rate: float) -> None:
        self._path, self._rate = Path(path).absolute(), rate
        if self._path.suffix.lower() not in _CODECS:
            raise InputError(f"cannot write {path}: a video's name ends in {', '.join(_CODECS)}")
        try:
            self._path.touch(0o600, exist_ok=False)
        except OSError as error:
            raise InputError(
                f"cannot write {path}: {error.strerror.lower() if error.strerror else error}"
            ) from None
        self._writer: cv2.VideoWriter | None = None
        self._size, self._written = (0, 0), 0

    def add(self, pixels: Array, time: float, marks: Iterable[Mark]) -> None:
        """A frame is repeated in place of those that were dropped, so that the video keeps time."""
        page = cv2.cvtColor(marked(pixels, marks), cv2.COLOR_RGB2BGR)
        if self._writer is None:
            self._size = page.shape[1], page.shape[0]
            codec = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
            self._writer = cv2.VideoWriter(
                for_opencv(self._path), cv2.CAP_FFMPEG, codec, self._rate, self._size
            )
            if not self._writer.isOpened():
                raise InputError(f"cannot write the video {self._path}")
        page, due = cv2.resize(page, self._size), round(time * self._rate) + 1
        for _ in range(min(due - self._written, round(_LONGEST_FREEZE * self._rate) + 1)):
            self._writer.write(page)
        self._written = max(due, self._written)

    def close(self) -> None:
        if self._writer:
            self._writer.release()
        if not self._written:
            self._path.unlink(missing_ok=True)
