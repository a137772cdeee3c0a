"""Find how the texture of the average face runs, which a sketch's strokes are set against."""

import argparse
from pathlib import Path

import numpy as np

from facenis.core import bundled
from facenis.index.codes import stroke_strengths
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from training.photos import training_paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=Path, help="a folder of photos for each person")
    pipeline, strengths = Pipeline("nis"), []
    for path in training_paths(parser.parse_args().people)[::2]:
        for _, features in Query(face="center").described(pipeline, path):
            faces = features.corrected, features.corrected[:, ::-1]
            strengths += [stroke_strengths(face) for face in faces]
    np.save(bundled.STROKES, np.median(strengths, axis=0))


if __name__ == "__main__":
    main()
