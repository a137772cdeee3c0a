"""Builds a canonical model from a user's own faces."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from facenis.core.arrays import Floats
from facenis.core.errors import InputError, PhotoError
from facenis.faces.detections import FaceChoice
from facenis.io.folders import PhotoFinder
from facenis.io.output import check_output, write_atomically
from facenis.io.roster import Entry, entries_in_folder
from facenis.models import canonical
from facenis.parallel.threads import Progress, ordered_map, reporting
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import NO_FACE, Query

_FACES_AT_ONCE = 256


@dataclass(frozen=True)
class TrainingReport:
    people: int
    faces: int
    skipped: tuple[str, ...]


def train_canonical(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    cropped: bool = False,
    face: FaceChoice = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> TrainingReport:
    """Train on FOLDER/<person>/*, where each person is seen in several lights."""
    entries = [e for e in entries_in_folder(Path(folder), PhotoFinder()) if not e.problem]
    check_output(output, [entry.photo for entry in entries])
    if not entries:
        raise InputError(f"there are no photos in {folder}")
    pipeline, query = Pipeline("nis"), Query(cropped=cropped, face=face)
    skipped: list[str] = []
    people: set[str] = set()

    def read(entry: Entry) -> tuple[Entry, Floats | str]:
        try:
            detection = query.detection(pipeline, entry.photo)
        except PhotoError as error:
            return entry, str(error)
        return entry, detection.face.aligned(canonical.SIZE) if detection else NO_FACE

    def faces() -> Iterator[tuple[str, Floats]]:
        for entry, found in reporting(ordered_map(read, entries, workers), len(entries), progress):
            if isinstance(found, str):
                skipped.append(f"{entry.photo!s}: {found}")
            else:
                people.add(entry.name)
                yield entry.name, found

    def albums() -> Iterator[Floats]:
        for _, own in groupby(faces(), lambda pair: pair[0]):
            while batch := [image for _, image in islice(own, _FACES_AT_ONCE)]:
                yield np.stack(batch)

    write_atomically(output, canonical.CanonicalModel.train(albums()).to_bytes())
    return TrainingReport(len(people), len(entries) - len(skipped), tuple(skipped))
