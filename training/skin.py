"""Paint a head: skin, brows, eyes, lips and hair, all drawn from one seed.

Positions are centimetres on the head model's average shape, so the paint follows any identity.
"""

import cv2
import numpy as np

from facenis.core.arrays import Floats, Mask

_LIGHT_SKIN = np.array([0.72, 0.50, 0.40])
_DARK_SKIN = np.array([0.20, 0.11, 0.07])
_EYE_CENTRE = (3.22, 3.52)


def paint(rest: Floats, is_eye: Mask, seed: int) -> Floats:
    """Linear RGB reflectance for an image of (x, y, z) positions on the average head."""
    rng = np.random.default_rng(seed)
    x, y, z = rest.transpose(2, 0, 1)
    side = np.abs(x)

    def noise(grain: float) -> Floats:
        cells = round(32 / grain)
        field = rng.standard_normal((cells, cells)).astype(np.float32)
        columns, rows = (x + 16) / 32 * cells, (y + 16) / 32 * cells
        return cv2.remap(field, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)

    skin = _LIGHT_SKIN + (_DARK_SKIN - _LIGHT_SKIN) * rng.uniform()
    hair = np.array([0.09, 0.055, 0.035]) * rng.uniform(0.25, 1.2) * skin[0] / _LIGHT_SKIN[0]
    strands = 1 + 0.3 * noise(0.12)
    mottle = np.exp(0.04 * noise(2.0) + 0.04 * noise(0.6) + 0.04 * noise(0.22))
    colour = skin * mottle[..., None]

    def cover(amount: Floats, tint: Floats) -> None:
        colour[:] += amount.clip(0, 1)[..., None] * (tint - colour)

    for _ in range(rng.integers(0, 7)):
        distance = np.hypot(x - rng.uniform(-5, 5), y - rng.uniform(-6, 7))
        cover(0.6 * _within(distance, rng.uniform(0.06, 0.16), 0.05), 0.4 * skin)

    lip_width, lip_height = rng.uniform(2.3, 2.7), rng.uniform(0.75, 1.05)
    lips = _within(np.hypot(x / lip_width, (y + 3.45) / lip_height), 1, 0.1)
    cover(lips * rng.uniform(0.5, 1), skin * [0.78, 0.52, 0.55])

    stubble = _within(y, -1.3 + 0.05 * side**2, 0.5) * _within(-y, 9.5, 0.7) * (1 - lips) * (z > 2)
    cover(stubble * strands * max(rng.uniform(-0.6, 0.6), 0), hair)

    start, end = rng.uniform(0.7, 1.6), rng.uniform(5.2, 6.0)
    arch = rng.uniform(4.8, 5.9) - rng.uniform(0.04, 0.14) * (side - rng.uniform(2.9, 3.9)) ** 2
    thickness = rng.uniform(0.22, 0.6) * (1.15 - 0.6 * (side - start) / (end - start))
    brow = _within(np.abs(y - arch), thickness, 0.12) * (z > 5)
    brow *= _within(side, end, 0.2) * _within(-side, -start, 0.25)
    cover(brow * strands * rng.uniform(0.7, 1.1), hair)

    hairline = rng.uniform(8.8, 10.8) - rng.uniform(0.004, 0.009) * side**3 + 0.25 * noise(1.0)
    scalp = np.maximum(_within(-y, -hairline, 0.15), _within(z, 4, 0.4) * (y > 4.5))
    cover(scalp, hair * strands[..., None].clip(0.2))

    socket = np.hypot((side - _EYE_CENTRE[0]) / 1.7, y - _EYE_CENTRE[1] - 0.2)
    cover(_within(socket, 1.1, 0.5) * (z > 5) * rng.uniform(0, 0.7), 0.3 * skin)
    lashes = cv2.GaussianBlur(is_eye.astype(np.float32), (0, 0), _pixels_in(0.1, rest))
    cover(lashes * rng.uniform(1.4, 2.4), hair)
    radius = np.hypot(side - _EYE_CENTRE[0], y - _EYE_CENTRE[1])
    iris = np.array([0.09, 0.06, 0.04]) * rng.uniform(0.3, 1.6)
    cover(is_eye * (1.6 * lashes - 0.5), np.array([0.6, 0.56, 0.52]) * rng.uniform(0.4, 1))
    cover(is_eye * _within(radius, rng.uniform(0.55, 0.64), 0.03), iris)
    cover(is_eye * _within(radius, 0.22, 0.03), np.zeros(3))
    return np.asarray(colour, np.float32)


def _within(value: Floats, limit: Floats | float, softness: float) -> Floats:
    """1 well below the limit and 0 well above it."""
    return 0.5 - 0.5 * np.tanh((value - limit) / softness)


def _pixels_in(centimetres: float, rest: Floats) -> float:
    middle = len(rest) // 2
    return centimetres / float(np.median(np.abs(np.diff(rest[middle, middle - 9 : middle + 9, 0]))))
