"""Searches a gallery with its own samples, to find mistakes in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from facenis import guards, packing
from facenis.admin.profile import sample_info
from facenis.arrays import Floats
from facenis.engine import Engine, Snapshot
from facenis.errors import GalleryError
from facenis.gallery.records import Sample
from facenis.workers import Progress, ordered_map, reporting

_LINKED = 2.5


@dataclass(frozen=True)
class Finding:
    kind: Literal["same_person", "two_people", "misfiled", "look_alike", "poor_sample"]
    person: str
    other: str | None
    sample: int | None
    score: float | None
    detail: str


@dataclass(frozen=True, eq=False)
class _Scored:
    """One sample against everyone. Its own person's score leaves the sample out, or is -inf."""

    owner: int
    sample_id: int | None
    scores: Floats
    is_stray: bool
    group: int
    """Samples of one person that are linked by a likeness share this."""
    faults: tuple[str, ...]


def audit(engine: Engine, *, workers: int | None, progress: Progress | None) -> list[Finding]:
    gallery = engine.snapshot()
    if gallery.policy().calibration is None:
        raise GalleryError("an audit needs a calibration: run `facenis calibrate`")
    people = list(gallery.people)

    def score(owner: int) -> list[_Scored]:
        with engine.store.reading() as reader:
            samples = reader.samples(people[owner].id)
        return list(_score_samples(gallery, owner, samples))

    albums = list(reporting(ordered_map(score, range(len(people)), workers), len(people), progress))
    if not people:
        return []
    # A little under the search threshold: a finding costs a glance, but a false match opens a door.
    bar = gallery.policy().threshold(len(people)) - 0.3
    names = [person.name for person in people]
    pairs = list(_alike_people(albums, names, bar))
    same = {frozenset((f.person, f.other)) for f in pairs if f.kind == "same_person"}
    samples = [f for album in albums for s in album for f in _sample_findings(s, names, bar, same)]
    explained = {frozenset((f.person, f.other)) for f in samples}
    pairs = [f for f in pairs if frozenset((f.person, f.other)) not in explained]
    order = ["same_person", "two_people", "misfiled", "look_alike", "poor_sample"]
    mixed = [f for album, name in zip(albums, names, strict=True) for f in _two_people(album, name)]
    return sorted(pairs + mixed + samples, key=lambda f: (order.index(f.kind), -(f.score or 0)))


def _score_samples(gallery: Snapshot, owner: int, samples: list[Sample]) -> Iterator[_Scored]:
    pipeline, policy = gallery.pipeline, gallery.policy()
    templates = list(gallery.people.values())
    features = [packing.unpack_features(sample.features) for sample in samples]
    singles = [pipeline.register([own]) for own in features[: guards.SAMPLES_COMPARED]]
    links = np.zeros((len(samples),) * 2, bool)
    for index, own in enumerate(features):
        links[index, : len(singles)] = policy.scores(pipeline.measure(own, singles)) >= _LINKED
    groups = connected_components(links, directed=False)[1]
    for index, sample in enumerate(samples):
        rest = (features[:index] + features[index + 1 :])[: guards.SAMPLES_COMPARED]
        scores = policy.scores(pipeline.measure(features[index], templates))
        scores[owner] = guards.score_against(gallery, features[index], rest)
        # With one other sample there is no telling which of the two is the stray.
        is_stray = len(rest) > 1 and guards.is_clearly_another(
            gallery, features[index], rest, scores[owner]
        )
        yield _Scored(owner, sample.id, scores, is_stray, groups[index], sample_info(sample).faults)


def _alike_people(albums: list[list[_Scored]], names: list[str], bar: float) -> Iterator[Finding]:
    """Pairs whose typical sample, and not just one, scores high against the other person."""
    typical = np.array(
        [np.quantile([s.scores for s in a], 0.5, axis=0, method="lower") for a in albums]
    )
    for first, second in np.argwhere(np.triu(np.maximum(typical, typical.T) >= bar, 1)):
        both = typical[first, second], typical[second, first]
        score, pair = round(float(np.mean(both)), 3), (names[first], names[second])
        if score >= bar and min(both) >= bar - 1.5:
            detail = "probably one person under two names; `gallery merge` joins them"
            yield Finding("same_person", *pair, None, score, detail)
        else:
            detail = "alike enough to be confused; more photos of each will help"
            yield Finding("look_alike", *pair, None, score, detail)


def _two_people(album: list[_Scored], name: str) -> Iterator[Finding]:
    """Two sets of samples that each hang together, and have nothing in common."""
    groups = [[s.sample_id for s in album if s.group == group] for group in range(len(album))]
    if len(sets := [group for group in groups if len(group) > 1]) > 1:
        listed = " and ".join(f"({', '.join(map(str, group))})" for group in sets)
        detail = f"the samples {listed} may be of different people"
        yield Finding("two_people", name, None, None, None, detail)


def _sample_findings(
    sample: _Scored, names: list[str], bar: float, same: set[frozenset[str | None]]
) -> Iterator[Finding]:
    name, best = names[sample.owner], int(sample.scores.argmax())
    own, score = sample.scores[sample.owner], round(float(sample.scores[best]), 3)
    # A sample that fits its own person badly needs less to be placed with another.
    fits_other = score >= (bar - 1 if own < 2 else bar) and own < min(score - 1, bar)
    if np.isfinite(own) and fits_other and frozenset((name, names[best])) not in same:
        detail = f"this sample is more like {names[best]}"
        yield Finding("misfiled", name, names[best], sample.sample_id, score, detail)
    elif sample.is_stray:
        detail = "this sample is nothing like the person's others"
        yield Finding("misfiled", name, None, sample.sample_id, None, detail)
    if sample.faults:
        yield Finding("poor_sample", name, None, sample.sample_id, None, ", ".join(sample.faults))
