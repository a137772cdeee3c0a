"""Runs `watch` on clips made from protocols of whole photos, beside `identify` on every frame.

The visits come in a shuffled order. Half are followed by an empty doorway, and in the others the
next person is there in the very next frame.
"""

import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import clips
from benchmarks.common import print_table, protocols_from_arguments
from facenis import Gallery
from facenis.evaluation import Protocol
from facenis.video.sources import Source

_FRAMES_IN_A_VISIT, _EMPTY_FRAMES, _FRAME_SAMPLED = 24, 36, 4


def plan(protocol: Protocol, photos_in_a_visit: int) -> list[tuple[str, list[str], int]]:
    """Each visit's person, its photos, and the empty frames that follow it."""
    rng, albums = random.Random(0), defaultdict(list)
    for shot in protocol.probes:
        albums[shot.person].append(shot.path)
    visits = []
    for person, paths in albums.items():
        rng.shuffle(paths)
        starts = range(0, len(paths) - photos_in_a_visit + 1, photos_in_a_visit)
        visits += [(person, paths[start : start + photos_in_a_visit]) for start in starts]
    rng.shuffle(visits)
    following = [person for person, _ in visits[1:]] + [None]
    return [
        (person, paths, _EMPTY_FRAMES * (person == after or rng.random() < 0.5))
        for (person, paths), after in zip(visits, following, strict=True)
    ]


def film(visits: list[tuple[str, list[str], int]], path: Path) -> list[int | None]:
    """Returns each frame's visit."""
    parts, owners = [], []
    for number, (_, paths, empty) in enumerate(visits):
        parts += [clips.visit(paths, _FRAMES_IN_A_VISIT // len(paths), number), clips.nobody(empty)]
        owners += [number] * _FRAMES_IN_A_VISIT + [None] * empty
    clips.write(path, *parts)
    return owners


def measure(gallery: Gallery, clip: Path, visits: list[tuple], owners: list[int | None]) -> list:
    people = [person for person, *_ in visits]
    apart = [v for v in range(len(visits)) if visits[v][2] and (v == 0 or visits[v - 1][2])]
    crowded = [v for v in range(len(visits)) if v not in apart]
    events, start = defaultdict(list), time.perf_counter()
    for event in gallery.watch(clip):
        events[owners[round(event.time * clips.RATE)]].append(event.person)
    rate = len(owners) / (time.perf_counter() - start)

    members = {person.name for person in gallery.people()}
    known = [number for number, person in enumerate(people) if person in members]
    strangers = [number for number, person in enumerate(people) if person not in members]
    sampled = [n for n, owner in enumerate(owners) if owner in known][::_FRAME_SAMPLED]
    wanted = set(sampled)
    frames = (frame.pixels for n, frame in enumerate(Source(clip).frames()) if n in wanted)
    singles = zip(sampled, gallery.identify_many(frames, face="center"), strict=True)
    return [
        *(f"{sum(len(events[v]) == 1 for v in some)} of {len(some)}" for some in (apart, crowded)),
        f"{100 * sum(people[v] in events[v] for v in known) / len(known):.1f}",
        f"{100 * sum(r[0].person == people[owners[n]] for n, r in singles) / len(sampled):.1f}",
        sum(bool(set(events[v]) - {people[v], None}) for v in known),
        f"{sum(any(events[v]) for v in strangers)} of {len(strangers)}",
        f"{rate:.0f}",
    ]


def rows(protocol: Protocol, folder: Path):
    for photos_in_a_visit in (1, 3):
        visits, clip = plan(protocol, photos_in_a_visit), folder / "clip.avi"
        owners = film(visits, clip)
        for pipeline in ("nis", "fused"):
            path = folder / f"{protocol.name}.{pipeline}"
            with Gallery(path, create=True, pipeline=pipeline) as gallery:
                for shot in protocol.enrolled:
                    gallery.enroll(shot.person, shot.path, face="center")
                figures = measure(gallery, clip, visits, owners)
            yield [Path(protocol.name).stem, photos_in_a_visit, pipeline, *figures]


def main() -> None:
    heads = "protocol,photos in a visit,pipeline,one event: apart,one event: back to back"
    heads += ",visits named %,frames named %,misnamed,strangers named,frames a second"
    with tempfile.TemporaryDirectory() as folder:
        protocols = protocols_from_arguments(__doc__)
        print_table(heads.split(","), (r for p in protocols for r in rows(p, Path(folder))))


if __name__ == "__main__":
    main()
