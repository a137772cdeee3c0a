"""Fits a calibration to a gallery's own people, and to photos of strangers."""

import logging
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
from facenis.scoring.fitting import FEWEST_PEOPLE_UNASKED, fit_calibration

_SAMPLES_OF_A_PERSON = 20  # more of one face say little more about strangers
_MOST_PEOPLE = 2000  # of a larger gallery, an even sample is searched for
_MOST_COMPARED = 120  # each face is compared with an even sample, so that time grows linearly
_FEWEST_PAIRS = 20
_SURELY_THE_SAME = 4  # above the threshold

_log = logging.getLogger(__name__)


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
    """False where the pairs showed nothing wrong with the bundled calibration."""

    @property
    def supported(self) -> bool:
        return self.faces >= self.faces_needed


def calibrate_if_needed(engine: Engine) -> None:
    """Give a pipeline with no calibration one, as soon as the gallery can vouch for it."""
    gallery = engine.snapshot()
    if gallery.policy().calibration is None and gallery.enrolled >= FEWEST_PEOPLE_UNASKED:
        calibrate(engine, (), Query(), workers=None, progress=None)
        _log.warning("Calibrated this pipeline on the gallery's %d people.", gallery.enrolled)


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
    pipeline, rate = gallery.pipeline, gallery.policy(query.false_match_rate).false_match_rate
    with gallery.reading() as reader:
        everyone = sorted(person.id for person in reader.people())
    if not everyone:
        raise GalleryError("nobody is enrolled, so there is nothing to calibrate")
    owners, compared = (
        everyone[:: math.ceil(len(everyone) / n)] for n in (_MOST_PEOPLE, _MOST_COMPARED)
    )
    people = {person.id: template for person, template in gallery.templates_of(compared).items()}

    def of_person(person_id: int) -> list[Comparisons]:
        with gallery.reading() as reader:
            stored = reader.features(person_id)[:_SAMPLES_OF_A_PERSON]
        others = [template for number, template in people.items() if number != person_id]
        return [
            pipeline.compare(serialization.unpack_features(f), others) for f in stored if others
        ]

    def of_stranger(photo: PhotoSource) -> list[Comparisons] | str:
        try:
            faces = query.described(pipeline, photo)
        except PhotoError as error:
            return f"{path_given(photo) or 'a photo'}: {error}"
        return [pipeline.compare(features, list(people.values())) for _, features in faces]

    photos = list(strangers)
    if missing := [p for p in map(path_given, photos) if p and not os.path.exists(p)]:
        raise InputError(f"there is no file or folder {missing[0]}")
    total = len(owners) + len(photos)
    own = list(reporting(ordered_map(of_person, owners, workers), total, progress))
    read = list(
        reporting(ordered_map(of_stranger, photos, workers), total, progress, start=len(own))
    )
    searches = [search for found in own + read if not isinstance(found, str) for search in found]
    if (pairs := sum(len(search.raw) for search in searches)) < _FEWEST_PAIRS:
        raise GalleryError(
            f"too few photos to calibrate: they make {pairs} pairs of different people, and "
            f"{_FEWEST_PAIRS} is the least; enrol more people, or add --strangers"
        )

    if known := pipeline.calibration:
        bar = Policy(known, rate).threshold(len(everyone)) + _SURELY_THE_SAME
        searches = [search[known.score(search, None) < bar] for search in searches]
    left_out = pairs - sum(len(search.raw) for search in searches)
    if left_out > pairs / 4:
        raise GalleryError("many of these “different” people are the same: run `gallery audit`")
    fitted = fit_calibration(searches, known, has_matcher=pipeline.matcher is not None)
    is_new = known is None or not np.array_equal(fitted.curve, known.curve)
    with engine.writing(pipeline) as writer:
        if is_new:
            writer.change_settings(calibration=fitted.to_dict(pipeline.scoring_fingerprint))
        if query.false_match_rate is not None:
            writer.change_settings(false_match_rate=query.false_match_rate)
    unreadable = tuple(found for found in read if isinstance(found, str))
    needed = math.ceil(3 / rate * len(everyone) / len(people))
    return CalibrationReport(rate, len(searches), needed, left_out, unreadable, is_new)
