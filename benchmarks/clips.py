"""Makes a video of visits from photos: each is held for a while, as a hand-held camera sees it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

SIZE, RATE = (640, 480), 30


def held(photo: Path | str, frames: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """RGB frames that drift a little, each with its own sensor noise."""
    pixels = np.asarray(ImageOps.fit(Image.open(photo).convert("RGB"), SIZE))
    drift = np.cumsum(rng.normal(0, [0.15, 0.002, 0.7, 0.7], (frames, 4)), axis=0)
    for angle, zoom, *shift in drift:
        move = cv2.getRotationMatrix2D(np.divide(SIZE, 2), angle, 1 + zoom)
        move[:, 2] += shift
        frame = cv2.warpAffine(pixels, move, SIZE, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        noise = rng.standard_normal((*SIZE[::-1], 1), np.float32)
        yield (frame + 1.5 * noise).round().clip(0, 255).astype(np.uint8)


def nobody(frames: int) -> Iterator[np.ndarray]:
    return iter([np.full((*SIZE[::-1], 3), 40, np.uint8)] * frames)


def visit(photos: Sequence[Path | str], frames: int, seed: int) -> Iterator[np.ndarray]:
    """The photos in turn, `frames` each."""
    rng = np.random.default_rng(seed)
    for photo in photos:
        yield from held(photo, frames, rng)


def write(path: Path, *parts: Iterable[np.ndarray]) -> Path:
    """As Motion JPEG, which is what a webcam sends."""
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    writer = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, codec, RATE, SIZE)
    for part in parts:
        for frame in part:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path
