"""Render the demo's people: one evenly lit photo of each, and three in harsh light."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facenis.core import bundled
from training.heads import HeadModel, light_from

_SIZE = 300
# Seeds that no model was trained on.
_PEOPLE = {"Ana": 1001, "Bo": 1017, "Chen": 1003, "Dara": 1013, "Eli": 1009, "stranger": 1006}
# azimuth, elevation, ambient light, exposure, the wall's brightness
_LIGHTS = {
    "even": (5, 15, 0.3, 1.0, 0.6),
    "side-lit": (-80, 10, 0.008, 1.0, 0.08),
    "under-exposed": (55, 45, 0.03, 0.3, 0.04),
    "backlit": (115, 20, 0.05, 0.35, 1.0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head_model", type=Path, help="ICT-FaceKit, as .npz")
    heads, rng = HeadModel(parser.parse_args().head_model), np.random.default_rng(5)
    for name, person in _PEOPLE.items():
        folder = bundled.DEMO_PEOPLE / name
        folder.mkdir(parents=True, exist_ok=True)
        for label, (azimuth, elevation, ambient, exposure, wall) in _LIGHTS.items():
            # Nobody holds their head the same way twice.
            yaw, pitch, roll = rng.uniform(-4, 4, 3)
            head = heads.render(person, size=2 * _SIZE, yaw=yaw, pitch=pitch)
            lit = exposure * head.photograph(light_from(azimuth, elevation), ambient=ambient)
            scene = np.where(head.mask[..., None], lit, wall * np.array([0.9, 0.93, 1]))
            view = cv2.getRotationMatrix2D((_SIZE, _SIZE), roll, rng.uniform(1.12, 1.25))
            scene = cv2.warpAffine(scene, view, scene.shape[:2], borderMode=cv2.BORDER_REPLICATE)
            small = cv2.resize(scene, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
            pixels = (255 * small + rng.normal(0, 0.8, small.shape)).clip(0, 255).round()
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{label}.jpg", quality=92)


if __name__ == "__main__":
    main()
