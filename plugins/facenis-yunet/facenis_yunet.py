"""YuNet (Shiqi Yu), through OpenCV, as the detect stage."""

import argparse
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from facenis.plugin import Box, Floats, ModelFile

URL = (
    "https://huggingface.co/opencv/face_detection_yunet/resolve/main/"
    "face_detection_yunet_2023mar.onnx"
)
_STRIDE = 32


@dataclass(frozen=True)
class YuNet:
    model: ModelFile
    threshold: float = 0.5
    longest_side: int = 320
    """Larger photos are shrunk to this; faces under about 1/20 of it are missed."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1 or self.longest_side < _STRIDE:
            raise ValueError(f"threshold lies between 0 and 1, and longest_side from {_STRIDE}")
        self.detect(np.zeros((_STRIDE, _STRIDE), np.float32))  # so that a wrong file fails now

    @cached_property
    def _local(self) -> threading.local:
        return threading.local()

    def detect(self, grey: Floats) -> list[Box]:
        if not hasattr(self._local, "finder"):
            graph, no_config = np.frombuffer(self.model.content, np.uint8), np.empty(0, np.uint8)
            create = cv2.FaceDetectorYN.create
            self._local.finder = create("onnx", graph, no_config, (0, 0), self.threshold)
        scale = min(self.longest_side / max(grey.shape), 1)
        width, height = (max(round(length * scale), 1) for length in grey.shape[::-1])
        small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
        # The logarithm brings a face in deep shadow into the range that the network knows.
        toned = (np.log1p(small) * (255 / np.log1p(small.max() + 1))).astype(np.uint8)
        toned = np.pad(toned, ((0, -height % _STRIDE), (0, -width % _STRIDE)))
        self._local.finder.setInputSize(toned.shape[::-1])
        rows = self._local.finder.detect(cv2.cvtColor(toned, cv2.COLOR_GRAY2BGR))[1]
        # Its boxes include the forehead; facenis wants a square from the brows to the chin.
        return [
            Box.around(x + w / 2, y + 0.58 * h, 0.92 * (w * h) ** 0.5)
            for x, y, w, h in ([] if rows is None else (rows[:, :4] / scale).tolist())
        ]


def download(path: Path, url: str = URL) -> None:
    """Fetch the model, and keep it only if it runs."""
    import pooch

    draft = path.with_name(f".{path.name}.part")
    try:
        pooch.HTTPDownloader(timeout=30)(url, draft, None)
        YuNet(ModelFile(draft.read_bytes()))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Download YuNet from huggingface.co.")
    parser.add_argument("path", type=Path, help="where to save it, such as yunet.onnx")
    parser.add_argument("--url", default=URL, help="a mirror")
    arguments = parser.parse_args()
    if arguments.path.exists():
        parser.error(f"{arguments.path} exists already")
    try:
        download(arguments.path, arguments.url)
    except (OSError, cv2.error) as error:
        parser.error(f"cannot get a model from {arguments.url}: {error}")
