"""Writes the annotated video."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image, ImageOps

from facenis.core.arrays import Array
from facenis.core.errors import InputError
from facenis.drawing.annotations import Mark, marked

# H.264 in 4:2:0 is what every browser plays.
_H264 = "libx264", "yuv420p", {"preset": "veryfast", "bf": "0"}
_MOTION_JPEG = "mjpeg", "yuvj420p", {"qmax": "4"}
# In fragments until it is closed, so that what was written survives a full disk or a kill.
_FRAGMENTS = {"movflags": "hybrid_fragmented+frag_keyframe"}
_FORMATS = {
    ".mp4": ("mp4", _FRAGMENTS, _H264),
    ".mov": ("mov", _FRAGMENTS, _H264),
    ".mkv": ("matroska", {}, _H264),
    ".avi": ("avi", {}, _MOTION_JPEG),
}
_SECONDS_IN_A_FRAGMENT = 2.0
_LONGEST_FREEZE = 2.0


class Recording:
    """A new file that only its owner can read. Raises `InputError` if it cannot be written."""

    def __init__(self, path: str | os.PathLike[str], rate: float) -> None:
        self._path, self._rate = Path(path).absolute(), Fraction(rate).limit_denominator(1001)
        if self._path.suffix.lower() not in _FORMATS:
            raise InputError(f"cannot write {path}: a video's name ends in {', '.join(_FORMATS)}")
        self._stream: av.VideoStream | None = None
        self._due = self._position = -1  # in frames: of the source, and of this video
        self._has_failed = False
        with self._explaining_failure():
            self._path.touch(0o600, exist_ok=False)

    def add(self, pixels: Array, time: float, marks: Iterable[Mark]) -> None:
        """A frame stays up in place of those that were dropped, so that the video keeps time."""
        due = round(time * self._rate)
        if due <= self._due:
            return
        self._position += min(due - self._due, round(_LONGEST_FREEZE * self._rate) + 1)
        self._due, page = due, Image.fromarray(marked(pixels, marks))
        with self._explaining_failure():
            stream = self._stream = self._stream or self._open(*page.size)
            if page.size != (stream.codec_context.width, stream.codec_context.height):
                page = ImageOps.pad(page, (stream.codec_context.width, stream.codec_context.height))
            frame = av.VideoFrame.from_image(page)
            frame.pts, frame.time_base = self._position, 1 / self._rate
            self._container.mux(stream.encode(frame))

    def close(self) -> None:
        if self._stream is None:
            self._path.unlink(missing_ok=True)
        elif self._has_failed:
            with suppress(OSError, av.FFmpegError):  # it has been reported already
                self._container.close()
        else:
            with self._explaining_failure(), self._container:
                self._container.mux(self._stream.encode(None))

    def _open(self, width: int, height: int) -> av.VideoStream:
        kind, layout, (codec, pixel_format, options) = _FORMATS[self._path.suffix.lower()]
        self._container = av.open(self._path, "w", format=kind, container_options=dict(layout))
        stream = self._container.add_stream(codec, self._rate, dict(options))
        assert isinstance(stream, av.VideoStream)
        # 4:2:0 needs even sides.
        stream.codec_context.width, stream.codec_context.height = (
            width + width % 2,
            height + height % 2,
        )
        stream.codec_context.pix_fmt = pixel_format
        stream.codec_context.gop_size = round(_SECONDS_IN_A_FRAGMENT * self._rate)
        return stream

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            self._has_failed = True
            cause = (error.strerror or type(error).__name__).lower()
            raise InputError(f"cannot write {self._path}: {cause}") from None
