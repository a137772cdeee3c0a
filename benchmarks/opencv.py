"""The peer to beat: a plain script on OpenCV's YuNet and SFace, with their usual settings.

It imports nothing of facenis, so that it can be timed as a process of its own.
MODELS is a folder with a YuNet and an SFace file.

    python benchmarks/opencv.py MODELS evaluate PROTOCOL.csv...
    python benchmarks/opencv.py MODELS identify KNOWN_FOLDER PHOTO_OR_FOLDER
"""

import csv
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

_SCORE, _COSINE, _LONGEST_SIDE = 0.6, 0.363, 1280
_KEYPOINTS = [38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j]
_CROPPED_KEYPOINTS = np.array([[35, 50], [130, 50], [82, 103], [44, 159], [122, 159]]) / [168, 192]


class Recogniser(threading.local):
    def __init__(self, models: Path):
        self._yunet = cv2.FaceDetectorYN.create(
            str(next(models.glob("*yunet*"))), "", (0, 0), _SCORE
        )
        # OpenCV's own FaceRecognizerSF cannot run this release of SFace.
        self._sface = cv2.dnn.readNetFromONNX(str(next(models.glob("*sface*"))))

    def faces(self, path: Path, *, central: bool = False, cropped: bool = False) -> list:
        image = cv2.imread(str(path))
        if (scale := _LONGEST_SIDE / max(image.shape)) < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        size = np.array(image.shape[1::-1])
        if cropped:
            return [self._embed(image, _CROPPED_KEYPOINTS * size)]
        self._yunet.setInputSize(size.tolist())
        rows = self._yunet.detect(image)[1]
        rows = [] if rows is None else list(rows)
        if central:
            rows = sorted(rows, key=lambda row: np.hypot(*(row[:2] + (row[2:4] - size) / 2)))[:1]
        return [self._embed(image, row[4:14].reshape(5, 2)) for row in rows]

    def _embed(self, image: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
        a, b = np.polyfit(keypoints @ [1, 1j], _KEYPOINTS, 1)  # a similarity, as complex numbers
        to_chip = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
        chip = cv2.warpAffine(image, to_chip, (112, 112))
        self._sface.setInput(cv2.dnn.blobFromImage(chip, swapRB=True), "data")
        vector = self._sface.forward()[0]
        return vector / np.linalg.norm(vector)


def name_of(face: np.ndarray, names: list[str], known: np.ndarray) -> str | None:
    cosines = known @ face
    return names[cosines.argmax()] if cosines.max() >= _COSINE else None


def identify(peer: Recogniser, pool: ThreadPoolExecutor, known: str, unknown: str) -> None:
    portraits = sorted(Path(known).iterdir())
    vectors = np.array([peer.faces(path, central=True)[0] for path in portraits])
    photos = sorted(Path(unknown).iterdir()) if Path(unknown).is_dir() else [Path(unknown)]
    for path, faces in zip(photos, pool.map(peer.faces, photos), strict=True):
        print(path, *(name_of(face, [p.stem for p in portraits], vectors) for face in faces))


def evaluate(peer: Recogniser, pool: ThreadPoolExecutor, *protocols: str) -> None:
    print("| protocol | named rightly | strangers named |\n|---|---|---|")
    for protocol in map(Path, protocols):
        rows = list(csv.DictReader(protocol.read_text().splitlines()))

        def central(row: dict, folder: Path = protocol.parent) -> list:
            return peer.faces(
                folder / row["path"], central=True, cropped=row.get("cropped") == "true"
            )

        seen = list(zip(rows, pool.map(central, rows), strict=True))
        members = {row["person"] for row in rows if row["role"] == "enroll"}
        names, known = zip(
            *((r["person"], f[0]) for r, f in seen if f and r["role"] == "enroll"), strict=True
        )
        known = np.array(known)
        answers = [
            (r["person"], name_of(f[0], names, known) if f else None)
            for r, f in seen
            if r["role"] == "probe"
        ]
        right = [person == name for person, name in answers if person in members]
        wrong = [name is not None for person, name in answers if person not in members]
        cells = (f"{100 * np.mean(part):.1f}" if part else "" for part in (right, wrong))
        print(f"| {protocol.stem} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    models, command, *arguments = sys.argv[1:]
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as threads:
        {"identify": identify, "evaluate": evaluate}[command](
            Recogniser(Path(models)), threads, *arguments
        )
