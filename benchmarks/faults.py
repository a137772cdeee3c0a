"""Kills processes while they change a gallery, and lets many use one at once.

The tests run short versions of both. The faces are the demo's rendered people.
"""

import argparse
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from facenis import Gallery
from facenis.demo import photo_of
from facenis.io.photos import load_photo
from facenis.io.roster import Entry

OPERATIONS = ("import", "merge", "rebuild", "create", "upgrade")
_PEOPLE, _SAMPLES = 12, 2


def variant(number: int) -> np.ndarray:
    """A photo of Bo that is like no other, to the pixel."""
    pixels = load_photo(photo_of("Bo", "even")).pixels
    return np.minimum(pixels, 250) + np.random.default_rng(number).integers(
        0, 4, pixels.shape, np.uint8
    )


def entries(prefix: str) -> list[Entry]:
    return [Entry(f"{prefix}{n // _SAMPLES}", variant(n)) for n in range(_PEOPLE * _SAMPLES)]


def operate(operation: str, path: Path) -> None:
    """In the child: say when the work starts, then name each sample that is reported stored."""
    offered = entries("new")
    with Gallery(path.with_name("warm-up.db"), create=True, pipeline="nis") as warm:
        warm.enroll("Ana", photo_of("Ana", "even"))
    print("ready", flush=True)
    with Gallery(path, create=True, pipeline="nis" if operation == "create" else None) as gallery:
        if operation in ("import", "create"):
            for outcome in gallery.enroll_many(
                offered[: 2 if operation == "create" else None], force=True
            ):
                print(outcome.person, flush=True)
        elif operation == "merge":
            for number in range(1, _PEOPLE):
                gallery.merge(f"old{number}", "old0")
        elif operation == "rebuild":
            gallery.rebuild("paper")
        else:
            gallery.identify(photo_of("Bo", "even"))


def spawn(*arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "benchmarks.faults", "--child", *map(str, arguments)]
    root = Path(__file__).parents[1]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=root
    )


def interrupted(operation: str, start: Path, path: Path, delay: float | None) -> tuple[float, bool]:
    """Run and kill one operation, and check what is left. Returns its time, and if it was cut."""
    path.unlink(missing_ok=True)
    if operation != "create":
        shutil.copy(start, path)
    if operation == "upgrade":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE settings SET fingerprint = 'of older models'")
    with spawn(operation, path) as child:
        assert child.stdout.readline() == "ready\n", child.stderr.read()
        began = time.monotonic()
        try:
            child.wait(delay)
        except subprocess.TimeoutExpired:
            child.kill()
        seconds, reported, was_cut = (
            time.monotonic() - began,
            child.stdout.read().split(),
            child.wait() != 0,
        )
        assert child.returncode <= 0, child.stderr.read()

    with Gallery(path, create=True, pipeline="nis" if operation == "create" else None) as gallery:
        assert gallery.check() == []
        counts = {person.name: person.samples for person in gallery.people()}
        assert all(counts.get(name, 0) >= reported.count(name) for name in reported)
        old = sum(count for name, count in counts.items() if name.startswith("old"))
        assert old == (0 if operation == "create" else _PEOPLE * _SAMPLES)
        assert bool(gallery.identify(photo_of("Bo", "even"))[0].candidates) == bool(counts)
    return seconds, was_cut


def kill_at_random(folder: Path, kills: int, operations: tuple[str, ...] = OPERATIONS) -> int:
    """Raises `AssertionError` if anything is lost. Returns how many runs it took."""
    start, path, rng = folder / "start.db", folder / "gallery.db", random.Random(0)
    with Gallery(start, create=True, pipeline="nis") as gallery:
        list(gallery.enroll_many(entries("old"), force=True))
    lengths = {operation: interrupted(operation, start, path, None)[0] for operation in operations}
    runs = done = 0
    while done < kills:
        operation = operations[done % len(operations)]
        done += interrupted(operation, start, path, rng.uniform(0, 0.9 * lengths[operation]))[1]
        runs += 1
    return runs


def crowd_member(role: str, path: str, number: int, seconds: float) -> None:
    """In the child: enrol or identify, once and until the time is up. Prints how often."""
    deadline, count = time.monotonic() + seconds, 0
    with Gallery(path) as gallery:
        while not count or time.monotonic() < deadline:
            if role == "write":
                # All writers share the names, so that they contend for the same rows.
                photo = variant(10_000 * number + count)
                assert (
                    gallery.enroll(f"shared{count // 5}", photo, force=True)[0].status == "enrolled"
                )
            else:
                assert gallery.identify(photo_of("Ana", "side-lit"))[0].person == "Ana"
            count += 1
    print(count)


def crowd(path: Path | str, each: int, seconds: float) -> dict[str, int]:
    """`each` writers and as many readers at once. Raises `AssertionError` on any failure."""
    done = {"write": 0, "read": 0}
    with Gallery(path, create=True, pipeline="nis") as gallery:
        gallery.enroll("Ana", photo_of("Ana", "even"))
        children = [(role, spawn(role, path, n, seconds)) for role in done for n in range(each)]
        for role, child in children:
            output, errors = child.communicate()
            assert child.returncode == 0, errors
            done[role] += int(output)
        assert gallery.info().samples == done["write"] + 1
        assert gallery.check() == []
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--child", nargs="+", help=argparse.SUPPRESS)
    match parser.parse_args().child:
        case [operation, path]:
            operate(operation, Path(path))
        case [role, path, number, seconds]:
            crowd_member(role, path, int(number), float(seconds))
        case _:
            with tempfile.TemporaryDirectory() as folder:
                print(f"100 kills in {kill_at_random(Path(folder), 100)} runs: nothing lost")
                print(
                    "4 writers and 4 readers for 60 s:", json.dumps(crowd(f"{folder}/crowd", 4, 60))
                )


if __name__ == "__main__":
    main()
