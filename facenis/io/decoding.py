"""Decodes an image file, and says beforehand how much memory that will take."""

import io
import math
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image

from facenis.core.arrays import Array
from facenis.core.errors import PhotoError
from facenis.io.formats import Jpeg, orientation

# The peak for each pixel, measured with `python -m benchmarks.photo_memory`. Pillow holds a pixel
# in four bytes, and some of its decoders keep further copies.
_DECODER_BYTES = {"AVIF": 16, "JPEG2000": 24, "WEBP": 16}
_PILLOW_BYTES = 4
_PHONE_HEIF = ("RGB", 8, 420)  # mode, bits and chroma. Others are converted in more steps.
_Tag = ExifTags.Base
_END_OF_JPEG = b"\xff\xd9"
_MOST_MISSING = 0.1  # of a JPEG's rows. With more gone, "no face" could be a wrong answer.


class Decoder:
    """For an opened image that is wanted `factor` times smaller."""

    def __init__(self, file: IO[bytes], image: Image.Image, factor: int) -> None:
        self._file, self._image, self._factor = file, image, factor
        self.full_size = image.size
        self._length = file.seek(0, io.SEEK_END)
        # Pillow keeps only the top byte of 16-bit colour, which is next to nothing of 12-bit data.
        layout = "".join(str(tile.args) for tile in getattr(image, "tile", [])[:1])
        self._is_for_opencv = image.mode in ("RGB", "RGBA") and (
            ";16" in layout or "65535" in layout
        )
        self._draft(image)

    @property
    def is_deep(self) -> bool:
        """Whether it has more than eight bits."""
        return self._is_for_opencv or self._image.mode.startswith(("I", "F"))

    @property
    def size(self) -> tuple[int, int]:
        """Of what `decode` gives, which a decoder may already have reduced."""
        width, height = self._image.size
        return (width // 2, height // 2) if self._is_halved else (width, height)

    @property
    def peak_bytes(self) -> int:
        """The most memory that `decode` takes."""
        image, pixels = self._image, math.prod(self.full_size)
        if isinstance(image, Jpeg):
            # A progressive file's coefficients are all held, at two bytes each, however drafted.
            held = 2 * len(image.getbands()) * pixels if image.info.get("progressive") else 0
            return 2 * self._length + held + _PILLOW_BYTES * math.prod(self.size)
        if self._is_for_opencv:
            # The result is six bytes a pixel, and OpenCV copies it to hand it over.
            return self._length + self._tiff_buffer() + 6 * (pixels + math.prod(self.size))
        if image.format == "TIFF":
            # Pillow turns a TIFF upright as it loads it.
            copies = 1 if orientation(image.getexif) == 1 else 2
            return self._length + self._tiff_buffer() + copies * _PILLOW_BYTES * pixels
        if image.format == "HEIF":
            layout = image.mode, image.info["bit_depth"], image.info.get("chroma")
            return self._length + (7 if layout == _PHONE_HEIF else 18) * pixels
        if image.format in _DECODER_BYTES:
            return self._length + _DECODER_BYTES[image.format] * pixels
        return _PILLOW_BYTES * pixels

    def decode(self) -> Image.Image | Array:
        if self._is_for_opencv:
            return self._deep_colour()
        if isinstance(self._image, Jpeg):
            self._file.seek(-len(_END_OF_JPEG), io.SEEK_END)
            if self._file.read() != _END_OF_JPEG:
                return self._unfinished_jpeg()
        self._image.load()
        return self._image

    @property
    def _is_halved(self) -> bool:
        return self._is_for_opencv and 1 < self._factor <= min(self.full_size)

    def _draft(self, image: Image.Image) -> None:
        """JPEG decodes quickly at a fraction of its size. HEIF would give its thumbnail."""
        if self._factor > 1 and isinstance(image, Jpeg):
            width, height = (max(side // self._factor, 1) for side in image.size)
            image.draft(None, (width, height))

    def _tiff_buffer(self) -> int:
        """A TIFF is unpacked a strip or tile at a time, and one of those may be all of it."""
        if self._image.format != "TIFF":
            return 0
        tags, (width, height) = self._image.getexif(), self.full_size
        rows = tags.get(_Tag.TileLength) or min(tags.get(_Tag.RowsPerStrip, height), height)
        return (tags.get(_Tag.TileWidth) or width) * rows * (8 if self._is_for_opencv else 4)

    def _content(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def _deep_colour(self) -> Array:
        # Not IMREAD_COLOR_RGB, which garbles 16-bit TIFF before OpenCV 5.1.
        colour = cv2.IMREAD_REDUCED_COLOR_2 if self._is_halved else cv2.IMREAD_COLOR
        bgr = cv2.imdecode(np.frombuffer(self._content(), np.uint8), colour | cv2.IMREAD_ANYDEPTH)
        if bgr is None:
            raise PhotoError("the image is truncated or damaged")
        return bgr[..., ::-1]

    def _unfinished_jpeg(self) -> Image.Image:
        """Given its end marker, libjpeg shows what there is and the rest in grey, as viewers do.

        Pillow's LOAD_TRUNCATED_IMAGES does the same, but for every format and the whole process.
        """
        image = Jpeg(io.BytesIO(self._content() + _END_OF_JPEG))
        self._draft(image)
        top = int(image.height * (1 - _MOST_MISSING))
        foot = np.asarray(image.crop((0, top, image.width, image.height)))
        if foot.min() >= 127 and foot.max() <= 128:
            raise PhotoError(f"the image is truncated: over {_MOST_MISSING:.0%} of it is missing")
        return image
