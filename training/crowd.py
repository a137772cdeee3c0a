"""Find the crowded places of the deep model's space, on clean, relit and padded faces.

Needs the deep model installed. Each centre is the average of many people.
"""

import argparse

import numpy as np
from scipy.cluster.vq import kmeans2

from facenis.core import bundled
from facenis.faces.face import Face
from facenis.faces.geometry import FRAME_LANDMARKS
from facenis.io.photos import load_photo
from facenis.nis.normalization import unit_length
from facenis.stages.embed import ResnetEmbedder
from training.heads import HeadModel
from training.photos import add_sources, label_photos
from training.scenes import Studio

_CENTRES = 64
_FEWEST_PEOPLE_IN_A_CENTRE = 20


def main() -> None:
    arguments = add_sources(argparse.ArgumentParser(description=__doc__)).parse_args()
    photos = label_photos(arguments.people, arguments.yunet)
    studio, embedder = Studio(HeadModel(arguments.head_model), photos, seed=4), ResnetEmbedder()

    vectors, people = [], []
    for index, photo in enumerate(photos):
        clean = Face.cut(load_photo(photo.path).pixels, photo.landmarks)
        if index % 2:
            relit = studio.shade(photo.grey.astype(np.float32), photo.landmarks)
            spoilt = Face.cut(studio.expose(relit).astype(np.uint8), photo.landmarks)
        else:
            relit = studio.shade(clean.aligned(), FRAME_LANDMARKS)
            spoilt = Face.from_cropped(studio.expose(relit).astype(np.uint8))
        for face in (clean, spoilt):
            vectors.append(embedder.raw(embedder.view(face)))
            people.append(photo.path.parent.name)

    mean = np.mean(vectors, axis=0)
    directions = unit_length(np.array(vectors) - mean)
    # A slight whitening: the directions in which people differ most say least about which one.
    spreads, axes = np.linalg.eigh(directions.T @ directions)
    whitening = (axes * (spreads / spreads.mean() + 1) ** -0.15) @ axes.T
    directions = unit_length(directions @ whitening)
    centres, labels = kmeans2(directions, _CENTRES, iter=30, minit="++", seed=4)
    sizes = np.array([len(set(np.array(people)[labels == k])) for k in range(_CENTRES)])
    crowded = centres[sizes >= _FEWEST_PEOPLE_IN_A_CENTRE]
    np.savez(bundled.CROWD, mean=mean, whitening=whitening, centres=crowded)


if __name__ == "__main__":
    main()
