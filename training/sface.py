"""Find the centre and the spread of SFace's embeddings. Needs `facenis models install`."""

import argparse
from pathlib import Path

import numpy as np

from facenis.core import bundled
from facenis.faces.face import Face
from facenis.nis.normalization import unit_length
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from facenis.stages.embed import SfaceEmbedder
from training.hardships import hardships
from training.heads import HeadModel, light_from
from training.photos import training_paths


def _rendered(heads: HeadModel, person: int) -> Face:
    rng = np.random.default_rng(person)
    head = heads.render(person, size=256, yaw=rng.normal(0, 4), pitch=rng.normal(0, 3))
    photo = head.photograph(light_from(*rng.normal([0, 15], 15)), ambient=0.4)
    photo[~head.mask] = rng.uniform(0.3, 0.8)
    return Face.cut((255 * photo.clip(0, 1)).astype(np.uint8), head.landmarks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=Path, help="a folder of photos for each person")
    parser.add_argument("head_model", type=Path, help="ICT-FaceKit, as .npz")
    arguments = parser.parse_args()
    pipeline, embedder, query = Pipeline("nis"), SfaceEmbedder(), Query(face="center")
    heads = HeadModel(arguments.head_model)
    spoilers = hardships(heads, 30, seed=0)
    vectors = []
    for number, path in enumerate(training_paths(arguments.people)):
        if detection := query.detection(pipeline, path):
            face = spoilers[number // 2 % 30](detection.face) if number % 2 else detection.face
            vectors.append(unit_length(embedder.raw(embedder.view(face))))

    mean = np.mean(vectors, axis=0)
    directions = unit_length(np.array(vectors) - mean)
    # A slight whitening: the directions that many faces share say least about any one of them.
    spreads, axes = np.linalg.eigh(directions.T @ directions)
    whitening = (axes * (spreads / spreads.mean() + 0.3) ** -0.25) @ axes.T
    # Rendered people, such as the demo's, all share one direction that says only "not a photo".
    renders = [
        unit_length(embedder.raw(embedder.view(_rendered(heads, 2000 + n)))) for n in range(40)
    ]
    rendered = unit_length((np.mean(renders, axis=0) - mean) @ whitening)
    whitening -= np.outer(whitening @ rendered, rendered)
    np.savez(bundled.SFACE_SPACE, mean=mean, whitening=whitening.astype(np.float32))


if __name__ == "__main__":
    main()
