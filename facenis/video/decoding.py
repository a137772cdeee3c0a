"""Decodes a file or a stream with PyAV, into upright pictures with square pixels."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from facenis.core.arrays import Array
from facenis.core.errors import TruncatedVideoError, VideoError
from facenis.video.frames import USUAL_RATE, Picture, turned

_SECONDS_TO_OPEN, _SECONDS_TO_READ = 10.0, 5.0
_PLAYLISTS = ("hls", "dash")
_LONGEST_PAUSE = 1.0
_MOST_STRETCH = 4  # a pixel that is said to be longer than this is taken for a mistake
# A stated length may be an estimate, so this much of it may be missing.
_SPARE_SECONDS, _SPARE_SHARE = 1.0, 0.1


class Decoder:
    """One reading of a file, or one connection to a URL. Errors call it `name`.

    FFmpeg's own messages quote the address with its password, so only their cause is passed on.
    """

    def __init__(self, address: Path | str, name: str) -> None:
        self._name, self._is_file = name, isinstance(address, Path)
        # Over UDP, a lost packet smears the picture.
        is_rtsp = str(address).lower().startswith("rtsp")
        try:
            self._container = av.open(
                address,
                container_options={"rtsp_flags": "prefer_tcp"} if is_rtsp else {},
                timeout=None if self._is_file else (_SECONDS_TO_OPEN, _SECONDS_TO_READ),
            )
        except av.FFmpegError as error:
            raise VideoError(f"cannot open {name}: {self._explain(error)}") from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise VideoError(f"cannot open {name}: it holds no video that can be decoded")
        self._stream, self._reformatter = stream, VideoReformatter()
        stream.codec_context.thread_count = 1  # the cores are for faces
        rate = float(stream.guessed_rate or 0)
        self.rate = rate if 0 < rate <= 1000 else USUAL_RATE
        self._reached = 0.0
        self._failure: str | None = None
        self._pictures, self._ahead = self._decode(), deque[tuple[float, Picture]]()

    def is_recording(self) -> bool:
        """Whether it has an end. A URL of a single picture is a camera's snapshot, and has none."""
        if self._is_file:
            return True
        kind = self._container.format.name
        has_size = (self._container.size or 0) > 0 and kind not in _PLAYLISTS
        # A live MP4 comes in fragments, and states the length of the first.
        is_fragmented = "mp4" in kind and not self._stream.frames
        if not (has_size or (self._container.duration and not is_fragmented)):
            return False
        self._ahead.extend(islice(self._pictures, 2))
        return len(self._ahead) != 1

    def __iter__(self) -> Iterator[tuple[float, Picture]]:
        """Each picture, with its seconds from the start. Raises `VideoError` if it breaks off."""
        while self._ahead:
            yield self._ahead.popleft()
        # A live playlist comes seconds at a time, of which only the last picture would be seen.
        is_paced = self._container.format.name in _PLAYLISTS and not self._container.duration
        last, due = 0.0, time.monotonic()
        for moment, picture in self._pictures:
            if is_paced and not self._is_file:
                last, due = moment, due + min(moment - last, _LONGEST_PAUSE)
                time.sleep(max(due - time.monotonic(), 0))
            yield moment, picture

    def close(self) -> None:
        with suppress(av.FFmpegError):  # a lost camera cannot be told goodbye
            self._container.close()

    def _explain(self, error: av.FFmpegError) -> str:
        if not self._is_file:
            cause = error.strerror
            return f"it does not answer with video ({cause}); check its address, path and password"
        if isinstance(error, PermissionError):
            return "permission denied"
        return "it is not a video, or is damaged"

    def _decode(self) -> Iterator[tuple[float, Picture]]:
        codec, moment, origin = self._stream.codec_context, None, 0.0
        # The container's word on the pixels' shape counts, until the pictures change theirs.
        stated, first_coded = self._stream.sample_aspect_ratio, codec.sample_aspect_ratio
        for frame in self._frames():
            stamp = frame.time
            if moment is not None and stamp is not None and stamp - origin > moment:
                moment = stamp - origin
            else:  # the first frame, one with no time, or a clock that has started again
                moment = 0.0 if moment is None else moment + 1 / self.rate
                origin = (stamp or 0) - moment
            coded = codec.sample_aspect_ratio
            shape = stated if coded == first_coded else coded
            yield moment, partial(self._pixels, frame, float(shape or 1))
        self._check_whole(moment)

    def _frames(self) -> Iterator[av.VideoFrame]:
        try:
            # The stated length is that of the longest stream, so the sound is followed too.
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = (stamp + (packet.duration or 0)) * packet.time_base
                    self._reached = max(self._reached, float(end))
                if packet.stream is self._stream:
                    with suppress(av.InvalidDataError):  # as in a player, damage costs a few frames
                        yield from self._stream.decode(packet)
        except av.FFmpegError as error:
            self._failure = error.strerror
            with suppress(av.FFmpegError):
                yield from self._stream.decode(None)  # the frames that the decoder still holds

    def _check_whole(self, last: float | None) -> None:
        if last is None:
            hint = "" if self._is_file else "; if it is a file, download it first"
            raise VideoError(f"{self._name} holds no frame that can be read{hint}")
        # A stated length overrules a failure: FFmpeg reports one whenever a web server ends a
        # video by hanging up.
        if end := self._stated_end():
            length = last + end - self._reached
            if length - last > _SPARE_SECONDS + _SPARE_SHARE * length:
                raise TruncatedVideoError(
                    f"{self._name} breaks off at {last:.1f} s of {length:.1f} s"
                )
        elif self._failure:
            raise TruncatedVideoError(f"{self._name} breaks off at {last:.1f} s: {self._failure}")

    def _stated_end(self) -> float:
        if self._container.format.name == "avi":
            # FFmpeg shortens an AVI's duration to what is there, but not its count of frames.
            return float(self._stream.frames * (self._stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base

    def _pixels(self, frame: av.VideoFrame, pixel_aspect: float) -> Array:
        aspect = pixel_aspect if 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH else 1
        width, height = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
        rgb = self._reformatter.reformat(frame, width, height, "rgb24", threads=1)
        return turned(rgb.to_ndarray(), -frame.rotation)
