"""Times the installed commands beside face_recognition's, in one run. docs/speed.md has the set-up.

Takes a protocol of whole photos: its people are enrolled, and its probes are resized and searched.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageOps

from benchmarks.common import print_table, protocol_paths
from facenis.evaluation import read_protocol

_PIPELINES = ("nis", "fused")
_BIN = Path(sys.executable).parent
# face_recognition's command upsamples once and has no option for it; this is the same without.
_PEER_WITHOUT_UPSAMPLING = """
import multiprocessing, face_recognition.api as api, face_recognition.face_recognition_cli as cli
detect = api._raw_face_locations
api._raw_face_locations = lambda image, *_, **__: detect(image, 0)
multiprocessing.get_all_start_methods = lambda: ["fork"]  # so that its workers get the change
cli.main()"""


def seconds(command: list, *, runs: int = 3, before=lambda: None) -> float:
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def resized(paths: list[str], folder: Path, size: tuple[int, int], count: int) -> Path:
    folder.mkdir()
    for number, path in enumerate(islice(cycle(paths), count)):
        ImageOps.fit(Image.open(path), size).save(folder / f"{number}.jpg", quality=92)
    return folder


def main() -> None:
    protocol = read_protocol(protocol_paths(__doc__)[0])
    probes = [shot.path for shot in protocol.probes]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        known = resized([protocol.enrolled[0].path], Path("known"), (640, 480), 1)
        Path("people").mkdir()
        for shot in protocol.enrolled:
            shutil.copy(shot.path, f"people/{shot.person}.jpg")
        facenis = _BIN / "facenis"
        for name in _PIPELINES:
            seconds(
                [
                    facenis,
                    "import",
                    "people",
                    "--face",
                    "center",
                    "--pipeline",
                    name,
                    "--gallery",
                    name,
                ],
                runs=1,
            )

        small = resized(probes, Path("small"), (640, 480), 240)
        large = resized(probes, Path("large"), (4000, 3000), 24)
        rows = []
        for work, photos, cores, runs in [
            ("240 photos of 640×480, one core", small, 1, 1),
            ("240 photos of 640×480, all cores", small, os.cpu_count(), 1),
            ("24 photos of 12 megapixels, all cores", large, os.cpu_count(), 1),
            ("one photo of 640×480", small / "0.jpg", 1, 5),
        ]:
            # The peer encodes its known photos on every run, so it is given only one.
            arguments = ["--cpus", cores, known, photos]
            peer = seconds([_BIN / "face_recognition", *arguments], runs=runs)
            plain = seconds([sys.executable, "-c", _PEER_WITHOUT_UPSAMPLING, *arguments], runs=runs)
            own = [
                seconds([facenis, "identify", photos, "--gallery", name, "--workers", cores])
                for name in _PIPELINES
            ]
            rows.append(
                [
                    f"`identify`: {work}",
                    f"{peer:.2f}",
                    f"{plain:.2f}",
                    *(f"{t:.2f} ({peer / t:.1f}×)" for t in own),
                ]
            )
            if photos == small and cores > 1:
                command = [
                    facenis,
                    "import",
                    small,
                    "--face",
                    "center",
                    "--force",
                    "--gallery",
                    "new",
                ]
                own = [
                    seconds(
                        [*command, "--pipeline", name],
                        before=lambda: Path("new").unlink(missing_ok=True),
                    )
                    for name in _PIPELINES
                ]
                rows.append(
                    [
                        f"`import`: {work}",
                        f"{peer:.2f}",
                        f"{plain:.2f}",
                        *(f"{t:.2f} ({peer / t:.1f}×)" for t in own),
                    ]
                )
        os.chdir(_BIN)
    print_table(
        ["seconds, whole process", "face_recognition", "without upsampling", *_PIPELINES], rows
    )


if __name__ == "__main__":
    main()
