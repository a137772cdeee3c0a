"""How much `correct` undoes of a block over 30% of a face, and of a line of white text.

Takes a protocol of cropped faces with several enrolled photos a person, then a folder of pictures
to cut the blocks from. Each enrolled photo is corrected against the person's other ones.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import design_half, print_table
from facenis import nis
from facenis.correction.repair import Method, correct
from facenis.evaluation import read_protocol
from facenis.faces.face import Face
from facenis.io.folders import PhotoFinder
from facenis.io.photos import grey_levels, load_photo
from facenis.pipeline.pipeline import Pipeline

_WAYS = {
    "`--person`, robust": (Method(), slice(None)),
    "`--person`, robust, one photo enrolled": (Method(), slice(1)),
    "`--person`, the paper's loop": (Method("paper"), slice(None)),
    "canonical, robust": (Method(), slice(0)),
}


def distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(abs(nis.normalize(first.ravel()) - nis.normalize(second.ravel())).sum())


def covered(image: np.ndarray, picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = round((0.3 * image.size) ** 0.5)
    top, left = (rng.integers(length - side) for length in image.shape)
    damaged = image.copy()
    block = cv2.resize(picture[: 2 * side, : 2 * side], (side, side), interpolation=cv2.INTER_AREA)
    damaged[top : top + side, left : left + side] = block
    return damaged


def written_on(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    place = int(rng.integers(10)), int(rng.integers(40, 180))
    return cv2.putText(image.copy(), "14 Aug 2026", place, cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", type=Path)
    parser.add_argument("pictures", type=Path)
    arguments = parser.parse_args()
    shots, designers = read_protocol(arguments.protocol).enrolled, design_half(arguments.protocol)
    images = {shot: load_photo(shot.path).pixels for shot in shots}
    pictures = [grey_levels(load_photo(p).pixels) for p in PhotoFinder().find([arguments.pictures])]
    pipeline, rows = Pipeline("nis"), []
    for name, (method, which) in _WAYS.items():
        rng, results = np.random.default_rng(0), []
        for shot in (shot for shot in shots if shot.person not in designers):
            others = [images[s] for s in shots if s.person == shot.person and s != shot][which]
            like, image = [Face.from_cropped(other) for other in others], images[shot]
            damaged = covered(image, pictures[rng.integers(len(pictures))], rng)
            written, start = written_on(image, rng), time.perf_counter()
            repaired, erased, untouched = (
                correct(photo, cropped=True, method=method, pipeline=pipeline, like=like).image
                for photo in (damaged, written, image)
            )
            seconds = (time.perf_counter() - start) / 3
            left = distance(repaired, image) / distance(damaged, image)
            text_left = distance(erased, image) / distance(written, image)
            results.append((left, text_left, distance(untouched, image), seconds))
        left, text_left, change, seconds = np.array(results).T
        changes = f"{np.median(change):.3f} / {np.quantile(change, 0.9):.3f} / {change.max():.3f}"
        rows.append(
            [
                name,
                f"{np.median(left):.0%}",
                f"{np.median(text_left):.0%}",
                changes,
                f"{1000 * seconds.mean():.0f}",
            ]
        )
    heads = [
        "a block's damage left (median)",
        "text's",
        "change to an undamaged face: median / 90% / most",
        "ms a face",
    ]
    print_table([f"{len(results)} faces", *heads], rows)


if __name__ == "__main__":
    main()
