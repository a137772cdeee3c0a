"""Each job at a usual size and at ten times it, and the memory that a very long folder takes."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from uuid import uuid4

import psutil
from PIL import Image

from benchmarks import interfaces
from benchmarks.common import FACENIS, print_table, seconds
from facenis import Gallery
from facenis.gallery.visit_log import LoggedVisit

_USUAL = 60
_USUAL_VISITS = 2000
_LONG_FOLDER = 20_000


def log_visits(gallery: Gallery, count: int) -> None:
    people, now = cycle(gallery.people()), datetime.now(UTC)
    with gallery._store.logging() as log:
        for number, person in zip(range(count), people, strict=False):
            moment = now - timedelta(minutes=number)
            times = {"began_at": moment, "ended_at": moment, "camera": "door", "score": 9}
            log.add(person.id, LoggedVisit(id=str(uuid4()), person="", person_id=None, **times))


def times(albums: list[list[Path]], scale: int) -> dict[str, dict[str, float]]:
    """In the current folder, for `scale` times the usual people, pixels and visits."""
    for album in albums[: scale * _USUAL]:
        for photo in album[:2]:
            link = Path("people", photo.parent.name, photo.name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)
    side = round(1000 * scale**0.5)
    Image.open(albums[0][0]).resize((side, side)).save("photo.jpg")
    os.environ["FACENIS_GALLERY"] = os.path.abspath("gallery")
    who = albums[0][0].parent.name, albums[-1]
    commands = interfaces.commands(*who)
    with Gallery() as gallery:
        log_visits(gallery, scale * _USUAL_VISITS)
        return {
            "command": commands | {"`visits`": seconds([FACENIS, "visits"])},
            "call": interfaces.calls(gallery, *who),
            "route": interfaces.routes(gallery, *who),
        }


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
            for kind, jobs in usual.items():
                rows = ([job, f"{jobs[job]:.3f}", f"{large[kind][job]:.3f}"] for job in jobs)
                print_table([f"{kind}, seconds", "small", "large"], rows)
            print_table(["results so far", "seconds", "MB"], long_folder(albums))


if __name__ == "__main__":
    main()
