"""Spoil clean photos as hard light does: shade, cover, under-expose and add noise."""

import cv2
import numpy as np

from facenis.core.arrays import Floats
from facenis.faces.geometry import (
    FRAME_LANDMARKS,
    MIRRORED_LANDMARKS,
    apply,
    invert,
    resample,
    similarity,
)
from training.heads import HeadModel, random_light
from training.photos import LabelledPhoto

_SHADED_HEADS = 60
_LIGHTS_PER_HEAD = 24


def random_view(
    rng: np.random.Generator, centre: Floats, scale: float, size: int, *, degrees: float
) -> Floats:
    """A chip-to-photo transform about a point: turned, a little stretched, and often mirrored."""
    angle, stretch = np.radians(degrees), np.exp(rng.normal(0, 0.035))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch])
    return np.column_stack([linear, centre - linear @ np.full(2, (size - 1) / 2)])


def landmarks_in(view: Floats, landmarks: Floats) -> Floats:
    """A photo's landmarks in a chip, still from left to right if the view mirrors them."""
    moved = apply(invert(view), landmarks)
    return moved[MIRRORED_LANDMARKS] if np.linalg.det(view[:, :2]) < 0 else moved


class Studio:
    def __init__(self, heads: HeadModel, photos: list[LabelledPhoto], seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.heads, self.photos = heads, photos
        self._shadings = []
        for person in range(_SHADED_HEADS):
            head = heads.render(person, size=128, yaw=rng.normal(0, 7), pitch=rng.normal(0, 4))
            outline = cv2.GaussianBlur(head.mask.astype(np.float32), (0, 0), 2)
            for _ in range(_LIGHTS_PER_HEAD):
                shading = head.shading(random_light(rng), ambient=0)
                self._shadings.append((np.dstack([shading, outline]), head.landmarks))
        self._clutter = [draw_clutter(rng) for _ in range(600)]

    def any_photo(self) -> LabelledPhoto:
        return self.photos[self.rng.integers(len(self.photos))]

    def backdrop(self, size: int) -> Floats:
        """Texture with no upright face in it: drawn clutter, or a photo on its head."""
        rng = self.rng
        drawn = rng.random() < 0.5
        image = self._clutter[rng.integers(len(self._clutter))] if drawn else self.any_photo().grey
        centre = rng.uniform(0.25, 0.75, 2) * len(image)
        degrees = rng.choice([0, 90, 180]) if drawn else rng.uniform(100, 260)
        view = random_view(rng, centre, rng.uniform(0.4, 1.9), size, degrees=degrees)
        return resample(image, view, (size, size)).astype(np.float32)

    def shade(self, chip: Floats, landmarks: Floats) -> Floats:
        """Put a rendered head's shading on the face that has these landmarks."""
        rng = self.rng
        if rng.random() < 0.3:
            return chip
        maps, head_landmarks = self._shadings[rng.integers(len(self._shadings))]
        to_head = similarity(landmarks + rng.normal(0, len(chip) / 150, 2), head_landmarks)
        direct, outline = cv2.split(
            cv2.warpAffine(
                maps, to_head, chip.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )
        )
        backlit = rng.random() < 0.15
        strength = log_uniform(rng, 0.002, 0.05) if backlit else 1
        light = (strength * direct + log_uniform(rng, 0.008, 0.3) * strength**0.3) ** rng.uniform(
            0.45, 1
        )
        behind = rng.uniform(0.5, 2) if backlit else log_uniform(rng, 0.02, 1.2)
        gain = np.exp(outline * np.log(light) + (1 - outline) * np.log(behind))
        return np.asarray(chip * gain, np.float32)

    def cover(self, chip: Floats, landmarks: Floats, *, largest: float) -> tuple[Floats, Floats]:
        """Hide part of the face behind sunglasses, a mask or a patch. Also returns the cover."""
        rng = self.rng
        to_chip = similarity(FRAME_LANDMARKS, landmarks)
        kind = rng.choice(["sunglasses", "mask", "patch"], p=[0.2, 0.2, 0.6])
        filling = self.backdrop(len(chip))
        if kind == "sunglasses":
            axes = rng.uniform([36, 22], [46, 34])
            shapes = [blob((x, 55), axes, 0, 3) for x in (33, 132)]
            filling = 0.1 * filling + rng.uniform(0, 0.3) * chip
        elif kind == "mask":
            shapes = [blob((82, rng.uniform(150, 185)), rng.uniform([90, 65], [115, 80]), 0, 3)]
            filling = 0.15 * filling + rng.uniform(5, 210)
        else:
            centre, axes = rng.uniform([10, 10], [158, 182]), rng.uniform(20, largest, 2)
            shapes = [blob(centre, axes, rng.choice([0, rng.uniform(0, 3)]), rng.choice([2, 30]))]
            flatness = rng.choice([0, rng.random()])
            filling += flatness * (chip.mean() - filling)
        cover = np.zeros_like(chip)
        cv2.fillPoly(cover, [apply(to_chip, s).round().astype(np.int32) for s in shapes], (1,))
        return np.asarray(chip + cover * (filling - chip), np.float32), cover

    def expose(self, chip: Floats) -> Floats:
        """Grey levels as a camera in poor light, and shrinking its picture, would leave them."""
        rng = self.rng
        if rng.random() < 0.25:
            chip = cv2.GaussianBlur(chip, (0, 0), rng.uniform(0.4, 1.1))
        gain = rng.uniform(0.8, 1.5) if rng.random() < 0.5 else log_uniform(rng, 0.04, 1)
        chip = chip * np.float32(gain) + np.float32(rng.uniform(-0.5, 2) * rng.random())
        # Noise is scaled to the picture, so that the lit part is never wholly drowned.
        middle = chip[len(chip) // 3 : -len(chip) // 3, len(chip) // 3 : -len(chip) // 3].mean()
        noise = min(log_uniform(rng, 0.05, 2), 0.03 + 0.15 * abs(float(middle)))
        chip = chip + np.float32(noise) * rng.standard_normal(chip.shape, np.float32)
        if middle > 3 and rng.random() < 0.4:
            chip = chip.round()
        if middle > 8 and rng.random() < 0.2:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 95))]
            encoded = cv2.imencode(".jpg", chip.clip(0, 255).astype(np.uint8), quality)[1]
            chip = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.float32)
        return chip.clip(0, 255)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blob(centre: Floats | tuple[float, float], axes: Floats, angle: float, power: float) -> Floats:
    """The outline of a superellipse: power 2 is an ellipse, and a high power a rectangle."""
    around = np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False))
    around /= (abs(around.real) ** power + abs(around.imag) ** power) ** (1 / power)
    outline = (around.real * axes[0] + 1j * around.imag * axes[1]) * np.exp(1j * angle)
    return np.column_stack([outline.real, outline.imag]) + centre


