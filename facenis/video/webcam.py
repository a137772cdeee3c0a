"""A camera on this machine, through OpenCV, which numbers them alike on every system."""

from collections.abc import Iterator
from functools import partial

import cv2

from facenis.core.errors import VideoError
from facenis.video.frames import USUAL_RATE, Picture


class Webcam:
    """Read like a `Decoder`. `device` is a number, or a path such as /dev/video0."""

    def __init__(self, device: int | str, name: str) -> None:
        self._capture, self._name = cv2.VideoCapture(device, cv2.CAP_ANY), name
        if not self._capture.isOpened():
            raise VideoError(f"cannot open {name}: it is missing or in use")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate <= 1000 else USUAL_RATE

    def is_recording(self) -> bool:
        return False

    def __iter__(self) -> Iterator[tuple[float, Picture]]:
        """A live picture is timed by its arrival, so none has a time here."""
        while (pixels := self._capture.read()[1]) is not None:
            yield 0.0, partial(cv2.cvtColor, pixels, cv2.COLOR_BGR2RGB)
        raise VideoError(f"{self._name} has stopped")

    def close(self) -> None:
        self._capture.release()
