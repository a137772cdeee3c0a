"""The accuracy table: `facenis evaluate`, with the calibration fitted on the other data sets.

Run `training.calibration --held-out` first, and give the same work folder and sets. A set that it
was not given, such as footage that may not be fitted on, is scored by the shipped calibration.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import facenis
from benchmarks.common import print_table
from facenis.core import bundled

_MEASURES = ("found", "rank_1", "named_rightly", "named_wrongly", "strangers_named")


def evaluated(protocol: Path, pipeline: str, calibrations: Path) -> list[dict]:
    """Run a copy of the installed package that has these calibrations in place of its own."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(Path(facenis.__file__).parent, Path(folder, "facenis"))
        shutil.copy(calibrations, copy / "data" / bundled.CALIBRATIONS.name)
        command = [
            "evaluate",
            os.path.abspath(protocol),
            "--pipeline",
            pipeline,
            "--format",
            "jsonl",
        ]
        done = subprocess.run(
            [sys.executable, "-m", "facenis", *command], cwd=folder, capture_output=True, check=True
        )
    return [json.loads(line) for line in done.stdout.splitlines()]


def cell(rate: dict | None) -> str:
    if rate is None:
        return ""
    value, low, high = (100 * rate[key] for key in ("value", "low", "high"))
    return f"{value:.1f} ({low:.1f}–{high:.1f}), {rate['count']} of {rate['total']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--set", type=Path, nargs="+", action="append", required=True, dest="sets")
    parser.add_argument("--pipeline", action="append", dest="pipelines")
    arguments = parser.parse_args()

    def rows():
        for pipeline in arguments.pipelines or ["fused", "nis"]:
            for protocols in arguments.sets:
                held_out = arguments.work / f"{protocols[0].stem}.json"
                calibrations = held_out if held_out.exists() else bundled.CALIBRATIONS
                for protocol in protocols:
                    for line in evaluated(protocol, pipeline, calibrations):
                        cells = (cell(line[measure]) for measure in _MEASURES)
                        yield [pipeline, protocol.stem, line["group"], *cells]

    print_table(["pipeline", "protocol", "group", *_MEASURES], rows())


if __name__ == "__main__":
    main()
