"""Times the installed commands beside face_recognition's, in one run. docs/speed.md has the set-up.

A protocol's people are enrolled, and its probes, which are whole photos, are resized and searched.
"""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image, ImageOps

from benchmarks.common import FACENIS, people_and_protocols, print_table, resized, seconds
from facenis.evaluation import read_protocol

_PIPELINES = ("nis", "fused")
_PEER = FACENIS.with_name("face_recognition")
# face_recognition's command upsamples once and has no option for it; this is the same without.
_WITHOUT_UPSAMPLING = """
import multiprocessing, face_recognition.api as api, face_recognition.face_recognition_cli as cli
detect = api._raw_face_locations
api._raw_face_locations = lambda image, *_, **__: detect(image, 0)
multiprocessing.get_all_start_methods = lambda: ["fork"]  # so that its workers get the change
cli.main()"""


def row(work: str, peer_arguments: list, own, runs: int = 1) -> list[str]:
    peer = seconds([_PEER, *peer_arguments], runs=runs)
    plain = seconds([sys.executable, "-c", _WITHOUT_UPSAMPLING, *peer_arguments], runs=runs)
    times = [own(pipeline) for pipeline in _PIPELINES]
    return [work, f"{peer:.2f}", f"{plain:.2f}", *(f"{t:.2f} ({peer / t:.1f}×)" for t in times)]


def identifying(work: str, photos: Path, cores: int, runs: int = 1) -> list[str]:
    def own(pipeline: str) -> float:
        command = [FACENIS, "identify", photos, "--gallery", pipeline, "--workers", cores]
        return seconds(command, runs=max(runs, 3))

    # The peer encodes its known photos on every run, so it is given only one.
    return row(f"`identify`: {work}", ["--cpus", cores, "known", photos], own, runs)


def importing(people: Path, count: int):
    """Different people, so that the guards are at work."""
    Path("many").mkdir()
    for folder in sorted(people.iterdir())[:count]:
        photo = ImageOps.pad(Image.open(min(folder.iterdir())), (640, 480))
        photo.save(f"many/{folder.name}.jpg", quality=92)

    def own(pipeline: str) -> float:
        options = ["--face", "center", "--pipeline", pipeline, "--gallery", "new"]
        return seconds([FACENIS, "import", "many", *options], before=forget)

    def forget() -> None:
        Path("new").unlink(missing_ok=True)

    work, cores = f"`import`: {count} people, 640×480", ["--cpus", os.cpu_count()]
    yield row(f"{work}; the peer encodes them as known", [*cores, "many", "known/0.jpg"], own)
    yield row(f"{work}; the peer encodes them on all cores", [*cores, "known", "many"], own)


def rows(people: Path, protocol_path: Path):
    protocol, cores = read_protocol(protocol_path), os.cpu_count()
    probes = [shot.path for shot in protocol.probes]
    resized([protocol.enrolled[0].path], Path("known"), (640, 480), 1)
    Path("people").mkdir()
    for shot in protocol.enrolled:
        shutil.copy(shot.path, f"people/{shot.person}.jpg")
    for name in _PIPELINES:
        options = ["--face", "center", "--pipeline", name, "--gallery", name]
        seconds([FACENIS, "import", "people", *options], runs=1)

    small = resized(probes, Path("small"), (640, 480), 240)
    yield identifying("240 photos of 640×480, one core", small, 1)
    yield identifying("240 photos of 640×480", small, cores)
    for count in (24, 100):
        large = resized(probes, Path(f"large {count}"), (4000, 3000), count)
        yield identifying(f"{count} photos of 12 megapixels", large, cores)
    yield identifying("one photo of 640×480", small / "0.jpg", 1, runs=9)
    yield from importing(people, 600)


if __name__ == "__main__":
    people, protocols = people_and_protocols(__doc__)
    heads = ["seconds, whole process", "face_recognition", "without upsampling", *_PIPELINES]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        print_table(heads, rows(people, protocols[0]))
