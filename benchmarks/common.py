"""What the benchmarks share."""

import argparse
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageOps

from facenis.evaluation import Protocol, Rate, read_protocol
from training.calibration import unseen_protocol


def protocol_paths(description: str | None) -> list[Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("protocols", type=Path, nargs="+", help="protocol CSV files")
    return list(parser.parse_args().protocols)


def protocols_from_arguments(description: str | None) -> list[Protocol]:
    return [unseen_protocol(path) for path in protocol_paths(description)]


def design_half(path: Path) -> set[str]:
    """Every other person, by name. Design choices were tried on these."""
    protocol = read_protocol(path)
    return set(sorted({shot.person for shot in protocol.enrolled + protocol.probes})[::2])


def resized(paths: list[str], folder: Path, size: tuple[int, int], count: int) -> Path:
    folder.mkdir()
    for number, path in enumerate(islice(cycle(paths), count)):
        ImageOps.fit(Image.open(path), size).save(folder / f"{number}.jpg", quality=92)
    return folder


def percent(rate: Rate | None) -> str:
    return "" if rate is None else f"{100 * rate.value:.1f}"


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
