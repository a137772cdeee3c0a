"""Chains the stages: photo → faces → features → templates → scores → decision."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from facenis.core.arrays import Floats
from facenis.core.boxes import Box, non_max_suppression
from facenis.core.errors import FacenisError, PipelineError
from facenis.faces.detections import DetectedFace, FaceChoice, choose
from facenis.faces.face import Face
from facenis.faces.features import Features, Template
from facenis.faces.geometry import FRAME_LANDMARKS, face_square, similarity
from facenis.io.photos import Photo, grey_levels
from facenis.models import install
from facenis.nis.normalization import unit_length
from facenis.pipeline import assembly
from facenis.pipeline.recipe import KINDS, PRESETS, Recipe, read_recipe
from facenis.scoring.calibration import Calibration, bundled_calibration
from facenis.scoring.comparisons import Comparisons, conditions_of, visible_share
from facenis.scoring.decision import Decision, Policy
from facenis.stages import protocols
from facenis.stages.correct import LocalCorrector
from facenis.stages.match import RegionalMatcher

# Raise it when a change to built-in code changes features, so that galleries are rebuilt.
_FEATURES_VERSION = 1
_SURE_OF_A_FACE = 0.8
_SCORING_KINDS = ("correct", "register", "match", "embed")


def default_preset() -> str:
    return "fused" if install.is_installed() else "nis"


class Pipeline:
    """A preset or a TOML file, with any stage replaced by an object: `Pipeline("nis", detect=d)`.

    It is immutable, and threads may share it.
    """

    def __init__(
        self,
        recipe: str | os.PathLike[str] | Recipe | None = None,
        *,
        stored_files: Mapping[str, bytes] | None = None,
        **objects: object,
    ) -> None:
        if not isinstance(recipe, Recipe):
            recipe = read_recipe(default_preset() if recipe is None else recipe)
        if strays := set(objects) - set(KINDS):
            raise PipelineError(f"'{strays.pop()}' is not one of the stages {', '.join(KINDS)}")
        self.name = recipe.name + "".join(f"+{type(o).__name__}" for o in objects.values())
        self._parts = {
            kind: assembly.from_object(kind, objects[kind])
            if kind in objects
            else assembly.from_table(
                kind, recipe.stages.get(kind, {}), recipe.folder, stored_files or {}
            )
            for kind in KINDS
            if kind != "embed" or kind in objects or kind in recipe.stages
        }
        self._objects = objects
        stages = {kind: part.stage for kind, part in self._parts.items()}
        self.detector: protocols.Detector = stages["detect"]
        self.aligner: protocols.Aligner = stages["align"]
        self.corrector: protocols.Corrector = stages["correct"]
        self.registrar: protocols.Registrar = stages["register"]
        self.matcher: protocols.Matcher = stages["match"]
        self.embedder: protocols.Embedder | None = stages.get("embed")
        if self.name not in PRESETS:
            self._rehearse()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds it anew, from its own installed models."""
        return partial(Pipeline, self.recipe, stored_files=self.files, **self._objects), ()

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.name, {kind: part.table for kind, part in self._parts.items()})

    @property
    def files(self) -> dict[str, bytes]:
        """The model files that the recipe names, by digest."""
        return {d: file.content for part in self._parts.values() for d, file in part.files.items()}

    @cached_property
    def settings_digest(self) -> str:
        """Equal for pipelines of the same stages and options."""
        return _digest({kind: part.settings for kind, part in self._parts.items()})

    @cached_property
    def fingerprint(self) -> str:
        """Equal for pipelines whose templates may be compared: the same models too."""
        models = [getattr(part.stage, "fingerprint", "") for part in self._parts.values()]
        return _digest([_FEATURES_VERSION, self.settings_digest, models])

    @cached_property
    def calibration_key(self) -> str:
        """Equal for pipelines that score alike, however they find faces."""
        scoring = {}
        for kind in set(_SCORING_KINDS) & set(self._parts):
            part = self._parts[kind]
            neutral = getattr(part.stage, "options_that_keep_calibration", ())
            scoring[kind] = {k: v for k, v in part.settings.items() if k not in neutral}
        return _digest(scoring)

    def find_faces(
        self,
        photo: Photo,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        smallest_face: int | None = None,
    ) -> list[DetectedFace]:
        """The faces of a photo from left to right, or the one chosen."""
        whole = Box(0, 0, *photo.size)
        if cropped:
            return [DetectedFace(self.realign(Face.from_cropped(photo.pixels)), whole)]
        found = self._locate(
            grey_levels(photo.pixels), smallest_face and smallest_face / photo.reduction
        )
        detections = []
        for box, alignment in found:
            others = [other for other, _ in found if other is not box]
            cut = Face.cut(photo.pixels, alignment.landmarks, others=others)
            in_photo = box.scaled(photo.reduction).intersection(whole)
            detections.append(DetectedFace(replace(cut, visible=alignment.visible), in_photo))
        return choose(detections, face, photo.size)

    def realign(self, face: Face) -> Face:
        """The face as this aligner sees it. One that is cropped, or not found, keeps its place."""
        with self._blaming("align"):
            alignment = self.aligner.align(face.grey, Box.around(*face_square(face.landmarks)))
        if alignment is None:
            return replace(face, visible=0.0)
        if face.cropped or alignment.confidence < _SURE_OF_A_FACE:
            return replace(face, visible=alignment.visible)
        placement = similarity(FRAME_LANDMARKS, alignment.landmarks)
        return replace(face, placement=placement, visible=alignment.visible)

    def _propose(self, grey: Floats, smallest_face: float | None) -> list[Box]:
        with self._blaming("detect"):
            if smallest_face is None:
                return list(self.detector.detect(grey))
            if not isinstance(self.detector, protocols.AdjustableDetector):
                raise PipelineError("this pipeline's detector cannot be told a smallest face")
            return list(self.detector.detect_from(grey, smallest_face))

    def _locate(
        self, grey: Floats, smallest_face: float | None
    ) -> list[tuple[Box, protocols.Alignment]]:
        proposals = self._propose(grey, smallest_face)
        inside = Box(0, 0, grey.shape[1], grey.shape[0])
        found: list[tuple[Box, protocols.Alignment]] = []
        with self._blaming("align"):
            for proposal in proposals:
                alignment = self.aligner.align(grey, proposal)
                if alignment and alignment.confidence >= _SURE_OF_A_FACE:
                    box = Box.around(*face_square(alignment.landmarks))
                    if box.overlap(inside) > 0.3:
                        found.append((box, alignment))
        found.sort(key=lambda pair: -pair[1].confidence)
        kept = non_max_suppression([box for box, _ in found], by=Box.overlap, above=0.5)
        return sorted((found[index] for index in kept), key=lambda pair: pair[0].centre)

    def describe(self, face: Face, *, to_enrol: bool = False) -> Features:
        """A face `to_enrol` is embedded with its mirror image too, which is slower and steadier."""
        with self._blaming("correct"):
            aligned = face.aligned(self.corrector.size)[None]
            corrected = _finite(self.corrector.correct(aligned), aligned.shape)[0]
        embedding = np.empty(0, np.float32)
        if self.embedder:
            views = [face, face.mirrored()] if to_enrol else [face]
            with self._blaming("embed"):
                total = np.sum([np.ravel(self.embedder.embed(view)) for view in views], axis=0)
                embedding = unit_length(_finite(total, total.shape))
        return Features(corrected, embedding, conditions_of(face))

    def register(self, samples: Sequence[Features]) -> Template:
        with self._blaming("register"):
            eigenspace = self.registrar.register(np.stack([s.corrected for s in samples]))
            _finite(eigenspace.mean, (samples[0].corrected.size,))
        embedding = unit_length(np.mean([sample.embedding for sample in samples], axis=0))
        worst = np.max([sample.conditions for sample in samples], axis=0)
        return Template(eigenspace, embedding, len(samples), worst)

    def measure(self, features: Features, templates: Sequence[Template]) -> Comparisons:
        """Compare a face with each of these people."""
        with self._blaming("match"):
            scores = self.matcher.match(features.corrected, [t.eigenspace for t in templates])
            matches = _finite(scores, (len(templates),))
        return Comparisons.of(matches, features, templates)

    def search(
        self, features: Features, among: Mapping[str, Template], policy: Policy, *, people: int = 0
    ) -> Decision:
        """Decide which of these the face is, if any. They may be a shortlist of more `people`."""
        if not among:
            return Decision("unknown", reason="nobody is enrolled")
        scores = policy.scores(self.measure(features, list(among.values())))
        return policy.decide(
            list(among), scores, visible=visible_share(features.conditions), people=people
        )

    @property
    def can_shortlist(self) -> bool:
        """Whether these are the stages whose scores a sketch is known to foretell."""
        return (type(self.corrector), type(self.matcher)) == (LocalCorrector, RegionalMatcher)

    @cached_property
    def calibration(self) -> Calibration | None:
        """The bundled calibration of these scoring stages, if there is one."""
        return bundled_calibration(self.calibration_key)

    def made_up_face(self) -> Features:
        pixels = np.random.default_rng(0).integers(0, 256, (96, 84), np.uint8)
        return self.describe(Face.from_cropped(pixels))

    def _rehearse(self) -> None:
        """Run a made-up face through, so that stages that do not fit together fail now."""
        features = self.made_up_face()
        self.measure(features, [self.register([features])])

    @contextmanager
    def _blaming(self, kind: str) -> Iterator[None]:
        try:
            yield
        except FacenisError:
            raise
        except Exception as error:
            table = self._parts[kind].table
            name = table.get("stage") or table["object"]
            raise PipelineError(f"the {kind} stage '{name}' failed: {error!r}") from error


def as_pipeline(pipeline: Pipeline | str | os.PathLike[str] | None) -> Pipeline:
    return pipeline if isinstance(pipeline, Pipeline) else Pipeline(pipeline)


def _finite(values: Any, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, np.float32)
    if array.shape != shape:
        raise ValueError(f"its answer has the shape {array.shape}, where {shape} is needed")
    if not np.isfinite(array).all():
        raise ValueError("its answer is not finite")
    return array


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
