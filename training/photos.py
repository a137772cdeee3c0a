"""The training photos, model-labelled with landmarks.

The labels come from dlib's five-point model on the clean photo. YuNet marks bystanders, so that
they are not taught as background.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import cv2
import dlib
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.faces.geometry import MIRRORED_LANDMARKS, face_square
from training.published import dlib_model

MOST_PHOTOS_OF_A_TRAINING_PERSON = 2
"""People with more photos are left out of all training, so that they can be scored."""

_DLIB_ORDER = [2, 3, 1, 0, 4]


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    grey: Array
    landmarks: Floats
    bystanders: list[Box]


def add_sources(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("people", type=Path, help="a folder of photos for each person")
    parser.add_argument("head_model", type=Path, help="ICT-FaceKit, as .npz")
    parser.add_argument("yunet", type=Path, help="the YuNet detector, as .onnx")
    return parser


def training_paths(people: Path) -> list[Path]:
    """Photos of the training people in a folder that holds a folder for each person."""
    albums = [sorted(folder.iterdir()) for folder in sorted(people.iterdir())]
    return [p for album in albums if len(album) <= MOST_PHOTOS_OF_A_TRAINING_PERSON for p in album]


def label_photos(people: Path, yunet: Path) -> list[LabelledPhoto]:
    hog = dlib.get_frontal_face_detector()
    predictor = dlib.shape_predictor(str(dlib_model("shape_predictor_5_face_landmarks.dat")))
    finder = cv2.FaceDetectorYN.create(str(yunet), "", (0, 0), 0.45)
    rng = np.random.default_rng(0)
    photos = []
    for path in training_paths(people):
        colour = np.asarray(cv2.imread(str(path)))
        grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
        found = hog(grey, 0)
        if not found:
            continue
        landmarks = _steady_landmarks(predictor, grey, max(found, key=lambda r: r.area()), rng)
        subject = Box.around(*face_square(landmarks))
        finder.setInputSize(grey.shape[::-1])
        rows = finder.detect(colour)[1]
        boxes = [
            Box.around(x + width / 2, y + height / 2, max(width, height))
            for x, y, width, height in ([] if rows is None else rows[:, :4].tolist())
        ]
        bystanders = [box for box in boxes if box.overlap(subject) < 0.6]
        photos.append(LabelledPhoto(path, grey, landmarks, bystanders))
    return photos


def _steady_landmarks(
    predictor: dlib.shape_predictor, grey: Array, found: dlib.rectangle, rng: np.random.Generator
) -> Floats:
    """The median over jittered boxes and mirror images, which is steadier than one guess."""
    last, mirror = grey.shape[1] - 1, np.ascontiguousarray(grey[:, ::-1])

    def guess(image: Array, left: int, right: int) -> Floats:
        edges = np.array([left, found.top(), right, found.bottom()])
        box = dlib.rectangle(*(edges + rng.normal(0, found.width() / 40, 4)).astype(int).tolist())
        return np.array([(p.x, p.y) for p in predictor(image, box).parts()], float)[_DLIB_ORDER]

    plain = [guess(grey, found.left(), found.right()) for _ in range(5)]
    flipped = [guess(mirror, last - found.right(), last - found.left()) for _ in range(5)]
    unflipped = np.median(flipped, axis=0)[MIRRORED_LANDMARKS] * [-1, 1] + [last, 0]
    return np.asarray((np.median(plain, axis=0) + unflipped) / 2)
