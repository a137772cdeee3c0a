"""Builds a canonical model from a user's own faces."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from facenis import canonical
from facenis.arrays import Floats
from facenis.enrolment import Entry
from facenis.errors import InputError, PhotoError
from facenis.folders import PhotoFinder
from facenis.identification import NO_FACE, Query
from facenis.pipeline import Pipeline
from facenis.roster import entries_in_folder
from facenis.sightings import FaceChoice
from facenis.workers import Progress, ordered_map, reporting
from facenis.writing import check_output, write_atomically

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
            sighting = query.sighting(pipeline, entry.photo)
        except PhotoError as error:
            return entry, str(error)
        return entry, sighting.face.aligned(canonical.SIZE) if sighting else NO_FACE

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
