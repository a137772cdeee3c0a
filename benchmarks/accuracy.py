"""The accuracy table, with every score calibrated out of fold. Needs the deep model installed.

People are dealt into folds, and each probe is scored by a calibration that was fitted without any
photo of anyone in its fold.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import cv2

from benchmarks.common import design_half, percent, print_table, protocol_paths
from facenis.evaluation import Evaluation, Protocol, Rate, summarize
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import Outcome, judge, register_all
from facenis.faces.face import Face
from facenis.io.photos import load_photo
from facenis.parallel.threads import ordered_map
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.recipe import PRESETS
from facenis.scoring.decision import Policy
from training.calibration import Describer, Setting, fit, measure_settings, unseen_protocol

_FOLDS = 4
_COLUMNS = ["found", "rank_1", "named_rightly", "named_wrongly"]


def fold_of(person: str) -> int:
    return zlib.crc32(person.encode()) % _FOLDS


def out_of_fold_policies(settings: list[Setting], pipeline: Pipeline) -> list[Policy]:
    return [
        Policy(fit(settings, pipeline, lambda person, fold=fold: fold_of(person) != fold))
        for fold in range(_FOLDS)
    ]


def run(protocol: Protocol, describer: Describer, policies: list[Policy]) -> Evaluation:
    # The folds' policies differ only in their scores, so any of them can judge.
    pipeline, policy = describer.pipeline, policies[0]
    enrolled = describer(protocol.enrolled, to_enrol=True)
    templates, failures = register_all(pipeline, protocol.enrolled, enrolled)
    people, members = list(templates), {shot.person for shot in protocol.enrolled}

    def search(probe: tuple) -> Outcome:
        shot, features = probe
        if isinstance(features, Outcome):
            return replace(features, is_stranger=shot.person not in members)
        measured = pipeline.measure(features, list(templates.values()))
        scores = policies[fold_of(shot.person)].scores(measured)
        return judge(shot, shot.person not in members, people, scores, features, policy)

    probes = zip(protocol.probes, describer(protocol.probes), strict=True)
    return Evaluation(
        protocol, pipeline, policy, people, list(ordered_map(search, probes, None)), failures
    )


def in_another_framing(protocol: Protocol, pipeline: Pipeline) -> tuple[Protocol, dict]:
    """Cropped faces cut lower and tighter, and shrunk to 32×32."""

    def small(shot: Shot) -> Face:
        pixels = load_photo(shot.path).pixels
        height, width = pixels.shape[:2]
        cut = pixels[round(0.1 * height) : round(0.96 * height), width // 40 : -width // 40]
        return pipeline.realign(
            Face.from_cropped(cv2.resize(cut, (32, 32), interpolation=cv2.INTER_AREA))
        )

    faces = {shot.path: small(shot) for shot in protocol.enrolled + protocol.probes}
    return replace(protocol, name=f"{protocol.name} at 32×32"), faces


def in_the_same_light(protocol: Protocol, designers: set[str]) -> Protocol:
    """Half of the people enrolled under several lights, and strangers under those very ones."""
    seen: Counter = Counter()
    enrolled, probes = [], []
    for shot in protocol.probes:
        seen[shot.person, shot.group] += 1
        is_chosen = seen[shot.person, shot.group] <= 2
        if shot.person in designers:
            (enrolled if is_chosen else probes).append(shot)
        elif is_chosen:
            probes.append(shot)
    return Protocol(f"{protocol.name} in the same light", tuple(enrolled), tuple(probes))


def as_strangers(evaluation: Evaluation, describer: Describer) -> Evaluation:
    """Each probe again with its own person out of the gallery, which makes everyone a stranger."""
    outcomes, people = [], evaluation.people
    for outcome, features in zip(
        evaluation.outcomes, describer(evaluation.protocol.probes), strict=True
    ):
        if outcome.scores is not None:
            others = [index for index, person in enumerate(people) if person != outcome.shot.person]
            rest = [people[index] for index in others], outcome.scores[others]
            outcome = judge(outcome.shot, True, *rest, features, evaluation.policy)
        outcomes.append(replace(outcome, is_stranger=True))
    return replace(evaluation, outcomes=outcomes)


def rows_of(evaluation: Evaluation, describer: Describer, designers: set[str]) -> Iterator[list]:
    def with_count(rate: Rate | None) -> str:
        return f"{rate}, {rate.count} of {rate.total}" if rate else ""

    other_half = [o for o in evaluation.outcomes if o.shot.person not in designers]
    halves = {s.group: s.rates for s in summarize(replace(evaluation, outcomes=other_half))}
    left_out = summarize(as_strangers(evaluation, describer))
    for summary, outsiders in zip(summarize(evaluation), left_out, strict=True):
        half = halves[summary.group]
        yield [
            evaluation.protocol.name.replace(".csv", ""),
            summary.group,
            summary.pipeline,
            *(percent(summary.rates[column]) for column in _COLUMNS),
            f"{percent(half['rank_1'])} / {percent(half['named_rightly'])}",
            with_count(summary.rates["strangers_named"]),
            with_count(outsiders.rates["strangers_named"]),
        ]


def main() -> None:
    paths = protocol_paths(__doc__)
    protocols = [unseen_protocol(path) for path in paths]
    cv2.setNumThreads(1)
    faces: dict = {}
    rows = []
    for name in PRESETS:
        pipeline = Pipeline(name)
        describer = Describer(pipeline, faces)
        policies = out_of_fold_policies(measure_settings(protocols, describer, faces), pipeline)
        for path, protocol in zip(paths, protocols, strict=True):
            rows += rows_of(run(protocol, describer, policies), describer, design_half(path))
            one_each = len({s.person for s in protocol.enrolled}) == len(protocol.enrolled)
            is_closed = {s.person for s in protocol.probes} <= {s.person for s in protocol.enrolled}
            if (
                name != "paper"
                and one_each
                and is_closed
                and all(s.cropped for s in protocol.probes)
            ):
                same_light = in_the_same_light(protocol, design_half(path))
                rows += rows_of(run(same_light, describer, policies), describer, set())
                if name == "nis":
                    small, small_faces = in_another_framing(protocol, pipeline)
                    shrunk = Describer(pipeline, small_faces)
                    rows += rows_of(run(small, shrunk, policies), shrunk, design_half(path))
    heads = ["protocol", "group", "pipeline", "found", "rank-1", "named rightly", "named wrongly"]
    print_table(
        [*heads, "other half", "strangers named", "everyone as a stranger"],
        sorted(rows, key=lambda row: row[:2]),
    )


if __name__ == "__main__":
    main()
