"""Measures `watch` on real footage. docs/door.md has the figures.

crowd   a video with labelled boxes, and a protocol whose `enroll` rows are enrolled
albums  a folder for each person, of clips in which they are alone; each names them in the others
vetoes  any videos of real people: how many visits the checks of --pipeline turn away
speed   processor time, beside OpenCV's YuNet and SFace on every frame
"""

import argparse
import csv
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import print_table
from facenis import Gallery
from facenis.core.boxes import Box
from facenis.evaluation import read_protocol
from facenis.faces.geometry import ARCFACE_KEYPOINTS, similarity
from facenis.models import install
from facenis.models.network import Network
from facenis.parallel.threads import without_inner_threads
from facenis.video.portraits import take_portraits
from facenis.video.sources import Source

_LEAST_IOU = 0.25  # loose, since labellers and detectors frame a face differently
_NEAR = 6  # frames
_LOOKS = ("colour", "dark", "grey")
_SIDES = ("left", "top", "right", "bottom")


@contextmanager
def enrolled(pipeline: str, protocol: Path | None = None) -> Iterator[Gallery]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(Path(folder, "people.db"), create=True, pipeline=pipeline) as gallery,
    ):
        for shot in read_protocol(protocol).enrolled if protocol else []:
            gallery.enroll(shot.person, shot.path, face="center")
        yield gallery


def frames_of(video: Path) -> Iterator[tuple[float, np.ndarray]]:
    return ((frame.time, frame.pixels) for frame in Source(video).frames())


def altered(video: Path, look: str, skipped: int = 0):
    """The video as it is, in grey, or three stops darker with a sensor's noise."""
    rng = np.random.default_rng(0)
    for number, (moment, pixels) in enumerate(frames_of(video)):
        if look == "grey":
            pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        elif look == "dark":
            noise = 2 * rng.standard_normal(pixels.shape, np.float32)
            pixels = (pixels * np.float32(8 ** (-1 / 2.2)) + noise).clip(0, 255).astype(np.uint8)
        if number >= skipped:
            yield moment, pixels


def owner(labels: dict[int, dict[str, Box]], frame: int, box: Box) -> str | None:
    """Whose box this is. Labels leave out a face that is half hidden, so near frames count too."""
    for near in sorted(range(frame - _NEAR, frame + _NEAR + 1), key=lambda n: abs(n - frame)):
        overlaps = [(label.iou(box), person) for person, label in labels[near].items()]
        if overlaps and max(overlaps)[0] >= _LEAST_IOU:
            return max(overlaps)[1]
    return None


def crowd(arguments: argparse.Namespace) -> None:
    """A row for each start, since the first frame decides which others are searched."""
    labels = defaultdict(dict)
    with arguments.boxes.open(newline="") as file:
        for row in csv.DictReader(file):
            labels[int(row["frame"])][row["person"]] = Box(*(int(row[side]) for side in _SIDES))
    people = sorted({person for boxes in labels.values() for person in boxes})
    members = {shot.person for shot in read_protocol(arguments.protocol).enrolled}
    rate = Source(arguments.video).rate

    def row(gallery: Gallery, skipped: int) -> list[object]:
        lines = defaultdict(list)
        for visit in gallery.watch(altered(arguments.video, arguments.look, skipped)):
            lines[owner(labels, round(visit.time * rate), visit.box)].append(visit)
        unlabelled = Counter(visit.person or visit.status for visit in lines[None])
        return [
            skipped,
            f"{sum(len(lines[p]) == 1 for p in people)} of {len(people)}",
            ", ".join(f"{p}: {len(lines[p])}" for p in people if len(lines[p]) != 1),
            f"{sum(any(v.person == p for v in lines[p]) for p in members)} of {len(members)}",
            sum(visit.person not in (p, None) for p in people for visit in lines[p]),
            ", ".join(f"{count} {what}" for what, count in unlabelled.items()),
        ]

    heads = "first frame,one line,other counts,enrolled named,wrong names,lines on no labelled face"
    with enrolled(arguments.pipeline, arguments.protocol) as gallery:
        print_table(heads.split(","), (row(gallery, n) for n in range(arguments.starts)))


def albums(arguments: argparse.Namespace) -> None:
    """Round n enrols everyone from their nth clip, and watches all their other clips."""
    folders = sorted(path for path in arguments.folder.iterdir() if path.is_dir())
    clips = {folder.name: sorted(folder.iterdir()) for folder in folders}

    def row(turn: int) -> list[object]:
        chosen = {person: own[turn % len(own)] for person, own in clips.items()}
        with enrolled(arguments.pipeline) as gallery:
            for person, clip in chosen.items():
                gallery.enroll(person, take_portraits(clip, face="largest"))
            seen = {
                (person, clip): list(gallery.watch(altered(clip, arguments.look)))
                for person, own in clips.items()
                for clip in own
                if clip != chosen[person]
            }
        names = {key: [visit.person for visit in visits] for key, visits in seen.items()}
        return [
            turn + 1,
            len(names),
            sum(person in given for (person, _), given in names.items()),
            sum(given == [person] for (person, _), given in names.items()),
            sum(name not in (p, None) for (p, _), given in names.items() for name in given),
            "; ".join(
                f"{clip.name}: {visit.reason}"
                for (_, clip), visits in seen.items()
                for visit in visits
                if not visit.person
            ),
        ]

    heads = "round,clips,named,and no other line,wrong names,other lines"
    print_table(heads.split(","), map(row, range(arguments.rounds)))


