"""Ways to spoil a face that can be repeated exactly on other faces.

Strangers look alike when their photos share a lamp, a mask or a blur, so the embedder's nuisance
directions and the calibration both learn from faces that share one.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np

from facenis.core.arrays import Floats
from facenis.faces.face import Face
from facenis.faces.geometry import FRAME_LANDMARKS, FRAME_SIZE, similarity
from facenis.io.photos import levels
from training import overlays
from training.heads import HeadModel, light_from
from training.scenes import draw_clutter, log_uniform

Hardship = Callable[[Face], Face]

_KINDS = (
    "lamp",
    "cover",
    "blur",
    "cropped lamp",
    "mark",
    "small",
    "slats",
    "dark",
    "lamp",
    "blown",
    "wall",
    "wall",
    "cropped small",
)
_VARIANTS = 60  # of a hardship that is never quite the same twice


def hardships(heads: HeadModel, count: int, seed: int) -> list[Hardship]:
    """So many, of each kind in turn."""
    rng = np.random.default_rng(seed)
    return [_hardship(_KINDS[number % len(_KINDS)], heads, rng) for number in range(count)]


def _hardship(kind: str, heads: HeadModel, rng: np.random.Generator) -> Hardship:
    match kind:
        case "lamp":
            return _lamp(heads, rng)
        case "cropped lamp":
            lamp = _lamp(heads, rng)
            return lambda face: Face.from_cropped(lamp(face).aligned().round().astype(np.uint8))
        case "cropped small":
            side = int(rng.integers(28, 56))
            return lambda f: Face.from_cropped(f.aligned((side, side)).round().astype(np.uint8))
        case "cover" | "mark":
            solid = [overlays.sunglasses, overlays.mask, overlays.patch]
            thin = [overlays.text, overlays.fence, overlays.spectacles]
            stencil = (solid if kind == "cover" else thin)[rng.integers(3)](rng)
            ink = rng.choice([10, 30, 130, 235])
            return _pixelwise(lambda face, crop: crop + _laid_on(face, stencil) * (ink - crop))
        case "wall":
            return _wall(rng)
        case "slats":
            gain = 1 - rng.uniform(0.4, 0.8) * overlays.slats(rng)
            return _pixelwise(lambda face, crop: crop * _laid_on(face, gain))
        case "blur":
            # In eye spans. Where the two differ much, it is the blur of motion.
            across, down = (log_uniform(rng, 0.015, 0.08) for _ in range(2))
            return _pixelwise(
                lambda f, crop: cv2.GaussianBlur(
                    crop, (0, 0), across * f.eye_span, None, down * f.eye_span
                )
            )
        case "small":
            span, dim = log_uniform(rng, 12, 32), _exposure(rng.uniform(0.3, 1), 1.5, rng)
            return lambda face: dim(face.shrunk(span / face.eye_span))
        case "dark":
            light = log_uniform(rng, 0.008, 0.3)
            return _exposure(light, light * log_uniform(rng, 5, 50), rng)
        case _:
            return _exposure(rng.uniform(1.7, 3), 0, rng)


def _lamp(heads: HeadModel, rng: np.random.Generator) -> Hardship:
    """One light on several heads, since no two faces cast the very same shadows."""
    light = light_from(rng.choice([-1, 1]) * rng.uniform(40, 120), rng.uniform(-40, 65))
    ambient, gamma = log_uniform(rng, 0.005, 0.1), rng.uniform(0.5, 1)
    shadings = []
    for person in rng.integers(1000, size=_VARIANTS).tolist():
        head = heads.render(person, size=128, yaw=rng.normal(0, 4), pitch=rng.normal(0, 4))
        gain = (head.shading(light, ambient=0) + ambient) ** gamma
        shadings.append((gain / np.quantile(gain[head.mask], 0.97), head.landmarks))
    in_turn = cycle(shadings)
    return _pixelwise(lambda face, crop: crop * _laid_on(face, *next(in_turn)))


def _wall(rng: np.random.Generator) -> Hardship:
    """Clutter over most of the face, which leaves a rim for NIS and little for a network."""
    size = (np.array(FRAME_SIZE) * rng.uniform(0.5, 0.85) ** 0.5).astype(int)
    walls = []
    for _ in range(_VARIANTS):
        left, top = rng.integers(FRAME_SIZE - size)
        stencil = np.zeros(FRAME_SIZE[::-1], np.float32)
        stencil[top : top + size[1], left : left + size[0]] = 1
        walls.append((stencil, draw_clutter(rng)[: FRAME_SIZE[1], : FRAME_SIZE[0]]))
    in_turn = cycle(walls)

    def covered(face: Face, crop: Floats) -> Floats:
        stencil, clutter = (_laid_on(face, image) for image in next(in_turn))
        return np.asarray(crop + stencil * (clutter - crop))

    return _pixelwise(covered)


def _exposure(gain: float, noise: float, rng: np.random.Generator) -> Hardship:
    seed = int(rng.integers(2**31))

    def exposed(_: Face, crop: Floats) -> Floats:
        own = np.random.default_rng([seed, int(crop.sum())])  # no two photos share their noise
        return np.asarray(gain * crop + noise * own.standard_normal(crop.shape, np.float32))

    return _pixelwise(exposed)


def _pixelwise(change: Callable[[Face, Floats], Floats]) -> Hardship:
    def spoil(face: Face) -> Face:
        crop = change(face, levels(face.crop))
        return replace(face, crop=crop.round().clip(0, 255).astype(np.uint8))

    return spoil


def _laid_on(face: Face, image: Floats, landmarks: Floats = FRAME_LANDMARKS) -> Floats:
    """An image with these landmarks, moved onto the face's crop."""
    moved = cv2.warpAffine(
        image.astype(np.float32),
        similarity(landmarks, face.landmarks),
        face.crop.shape[1::-1],
        borderMode=cv2.BORDER_REFLECT if image.shape == FRAME_SIZE[::-1] else cv2.BORDER_REPLICATE,
    )
    return moved[..., None] if face.crop.ndim == 3 else moved
