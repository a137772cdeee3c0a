"""Searches a gallery with its own samples, to find mistakes in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from facenis.admin.profile import sample_info
from facenis.core.arrays import Floats
from facenis.core.names import name_key
from facenis.engine import serialization
from facenis.engine.engine import Engine
from facenis.engine.snapshot import Snapshot
from facenis.enrolment import guards
from facenis.faces.features import Template
from facenis.gallery.records import Person, Sample
from facenis.parallel.threads import Progress, ordered_map, reporting

_LINKED = 2.5
_RIVALS = 12, 128


@dataclass(frozen=True)
class Finding:
    kind: Literal["same_person", "two_people", "misfiled", "look_alike", "unmatched", "poor_sample"]
    person: str
    other: str | None
    sample: int | None
    score: float | None
    detail: str


@dataclass(frozen=True, eq=False)
class _Scored:
    """One sample against its own person without it (or -inf), and against the nearest others."""

    owner: str
    sample_id: int | None
    own_score: float
    scores: dict[str, float]
    is_stray: bool
    is_unmatched: bool
    group: int
    """Samples of one person that are linked by a likeness share this."""
    faults: tuple[str, ...]


def audit(engine: Engine, *, workers: int | None, progress: Progress | None) -> list[Finding]:
    gallery = engine.snapshot()
    with gallery.reading() as reader:
        people = reader.people()
    if gallery.policy().calibration is None:
        return list(_unchecked(gallery, people))
    if not people:
        return []

    def score(person: Person) -> list[_Scored]:
        with gallery.reading() as reader:
            samples = reader.samples(person.id)
        return list(_score_samples(gallery, person, samples))

    scored = reporting(ordered_map(score, people, workers), len(people), progress)
    albums = {album[0].owner: album for album in scored if album}
    # A little under the search threshold: a finding costs a glance, but a false match opens a door.
    bar = gallery.policy().threshold(len(people)) - 0.3
    pairs = list(_alike_people(albums, bar))
    same = {frozenset((f.person, f.other)) for f in pairs if f.kind == "same_person"}
    samples = [
        f for album in albums.values() for s in album for f in _sample_findings(s, bar, same)
    ]
    explained = {frozenset((f.person, f.other)) for f in samples}
    pairs = [f for f in pairs if frozenset((f.person, f.other)) not in explained]
    order = ["same_person", "two_people", "misfiled", "look_alike", "unmatched", "poor_sample"]
    mixed = [f for name, album in albums.items() for f in _two_people(album, name)]
    return sorted(pairs + mixed + samples, key=lambda f: (order.index(f.kind), -(f.score or 0)))


def _unchecked(gallery: Snapshot, people: list[Person]) -> Iterator[Finding]:
    """With no calibration, nothing shows that a person's later photos are of the same face."""
    detail = "this sample cannot be checked against the person's first: run `facenis calibrate`"
    for person in people:
        with gallery.reading() as reader:
            later = reader.samples(person.id)[1:]
        yield from (Finding("unmatched", person.name, None, s.id, None, detail) for s in later)


def _score_samples(gallery: Snapshot, owner: Person, samples: list[Sample]) -> Iterator[_Scored]:
    pipeline, policy = gallery.pipeline, gallery.policy()
    features = [serialization.unpack_features(sample.features) for sample in samples]
    singles = [pipeline.register([own]) for own in features[: guards.SAMPLES_COMPARED]]
    links, cohorts = np.zeros((len(samples),) * 2, bool), list(map(gallery.cohort, features))

    def scores(index: int, templates: list[Template]) -> Floats:
        return policy.scores(pipeline.compare(features[index], templates), cohorts[index])

    for index in range(len(samples)):
        links[index, : len(singles)] = scores(index, singles) >= _LINKED
    groups = connected_components(links, directed=False)[1]
    for index, sample in enumerate(samples):
        rest = (features[:index] + features[index + 1 :])[: guards.SAMPLES_COMPARED]
        rivals = gallery.shortlist(features[index], *_RIVALS)
        against = scores(index, list(rivals.values())).tolist()
        own_score = float(scores(index, [pipeline.register(rest)])[0]) if rest else -np.inf
        # Of two samples that differ, there is no telling which is the stray: point to the later.
        is_suspect = len(rest) > 1 or index == 1
        yield _Scored(
            owner.name,
            sample.id,
            own_score,
            {p.name: s for p, s in zip(rivals, against, strict=True) if p.id != owner.id},
            len(rest) > 1 and guards.is_clearly_another(gallery, features[index], rest, own_score),
            is_suspect and own_score < policy.threshold(1),
            groups[index],
            sample_info(sample).faults,
        )


def _alike_people(albums: dict[str, list[_Scored]], bar: float) -> Iterator[Finding]:
    """Pairs whose typical sample, and not just one, scores high against the other person."""

    def typical(name: str, other: str) -> float:
        # Someone who is not even on a sample's shortlist is a stranger to it.
        return median_low(sample.scores.get(other, 0) for sample in albums[name])

    suspects = {
        (sample.owner, other)
        for album in albums.values()
        for sample in album
        for other, score in sample.scores.items()
        if score >= bar and other in albums
    }
    for first, second in sorted(
        {tuple(sorted(p, key=name_key)) for p in suspects if typical(*p) >= bar}
    ):
        both = typical(first, second), typical(second, first)
        score = round(sum(both) / 2, 3)
        if score >= bar and min(both) >= bar - 1.5:
            detail = "probably one person under two names; `gallery merge` joins them"
            yield Finding("same_person", first, second, None, score, detail)
        else:
            detail = "alike enough to be confused; more photos of each will help"
            yield Finding("look_alike", first, second, None, score, detail)


def _two_people(album: list[_Scored], name: str) -> Iterator[Finding]:
    """Two sets of samples that each hang together, and have nothing in common."""
    groups = [[s.sample_id for s in album if s.group == group] for group in range(len(album))]
    if len(sets := [group for group in groups if len(group) > 1]) > 1:
        listed = " and ".join(f"({', '.join(map(str, group))})" for group in sets)
        detail = f"the samples {listed} may be of different people"
        yield Finding("two_people", name, None, None, None, detail)


def _sample_findings(
    sample: _Scored, bar: float, same: set[frozenset[str | None]]
) -> Iterator[Finding]:
    name, own = sample.owner, sample.own_score
    best = max(sample.scores, key=sample.scores.__getitem__, default=name)
    score = round(sample.scores.get(best, own), 3)
    # A sample that fits its own person badly needs less to be placed with another.
    fits_other = score >= (bar - 1 if own < 2 else bar) and own < min(score - 1, bar)
    if np.isfinite(own) and fits_other and frozenset((name, best)) not in same:
        detail = f"this sample is more like {best}"
        yield Finding("misfiled", name, best, sample.sample_id, score, detail)
    elif sample.is_stray:
        detail = "this sample is nothing like the person's others"
        yield Finding("misfiled", name, None, sample.sample_id, None, detail)
    elif sample.is_unmatched:
        detail = "this sample matches none of the person's others; check that it is them"
        yield Finding("unmatched", name, None, sample.sample_id, round(own, 3), detail)
    if sample.faults:
        yield Finding("poor_sample", name, None, sample.sample_id, None, ", ".join(sample.faults))