def draw_clutter(rng: np.random.Generator, size: int = 256) -> Floats:
    """Overlapping leaves, shelves, wires and lettering, at every scale."""
    image = np.full((size, size), rng.uniform(0, 255), np.uint8)
    kinds = rng.dirichlet([0.6] * 4)
    for extent in np.sort(3 / rng.uniform(0.03, 1, int(log_uniform(rng, 10, 1500))))[::-1]:
        x, y, grey = (int(v) for v in rng.integers(0, 256, 3))
        width, height = (int(v) + 1 for v in extent * rng.uniform(0.3, 2, 2))
        kind = rng.choice(4, p=kinds)
        if kind == 0:
            cv2.ellipse(image, (x, y), (width, height), rng.uniform(0, 180), 0, 360, (grey,), -1)
        elif kind == 1:
            cv2.rectangle(image, (x, y), (x + 2 * width, y + 2 * height), (grey,), -1)
        elif kind == 2:
            end = (x + int(rng.normal(0, 6) * width), y + int(rng.normal(0, 6) * height))
            cv2.line(image, (x, y), end, (grey,), int(rng.integers(1, 4)))
        else:
            word = "".join(map(chr, rng.integers(48, 123, 3)))
            cv2.putText(image, word, (x, y), cv2.FONT_HERSHEY_SIMPLEX, extent / 12, (grey,), 2)
    swell = cv2.resize(rng.normal(0, 0.3, (6, 6)), (size, size), interpolation=cv2.INTER_CUBIC)
    soft = cv2.GaussianBlur(image * np.exp(swell), (0, 0), rng.uniform(0.5, 2))
    return np.asarray(soft.clip(0, 255), np.float32)
