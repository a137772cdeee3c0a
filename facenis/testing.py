"""A conformance suite for stages. In a plugin's tests: `check_stage("correct", MyStage())`.

Each check raises `AssertionError` with the promise that was broken. The faces are rendered.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.core.errors import InputError
from facenis.core.results import Visit
from facenis.demo import photo_of
from facenis.faces.detections import DetectedFace, Veto
from facenis.faces.face import Face
from facenis.io.photos import grey_levels, load_photo
from facenis.nis import Eigenspace
from facenis.pipeline.pipeline import Pipeline
from facenis.stages import protocols
from facenis.stages.register import EigenspaceRegistrar

__all__ = ["check_sink", "check_stage"]

_PEOPLE = ("Ana", "Bo", "Chen")


def check_stage(kind: str, stage: object) -> None:
    """Check a stage of this kind: detect, align, correct, register, match, embed or check."""
    if kind not in _CHECKS:
        raise InputError(f"the kind must be one of {', '.join(_CHECKS)}, not {kind!r}")
    _require(isinstance(stage, protocols.PROTOCOLS[kind]), f"have the members of a {kind} stage")
    _require(isinstance(getattr(stage, "fingerprint", ""), str), "have a str as its fingerprint")
    _CHECKS[kind](stage)


def check_sink(sink: protocols.Sink) -> list[Visit]:
    """Send a named and an unnamed visit to a sink whose receiver is up, and close it.

    Returns the visits, for comparing with what arrived. Their names are awkward on purpose.
    """
    _require(isinstance(sink, protocols.Sink), "have a method `send`")
    camera, box = "Tür/#1 +", Box(10, 10, 90, 90)
    unnamed = Visit(id="1", camera=camera, time=1, status="unknown", box=box, began=0, ended=2)
    named = replace(unnamed, id="2", status="match", person='=Zoë "{{Z}}"', score=9.0, ended=None)
    if isinstance(sink, protocols.ConnectedSink):
        sink.set_camera(camera, True)
    for visit in (unnamed, named):
        sink.send(visit)
    if isinstance(sink, protocols.ConnectedSink):
        sink.close()
    return [unnamed, named]


def _check_detector(detector: protocols.Detector) -> None:
    grey, detection = _grey("Ana"), _detection("Ana")
    boxes = _steadily(detector.detect, grey)
    _require(all(isinstance(box, Box) and box.area for box in boxes), "return boxes with an area")
    _require(any(box.iou(detection.box) > 0.4 for box in boxes), "find an evenly lit face")
    for blank in _blanks((120, 160), (1, 1), (3, 500)):
        _require(not detector.detect(blank), f"find nothing in a blank image of {blank.shape}")


def _check_aligner(aligner: protocols.Aligner) -> None:
    grey, box = _grey("Ana"), _detection("Ana").box
    found = _steadily(aligner.align, grey, box)
    _require(isinstance(found, protocols.Alignment), "align an evenly lit face")
    _require(np.shape(found.landmarks) == (5, 2), "give landmarks of the shape (5, 2)")
    _require(0.8 <= found.confidence <= 1, "be sure of an evenly lit face")
    _require(0 <= found.visible <= 1, "give a visible share from 0 to 1")
    expected = _reference().aligner.align(grey, box)
    misses = np.linalg.norm(found.landmarks - (expected.landmarks if expected else 0), axis=1)
    _require(misses.max() < 0.12 * box.width, "give the eye corners from the left, then the nose")
    for blank in _blanks((120, 160), (1, 1)):
        other = aligner.align(blank, Box(-20, -20, 60, 60))
        _require(other is None or np.isfinite(other.landmarks).all(), "stay finite on a blank")


def _check_corrector(corrector: protocols.Corrector) -> None:
    faces = np.stack([_detection(person).face.aligned(corrector.size) for person in _PEOPLE])
    corrected = _steadily(corrector.correct, faces)
    _require(np.shape(corrected) == faces.shape, "keep the shape (count, height, width)")
    _require(_same(corrector.correct(faces[1:2])[0], corrected[1]), "treat each face on its own")
    _require(not _same(corrected[0], corrected[1]), "keep different faces different")
    for images in (faces, *_blanks(faces.shape)):
        _require(np.isfinite(corrector.correct(images)).all(), "stay finite, on blank faces too")


def _check_registrar(registrar: protocols.Registrar) -> None:
    faces = np.stack([_corrected("Ana", light) for light in ("even", "side-lit", "backlit")])
    for album in (faces, faces[:1], faces[[0, 0]], np.zeros_like(faces)):
        space = _steadily(registrar.register, album)
        _require(isinstance(space, Eigenspace), "return an Eigenspace")
        _require(space.mean.size == faces[0].size, "keep every pixel of a corrected face")
        _require(np.isfinite(space.mean).all(), "stay finite for one, equal or blank faces")
        _require(_same(space.basis @ space.basis.T, np.eye(space.dimensions)), "be orthonormal")


def _check_matcher(matcher: protocols.Matcher) -> None:
    spaces = [EigenspaceRegistrar().register(_corrected(person)[None]) for person in _PEOPLE]
    probe = _corrected("Bo", "side-lit")
    scores = _steadily(lambda face: matcher.match(face, spaces), probe)
    _require(np.shape(scores) == (len(spaces),), "give one score for each eigenspace")
    _require(np.argmax(scores) == 1, "score the right person highest")
    _require(_same(matcher.match(probe, spaces[2:]), scores[2:]), "score each person on their own")
    _require(np.isfinite(matcher.match(0 * probe, spaces)).all(), "stay finite on a blank face")
    _require(len(matcher.match(probe, [])) == 0, "give no scores for no people")


def _check_embedder(embedder: protocols.Embedder) -> None:
    first, second = (_steadily(embedder.embed, _detection(person).face) for person in _PEOPLE[:2])
    _require(np.ndim(first) == 1 and np.size(first) > 0, "return a vector")
    _require(not _same(first, second), "keep different faces different")
    for blank in _blanks((32, 32)):
        vector = embedder.embed(Face.from_cropped(blank.astype(np.uint8)))
        _require(np.shape(vector) == np.shape(first), "return one length, for grey faces too")
        _require(np.isfinite(vector).all(), "stay finite on a blank face")


def _check_check(check: protocols.Check) -> None:
    colour, box = load_photo(photo_of("Ana", "even")).pixels, _detection("Ana").box
    grey, corner = _grey("Ana").astype(np.uint8), Box(0, 0, 1, 1)
    cases = [(colour, box), (grey, box), (colour.astype(np.uint16) * 257, box), (colour, corner)]
    for pixels, place in [*cases, (np.zeros((1, 1, 3), np.uint8), corner)]:
        veto = _steadily(check.check, pixels, place)
        _require(veto is None or isinstance(veto, Veto), "return a Veto or None")
        _require(veto is None or veto.reason, "give a reason for each veto")


_CHECKS: dict[str, Callable[[Any], None]] = {
    "detect": _check_detector,
    "align": _check_aligner,
    "correct": _check_corrector,
    "register": _check_registrar,
    "match": _check_matcher,
    "embed": _check_embedder,
    "check": _check_check,
}


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(f"the stage must {promise}")


def _steadily(method: Callable[..., Any], subject: Array | Face, *more: object) -> Any:
    """Call a stage alone and then from several threads, and check that nothing changes."""
    pixels = subject.crop if isinstance(subject, Face) else subject
    before = pixels.copy()
    answer = method(subject, *more)
    _require(np.array_equal(pixels, before), "leave its input as it was")
    with ThreadPoolExecutor(4) as pool:
        again = list(pool.map(lambda _: method(subject, *more), range(8)))
    _require(all(_same(answer, other) for other in again), "answer alike each time, in any thread")
    return answer


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, Eigenspace | protocols.Alignment) and type(first) is type(second):
        return all(map(_same, vars(first).values(), vars(second).values()))
    if isinstance(first, np.ndarray) and np.shape(first) == np.shape(second):
        tolerance = 1e-3 * np.abs(first).max(initial=0)
        return np.allclose(first, second, rtol=0, atol=tolerance, equal_nan=True)
    return not isinstance(first, np.ndarray) and first == second


def _blanks(*shapes: tuple[int, ...]) -> Iterator[Floats]:
    return (np.full(shape, level, np.float32) for shape in shapes for level in (0, 255))


@cache
def _reference() -> Pipeline:
    return Pipeline("nis")


def _grey(person: str) -> Floats:
    return grey_levels(load_photo(photo_of(person, "even")).pixels)


def _detection(person: str, light: str = "even") -> DetectedFace:
    return _reference().find_faces(load_photo(photo_of(person, light)), face="largest")[0]


def _corrected(person: str, light: str = "even") -> Floats:
    return _reference().describe(_detection(person, light).face).corrected
