"""Fit the canonical eigenspaces to rendered heads. No real person goes into them."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.models.canonical import SIZE, CanonicalModel
from training.heads import HeadModel, aligned_face, random_light

_PEOPLE = 300
_LIGHTS = 12


def rendered_people(heads: HeadModel) -> Iterator[Floats]:
    rng = np.random.default_rng(3)
    for person in range(_PEOPLE):
        head = heads.render(person, size=256, yaw=rng.normal(0, 3), pitch=rng.normal(0, 3))
        landmarks = (
            head.landmarks + rng.normal(0, 0.5, head.landmarks.shape) + rng.normal(0, 0.7, 2)
        )
        photos = [
            head.photograph(
                random_light(rng), ambient=np.exp(rng.uniform(-5, -1)), gamma=rng.uniform(1, 2.2)
            )
            for _ in range(_LIGHTS)
        ]
        yield np.stack([aligned_face(photo, landmarks, SIZE) * _falloff(rng) for photo in photos])


def _falloff(rng: np.random.Generator) -> Floats:
    """A near lamp or flash leaves the sides and the jaw darker than a distant light does."""
    x, y = np.meshgrid(np.linspace(-1, 1, SIZE[0]), np.linspace(-1, 1, SIZE[1]))
    shapes = np.stack([x**2, y**2, x**4, x**4 * y.clip(0), x**4 * (-y).clip(0)])
    weights = rng.exponential([0.15, 0.1, 0.15, 0.5, 0.15]) * rng.uniform(0, 1.5)
    return np.exp(-np.tensordot(weights, shapes, 1)).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head_model", type=Path, help="ICT-FaceKit, as .npz")
    heads = HeadModel(parser.parse_args().head_model)
    bundled.CANONICAL.write_bytes(CanonicalModel.train(rendered_people(heads)).to_bytes())


if __name__ == "__main__":
    main()
