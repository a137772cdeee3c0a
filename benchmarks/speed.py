"""Times the installed commands beside face_recognition and OpenCV, in one run. See docs/speed.md.

A protocol's people are enrolled, and its probes, which are whole photos, are resized and searched.
Any further arguments are folders of photos, which are searched as they are.
"""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.common import FACENIS, people_and_protocols, print_table, resized, seconds
from facenis.evaluation import read_protocol
from training.published import opencv_models

_PIPELINES = ("nis", "fused")
_PEER = FACENIS.with_name("face_recognition")
_OPENCV = [sys.executable, Path(__file__).resolve().with_name("opencv.py")]


def row(work: str, known: str, photos: Path | str, own, runs: int = 5) -> list[str]:
    """The tools take turns, so that a slow spell of the machine falls on them all."""
    jobs = [
        partial(seconds, [_PEER, "--cpus", os.cpu_count(), known, photos], runs=1),
        partial(seconds, [*_OPENCV, opencv_models(), "identify", known, photos], runs=1),
        *(partial(own, pipeline) for pipeline in _PIPELINES),
    ]
    dlib, opencv, *ours = np.median([[job() for job in jobs] for _ in range(runs)], axis=0)
    times = (f"{t:.2f} ({dlib / t:.1f}×, {opencv / t:.2f}×)" for t in ours)
    return [work, f"{dlib:.2f}", f"{opencv:.2f}", *times]


def identifying(work: str, photos: Path, runs: int = 5) -> list[str]:
    def own(pipeline: str) -> float:
        command = [FACENIS, "identify", photos, "--gallery", pipeline]
        return seconds(command, runs=1)

    # The peers encode their known photos on every run, so they are given only one.
    return row(f"`identify`: {work}", "known", photos, own, runs)


def importing(people: Path, count: int):
    """Different people, so that the guards are at work."""
    Path("many").mkdir()
    for folder in sorted(people.iterdir())[:count]:
        photo = ImageOps.pad(Image.open(min(folder.iterdir())), (640, 480))
        photo.save(f"many/{folder.name}.jpg", quality=92)

    def own(pipeline: str) -> float:
        options = ["--face", "center", "--pipeline", pipeline, "--gallery", "new"]
        return seconds([FACENIS, "import", "many", *options], runs=1, before=forget)

    def forget() -> None:
        Path("new").unlink(missing_ok=True)

    return row(f"`import`: {count} people, 640×480", "known", "many", own)


def rows(people: Path, protocol_path: Path, *folders: Path):
    protocol = read_protocol(protocol_path)
    probes = [shot.path for shot in protocol.probes]
    resized([protocol.enrolled[0].path], Path("known"), (640, 480), 1)
    Path("people").mkdir()
    for shot in protocol.enrolled:
        shutil.copy(shot.path, f"people/{shot.person}.jpg")
    for name in _PIPELINES:
        options = ["--face", "center", "--pipeline", name, "--gallery", name]
        seconds([FACENIS, "import", "people", *options], runs=1)

    small = resized(probes, Path("small"), (640, 480), 240)
    yield identifying("240 photos of 640×480", small)
    large = resized(probes, Path("large"), (4000, 3000), 40)
    yield identifying("40 photos of 12 megapixels", large)
    yield identifying("one photo of 640×480", small / "0.jpg", runs=11)
    for folder in folders:
        yield identifying(f"{folder.name}: {len(os.listdir(folder))} photos as they are", folder)
    yield importing(people, 200)


if __name__ == "__main__":
    people, protocols = people_and_protocols(__doc__)
    heads = ["seconds, whole process", "face_recognition", "OpenCV", *_PIPELINES]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        print_table(heads, rows(people, *protocols))
