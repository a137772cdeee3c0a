"""Fit each preset's calibration to the people of some protocols. Only numbers are kept.

Needs the deep model installed. `benchmarks.accuracy` cross-validates the same fit by person.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Array
from facenis.evaluation import Protocol, read_protocol
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import Outcome, face_of, register_all
from facenis.faces.face import Face, shrunk
from facenis.faces.features import Features
from facenis.parallel.threads import ordered_map
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.recipe import PRESETS
from facenis.scoring.calibration import Calibration
from facenis.scoring.comparisons import Comparisons
from facenis.scoring.fitting import Trials, fit_calibration
from training.photos import MOST_PHOTOS_OF_A_TRAINING_PERSON

_SMALL_EYE_SPAN = 26
_FEWEST_PAIRS = 200


def unseen_protocol(path: Path) -> Protocol:
    """A protocol less the people whom the networks may have been trained on."""
    protocol = read_protocol(path)
    photos = Counter(shot.person for shot in protocol.enrolled + protocol.probes)
    members = {shot.person for shot in protocol.enrolled}
    return protocol.of_people(
        lambda p: p in members or photos[p] > MOST_PHOTOS_OF_A_TRAINING_PERSON
    )


class Describer:
    """Describes each photo once for a pipeline, and finds its face once for all of them."""

    def __init__(self, pipeline: Pipeline, faces: dict[str, Face | None], *, small: bool = False):
        self.pipeline, self._faces, self._small = pipeline, faces, small
        self._features: dict[tuple[str, bool], Features] = {}

    def __call__(
        self, shots: Sequence[Shot], *, to_enrol: bool = False
    ) -> list[Features | Outcome]:
        return list(ordered_map(lambda shot: self._describe(shot, to_enrol), shots, None))

    def _describe(self, shot: Shot, to_enrol: bool) -> Features | Outcome:
        if shot.path not in self._faces:
            self._faces[shot.path] = face_of(self.pipeline, shot)
        if (face := self._faces[shot.path]) is None:
            return Outcome(shot, False, "no_face")
        if (key := (shot.path, to_enrol)) not in self._features:
            if self._small:
                crop, placement = shrunk(face.crop, face.placement, _SMALL_EYE_SPAN / face.eye_span)
                face = replace(face, crop=crop, placement=placement)
            self._features[key] = self.pipeline.describe(face, to_enrol=to_enrol)
        return self._features[key]


@dataclass(frozen=True, eq=False)
class Setting:
    """Measured pairs, with the person of each pair's probe and of its template."""

    measurements: Comparisons
    probes: Array
    templates: Array

    def trials(self, keep: Callable[[str], bool]) -> Trials:
        kept = [person for person in np.union1d(self.probes, self.templates) if keep(person)]
        rows = np.isin(self.probes, kept) & np.isin(self.templates, kept)
        return Trials(self.measurements[rows], (self.probes == self.templates)[rows])


def measure_setting(protocol: Protocol, describer: Describer, *, every: int = 1) -> Setting:
    """Strangers with a photo like the enrolled ones are enrolled too, which gives more pairs."""
    members, groups = {s.person for s in protocol.enrolled}, {s.group for s in protocol.enrolled}
    firsts = {
        shot.person: shot
        for shot in reversed(protocol.probes)
        if shot.person not in members and shot.group in groups
    }
    enrolled = [*protocol.enrolled, *firsts.values()]
    probes = [shot for shot in protocol.probes if firsts.get(shot.person) is not shot][::every]
    templates = register_all(describer.pipeline, enrolled, describer(enrolled, to_enrol=True))[0]
    found = [
        (s, f) for s, f in zip(probes, describer(probes), strict=True) if isinstance(f, Features)
    ]
    measured = ordered_map(
        lambda pair: describer.pipeline.measure(pair[1], list(templates.values())), found, None
    )
    return Setting(
        Comparisons.joined(list(measured)),
        np.repeat([shot.person for shot, _ in found], len(templates)),
        np.tile(list(templates), len(found)),
    )


def measure_settings(
    protocols: Sequence[Protocol], describer: Describer, faces: dict[str, Face | None]
) -> list[Setting]:
    """Each protocol as it is, and a quarter of it again with very small faces."""
    small = Describer(describer.pipeline, faces, small=True)
    return [measure_setting(protocol, describer) for protocol in protocols] + [
        measure_setting(protocol, small, every=4) for protocol in protocols
    ]


def fit(
    settings: Iterable[Setting], pipeline: Pipeline, keep: Callable[[str], bool] = lambda _: True
) -> Calibration:
    trials = [setting.trials(keep) for setting in settings]
    usable = [t for t in trials if len(t.same) >= _FEWEST_PAIRS]
    is_literal = pipeline.name == "paper"  # where the nearest eigenspace must win
    return fit_calibration(usable, has_embedder=bool(pipeline.embedder), keep_order=is_literal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocols", type=Path, nargs="+", help="protocol CSV files")
    protocols = [unseen_protocol(path) for path in parser.parse_args().protocols]
    cv2.setNumThreads(1)
    faces: dict[str, Face | None] = {}
    entries = {}
    for name in PRESETS:
        pipeline = Pipeline(name)
        settings = measure_settings(protocols, Describer(pipeline, faces), faces)
        entries[name] = {"key": pipeline.calibration_key} | fit(settings, pipeline).to_dict()
    bundled.CALIBRATIONS.write_text(json.dumps(entries, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
