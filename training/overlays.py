"""Draw what comes between a camera and a face: text, logos, fences, spectacles and masks.

Each is a stencil: its opacity in 0..1 over the aligned frame.
"""

import string
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from facenis.core.arrays import Array, Floats
from facenis.faces.geometry import FRAME_SIZE
from training.scenes import blob, log_uniform

Stencil = Callable[[np.random.Generator], Floats]

_SIDE = 320  # drawn larger than the frame, so that it can be turned and shifted
_CORNER = (_SIDE - np.array(FRAME_SIZE)) / 2
_ALPHABETS = [string.ascii_letters, string.ascii_uppercase, string.digits + " /:.-'"]


def text(rng: np.random.Generator) -> Floats:
    """One line, as a date stamp or caption has, or many, as a watermark has."""
    size, alphabet = log_uniform(rng, 10, 70), list(_ALPHABETS[rng.integers(len(_ALPHABETS))])
    pitch = size * rng.uniform(1.2, 3.5) if rng.random() < 0.5 else _SIDE
    canvas, weight = _canvas(), rng.choice([0, 0, 0.03, 0.06]) * size
    use_pillow, face = rng.random() < 0.5, int(rng.integers(8))
    for y in np.arange(rng.uniform(70, 250) % pitch, _SIDE, pitch):
        line, x = "".join(rng.choice(alphabet, rng.integers(4, 30))), rng.uniform(0, 130)
        if use_pillow:
            image, font = Image.fromarray(canvas), ImageFont.load_default(size)
            ImageDraw.Draw(image).text((x, y), line, 255, font, "lm", stroke_width=round(weight))
            canvas = np.array(image)
        else:
            cv2.putText(canvas, line, (int(x), int(y)), face, size / 30, (255,), 1 + int(weight))
    return _in_frame(canvas, rng, degrees=rng.choice([6, 60]))


def logo(rng: np.random.Generator) -> Floats:
    canvas, centre = _canvas(), rng.uniform(90, 230, 2)
    for _ in range(rng.integers(1, 6)):
        at, extent = centre + rng.normal(0, 12, 2), rng.uniform(6, 40, 2)
        corners = at + extent * rng.normal(0, 1, (rng.integers(3, 6), 2))
        shape = corners if rng.random() < 0.4 else blob(at, extent, 0, rng.choice([2, 30]))
        _draw(canvas, shape, thickness=int(rng.choice([0, 0, 2, 3, 5])))
    return _in_frame(canvas, rng, degrees=40)


def fence(rng: np.random.Generator) -> Floats:
    """Bars, or a mesh of two sets of them."""
    canvas, pitch = _canvas(), log_uniform(rng, 14, 110)
    width = max(round(pitch * log_uniform(rng, 0.04, 0.35)), 1)
    for start in np.arange(rng.uniform(0, pitch), _SIDE, pitch).astype(int):
        canvas[start : start + width] = 255
    if rng.random() < 0.6:
        canvas = np.maximum(canvas, canvas.T)
    return _in_frame(canvas, rng, degrees=4, turn=rng.choice([0, 45, 90, rng.uniform(0, 180)]))


def slats(rng: np.random.Generator) -> Floats:
    """The shadows of blinds or of a railing, bent a little by the face."""
    y, x = np.indices(FRAME_SIZE[::-1]) - 90.0
    angle = rng.choice([0, 0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.15)
    along = y * np.cos(angle) + x * np.sin(angle) + rng.normal(0, 8) * np.cos(x / 50)
    wave = np.sin(2 * np.pi * along / log_uniform(rng, 12, 80) + rng.uniform(0, 7))
    return (0.5 + (wave - rng.uniform(-0.3, 0.5)) * log_uniform(rng, 0.7, 8)).clip(0, 1)


def spectacles(rng: np.random.Generator, *, dark: bool = False) -> Floats:
    canvas, y = _canvas(), rng.uniform(50, 64)
    axes, apart = rng.uniform([31, 17], [42, 33]), rng.uniform(47, 53)
    thickness, power = round(log_uniform(rng, 1, 7)), rng.uniform(2, 5)
    for side in (-1, 1):
        lens = blob((82 + side * apart, y), axes, side * rng.normal(0, 0.08), power) + _CORNER
        _draw(canvas, lens, thickness=0 if dark else thickness)
        hinge = np.array([[82 + side * (apart + axes[0]), y - 10], [82 + side * 130, y - 18]])
        _draw(canvas, hinge + _CORNER, thickness=thickness + 1)
        if rng.random() < 0.3:  # a glint
            at = lens.mean(axis=0) + rng.normal(0, 10, 2)
            _draw(canvas, blob(at, rng.uniform(2, 9, 2), 0, 2), thickness=0)
    for rise in rng.uniform(4, 22, rng.choice([1, 1, 1, 2])):
        gap = apart - axes[0] + 3
        bridge = np.array([[82 - gap, y - rise], [82, y - rise - 3], [82 + gap, y - rise]])
        _draw(canvas, bridge + _CORNER, thickness=thickness)
    return _in_frame(canvas, rng, degrees=2)


def sunglasses(rng: np.random.Generator) -> Floats:
    return spectacles(rng, dark=True)


def mask(rng: np.random.Generator) -> Floats:
    canvas, axes = _canvas(), rng.uniform([75, 55], [115, 85])
    _draw(canvas, blob(_CORNER + np.array([82, rng.uniform(145, 190)]), axes, 0, rng.uniform(2, 6)))
    return _in_frame(canvas, rng, degrees=4)


def patch(rng: np.random.Generator) -> Floats:
    """A hand, a book or a wall, up to the size of the face."""
    canvas, axes = _canvas(), rng.uniform(15, rng.choice([60, 130]), 2)
    _draw(canvas, blob(rng.uniform(80, 240, 2), axes, 0, rng.choice([2, 30])))
    return _in_frame(canvas, rng, degrees=rng.choice([0, 40]))


def _canvas() -> Array:
    return np.zeros((_SIDE, _SIDE), np.uint8)


def _draw(canvas: Array, points: Floats, *, thickness: int = 0) -> None:
    """A filled polygon, or with a thickness its outline."""
    corners = [points.round().astype(np.int32)]
    if thickness:
        cv2.polylines(canvas, corners, len(points) > 3, (255,), thickness, cv2.LINE_AA)
    else:
        cv2.fillPoly(canvas, corners, (255,), cv2.LINE_AA)


def _in_frame(
    canvas: Array, rng: np.random.Generator, *, degrees: float, turn: float = 0
) -> Floats:
    view = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), turn + rng.normal(0, degrees), 1)
    view[:, 2] += rng.normal(0, 3, 2) - _CORNER
    return cv2.warpAffine(canvas, view, FRAME_SIZE).astype(np.float32) / 255
