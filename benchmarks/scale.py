"""A gallery of 100,000 made-up people beside one of 100: its speed, and what the shortlist loses.

The crowd is mixed from the training people and from each protocol's design half. The other half is
enrolled among them, a protocol at a time, and scored. The last two, of whole photos, are also
timed. Each large gallery takes 3 GB, in the folder that SCALE_GALLERIES names if it is to be kept.
SCALE_PEOPLE sets another size, and SCALE_PIPELINES other presets.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks import crowds
from benchmarks.common import (
    FACENIS,
    design_half,
    people_and_protocols,
    print_table,
    resized,
    seconds,
)
from facenis import Gallery, Pipeline
from facenis.engine.snapshot import Snapshot
from facenis.evaluation import Protocol, read_protocol
from facenis.evaluation.protocol import Shot
from facenis.evaluation.run import describe
from facenis.faces.features import Features
from facenis.parallel.threads import ordered_map, without_inner_threads
from facenis.pipeline.query import Query
from training.photos import training_paths

_SMALL, _LARGE = 100, int(os.environ.get("SCALE_PEOPLE", 100_000))


def found(pipeline: Pipeline, shots, **options) -> list[tuple[Shot, Features]]:
    described = ordered_map(partial(describe, pipeline, **options), shots, None)
    pairs = zip(shots, described, strict=True)
    return [(shot, features) for shot, features in pairs if isinstance(features, Features)]


def donors(pipeline: Pipeline, people: Path, protocols: list[Protocol], scored: set[str]):
    """Pools, of which the training people's is every other one."""
    common = [f for _, f in found(pipeline, [Shot(str(p), "") for p in training_paths(people)])]
    for protocol in protocols:
        enrolled, probes = (
            [s for s in part if s.person not in scored]
            for part in (protocol.enrolled, protocol.probes)
        )
        clear = [
            f for _, f in found(pipeline, probes[:: len(probes) // 100 + 1]) if f.quality.is_clear
        ]
        yield common
        yield [f for _, f in found(pipeline, enrolled)] + clear


@contextmanager
def among_them(gallery: Gallery, shots: list[Shot]) -> Iterator[set[str]]:
    albums = defaultdict(list)
    for shot, features in found(gallery.pipeline, shots, to_enrol=True):
        albums[shot.person].append(features)
    crowds.store(gallery, albums)
    try:
        yield set(albums)
    finally:
        with gallery._store.writing() as writer:
            for name in albums:
                writer.remove_person(writer.person(name).id)


def unbeaten(gallery: Snapshot, claims: list[tuple[Features, float]]) -> list[float]:
    """The exhaustive search: the scores that no made-up person reaches with that face."""
    with gallery.reading() as reader:
        crowd = [person.id for person in reader.people() if person.name.startswith("mixed ")]
    for start in range(0, len(crowd), 500):
        if claims:
            some = list(gallery.templates_of(crowd[start : start + 500]).values())
            score = partial(gallery.scores, templates=some, policy=gallery.policy())
            scores = list(ordered_map(score, [face for face, _ in claims], None))
            claims = [c for c, theirs in zip(claims, scores, strict=True) if c[1] > theirs.max()]
    return [score for _, score in claims]


def losses(opened: Gallery, probes: list[tuple[Shot, Features]]) -> list:
    """Each miss is put to the exhaustive search."""
    gallery = opened._session.engine.snapshot()
    policy, hits, named, claims = gallery.policy(), 0, 0, []
    decisions = list(ordered_map(lambda probe: gallery.search(probe[1], policy), probes, None))
    for (shot, face), decision in zip(probes, decisions, strict=True):
        best = decision.candidates[0]
        if best.person == shot.person:
            hits, named = hits + 1, named + bool(decision.person)
        else:
            own = gallery.scores(face, gallery.templates_named(shot.person), policy)
            claims += [(face, own[0])] * bool(own[0] > best.score)
    lost = unbeaten(gallery, claims)
    lowest = min(decision.threshold for decision in decisions)
    return [
        len(probes),
        hits,
        len(lost),
        named,
        sum(score >= lowest for score in lost),
    ]


def strangers_named(opened: Gallery, probes: list[tuple[Shot, Features]]) -> int:
    """Before their people are enrolled. LFW's own strangers will not do: the crowd is of them."""
    gallery = opened._session.engine.snapshot()
    decisions = ordered_map(lambda probe: gallery.search(probe[1], gallery.policy()), probes, None)
    return sum(bool(decision.person) for decision in decisions)


def timings(gallery: Gallery, shots: list[Shot], members: set[str], folder: Path) -> list[str]:
    """Each photo is searched once, so only what a real run would have cached is."""
    photos = resized([shot.path for shot in shots], folder, (640, 480), len(shots))
    calls, searches = defaultdict(list), defaultdict(list)
    gallery.warm_up()
    snapshot = gallery._session.engine.snapshot()
    with without_inner_threads():
        for number, shot in enumerate(shots):
            photo = photos / f"{number}.jpg"
            faces = Query(face="center").described(snapshot.pipeline, photo)
            start = time.perf_counter()
            if number % 2:
                gallery.identify(photo, face="center")
                calls[shot.person in members].append(time.perf_counter() - start)
            elif faces:
                snapshot.search(faces[0][1], snapshot.policy())
                searches[shot.person in members].append(time.perf_counter() - start)
    medians = [statistics.median(t[known]) for t in (calls, searches) for known in (True, False)]
    command = [FACENIS, "identify", photos / "0.jpg", "--gallery", gallery.path]
    peak = subprocess.run(["time", "--format=%M", *command], capture_output=True, check=True)
    megabytes = int(peak.stderr.split()[-1]) / 1000
    return [
        *(f"{1000 * t:.1f}" for t in medians),
        f"{seconds(command, runs=5):.2f}",
        f"{megabytes:.0f}",
    ]


def erasing(gallery: Path, face: Features) -> list[str]:
    """Seconds for the whole process."""

    def add(name: str) -> None:
        with Gallery(gallery) as opened:
            if not opened.people(name):
                crowds.store(opened, {name: [face]})

    def run(*command: str) -> list:
        return [FACENIS, "gallery", *command, "--gallery", gallery]

    add("before")
    renamed = seconds(run("rename", "before", "after"), runs=1)
    removed = seconds(run("remove", "after", "--yes"), before=partial(add, "after"))
    return [f"{renamed:.2f}", f"{removed:.2f}"]


def main() -> None:
    people, paths = people_and_protocols(__doc__)
    protocols, loss_rows, time_rows, erase_rows = list(map(read_protocol, paths)), [], [], []
    scored = {shot.person for protocol in protocols for shot in protocol.enrolled + protocol.probes}
    scored -= {person for path in paths for person in design_half(path)}
    halves = [(Path(p.name).stem, p.of_people(scored.__contains__)) for p in protocols]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("SCALE_GALLERIES", scratch))
        for name in os.environ.get("SCALE_PIPELINES", "fused nis").split():
            pipeline = Pipeline(name)
            crowd = crowds.mixed(list(donors(pipeline, people, protocols, scored)))
            galleries = {size: folder / f"{name} {size}" for size in (_SMALL, _LARGE)}
            for size, path in galleries.items():
                crowds.fill(path, name, crowd, size)
            for (protocol, half), (size, path) in product(halves[-2:], galleries.items()):
                with Gallery(path) as gallery, among_them(gallery, half.enrolled) as members:
                    photos = Path(scratch, f"{name} {size} {protocol}")
                    times = timings(gallery, half.probes, members, photos)
                    time_rows.append([name, protocol, size, *times])
            erase_rows += [[name, n, *erasing(path, next(crowd))] for n, path in galleries.items()]
            for protocol, half in halves:
                members = {shot.person for shot in half.enrolled}
                probes = found(pipeline, [s for s in half.probes if s.person in members])
                with Gallery(galleries[_LARGE]) as gallery:
                    wrongly = strangers_named(gallery, probes)
                    with among_them(gallery, half.enrolled):
                        loss_rows.append([name, protocol, *losses(gallery, probes), wrongly])
    heads = "pipeline,photos,people,`identify` ms: enrolled,stranger,search alone: enrolled"
    heads += ",stranger"
    print_table([*heads.split(","), "one photo, whole process, s", "MB"], time_rows)
    print_table(["pipeline", "people", "`rename`, s", "`remove`, s"], erase_rows)
    heads = "pipeline,protocol,probes,rank-1 hits,hits lost,named,names lost,named as strangers"
    print_table(heads.split(","), loss_rows)


if __name__ == "__main__":
    main()
