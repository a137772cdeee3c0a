"""Turn a photo, however it was saved, into upright pixels."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from facenis.core.arrays import Array, Floats
from facenis.core.errors import PhotoError

PhotoSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array
"""A path, a file's bytes, a PIL image, or an array: (height, width) grey, or RGB or RGBA."""

MOST_PIXELS = 200_000_000
MODEST_PIXELS = 2_100_000
"""Two megapixels, which take in 1920×1080."""

# Named, so that no file can reach a Pillow plugin that runs a program, as EPS does.
_FORMATS = ["JPEG", "PNG", "PPM", "GIF", "BMP", "WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000"]
_LARGE_SIDE = 2000

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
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
    if isinstance(source, np.ndarray):
        return _from_pixels(_checked(source), whole)
    if isinstance(source, Image.Image):
        with _explaining_failure():
            _check_size(*source.size)
            return _from_pixels(_pixels_of(ImageOps.exif_transpose(source)), whole)
    if not isinstance(source, bytes | str | os.PathLike):
        raise PhotoError(f"a photo is a path, bytes, a PIL image or an array, not {type(source)}")
    with (
        _explaining_failure(),
        io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file,
    ):
        return _decode(file, whole)


def portable(source: PhotoSource) -> PhotoSource:
    """The photo in a form that means the same on another machine. Raises `PhotoError`."""
    if not isinstance(source, str | os.PathLike):
        return source
    with _explaining_failure(), open(source, "rb") as file:
        _header(file)  # so that a huge file of something else is not read
        file.seek(0)
        return file.read()


def has_image_content(path: str | Path) -> bool:
    try:
        Image.open(path, formats=_FORMATS).close()
    except UnidentifiedImageError:
        return False
    except Exception:  # noqa: BLE001 - whatever is wrong, reading it as a photo will report
        return True
    return True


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
    except UnidentifiedImageError:
        raise PhotoError("not an image, or its header is damaged") from None
    except Image.DecompressionBombError:
        raise PhotoError(f"larger than the limit of {MOST_PIXELS // 10**6} megapixels") from None
    except Exception as error:  # decoders report damage with many kinds of exception
        if isinstance(error, OSError) and error.strerror:
            raise PhotoError(f"cannot read the file: {error.strerror.lower()}") from error
        raise PhotoError(f"the image is truncated or damaged: {error}".strip()) from error


def _header(file: IO[bytes]) -> Image.Image:
    if not file.read(1):
        raise PhotoError("the file is empty")
    image = Image.open(file, formats=_FORMATS)
    _check_size(*image.size)
    return image


def _decode(file: IO[bytes], whole: bool) -> Photo:
    image = _header(file)
    if _has_deep_colour(image):
        file.seek(0)
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
        if pixels is None:
            raise PhotoError("the image is truncated or damaged")
        return _from_pixels(pixels, whole)

    size = image.size
    if not whole and (factor := _reduction(*size)) > 1:
        image.draft(None, (max(size[0] // factor, 1), max(size[1] // factor, 1)))
    ImageOps.exif_transpose(image, in_place=True)
    turned = (image.width > image.height) != (size[0] > size[1])
    return Photo(_from_pixels(_pixels_of(image), whole).pixels, size[::-1] if turned else size)


def _has_deep_colour(image: Image.Image) -> bool:
    """Pillow keeps only the top byte of 16-bit colour, which is next to nothing of 12-bit data."""
    layout = "".join(str(tile.args) for tile in getattr(image, "tile", [])[:1])
    return image.mode in ("RGB", "RGBA") and (";16" in layout or "65535" in layout)


def _pixels_of(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _checked(array: Array) -> Array:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in [(), (3,), (4,)] or array.dtype.kind not in "uif":
        raise PhotoError(
            "an array must hold numbers, as (height, width) grey or (height, width, 3) RGB, "
            f"not {array.dtype} of shape {array.shape}"
        )
    _check_size(*array.shape[:2])
    if array.shape[2:] == (4,):
        return _pixels_of(Image.fromarray(array)) if array.dtype == np.uint8 else array[..., :3]
    return array


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise PhotoError(
            f"{width}×{height} is larger than the limit of {MOST_PIXELS // 10**6} megapixels"
        )
    if not width * height:
        raise PhotoError("the image has no pixels")


def _reduction(width: int, height: int) -> int:
    return max(width, height) // _LARGE_SIDE if width * height > MODEST_PIXELS else 1


def _from_pixels(pixels: Array, whole: bool) -> Photo:
    height, width = pixels.shape[:2]
    if pixels.dtype != np.uint8:
        pixels = _spread_over_16_bits(pixels)
    if not whole and (factor := _reduction(width, height)) > 1:
        size = max(width // factor, 1), max(height // factor, 1)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return Photo(np.ascontiguousarray(pixels), (width, height))


def _spread_over_16_bits(pixels: Array) -> Array:
    """Files do not say how many bits they use, so take the fewest that hold the brightest pixel."""
    brightest = float(pixels.max())
    if not np.isfinite([brightest, pixels.min()]).all():
        raise PhotoError("the image holds values that are not finite")
    fractions = pixels.dtype.kind == "f" and brightest < 2
    white = 1 if fractions else 2 ** max(int(brightest).bit_length(), 8) - 1
    spread = pixels.astype(np.float32) * np.float32(65535 / white)
    return np.asarray(spread.clip(0, 65535).round(), np.uint16)


def path_given(source: PhotoSource) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
