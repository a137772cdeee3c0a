"""The memory that reading a large photo takes in each format, beside what is reserved for it.

python -m benchmarks.photo_memory [MEGAPIXELS]      on Linux
"""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image

_PROBE = """
import sys
from pathlib import Path
import pillow_heif
from facenis.io import photos

def peak():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

before = peak()
photos.load_photo(sys.argv[1])
taken = peak() - before
with open(sys.argv[1], "rb") as file:
    print(taken, photos._decoder(file, whole=False)[1])
"""


def large_files(folder: Path, side: int) -> Iterator[Path]:
    rgb = Image.linear_gradient("L").resize((side, side)).convert("RGB")
    rgba, quick = rgb.convert("RGBA"), {"enc_params": {"preset": "ultrafast"}}
    rgba.putpixel((0, 0), (0, 0, 0, 0))
    for name, image, options in [
        ("plain.jpg", rgb, {}),
        ("progressive.jpg", rgb, {"progressive": True, "subsampling": 0}),
        ("alpha.png", rgba, {"compress_level": 1}),
        ("one-strip.tiff", rgba, {"compression": "tiff_lzw", "strip_size": 2**31 - 1}),
        ("alpha.webp", rgba, {"lossless": True, "method": 0}),
        ("alpha.avif", rgba, {"speed": 10, "subsampling": "4:4:4"}),
        ("alpha.jp2", rgba, {}),
        ("phone.heic", rgb, {"tile_size": 512, **quick}),
        ("alpha.heic", rgba, {"chroma": 444, **quick}),
    ]:
        image.save(folder / name, **options)
        yield folder / name
    for name in ("16-bit.png", "16-bit.tiff"):
        cv2.imwrite(str(folder / name), np.asarray(rgb).astype(np.uint16) * 257)
        yield folder / name


def main() -> None:
    pillow_heif.register_heif_opener()
    side = math.isqrt(int(float(sys.argv[1] if sys.argv[1:] else 48) * 10**6))
    print("| file | bytes a pixel taken | reserved |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for path in large_files(Path(folder), side):
            answer = subprocess.check_output([sys.executable, "-c", _PROBE, path])
            taken, reserved = (int(figure) / side**2 for figure in answer.split())
            print(f"| {path.name} | {taken:.1f} | {reserved:.1f} |", flush=True)


if __name__ == "__main__":
    main()
