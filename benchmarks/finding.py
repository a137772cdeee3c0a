"""How many faces are found at the smallest size that is promised, in frames of several sizes."""

import cv2
import numpy as np

from benchmarks.common import print_table, protocols_from_arguments
from facenis import Pipeline
from facenis.core.boxes import Box
from facenis.io.photos import load_photo
from facenis.parallel.threads import ordered_map
from facenis.pipeline.query import Query

_FRAMES = [(640, 480, 46), (640, 480, 64), (1920, 1080, 64), (4000, 3000, 160)]


def found_when_small(pipeline: Pipeline, path: str) -> list[bool]:
    """Nothing, unless the face is found at the photo's own size."""
    if not (detection := Query(face="center").detection(pipeline, path)):
        return []
    pixels, answers = load_photo(path).pixels, []
    for width, height, side in _FRAMES:
        scale = side / detection.box.width
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[
            :height, :width
        ]
        frame = np.zeros((height, width, *small.shape[2:]), np.uint8)
        frame[: len(small), : small.shape[1]] = small
        boxes: list[Box] = [s.box for s in Query().detections(pipeline, frame)]
        answers.append(any(box.iou(detection.box.scaled(scale)) > 0.5 for box in boxes))
    return answers


def row(pipeline: Pipeline, protocol) -> list:
    answers = ordered_map(lambda shot: found_when_small(pipeline, shot.path), protocol.probes, None)
    found = np.array([answer for answer in answers if answer])
    return [protocol.name.removesuffix(".csv"), len(found), *found.sum(axis=0)]


if __name__ == "__main__":
    heads = ["protocol", "faces", *(f"{side} px in {w}×{h}" for w, h, side in _FRAMES)]
    print_table(heads, (row(Pipeline("nis"), p) for p in protocols_from_arguments(__doc__)))
