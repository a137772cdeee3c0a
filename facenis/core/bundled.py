"""Where the bundled models are."""

import hashlib
from functools import cache
from pathlib import Path

DATA = Path(__file__).parents[1] / "data"
DETECTOR = DATA / "detector.onnx"
LANDMARKS = DATA / "landmarks.onnx"
OCCLUSION = DATA / "occlusion.onnx"
CANONICAL = DATA / "canonical.npz"
STROKES = DATA / "strokes.npy"
CROWD = DATA / "crowd.npz"
SFACE_SPACE = DATA / "sface.npz"
CALIBRATIONS = DATA / "calibrations.json"
DEMO_PEOPLE = DATA / "demo"
PRESETS = Path(__file__).parents[1] / "presets"


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
