"""How many faces `facenis detect` finds in scenes with known boxes, and how many it makes up.

Takes a CSV of path, left, top, right and bottom. Faces under 24 px may be found, but need not be.
"""

import argparse
import csv
import json
import subprocess
from collections import defaultdict
from pathlib import Path

from benchmarks.common import FACENIS, print_table
from facenis import Box

_LEAST_WIDTH, _LEAST_IOU = 24, 0.3


def row(pipeline: str, truth: dict[str, list[Box]]) -> list:
    command = [FACENIS, "detect", *truth, "--pipeline", pipeline, "--format", "jsonl"]
    found = defaultdict(list)
    for line in map(json.loads, subprocess.check_output(command).splitlines()):
        found[line["path"]] += [Box(**line["box"])] if line["box"] else []

    def is_among(box: Box, boxes: list[Box]) -> bool:
        return any(box.iou(other) > _LEAST_IOU for other in boxes)

    hits = [
        is_among(b, found[p])
        for p, boxes in truth.items()
        for b in boxes
        if b.width >= _LEAST_WIDTH
    ]
    false = sum(not is_among(box, truth[path]) for path, boxes in found.items() for box in boxes)
    return [pipeline, f"{sum(hits)} of {len(hits)}", false]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path)
    listing, truth = parser.parse_args().boxes, defaultdict(list)
    for face in csv.DictReader(listing.read_text().splitlines()):
        truth[str(listing.parent / face.pop("path"))].append(
            Box(**{k: int(v) for k, v in face.items()})
        )
    print_table(
        ["pipeline", "found", "false boxes"], (row(name, truth) for name in ("fused", "nis"))
    )
