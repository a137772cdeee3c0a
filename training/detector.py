"""Train the network that proposes faces, on relit photos."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.faces.geometry import apply, face_square, invert, resample, scale_of
from facenis.stages.detect import CELL, FACE_SIDE
from facenis.stages.tone import tone_map
from training.networks import Example, convolutions, export, prepare, train
from training.scenes import Studio, landmarks_in, random_view

_CANVAS = 80
_CELLS = np.stack(np.meshgrid(*[np.arange(0, _CANVAS, CELL)] * 2))
_SURE_SIDES = (0.63 * FACE_SIDE, 1.55 * FACE_SIDE)  # an octave, and a little either way
_IGNORED = -1


def example(studio: Studio) -> Example:
    """A canvas and, for each cell, (face, background or ignored; x offset; y offset; log side)."""
    rng, truth = studio.rng, np.zeros((4, *_CELLS.shape[1:]), np.float32)
    canvas = studio.backdrop(_CANVAS)
    if rng.random() < 0.12:
        return _maybe_framed(tone_map(studio.expose(canvas)), rng, chance=0.5), truth

    photo = studio.any_photo()
    *centre, side = face_square(photo.landmarks)
    if rng.random() < 0.75:
        too_small = rng.random() < 0.08
        scale = side / (
            rng.uniform(7, 14) if too_small else np.exp(rng.uniform(*np.log(_SURE_SIDES)))
        )
        focus = centre + rng.uniform(-0.36, 0.36, 2) * _CANVAS * scale
    else:
        # Closer up, where parts of a face, hands and clothes are all background.
        scale, focus = side / rng.uniform(75, 260), rng.uniform(0.1, 0.9, 2) * len(photo.grey)
    view = random_view(rng, focus, scale, _CANVAS, degrees=rng.normal(0, 11))
    landmarks = landmarks_in(view, photo.landmarks)
    x, y, side = face_square(landmarks)

    source = np.tensordot(view, np.indices((_CANVAS, _CANVAS, 1))[[1, 0, 2], ..., 0], 1)
    source += view[:, 2, None, None]
    in_photo = ((source >= 0) & (source < len(photo.grey))).all(axis=0)
    canvas = np.where(in_photo, resample(photo.grey, view, canvas.shape), canvas)
    if rng.random() < 0.2:
        canvas = studio.cover(canvas, landmarks, largest=75)[0]
    chip = tone_map(studio.expose(studio.shade(canvas, landmarks)))
    if side > 2.2 * FACE_SIDE:
        chip = _maybe_framed(chip, rng, chance=0.2)
    elif side < 14:
        chip = _framed(chip, x, y, side * rng.uniform(0.7, 2, 4))
    elif rng.random() < 0.15:
        chip = _framed(chip, x, y, side * rng.uniform(0.36, 0.8, 4))  # a close-up

    for box in photo.bystanders:
        where = apply(invert(view), np.array(box.centre))
        truth[0, _distances(*where) < max(0.6 * box.width / scale_of(view), CELL)] = _IGNORED
    if 14 < side < 2.2 * FACE_SIDE:
        truth[0, _distances(x, y) < max(0.36 * side, 1.2 * CELL)] = _IGNORED
    if 0.9 * _SURE_SIDES[0] < side < 1.1 * _SURE_SIDES[1]:
        truth[0, _distances(x, y) < max(0.17 * side, 0.75 * CELL)] = 1
        truth[1:3] = (np.array([x, y])[:, None, None] - _CELLS) / CELL
        truth[3] = np.log(side / FACE_SIDE)
    return chip, truth


def _framed(chip: Floats, x: float, y: float, reach: Floats) -> Floats:
    """The photo ends this far left, right, up and down of a point; the detector pads with zeros."""
    pixels = np.arange(_CANVAS)
    columns = (pixels > x - reach[0]) & (pixels < x + reach[1])
    rows = (pixels > y - reach[2]) & (pixels < y + reach[3])
    return chip * np.outer(rows, columns)


def _maybe_framed(chip: Floats, rng: np.random.Generator, *, chance: float) -> Floats:
    """Background is framed as faces are, or the frame itself would be learnt as a face."""
    x, y = rng.uniform(0.25, 0.75, 2) * _CANVAS
    reach = rng.uniform(8, 30) * rng.uniform(0.7, 1.3, 4)
    return _framed(chip, x, y, reach) if rng.random() < chance else chip


def _distances(x: float, y: float) -> Floats:
    return np.asarray(np.hypot(_CELLS[0] - x, _CELLS[1] - y))


def loss_of(output: Tensor, truth: Tensor) -> Tensor:
    faces, counted = truth[:, 0] == 1, truth[:, 0] != _IGNORED
    errors = functional.binary_cross_entropy_with_logits(
        output[:, 0], faces.float(), reduction="none"
    )
    weights = torch.tensor([1.0, 1.0, 4.0])[:, None, None]
    misplacement = ((output[:, 1:] - truth[:, 1:]).abs() * weights).sum(dim=1)
    return (errors[counted].sum() + 0.5 * misplacement[faces].sum()) / faces.sum().clamp(min=1)


def main() -> None:
    studio, steps = prepare(__doc__, steps=36_000, seed=1)
    layers = convolutions((16, 2), (32, 2), (32, 1), (48, 2), (48, 1), (48, 1))
    network = nn.Sequential(*layers, nn.Conv2d(48, 4, 1))
    train(network, lambda: example(studio), loss_of, steps=steps, batch=32)
    export(
        network, bundled.DETECTOR, shape=(1, _CANVAS, _CANVAS), free_axes={2: "height", 3: "width"}
    )


if __name__ == "__main__":
    main()
