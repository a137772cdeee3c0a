"""Large galleries of made-up people, each a patchwork of four real faces' features.

They have real faces' texture, which noise would not, so they compete as real people do. Their crop
is a placeholder: such a gallery can be searched, but `rebuild` would make nonsense of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from facenis import Gallery
from facenis.engine import serialization
from facenis.engine.rebuild import refit
from facenis.faces.face import Face
from facenis.faces.features import Features
from facenis.nis.normalization import unit_length

_PLACEHOLDER = Face.from_cropped(np.zeros((8, 7), np.uint8))


def mixed(pools: Sequence[Sequence[Features]], seed: int = 0) -> Iterator[Features]:
    """Endless people. Each is of one pool's faces, and the pools take turns."""
    rng, size = np.random.default_rng(seed), pools[0][0].corrected.shape[::-1]
    while True:
        for pool in pools:
            donors = [pool[index] for index in rng.integers(len(pool), size=4)]
            knots = rng.standard_normal((4, 4, 4), np.float32)
            weights = np.exp(4 * cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC))
            faces = np.dstack([d.corrected[:, :: rng.choice([-1, 1])] for d in donors])
            corrected = np.vecdot(weights, faces) / np.sqrt(np.vecdot(weights, weights))
            embedding = unit_length(np.sum([donor.embedding for donor in donors], axis=0))
            yield Features(corrected, embedding, donors[0].quality)


def store(gallery: Gallery, people: dict[str, Sequence[Features]]) -> None:
    """Enrol from features, which spares the photos and the guards."""
    engine = gallery._session.engine
    pipeline = engine.pipeline
    with engine.writing(pipeline) as writer:
        for name, samples in people.items():
            person_id = writer.add_person(name)
            for number, features in enumerate(samples):
                sample = serialization.pack_sample(_PLACEHOLDER, features)
                digest = sample.crop_digest if number == 0 else str(number)
                writer.add_samples(person_id, [replace(sample, crop_digest=digest)])
            refit(writer, pipeline, person_id)


def fill(location: Path | str, pipeline: str, people: Iterator[Features], count: int) -> None:
    """Bring a gallery up to `count` people."""
    with Gallery(location, create=True, pipeline=pipeline) as gallery:
        while (start := gallery.info().people) < count:
            some = islice(people, min(count - start, 2000))
            store(gallery, {f"mixed {n}": [face] for n, face in enumerate(some, start)})