def vetoes(arguments: argparse.Namespace) -> None:
    """Only a match is checked, so each visitor is enrolled from the best frame of their visit."""

    def named(gallery: Gallery, video: Path, look: str) -> tuple[set[str], list[str]]:
        visits = list(gallery.watch(altered(video, look)))
        return {v.person for v in visits if v.person}, [v.reason for v in visits if v.reason]

    totals = defaultdict(Counter)
    for video in arguments.videos:
        with enrolled("fused") as plain, enrolled(arguments.pipeline) as checked:
            visits = [visit for visit in plain.watch(video) if visit.status == "unknown"]
            for moment, pixels in frames_of(video):
                for visit in (visit for visit in visits if visit.time == round(moment, 3)):
                    around = Box.around(*visit.box.centre, 2 * visit.box.width)
                    crop = pixels[around.slices_within(Box(0, 0, 0, 0))]
                    for gallery in (plain, checked):
                        gallery.enroll(visit.id, crop, face="center")
            for look in _LOOKS:
                (before, _), (after, reasons) = (named(g, video, look) for g in (plain, checked))
                totals[look].update(named=len(before), away=len(before - after))
                totals[look].update(unjudged=sum("cannot be judged" in text for text in reasons))
                if before - after and look != "grey":
                    print(f"{video.name}, {look}: {len(before - after)} turned away")
    heads = ["picture", "named without the check", "turned away", "lines that cannot judge"]
    print_table(heads, ([k, c["named"], c["away"], c["unjudged"]] for k, c in totals.items()))


def every_frame(video: Path, detector: cv2.FaceDetectorYN, embedder: Network) -> None:
    """As OpenCV's own example does, with its usual threshold."""
    for _, pixels in frames_of(video):
        detector.setInputSize(pixels.shape[1::-1])
        _, faces = detector.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        for face in [] if faces is None else faces:
            placement = similarity(face[4:14].reshape(5, 2), ARCFACE_KEYPOINTS)
            embedder(cv2.warpAffine(pixels, placement, (112, 112)).transpose(2, 0, 1)[None])


def speed(arguments: argparse.Namespace) -> None:
    """Both decode the video, on one thread. The least of three runs is taken, turn about."""
    graph = np.frombuffer(install.YUNET.read_graph(), np.uint8)
    detector = cv2.FaceDetectorYN.create("onnx", graph, np.empty(0, np.uint8), (320, 320), 0.6)
    embedder = Network(install.SFACE.read_graph, input_name="data")

    def timed(work) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    def row(gallery: Gallery, video: Path) -> list[object]:
        frames, rate = sum(1 for _ in frames_of(video)), Source(video).rate
        works = (
            lambda: sum(1 for _ in frames_of(video)),
            lambda: every_frame(video, detector, embedder),
            lambda: list(gallery.watch(video, workers=1)),
        )
        decoding, theirs, ours = np.min([list(map(timed, works)) for _ in range(3)], axis=0)
        each = [f"{1000 * seconds / frames:.1f}" for seconds in (decoding, theirs, ours)]
        return [video.name, *each, f"{theirs / ours:.1f}", f"{ours * rate / frames:.2f}"]

    heads = "video,decoding: ms a frame,every frame,watch,times as fast,cores to keep up"
    with enrolled(arguments.pipeline, arguments.protocol) as gallery, without_inner_threads():
        print_table(heads.split(","), (row(gallery, video) for video in arguments.videos))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pipeline", default="fused")
    parser.add_argument("--look", choices=_LOOKS, default="colour")
    commands = parser.add_subparsers(required=True)
    for measure, paths in [
        (crowd, ["protocol", "video", "boxes"]),
        (albums, ["folder"]),
        (vetoes, []),
        (speed, ["protocol"]),
    ]:
        command = commands.add_parser(measure.__name__, description=measure.__doc__)
        command.set_defaults(measure=measure)
        for name in paths:
            command.add_argument(name, type=Path)
    commands.choices["crowd"].add_argument("--starts", type=int, default=8)
    commands.choices["albums"].add_argument("--rounds", type=int, default=3)
    for name in ("vetoes", "speed"):
        commands.choices[name].add_argument("videos", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.measure(arguments)


if __name__ == "__main__":
    main()
