"""Train the network that places landmarks and judges a proposed face, on relit photos.

Run it after `training.detector`, whose mistakes it learns to turn down.
"""

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from facenis.core import bundled
from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.faces.geometry import (
    FRAME_LANDMARKS,
    FRAME_SIZE,
    apply,
    face_square,
    resample,
    similarity,
)
from facenis.stages.align import CHIP_LANDMARKS, CHIP_SIDE, OFFSET_UNIT
from facenis.stages.detect import CnnDetector
from facenis.stages.tone import tone_map
from training.networks import Example, convolutions, export, prepare, train
from training.scenes import Studio, landmarks_in, random_view

_SIZE = (CHIP_SIDE, CHIP_SIDE)
_CHIP_FACE_SIDE = face_square(CHIP_LANDMARKS)[2]
_FRAME_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * FRAME_SIZE

Decoy = tuple[Array, Box]


def find_decoys(studio: Studio) -> list[Decoy]:
    """Places that the detector takes for a face, and that hold none."""
    detector = CnnDetector(smallest_face=20, threshold=0.02)
    decoys = []
    for photo in studio.photos:
        faces = [Box.around(*face_square(photo.landmarks)), *photo.bystanders]
        for box in detector.detect(photo.grey.astype(np.float32)):
            if all(box.iou(face) < 0.12 for face in faces):
                decoys.append((photo.grey, box))
        backdrop = studio.backdrop(160)
        decoys += [(backdrop, box) for box in detector.detect(backdrop)]
    return decoys


def face_example(studio: Studio) -> Example:
    """A chip and (ten landmark offsets; is a face; that is known; share visible; has landmarks)."""
    rng, photo = studio.rng, studio.any_photo()
    # The aligner looks twice: at a detector's rough box, then at its own first answer.
    error = rng.choice([0.35, 1, 1.5], p=[0.5, 0.35, 0.15])
    *centre, side = face_square(photo.landmarks)
    eye_line = photo.landmarks[3] - photo.landmarks[0]
    view = random_view(
        rng,
        centre + rng.normal(0, 0.05 * error * side, 2),
        side / _CHIP_FACE_SIDE * np.exp(rng.normal(0, 0.1 * error)),
        CHIP_SIDE,
        degrees=np.degrees(np.arctan2(eye_line[1], eye_line[0])) + rng.normal(0, 10 * error),
    )
    landmarks = landmarks_in(view, photo.landmarks)
    chip: Floats = resample(photo.grey, view, _SIZE).astype(np.float32)
    if rng.random() < 0.15:
        side = int(rng.integers(22, 56))
        chip = cv2.resize(cv2.resize(chip, (side, side), interpolation=cv2.INTER_AREA), _SIZE)

    frame = apply(similarity(FRAME_LANDMARKS, landmarks), _FRAME_CORNERS)
    visible = 1.0
    if rng.random() < 0.25:
        chip, cover = studio.cover(chip, landmarks, largest=rng.choice([70, 125]))
        inside = cv2.fillPoly(np.zeros(_SIZE, np.uint8), [frame.round().astype(np.int32)], (1,))
        visible = 1 - float(cover[inside > 0].mean())
    chip = studio.expose(studio.shade(chip, landmarks))
    if rng.random() < 0.2:
        chip = _cut_close(chip, frame, rng)

    offsets = (landmarks - CHIP_LANDMARKS).ravel() / OFFSET_UNIT
    return tone_map(chip), np.array([*offsets, 1, visible > 0.35, visible, visible > 0.25])


def _cut_close(chip: Floats, frame: Floats, rng: np.random.Generator) -> Floats:
    """A close-up: the photo ends near the face, and its edge pixels continue outwards."""
    margins = rng.uniform(-1, rng.choice([1, 14]), 4)
    left, top = (frame.min(axis=0) - margins[:2]).clip(0, 24).astype(int)
    right, bottom = (CHIP_SIDE - frame.max(axis=0) - margins[2:]).clip(0, 24).astype(int)
    kept = chip[top : CHIP_SIDE - bottom, left : CHIP_SIDE - right]
    return np.pad(kept, ((top, bottom), (left, right)), mode="edge")


def decoy_example(studio: Studio, decoys: list[Decoy]) -> Example:
    rng = studio.rng
    if rng.random() < 0.15:
        chip = studio.backdrop(CHIP_SIDE)
    else:
        image, box = decoys[rng.integers(len(decoys))]
        centre = box.centre + rng.normal(0, 0.05 * box.width, 2)
        scale = box.width / _CHIP_FACE_SIDE * np.exp(rng.normal(0, 0.1))
        view = random_view(rng, centre, scale, CHIP_SIDE, degrees=rng.normal(0, 8))
        chip = resample(image, view, _SIZE).astype(np.float32)
    chip = studio.expose(chip)
    if rng.random() < 0.15:
        frame = apply(similarity(FRAME_LANDMARKS, CHIP_LANDMARKS), _FRAME_CORNERS)
        chip = _cut_close(chip, frame, rng)
    return tone_map(chip), np.array([0.0] * 10 + [0, 1, 0, 0])


def loss_of(output: Tensor, truth: Tensor) -> Tensor:
    is_face, is_known, visible, has_landmarks = truth[:, 10:].T
    misses = (output[:, :10] - truth[:, :10]).view(-1, 5, 2).square().sum(dim=2)
    misplacement = ((misses + 1e-3).sqrt().mean(dim=1) * has_landmarks).mean()
    judge = functional.binary_cross_entropy_with_logits
    return (
        2 * misplacement + judge(output[:, 10], is_face, is_known) + judge(output[:, 11], visible)
    )


def main() -> None:
    studio, steps = prepare(__doc__, steps=24_000, seed=2)
    decoys = find_decoys(studio)
    print(f"{len(decoys)} decoys", flush=True)

    def example() -> Example:
        return decoy_example(studio, decoys) if studio.rng.random() < 0.25 else face_example(studio)

    layers = convolutions((16, 2), (32, 1), (48, 2), (48, 1), (80, 2), (80, 1), (96, 2))
    head = [nn.Flatten(), nn.Linear(96 * 4 * 4, 160), nn.ReLU(), nn.Linear(160, 12)]
    network = nn.Sequential(*layers, *head)
    train(network, example, loss_of, steps=steps, batch=40)
    export(network, bundled.LANDMARKS, shape=(1, CHIP_SIDE, CHIP_SIDE), free_axes={0: "batch"})


if __name__ == "__main__":
    main()
