"""Refits a gallery's calibration to its own people, and to photos of strangers."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from facenis.core.errors import GalleryError, InputError, PhotoError
from facenis.engine import serialization
from facenis.engine.engine import Engine
from facenis.io.photos import PhotoSource, path_given
from facenis.parallel.threads import Progress, ordered_map, reporting
from facenis.pipeline.query import Query
from facenis.scoring.comparisons import Comparisons
from facenis.scoring.decision import Policy
from facenis.scoring.fitting import Trials, refit_calibration

_SAMPLES_OF_A_PERSON = 20  # more of one face say little more about strangers
_MOST_PEOPLE = 2000  # of a larger gallery, an even sample
_MOST_PAIRS = 5_000_000
_FEWEST_PAIRS = 20
_SURELY_THE_SAME = 4  # above the threshold


@dataclass(frozen=True)
class CalibrationReport:
    false_match_rate: float
    faces: int
    """How many faces were searched for as strangers."""
    faces_needed: int
    """How many would show that rate directly."""
    pairs_left_out: int
    """Pairs of "different" people so alike that they must be one."""
    unreadable: tuple[str, ...]
    stored: bool
    """False where too few faces showed nothing wrong with the bundled calibration."""

    @property
    def supported(self) -> bool:
        return self.faces >= self.faces_needed


def calibrate(
    engine: Engine,
    strangers: Iterable[PhotoSource],
    query: Query,
    *,
    workers: int | None,
    progress: Progress | None,
) -> CalibrationReport:
    """Each sample is a stranger to everyone else. Nothing is kept but the fitted numbers."""
    gallery = engine.snapshot()
    pipeline, policy = gallery.pipeline, gallery.policy(query.false_match_rate)
    with gallery.reading() as reader:
        everyone = sorted(person.id for person in reader.people())
    some = everyone[:: -(-len(everyone) // _MOST_PEOPLE) or 1]
    people = {person.id: template for person, template in gallery.templates_of(some).items()}
    if not people:
        raise GalleryError("nobody is enrolled, so there is nothing to calibrate")

    def of_person(person_id: int) -> list[Comparisons]:
        with gallery.reading() as reader:
            stored = reader.features(person_id)[:_SAMPLES_OF_A_PERSON]
        others = [template for number, template in people.items() if number != person_id]
        return [
            pipeline.measure(serialization.unpack_features(f), others) for f in stored if others
        ]

    def of_stranger(photo: PhotoSource) -> list[Comparisons] | str:
        try:
            faces = query.described(pipeline, photo)
        except PhotoError as error:
            return f"{path_given(photo) or 'a photo'}: {error}"
        return [pipeline.measure(features, list(people.values())) for _, features in faces]

    photos, owners = list(strangers), list(people)[: max(_MOST_PAIRS // len(people) // 4, 1)]
    if missing := [p for p in map(path_given, photos) if p and not os.path.exists(p)]:
        raise InputError(f"there is no file or folder {missing[0]}")
    total = len(owners) + len(photos)
    own = list(reporting(ordered_map(of_person, owners, workers), total, progress))
    read = list(
        reporting(ordered_map(of_stranger, photos, workers), total, progress, start=len(own))
    )
    searches = [search for found in own + read if not isinstance(found, str) for search in found]
    if sum(map(len, searches)) < _FEWEST_PAIRS:
        raise GalleryError(
            f"too few photos to calibrate: they make {sum(map(len, searches))} pairs of different "
            f"people, and {_FEWEST_PAIRS} is the least; enrol more people, or add --strangers"
        )

    pairs, known = Comparisons.joined(searches), pipeline.calibration
    excess = np.full(len(pairs), -np.inf)
    if known:
        excess = known.score(pairs) - Policy(known, policy.false_match_rate).threshold(
            len(everyone)
        )
    same = excess > _SURELY_THE_SAME
    if same.mean() > 0.25:
        raise GalleryError("many of these “different” people are the same: run `gallery audit`")
    needed = math.ceil(3 / policy.false_match_rate * (len(everyone) / len(people)))
    enough = len(searches) >= needed
    # A fit to few faces is a guess, and a cautious guess turns enrolled people away.
    stored = enough or not known or int((excess[~same] > 0).sum()) >= 3
    with engine.writing(pipeline) as writer:
        if stored:
            fitted = refit_calibration(
                Trials(pairs, same), known, has_embedder=bool(pipeline.embedder), enough=enough
            )
            writer.change_settings(calibration=fitted.to_dict())
        if query.false_match_rate is not None:
            writer.change_settings(false_match_rate=query.false_match_rate)
    unreadable = tuple(found for found in read if isinstance(found, str))
    return CalibrationReport(
        policy.false_match_rate, len(searches), needed, int(same.sum()), unreadable, stored
    )
