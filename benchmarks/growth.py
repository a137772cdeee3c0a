"""Each job at a usual size and at ten times it, and the memory that a very long folder takes."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.common import FACENIS, print_table, seconds
from facenis import Gallery

_USUAL = 60
_LONG_FOLDER = 50_000


def times(albums: list[list[Path]], scale: int) -> dict[str, float]:
    """In the current folder, for `scale` times the usual people, of two photos each."""
    for album in albums[: scale * _USUAL]:
        for photo in album[:2]:
            link = Path("people", photo.parent.name, photo.name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)
    side = round(1000 * scale**0.5)
    Image.open(albums[0][0]).resize((side, side)).save("photo.jpg")
    os.environ["FACENIS_GALLERY"] = os.path.abspath("gallery")
    commands = {
        "`import`": ["import", "people", "--face", "center"],
        "`enroll` one more": ["enroll", "one more", albums[-1][0], "--face", "center"],
        "`evaluate`": ["evaluate", "people"],
        "`calibrate`": ["calibrate"],
        "`gallery audit`": ["gallery", "audit"],
        "`gallery rebuild`": ["gallery", "rebuild"],
        "`gallery check`": ["gallery", "check"],
        "`gallery list`": ["gallery", "list"],
        "`gallery export`": ["gallery", "export", "all.zip"],
        "`gallery restore`": ["gallery", "restore", "all.zip", "--gallery", "restored"],
        "`gallery remove`": ["gallery", "remove", "one more", "--yes"],
        "`correct`, 1 and 10 megapixels": [
            "correct",
            "photo.jpg",
            "--face",
            "center",
            "-o",
            "a.png",
        ],
    }
    taken = {job: seconds([FACENIS, *command], runs=1) for job, command in commands.items()}
    with Gallery() as gallery:
        calls = {
            "`Gallery.identify_many` on the same photos": lambda: list(
                gallery.identify_many("people")
            ),
            "`Gallery.verify`, 100 calls": lambda: [
                gallery.verify(albums[0][0].parent.name, albums[0][1], face="center")
                for _ in range(100)
            ],
        }
        for job, call in calls.items():
            start = time.perf_counter()
            call()
            taken[job] = time.perf_counter() - start
    return taken


def long_folder(albums: list[list[Path]]) -> list[list]:
    """Asserts that the results come in order."""
    Path("long").mkdir()
    for number, album in enumerate(islice(cycle(albums), _LONG_FOLDER)):
        Path("long", f"{number:05}.jpg").symlink_to(album[0])
    command = [FACENIS, "identify", "long", "--face", "center", "--format", "jsonl"]
    rows, start = [], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        for number, line in enumerate(child.stdout):
            assert json.loads(line)["path"] == f"long/{number:05}.jpg"
            if number in (0, 1000, 10_000, _LONG_FOLDER - 1000):
                megabytes = psutil.Process(child.pid).memory_info().rss / 1e6
                rows.append([number, f"{time.perf_counter() - start:.1f}", f"{megabytes:.0f}"])
    assert (child.returncode, number) == (0, _LONG_FOLDER - 1)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=Path, help="thousands of people, with a folder for each")
    folders = sorted(parser.parse_args().people.resolve().iterdir())
    albums = [album for folder in folders if len(album := sorted(folder.iterdir())) > 1]
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        with chdir(second):
            large = times(albums, 10)
        with chdir(first):
            usual = times(albums, 1)
            rows = ([job, f"{usual[job]:.2f}", f"{large[job]:.2f}"] for job in usual)
            print_table(["seconds", f"{_USUAL} people", f"{10 * _USUAL} people"], rows)
            print_table(["results so far", "seconds", "MB"], long_folder(albums))


if __name__ == "__main__":
    main()
