"""From a decoded image of any mode and depth to grey or RGB pixels, uint8 or uint16.

The work is done a band of rows at a time, so that a large image is never copied whole.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from PIL import Image

from facenis.core.arrays import Array
from facenis.core.errors import PhotoError
from facenis.io.formats import orientation

_PIXELS_IN_A_BAND = 4_000_000

# For each EXIF orientation: whether to swap rows and columns, then each axis's direction.
_TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def size_of(image: Image.Image | Array) -> tuple[int, int]:
    return image.size if isinstance(image, Image.Image) else (image.shape[1], image.shape[0])


def upright_pixels(image: Image.Image | Array, factor: int) -> Array:
    """The image as a viewer shows it, `factor` times smaller."""
    width, height = size_of(image)
    new_width, new_height = max(width // factor, 1), max(height // factor, 1)
    to_levels = _depth_conversion(image)
    pixels = np.empty(0)
    for top, band in _bands(image):
        narrow = _resized(to_levels(_flattened(band)), new_width, size_of(band)[1])
        if len(narrow) == height:
            pixels = narrow
            break
        if not top:
            pixels = np.empty((height, *narrow.shape[1:]), narrow.dtype)
        pixels[top : top + len(narrow)] = narrow
    pixels = _resized(pixels, new_width, new_height)
    turn = orientation(image.getexif) if isinstance(image, Image.Image) else 1
    swap, down, across = _TURNS.get(turn, _TURNS[1])
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across])


def _bands(image: Image.Image | Array) -> Iterator[tuple[int, Image.Image | Array]]:
    width, height = size_of(image)
    rows = max(_PIXELS_IN_A_BAND // width, 1)
    for top in range(0, height, rows):
        if rows >= height:
            yield top, image
        elif isinstance(image, Image.Image):
            yield top, image.crop((0, top, width, min(top + rows, height)))
        else:
            yield top, image[top : top + rows]


def _flattened(band: Image.Image | Array) -> Array:
    """Grey or RGB values. What is transparent is shown on white."""
    if not isinstance(band, Image.Image):
        if band.shape[2:] != (4,):
            return band
        return _flattened(Image.fromarray(band)) if band.dtype == np.uint8 else band[..., :3]
    if _is_deep(band):
        return np.asarray(band)
    if band.has_transparency_data:
        band = Image.alpha_composite(Image.new("RGBA", band.size, "white"), band.convert("RGBA"))
    return np.asarray(band if band.mode in ("L", "RGB") else band.convert("RGB"))


def _is_deep(image: Image.Image | Array) -> bool:
    if isinstance(image, Image.Image):
        return image.mode.startswith(("I", "F"))
    return image.dtype != np.uint8


def _depth_conversion(image: Image.Image | Array) -> Callable[[Array], Array]:
    """Files do not say how many bits they use, so take the fewest that hold the brightest pixel."""
    if not _is_deep(image):
        return np.asarray
    flattened = (_flattened(band) for _, band in _bands(image))
    extremes = np.array([(values.min(), values.max()) for values in flattened])
    if not np.isfinite(extremes).all():
        raise PhotoError("the image holds values that are not finite")
    brightest = float(extremes.max())
    fractions = extremes.dtype.kind == "f" and brightest < 2
    white = 1 if fractions else 2 ** max(int(brightest).bit_length(), 8) - 1

    def spread_over_16_bits(values: Array) -> Array:
        spread = np.multiply(values, np.float32(65535 / white), dtype=np.float32)
        return spread.clip(0, 65535, out=spread).round(out=spread).astype(np.uint16)

    return spread_over_16_bits


def _resized(pixels: Array, width: int, height: int) -> Array:
    if pixels.shape[:2] == (height, width):
        return pixels
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
