"""Pictures that any browser can show."""

from facenis.core.arrays import Array
from facenis.drawing.sheet import encoded
from facenis.faces.geometry import scaled


def preview(pixels: Array, longest_side: int) -> bytes:
    """Grey or RGB pixels as a JPEG, reduced if a side has more than `longest_side` pixels."""
    return encoded(scaled(pixels, min(longest_side / max(pixels.shape[:2]), 1)), ".jpg")
