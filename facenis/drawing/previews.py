"""Pictures that any browser can show."""

from facenis.core.arrays import Array
from facenis.drawing.sheet import encoded
from facenis.faces.geometry import resized


def preview(pixels: Array, longest_side: int) -> bytes:
    """Grey or RGB pixels as a JPEG, reduced if a side has more than `longest_side` pixels."""
    if (scale := longest_side / max(pixels.shape[:2])) < 1:
        height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
        pixels = resized(pixels, (width, height))
    return encoded(pixels, ".jpg")
