"""How one search's time grows with the gallery. The templates are random, which costs the same."""

import time

import numpy as np

from benchmarks.common import print_table
from facenis.decision import Policy
from facenis.pipeline import Pipeline
from facenis.templates import Features


def milliseconds(people: int, photos: int) -> str:
    pipeline, rng = Pipeline("nis"), np.random.default_rng(0)

    def face() -> Features:
        corrected = rng.standard_normal(pipeline.corrector.size[::-1], np.float32)
        return Features(corrected, np.empty(0, np.float32), np.zeros(5, np.float32))

    among = {str(n): pipeline.register([face() for _ in range(photos)]) for n in range(people)}
    probe, times = face(), []
    for _ in range(6):
        start = time.perf_counter()
        pipeline.search(probe, among, Policy(pipeline.calibration))
        times.append(1000 * (time.perf_counter() - start))
    return f"{np.median(times[1:]):.0f} ({times[0]:.0f})"


if __name__ == "__main__":
    rows = ([n, milliseconds(n, 1), milliseconds(n, 5)] for n in (20, 200, 2000))
    print_table(["people", "one photo each", "five photos each"], rows)
