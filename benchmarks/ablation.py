"""What each stage of `nis` adds: rank-1, and in brackets the hits at 1% of strangers named."""

import cv2

from benchmarks.common import percent, print_table, protocols_from_arguments
from facenis.core.arrays import Floats
from facenis.core.boxes import Box
from facenis.evaluation import Protocol, evaluate, summarize
from facenis.faces.geometry import typical_landmarks
from facenis.pipeline.pipeline import Pipeline
from facenis.stages.align import LandmarkAligner
from facenis.stages.correct import LocalCorrector, ProjectionCorrector
from facenis.stages.detect import HogDetector
from facenis.stages.match import NearestMatcher, RegionalMatcher
from facenis.stages.protocols import Alignment
from facenis.stages.register import EigenspaceRegistrar


class BoxAligner(LandmarkAligner):
    """Judges a detection as usual, but places the landmarks by its box alone."""

    def align(self, grey: Floats, box: Box) -> Alignment | None:
        found = super().align(grey, box)
        return found and Alignment(typical_landmarks(*box.centre, box.width), found.confidence)


# A stage given as an object has no bundled calibration, so every row is judged alike.
_UNCALIBRATED = {"register": EigenspaceRegistrar()}

VARIANTS = {
    "`nis`": {},
    "dlib's HOG as the detector": {"detect": HogDetector()},
    "no landmarks": {"align": BoxAligner()},
    "the paper's correction in place of local NIS": {"correct": ProjectionCorrector()},
    "nothing projected out": {"correct": LocalCorrector(project_out=False)},
    "a person's mean, with no eigenspace": {"register": EigenspaceRegistrar(dimensions=0)},
    "no shifts": {"match": RegionalMatcher(reach=0)},
    "no regions: the nearest eigenspace": {"match": NearestMatcher()},
}


def cell(protocol: Protocol, stages: dict) -> str:
    finds_faces = bool({"detect", "align"} & set(stages))
    if finds_faces and all(shot.cropped for shot in protocol.probes):
        return ""
    rates = summarize(evaluate(protocol, Pipeline("nis", **_UNCALIBRATED | stages)))[0].rates
    missed = rates["fnir_at_fpir_1"]
    return percent(rates["rank_1"]) + (f" ({100 - 100 * missed.value:.1f})" if missed else "")


def main() -> None:
    protocols = protocols_from_arguments(__doc__)
    cv2.setNumThreads(1)
    print_table(
        ["", *(protocol.name.removesuffix(".csv") for protocol in protocols)],
        ([name, *(cell(p, stages) for p in protocols)] for name, stages in VARIANTS.items()),
    )


if __name__ == "__main__":
    main()
