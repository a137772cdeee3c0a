"""Finding, embedding and comparing faces with no gallery. Nothing is stored."""

import os
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from facenis.core.arrays import Floats
from facenis.core.boxes import Box
from facenis.core.errors import PhotoError, PipelineError
from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE
from facenis.core.results import Status
from facenis.faces.detections import DetectedFace, FaceChoice
from facenis.faces.quality import Quality, quality_of
from facenis.io.photos import PhotoSource, path_given
from facenis.models.install import models_folder
from facenis.nis.normalization import unit_length
from facenis.pipeline.pipeline import Pipeline, as_pipeline, default_preset
from facenis.pipeline.query import Query
from facenis.pipeline.recipe import PRESETS
from facenis.scoring.decision import Policy

PipelineChoice: TypeAlias = Pipeline | str | os.PathLike[str] | None

_SHOWN = ("small", "dark", "uneven", "blurred", "noisy", "blown", "hidden", "turned")


@dataclass(frozen=True)
class Detection:
    """A face, in pixels of the upright photo."""

    box: Box
    landmarks: tuple[tuple[float, float], ...]
    """(x, y) of the four eye corners from the left, and of the base of the nose."""
    quality: dict[str, float]
    """How small, dark, blurred and so on it is: each from 0 to 1."""
    faults: tuple[str, ...]
    """In plain words, whatever would keep it from being recognised."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Comparison:
    """Whether two photos show one person. It is true only if the `status` is `match`."""

    status: Status
    score: float | None = None
    threshold: float | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.status == "match"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def detect(
    photo: PhotoSource,
    *,
    face: FaceChoice = None,
    smallest_face: int | None = None,
    pipeline: PipelineChoice = None,
) -> list[Detection]:
    """Find the faces in a photo.

    Parameters
    ----------
    photo
        A path, a file's bytes, a PIL image, or a grey or RGB array.
    face
        Keep only one: "center", "largest", or its number from the left, from 1.
    smallest_face
        The width in pixels down to which to look. By default 24 in a photo of up to a megapixel.
    pipeline
        A preset, a TOML file or a `Pipeline`. By default `fused` if its models are installed.

    Returns
    -------
    The faces from left to right.

    Raises
    ------
    PhotoError
        If the photo cannot be read.
    """
    return detections(
        Query(face=face, smallest_face=smallest_face), shared_pipeline(pipeline), photo
    )


def detections(query: Query, pipeline: Pipeline, photo: PhotoSource) -> list[Detection]:
    return [_detection(one, quality_of(one.face)) for one in query.detections(pipeline, photo)]


def embed(
    photo: PhotoSource,
    *,
    cropped: bool = False,
    face: FaceChoice = None,
    smallest_face: int | None = None,
    pipeline: PipelineChoice = "fused",
) -> list[Floats]:
    """A vector for each face in a photo, for clustering or a search of your own.

    Parameters
    ----------
    photo, face, smallest_face
        As for `detect`.
    cropped
        Whether the image is already a face.
    pipeline
        One that has an embedder. `fused` needs `facenis models install`.

    Returns
    -------
    Vectors of length 1, in the order of `detect`. Two faces' dot product is their cosine. It is
    not calibrated: to decide whether they are one person, use `compare`.

    Raises
    ------
    PhotoError, PipelineError
        If the photo cannot be read, or the pipeline has no embedder or lacks its models.
    """
    stages = shared_pipeline(pipeline)
    if not stages.embedders:
        raise PipelineError(f"the pipeline {stages.name} has no embedder: use fused")
    query = Query(cropped, face, smallest_face=smallest_face)
    return [unit_length(features.embedding) for _, features in query.described(stages, photo)]


def compare(
    first: PhotoSource,
    second: PhotoSource,
    *,
    cropped: bool = False,
    face: FaceChoice = None,
    false_match_rate: float = DEFAULT_FALSE_MATCH_RATE,
    smallest_face: int | None = None,
    pipeline: PipelineChoice = None,
) -> Comparison:
    """Say whether two photos show the same person. Their order does not matter.

    Parameters
    ----------
    first, second, face, smallest_face, pipeline
        As for `detect`. `face` chooses in both photos.
    cropped
        Whether the images are already faces.
    false_match_rate
        The share of pairs of different people that may be called a match.

    Returns
    -------
    A `Comparison`, whose status is `match`, `unknown`, `poor_quality` or `no_face`.

    Raises
    ------
    PhotoError
        If a photo cannot be read, or has several faces and `face` does not choose.
    PipelineError
        If the pipeline has no bundled calibration, which only a gallery could fit.
    """
    stages = shared_pipeline(pipeline)
    if stages.calibration is None:
        raise PipelineError(f"the pipeline {stages.name} has no calibration: use it in a gallery")
    policy, query = (
        Policy(stages.calibration, false_match_rate),
        Query(cropped, face, smallest_face=smallest_face),
    )
    faces = []
    for label, photo in (("the first photo", first), ("the second photo", second)):
        name = path_given(photo) or label
        try:
            found = query.detection(stages, photo)
        except PhotoError as error:
            raise PhotoError(f"{name}: {error}") from error
        if found is None:
            return Comparison("no_face", reason=f"{name}: {query.no_face}")
        faces.append(stages.describe(found.face))
    both_ways = [
        stages.compare(one, [stages.register([other])]) for one, other in (faces, faces[::-1])
    ]
    score = np.mean([policy.scores(pair, None) for pair in both_ways], axis=0)
    poorer = next((f.quality for f in faces if f.quality.faults), faces[0].quality)
    decision = policy.decide([""], score, poorer)
    threshold = round(policy.threshold(1), 3)
    return Comparison(decision.status, decision.candidates[0].score, threshold, decision.reason)


def shared_pipeline(choice: PipelineChoice) -> Pipeline:
    """A preset is built once, so that calls in a loop do not load its networks again."""
    choice = default_preset() if choice is None else choice
    return _preset(str(choice), models_folder()) if choice in PRESETS else as_pipeline(choice)


@lru_cache(maxsize=len(PRESETS))
def _preset(name: str, _models: object) -> Pipeline:
    return Pipeline(name)


def _detection(found: DetectedFace, quality: Quality) -> Detection:
    landmarks = tuple((round(x, 1), round(y, 1)) for x, y in found.landmarks.tolist())
    measures = {name: round(float(getattr(quality, name)), 2) for name in _SHOWN}
    return Detection(found.box, landmarks, measures, tuple(fault.value for fault in quality.faults))
