"""Turn a photo, however it was saved, into upright pixels."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, TypeAlias

import cv2
import numpy as np
from PIL import Image

from facenis.core.arrays import Array, Floats
from facenis.core.errors import PhotoError
from facenis.io import memory
from facenis.io.decoding import Decoder
from facenis.io.formats import open_image
from facenis.io.pixels import size_of, upright_pixels

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array
"""A path, a file's bytes, a PIL image, or an array: (height, width) grey, or RGB or RGBA."""

MOST_PIXELS = 200_000_000
MODEST_PIXELS = 2_100_000
"""Two megapixels, which take in 1920×1080."""

_LARGE_SIDE = 2000
_LONGEST_SIDE = 100_000  # work on a sliver grows with its length, however few its pixels
_WORKING_COPIES = 3  # what looking for faces in a photo, or drawing on it, makes of its pixels

if Image.MAX_IMAGE_PIXELS is not None:
    # Pillow's own limit is lower than ours, and can only be set for the whole process.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright grey or RGB pixels, uint8 or uint16, and the (width, height) that the file has.

    A very large photo is held at a fraction of its size.
    """

    pixels: Array
    size: tuple[int, int]

    @property
    def reduction(self) -> float:
        return max(self.size) / int(max(self.pixels.shape[:2]))


def load_photo(source: PhotoSource, *, whole: bool = False) -> Photo:
    """Decode a photo; `whole` keeps every pixel of a very large one. Raises `PhotoError`."""
    with opened_photo(source, whole=whole) as photo:
        return photo


@contextmanager
def opened_photo(source: PhotoSource, *, whole: bool = False) -> Iterator[Photo]:
    """Like `load_photo`, but a large photo keeps its share of memory until the block ends.

    Other large photos may be waiting for that share, so load none inside the block.
    """
    with ExitStack() as reservation:
        with _explaining_failure():
            photo = _load(source, whole, reservation)
        yield photo


def is_large(content: bytes, *, whole: bool = False) -> bool:
    """Whether this file may have to wait for memory. Only its header is read."""
    try:
        with _explaining_failure():
            return _decoder(io.BytesIO(content), whole=whole)[1] > memory.SMALL_BYTES
    except PhotoError:
        return False  # it will be refused at once


def portable(source: PhotoSource) -> PhotoSource:
    """The photo in a form that means the same on another machine. Raises `PhotoError`."""
    if not isinstance(source, str | os.PathLike):
        return source
    with _explaining_failure(), open(source, "rb") as file:
        _decoder(file, whole=False)  # so that a huge file of something else is not read
        file.seek(0)
        return file.read()


def path_given(source: PhotoSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def grey_levels(pixels: Array) -> Floats:
    """Luminance as float32 in 0..255."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    return levels(grey)


def levels(pixels: Array) -> Floats:
    """uint8 or uint16 pixels as float32 in 0..255."""
    floats = pixels.astype(np.float32)
    return floats if pixels.dtype == np.uint8 else floats / np.float32(257)


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise PhotoError(f"larger than the limit of {MOST_PIXELS // 10**6} megapixels") from None
    except Exception as error:  # decoders report damage with many kinds of exception
        if isinstance(error, MemoryError) or getattr(error, "code", 0) == cv2.Error.StsNoMem:
            raise PhotoError("there is not enough free memory to read the photo") from error
        if isinstance(error, OSError) and error.strerror:
            raise PhotoError(f"cannot read the file: {error.strerror.lower()}") from error
        raise PhotoError(f"the image is truncated or damaged: {error}".strip()) from error


def _load(source: PhotoSource, whole: bool, reservation: ExitStack) -> Photo:
    if isinstance(source, np.ndarray):
        source = _checked(source)
    if isinstance(source, np.ndarray | Image.Image):
        _check_size(*size_of(source))
        return _photo(source, size_of(source), whole)
    if not isinstance(source, bytes | str | os.PathLike):
        raise PhotoError(f"a photo is a path, bytes, a PIL image or an array, not {type(source)}")
    with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
        decoder, needed = _decoder(file, whole)
        reservation.enter_context(memory.reserved(needed))
        return _photo(decoder.decode(), decoder.full_size, whole)


def _decoder(file: IO[bytes], whole: bool) -> tuple[Decoder, int]:
    """With the bytes that the photo needs, which are within the limit."""
    image = open_image(file)
    width, height = image.size
    _check_size(width, height)
    decoder = Decoder(file, image, _reduction(image.size, whole))
    # Rows are narrowed before columns are shortened, so the factor counts only once.
    kept = (
        math.prod(decoder.size) // _reduction(decoder.size, whole) * (6 if decoder.is_deep else 3)
    )
    needed = max(decoder.peak_bytes + kept, _WORKING_COPIES * kept)
    if needed > memory.MOST_BYTES:
        raise PhotoError(
            f"this {image.format} of {width}×{height} needs {needed / 10**9:.2f} GB of memory, "
            f"over the limit of {memory.MOST_BYTES / 10**9} GB: save it smaller"
        )
    return decoder, needed


def _photo(image: Image.Image | Array, full_size: tuple[int, int], whole: bool) -> Photo:
    pixels = upright_pixels(image, _reduction(size_of(image), whole))
    is_turned = (pixels.shape[1] > pixels.shape[0]) != (full_size[0] > full_size[1])
    return Photo(pixels, full_size[::-1] if is_turned else full_size)


def _checked(array: Array) -> Array:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in [(), (3,), (4,)] or array.dtype.kind not in "uif":
        raise PhotoError(
            "an array must hold numbers, as (height, width) grey or (height, width, 3) RGB, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise PhotoError(
            f"{width}×{height} is larger than the limit of {MOST_PIXELS // 10**6} megapixels"
        )
    if max(width, height) > _LONGEST_SIDE:
        raise PhotoError(f"{width}×{height} is longer than the limit of {_LONGEST_SIDE:,} pixels")
    if not width * height:
        raise PhotoError("the image has no pixels")


def _reduction(size: tuple[int, int], whole: bool) -> int:
    return 1 if whole or math.prod(size) <= MODEST_PIXELS else max(max(size) // _LARGE_SIDE, 1)
