"""Runs one pipeline over a protocol, with no gallery file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from facenis.core.arrays import Floats
from facenis.core.errors import InputError, PhotoError
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE, check_rate
from facenis.core.results import Status
from facenis.evaluation.protocol import Protocol, Shot, read_protocol
from facenis.faces.face import Face
from facenis.faces.features import Features, Template
from facenis.io.photos import PhotoSource
from facenis.parallel.threads import Progress, Workers, delegate, ordered_map, reporting
from facenis.pipeline.pipeline import Pipeline, as_pipeline
from facenis.pipeline.query import Query
from facenis.scoring.calibration import Calibration
from facenis.scoring.decision import Policy
from facenis.scoring.fitting import FEWEST_PEOPLE_UNASKED, fit_calibration


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one probe got. `scores` has one for each enrolled person, if a face was found."""

    shot: Shot
    is_stranger: bool
    status: Status
    scores: Floats | None = None
    best: str | None = None
    rank: int | None = None
    """Of the right person, from 1; a tie counts against it."""
    reason: str | None = None

    @property
    def best_score(self) -> float:
        return -np.inf if self.scores is None else float(self.scores.max())

    @property
    def is_misnamed(self) -> bool:
        return self.status == "match" and self.best != self.shot.person


@dataclass(frozen=True, eq=False)
class Evaluation:
    protocol: Protocol
    pipeline: Pipeline
    policy: Policy
    people: list[str]
    outcomes: list[Outcome]
    not_enrolled: list[Outcome]
    """Photos to enrol that had an error or no face. Their people's probes still count."""


def evaluate(
    protocol: Protocol | str | os.PathLike[str],
    pipeline: Pipeline | str | os.PathLike[str] | None = None,
    *,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    workers: Workers = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Enrol, then search for every probe. In a photo of several faces, the central one counts.

    Parameters
    ----------
    protocol
        A CSV of path, person and role; a folder of people; or a `Protocol`.
    pipeline
        A preset, a TOML file or a `Pipeline`. One with no bundled calibration is
        calibrated on the enrolled photos, as `import` would, if there are enough people.
    false_match_rate
        The share of strangers that may be named.
    workers
        So many threads, or a `Cluster`. By default, every core.
    progress
        Called with the photos done, and their total.

    Returns
    -------
    Each probe's outcome, for `facenis.evaluation.summarize`.

    Raises
    ------
    InputError
        The protocol is unsound, or nobody could be enrolled.
    """
    plan = protocol if isinstance(protocol, Protocol) else read_protocol(protocol)
    runner = as_pipeline(pipeline)
    check_rate(false_match_rate)
    described = ordered_map(
        partial(describe, runner, to_enrol=True, workers=workers), plan.enrolled, workers
    )
    total = len(plan.enrolled) + len(plan.probes)
    samples, failures = by_person(plan.enrolled, reporting(described, total, progress))
    templates = {person: runner.register(own) for person, own in samples.items()}
    policy = Policy(
        runner.calibration or _own_calibration(runner, samples, templates), false_match_rate
    )
    people, members = list(templates), {shot.person for shot in plan.enrolled}

    def search(shot: Shot) -> Outcome:
        features = describe(runner, shot, workers=workers)
        if isinstance(features, Outcome):
            return replace(features, is_stranger=shot.person not in members)
        pairs = runner.compare(features, list(templates.values()))
        scores = policy.scores(pairs, pairs)
        return judge(shot, shot.person not in members, people, scores, features, policy)

    searches: Iterator[Outcome] = ordered_map(search, plan.probes, workers)
    outcomes = list(reporting(searches, total, progress, start=len(plan.enrolled)))
    return Evaluation(plan, runner, policy, people, outcomes, failures)


def face_of(pipeline: Pipeline, shot: Shot) -> Face | None:
    return _central_face(shot.cropped, pipeline, shot.path)


def describe(
    pipeline: Pipeline, shot: Shot, *, to_enrol: bool = False, workers: Workers = None
) -> Features | Outcome:
    """A shot's features, or the outcome that says why it has none."""
    try:
        read = partial(_central_features, shot.cropped, to_enrol)
        return delegate(workers, read, pipeline, shot.path) or Outcome(shot, False, "no_face")
    except PhotoError as error:
        return Outcome(shot, False, "error", reason=str(error))


def _central_face(cropped: bool, pipeline: Pipeline, photo: PhotoSource) -> Face | None:
    detection = Query(cropped=cropped, face="center").detection(pipeline, photo)
    return detection.face if detection else None


def _central_features(
    cropped: bool, to_enrol: bool, pipeline: Pipeline, photo: PhotoSource
) -> Features | None:
    face = _central_face(cropped, pipeline, photo)
    return pipeline.describe(face, to_enrol=to_enrol) if face else None


def by_person(
    shots: Sequence[Shot], described: Iterable[Features | Outcome]
) -> tuple[dict[str, list[Features]], list[Outcome]]:
    """Each person's features, and the outcomes of the photos that have none."""
    samples, failures = defaultdict(list), []
    for shot, features in zip(shots, described, strict=True):
        if isinstance(features, Outcome):
            failures.append(features)
        else:
            samples[shot.person].append(features)
    if not samples:
        why = failures[0].reason or "no face was found; for cropped faces, use --cropped"
        raise InputError(f"nobody could be enrolled ({failures[0].shot.path}: {why})")
    return samples, failures


def _own_calibration(
    pipeline: Pipeline, samples: dict[str, list[Features]], templates: dict[str, Template]
) -> Calibration | None:
    if len(templates) < FEWEST_PEOPLE_UNASKED:
        return None
    searches = [
        pipeline.compare(own[0], [t for other, t in templates.items() if other != person])
        for person, own in samples.items()
    ]
    return fit_calibration(searches, None, has_matcher=pipeline.matcher is not None)


def judge(
    shot: Shot,
    is_stranger: bool,
    people: list[str],
    scores: Floats,
    features: Features,
    policy: Policy,
) -> Outcome:
    decision = policy.decide(people, scores, features.quality)
    rank = (
        int((scores >= scores[people.index(shot.person)]).sum()) if shot.person in people else None
    )
    best = decision.candidates[0].person
    return Outcome(shot, is_stranger, decision.status, scores.astype(np.float32), best, rank)
