"""Measures data sets in many settings, for fitting a calibration and for testing one.

Besides its own protocols, each set gives settings that a protocol seldom has: many photos of each
person, and strangers under the very lamp, cover or blur that someone was enrolled under.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from facenis.core.arrays import Array, Floats, Mask
from facenis.evaluation import Protocol, read_protocol
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import face_of
from facenis.faces.face import Face
from facenis.faces.features import Features
from facenis.faces.quality import Quality
from facenis.parallel.threads import ordered_map
from facenis.pipeline.pipeline import Pipeline
from facenis.scoring.comparisons import Comparisons, pair_conditions
from facenis.stages.embed import ResnetEmbedder, SfaceEmbedder
from training.hardships import Hardship, hardships
from training.heads import HeadModel

CHANNELS = ("sface", "resnet", "nis", "paper")

_MOST_PROBES = 1000
_HARDSHIPS, _PEOPLE_IN_A_HARDSHIP = 13, 30
_MANY_PHOTOS = 8


@dataclass(frozen=True, eq=False)
class Trial:
    """Some probes against some people, in all the `CHANNELS`."""

    name: str
    is_made_up: bool
    raw: Floats
    """(probes, people, channels)."""
    same: Mask
    probe_qualities: Floats
    people_qualities: Floats
    photos: Array

    def comparisons(self, channels: Sequence[str]) -> Comparisons:
        faces, people = self.probe_qualities.copy(), self.people_qualities.copy()
        if "sface" not in channels:  # no other channel reports its weakness
            faces[:, Quality._fields.index("weak")] = people[:, Quality._fields.index("weak")] = 0
        raw = self.raw[..., [CHANNELS.index(channel) for channel in channels]]
        return Comparisons(raw, pair_conditions(faces[:, None], people[None], self.photos))


class Bench:
    """Finds and describes each photo once, for every channel."""

    def __init__(self, heads: HeadModel) -> None:
        self._heads, self._paper = heads, Pipeline("paper")
        self._pipeline = Pipeline("fused", embed=[SfaceEmbedder(), ResnetEmbedder()])
        self._faces: dict[str, Face | None] = {}
        self._features: dict[tuple[str, bool], tuple[Features, Features]] = {}

    def trials(
        self, paths: Sequence[Path], simulated: Sequence[Path], seed: int
    ) -> Iterator[Trial]:
        """For the protocols of one data set. The first lends its photos to the extra settings."""
        self._faces, self._features = {}, {}
        protocols = [_thinned(read_protocol(path)) for path in paths]
        for protocol in protocols:
            yield self._measure(protocol)
        albums = _albums(protocols[0].enrolled + protocols[0].probes)
        name = protocols[0].name
        if len(rich := [album for album in albums if len(album) >= _MANY_PHOTOS]) > 5:
            enrolled = tuple(shot for album in rich[::2] for n, shot in enumerate(album) if n % 4)
            probes = tuple(shot for album in rich for shot in album[::4])
            yield self._measure(Protocol(f"{name}, many photos", enrolled, probes))
        for path, protocol in zip(paths[:2], protocols, strict=False):
            # One shading pasted on two faces gives them the same texture, which no lamp does.
            if path not in simulated:
                yield from map(self._measure, _enrolled_as_probed(protocol))
        pairs = [album for album in albums if len(album) > 1]
        for number, hardship in enumerate(hardships(self._heads, _HARDSHIPS, seed)):
            some = list(islice(2 * pairs, 7 * number % len(pairs), None))[
                : min(_PEOPLE_IN_A_HARDSHIP, len(pairs))
            ]
            clean = tuple(album[0] for album in some)
            probes = self._spoilt([a[1 + number % (len(a) - 1)] for a in some], hardship, number)
            for enrolled in (clean, self._spoilt(clean, hardship, number)):
                yield self._measure(
                    Protocol(f"{name}, hardship", enrolled, probes), is_made_up=True
                )

    def _face(self, shot: Shot) -> Face | None:
        if shot.path not in self._faces:
            self._faces[shot.path] = face_of(self._pipeline, shot)
        return self._faces[shot.path]

    def _spoilt(self, shots: Sequence[Shot], hardship: Hardship, number: int) -> tuple[Shot, ...]:
        spoilt = [replace(shot, path=f"{shot.path} {number}") for shot in shots]
        for shot, new in zip(shots, spoilt, strict=True):
            self._faces[new.path] = (face := self._face(shot)) and hardship(face)
        return tuple(spoilt)

    def _described(
        self, shots: Sequence[Shot], to_enrol: bool
    ) -> list[tuple[Shot, Features, Features]]:
        def describe(shot: Shot) -> tuple[Shot, Features, Features] | None:
            if (face := self._face(shot)) is None:
                return None
            if (key := (shot.path, to_enrol)) not in self._features:
                main = self._pipeline.describe(face, to_enrol=to_enrol)
                self._features[key] = main, self._paper.describe(face)
            return shot, *self._features[key]

        return [found for found in ordered_map(describe, shots, None) if found]

    def _measure(self, protocol: Protocol, *, is_made_up: bool = False) -> Trial:
        samples = defaultdict(list)
        for shot, *features in self._described(protocol.enrolled, to_enrol=True):
            samples[shot.person].append(features)
        people = [self._pipeline.register([f[0] for f in own]) for own in samples.values()]
        in_paper = [self._paper.register([f[1] for f in own]) for own in samples.values()]

        def compare(probe: tuple[Shot, Features, Features]) -> Floats:
            main = self._pipeline.compare(probe[1], people)
            return np.hstack([main.raw, self._paper.compare(probe[2], in_paper).raw])

        probes = self._described(protocol.probes, to_enrol=False)
        return Trial(
            protocol.name,
            is_made_up,
            np.array(list(ordered_map(compare, probes, None)), np.float32),
            np.array([[shot.person == person for person in samples] for shot, _, _ in probes]),
            np.array([features.quality for _, features, _ in probes], np.float32),
            np.array([person.quality for person in people], np.float32),
            np.array([person.photos for person in people]),
        )


def _albums(shots: Sequence[Shot]) -> list[list[Shot]]:
    albums = defaultdict(list)
    for shot in shots:
        albums[shot.person].append(shot)
    return list(albums.values())


def _thinned(protocol: Protocol) -> Protocol:
    """In a large protocol, strangers give way, since any probe is a stranger to most people."""
    if len(protocol.probes) <= 2 * _MOST_PROBES:
        return protocol
    members = {shot.person for shot in protocol.enrolled}
    return protocol.of_people(members.__contains__)


def _enrolled_as_probed(protocol: Protocol) -> Iterator[Protocol]:
    """For each group that has only probes, half of its people enrolled from it."""
    for group in sorted({s.group for s in protocol.probes} - {s.group for s in protocol.enrolled}):
        albums = _albums([shot for shot in protocol.probes if shot.group == group])[:120]
        enrolled = tuple(album[0] for album in albums[::2])
        probes = tuple(shot for album in albums for shot in album[:6] if shot not in enrolled)
        if len(enrolled) > 3:
            yield Protocol(f"{protocol.name}, enrolled from {group}", enrolled, probes)
