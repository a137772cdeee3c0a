"""What the benchmarks share."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageOps

from facenis.evaluation import Protocol, Rate, read_protocol

FACENIS = Path(sys.executable).with_name("facenis")


def people_and_protocols(description: str | None) -> tuple[Path, list[Path]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("people", type=Path, help="thousands of people, with a folder for each")
    parser.add_argument("protocols", type=Path, nargs="+", help="protocol CSV files")
    arguments = parser.parse_args()
    return arguments.people.resolve(), [path.resolve() for path in arguments.protocols]


def protocol_paths(description: str | None) -> list[Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("protocols", type=Path, nargs="+", help="protocol CSV files")
    return list(parser.parse_args().protocols)


def protocols_from_arguments(description: str | None) -> list[Protocol]:
    return [read_protocol(path) for path in protocol_paths(description)]


def design_half(path: Path) -> set[str]:
    """Every other person, by name. Design choices were tried on these."""
    protocol = read_protocol(path)
    return set(sorted({shot.person for shot in protocol.enrolled + protocol.probes})[::2])


def resized(paths: list[str], folder: Path, size: tuple[int, int], count: int) -> Path:
    folder.mkdir()
    for number, path in enumerate(islice(cycle(paths), count)):
        ImageOps.fit(Image.open(path), size).save(folder / f"{number}.jpg", quality=92)
    return folder


def seconds(command: list, *, runs: int = 3, before=lambda: None) -> float:
    """The median for the whole process. Its status may be 1, if a photo was refused."""
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, check=False)
        times.append(time.perf_counter() - start)
        assert done.returncode in (0, 1), done.stderr
        assert b"Traceback" not in done.stderr, done.stderr
    return statistics.median(times)


def percent(rate: Rate | None) -> str:
    return "" if rate is None else f"{100 * rate.value:.1f}"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
