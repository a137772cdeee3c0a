"""A face's crop as the bytes that a gallery keeps."""

import hashlib

import cv2
import numpy as np

from facenis.core.arrays import Array

_FULL_COLOUR_UP_TO = 176  # pixels; the face in a larger crop has more than any network is shown
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_PLANES = b"planes"
_LENGTH = 4
_QUICK_PNG = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_PAETH),
)


def subsampled(pixels: Array) -> Array:
    """A large crop with each pixel's own grey level, but one colour for each 2×2, as in JPEG."""
    if pixels.ndim == 2 or max(pixels.shape) <= _FULL_COLOUR_UP_TO:
        return pixels
    height, width = pixels.shape[:2]
    even = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(even, cv2.COLOR_RGB2GRAY)
    four = np.array([grey[row::2, column::2] for row in (0, 1) for column in (0, 1)], np.float32)
    tints = np.array(cv2.split(cv2.resize(even.astype(np.float32), four.shape[:0:-1])))
    tints = tints - np.tensordot(_LUMINANCE, tints, 1)
    # Paler where a channel would otherwise pass black or white in any of the four.
    room_below, room_above = four.min(axis=0), np.iinfo(pixels.dtype).max - four.max(axis=0)
    below, above = (-tints.min(axis=0)).clip(1e-3), tints.max(axis=0).clip(1e-3)
    tints *= np.minimum(np.minimum(room_below / below, room_above / above), 1)
    steps = tints.round().astype(np.int32).astype(pixels.dtype)  # negative ones wrap round
    return cv2.merge([(grey + _doubled(step))[:height, :width] for step in steps])


def encode(pixels: Array) -> bytes:
    """Losslessly. What is `subsampled` becomes two PNGs: green, and red and blue less green."""
    if pixels.ndim == 3:
        red, green, blue = cv2.split(pixels)
        excess = np.vstack([(red - green)[::2, ::2], (blue - green)[::2, ::2]])
        if np.array_equal(_joined(green, excess), pixels):
            first = as_png(green)
            return _PLANES + len(first).to_bytes(_LENGTH, "little") + first + as_png(excess)
    return as_png(pixels)


def decode(content: bytes) -> Array:
    """Raises `ValueError` if it is damaged."""
    if not content.startswith(_PLANES):
        return _from_png(content)
    start = len(_PLANES) + _LENGTH
    end = start + int.from_bytes(content[len(_PLANES) : start], "little")
    return _joined(_from_png(content[start:end]), _from_png(content[end:]))


def as_png(pixels: Array) -> bytes:
    blue_first = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", blue_first, _QUICK_PNG)[1].tobytes()


def digest(pixels: Array) -> str:
    content = pixels.astype(pixels.dtype.newbyteorder("<")).tobytes()
    return hashlib.sha256(str(pixels.shape).encode() + content).hexdigest()


def _from_png(content: bytes) -> Array:
    encoded = np.frombuffer(content or b"\0", np.uint8)
    pixels = cv2.imdecode(encoded, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("not a PNG")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels


def _joined(green: Array, excess: Array) -> Array:
    height, width = green.shape
    red, blue = (green + _doubled(half)[:height, :width] for half in np.split(excess, 2))
    return cv2.merge([red, green, blue])


def _doubled(plane: Array) -> Array:
    return cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
