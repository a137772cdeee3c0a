"""face_recognition and OpenCV's recognisers on the same protocols. See docs/accuracy.md to set up.

face_recognition runs with its defaults. OpenCV's recognisers, which find no faces, are given the
ones that facenis has found and aligned.
"""

import math
from functools import cache
from multiprocessing import Pool

import cv2
import face_recognition
import numpy as np

from benchmarks.common import print_table, protocols_from_arguments
from facenis.evaluation import Protocol
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import face_of
from facenis.models import canonical
from facenis.pipeline.pipeline import Pipeline

_TOLERANCE = 0.6
_RECOGNISERS = ["Eigen", "Fisher", "LBPH"]


def encode(photo: tuple[str, bool]) -> np.ndarray | None:
    path, cropped = photo
    image = face_recognition.load_image_file(path)
    height, width = image.shape[:2]
    boxes = [(0, width, height, 0)] if cropped else face_recognition.face_locations(image)
    if not boxes:
        return None
    central = min(boxes, key=lambda b: math.dist((b[0] + b[2], b[1] + b[3]), (height, width)))
    return face_recognition.face_encodings(image, [central])[0]


def face_recognition_cells(protocol: Protocol, encodings: dict) -> list[str]:
    known = [shot for shot in protocol.enrolled if encodings[shot.path] is not None]
    gallery = np.array([encodings[shot.path] for shot in known])
    members = {shot.person for shot in protocol.enrolled}
    found, first, named, strangers = [], [], [], []
    for shot in protocol.probes:
        found.append(encodings[shot.path] is not None)
        best, is_named = None, False
        if found[-1]:
            distances = face_recognition.face_distance(gallery, encodings[shot.path])
            best, is_named = known[distances.argmin()].person, distances.min() <= _TOLERANCE
        if shot.person in members:
            first.append(best == shot.person)
            named.append(first[-1] and is_named)
        else:
            strangers.append(is_named)
    return [
        f"{100 * np.mean(part):.1f}" if part else "" for part in (found, first, named, strangers)
    ]


@cache
def aligned(shot: Shot, pipeline: Pipeline) -> np.ndarray | None:
    face = face_of(pipeline, shot)
    return face.aligned(canonical.SIZE).round().astype(np.uint8) if face else None


def opencv_rank_1(protocol: Protocol, kind: str, pipeline: Pipeline) -> str:
    people = sorted({shot.person for shot in protocol.enrolled})
    known = [shot for shot in protocol.enrolled if aligned(shot, pipeline) is not None]
    if kind == "Fisher" and len(known) <= len(people):
        return ""  # it needs several photos of a person
    recogniser = getattr(cv2.face, f"{kind}FaceRecognizer_create")()
    labels = np.array([people.index(shot.person) for shot in known])
    recogniser.train([aligned(shot, pipeline) for shot in known], labels)
    hits = [
        (face := aligned(shot, pipeline)) is not None
        and people[recogniser.predict(face)[0]] == shot.person
        for shot in protocol.probes
        if shot.person in people
    ]
    return f"{100 * np.mean(hits):.1f}"


def main() -> None:
    protocols = protocols_from_arguments(__doc__)
    photos = sorted({(s.path, s.cropped) for p in protocols for s in p.enrolled + p.probes})
    with Pool() as pool:
        encodings = dict(
            zip([path for path, _ in photos], pool.map(encode, photos, 16), strict=True)
        )
    pipeline = Pipeline("nis")
    heads = ["face_recognition: found", "rank-1", "named rightly", "strangers named"]
    print_table(
        ["protocol", *heads, *(f"{kind} rank-1" for kind in _RECOGNISERS)],
        (
            [
                protocol.name.removesuffix(".csv"),
                *face_recognition_cells(protocol, encodings),
                *(opencv_rank_1(protocol, kind, pipeline) for kind in _RECOGNISERS),
            ]
            for protocol in protocols
        ),
    )


if __name__ == "__main__":
    main()
