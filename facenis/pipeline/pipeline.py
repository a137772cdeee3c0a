"""Chains the stages: photo → faces → features → templates → comparisons."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.core.boxes import Box
from facenis.core.errors import FacenisError, PipelineError
from facenis.faces.detections import DetectedFace, FaceChoice, Veto, choose
from facenis.faces.face import Face
from facenis.faces.features import Features, Template, average, lined_up
from facenis.faces.geometry import FRAME_LANDMARKS, FRAME_SIZE, apply, resizing
from facenis.faces.occlusion import Occlusion, find_occlusion
from facenis.faces.quality import assess
from facenis.io.photos import Photo
from facenis.models import canonical, install
from facenis.nis import Eigenspace
from facenis.nis.normalization import unit_length
from facenis.pipeline import assembly
from facenis.pipeline.finding import FaceFinder
from facenis.pipeline.recipe import PRESETS, Recipe, kind_of, read_recipe
from facenis.scoring.calibration import Calibration, bundled_calibrations, calibration_for
from facenis.scoring.comparisons import Comparisons
from facenis.stages import protocols

# Raise it when a change to built-in code changes features, so that galleries are rebuilt.
_FEATURES_VERSION = 2
_SMALL = 0.1  # from which a second embedding is worth its time
_NOT_SCORING = ("detect", "align", "check")
_NO_EIGENSPACE = Eigenspace(np.empty(0), np.empty((0, 0)), np.empty(0))


def default_preset() -> str:
    return "fused" if install.has_fused_models() else "nis"


class Pipeline:
    """The stages that find, describe and compare faces. It is immutable; threads may share it.

    Parameters
    ----------
    recipe
        `paper`, `nis`, `fused` or the path of a TOML file. By default `fused` if its
        models are installed, and otherwise `nis`.
    stored_files
        The model files that a gallery's recipe names, by digest.
    objects
        Stages as Python objects, by kind, in place of the recipe's:
        `Pipeline("nis", detect=mine)`. `embed` and `check` may be lists, and `match=None`
        leaves only the embedders.

    Raises
    ------
    PipelineError
        A stage is not installed, or its options or its answers are wrong.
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
        self.name = recipe.name + "".join(f"+{type(o).__name__}" for o in objects.values())
        self._parts = assembly.assemble(recipe, objects, stored_files or {})
        self._objects = objects
        stages = {slot: part.stage for slot, part in self._parts.items()}
        self.detector: protocols.Detector = stages["detect"]
        self.aligner: protocols.Aligner = stages["align"]
        self.corrector: protocols.Corrector | None = stages.get("correct")
        self.registrar: protocols.Registrar | None = stages.get("register")
        self.matcher: protocols.Matcher | None = stages.get("match")
        self.embedders: dict[str, protocols.Embedder] = {
            slot: stage for slot, stage in stages.items() if kind_of(slot) == "embed"
        }
        self.checks: dict[str, protocols.Check] = {
            slot: stage for slot, stage in stages.items() if kind_of(slot) == "check"
        }
        self._finder = FaceFinder(self.detector, self.aligner, self._blaming)
        if self.name not in PRESETS:
            self._rehearse()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds it anew, from its own installed models."""
        return partial(Pipeline, self.recipe, stored_files=self.files, **self._objects), ()

    # What it is

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.name, {slot: part.table for slot, part in self._parts.items()})

    @property
    def files(self) -> dict[str, bytes]:
        """The model files that the recipe names, by digest."""
        return {d: file.content for part in self._parts.values() for d, file in part.files.items()}

    @cached_property
    def fingerprint(self) -> str:
        """Equal for pipelines whose templates may be compared: the same options and models."""
        return _digest([_FEATURES_VERSION, {s: part.identity for s, part in self._parts.items()}])

    @cached_property
    def scoring_fingerprint(self) -> str:
        """The same, however they find faces. A gallery's own calibration holds for one of these."""
        return _digest([_FEATURES_VERSION, {s: p.identity for s, p in self._scoring.items()}])

    @cached_property
    def calibration_key(self) -> str:
        """Equal for pipelines that share a bundled calibration."""
        return _digest({slot: part.scoring_settings for slot, part in self._scoring.items()})

    @cached_property
    def calibration(self) -> Calibration | None:
        """The bundled calibration of these scoring stages, if there is one."""
        return calibration_for(self.calibration_key, list(bundled_calibrations().values()))

    @property
    def can_shortlist(self) -> bool:
        """Whether a binary code of the corrected face foretells these stages' scores."""
        return all(protocols.suits_shortlist(stage) for stage in (self.corrector, self.matcher))

    # What it does, in order

    def find_faces(
        self,
        photo: Photo,
        *,
        cropped: bool = False,
        face: FaceChoice = None,
        smallest_face: int | None = None,
        thorough: bool = True,
    ) -> list[DetectedFace]:
        """The faces of a photo from left to right, or the one chosen. See `FaceFinder.find`."""
        if cropped:
            landmarks = apply(resizing(FRAME_SIZE, photo.size), FRAME_LANDMARKS)
            return [
                DetectedFace(Face.from_cropped(photo.pixels), Box(0, 0, *photo.size), landmarks)
            ]
        return choose(self._finder.find(photo, smallest_face, thorough=thorough), face, photo.size)

    def realign(self, face: Face) -> Face:
        """A stored face, placed in its crop as this detector and aligner would place it."""
        return self._finder.realign(face)

    def describe(self, face: Face, *, to_enrol: bool = False) -> Features:
        """A face `to_enrol`, or a small or turned one, is steadied by its mirror image too."""
        aligned = face.aligned(canonical.SIZE)
        occlusion = find_occlusion(aligned)
        quality = assess(face, aligned, occlusion)
        is_unsteady = to_enrol or quality.small > _SMALL or quality.unaligned
        vectors = self._embed([face, face.mirrored()] if is_unsteady else [face])
        weakness = [
            stage.weakness(vectors[slot])
            for slot, stage in self.embedders.items()
            if isinstance(stage, protocols.QualityAwareEmbedder)
        ]
        quality = quality._replace(weak=max(weakness, default=0))
        embedding = np.concatenate([np.empty(0, np.float32), *map(unit_length, vectors.values())])
        return Features(self._correct(face, aligned, occlusion), embedding, quality)

    def register(self, samples: Sequence[Features]) -> Template:
        """One person's template, from the features of their photos."""
        eigenspace, typical = _NO_EIGENSPACE, average(samples)
        if self.registrar:
            with self._blaming("register"):
                faces = np.stack([sample.corrected for sample in lined_up(samples)])
                eigenspace = self.registrar.register(faces)
                _finite(eigenspace.mean, (typical.corrected.size,))
        return Template(eigenspace, typical.embedding, len(samples), typical.quality)

    def compare(self, features: Features, templates: Sequence[Template]) -> Comparisons:
        """A face against each of these people, in each channel."""
        shape = len(templates), len(features.embedding)
        people = np.reshape([template.embedding for template in templates], shape)
        channels = [
            unit_length(people[:, part]) @ unit_length(features.embedding[part])
            for part in self._embedding_parts
        ]
        if self.matcher and features.quality.unaligned:
            channels.append(np.zeros(len(templates)))  # no calibration would count it
        elif self.matcher:
            with self._blaming("match"):
                scores = self.matcher.match(features.corrected, [t.eigenspace for t in templates])
                channels.append(_finite(scores, (len(templates),)))
        return Comparisons.of(np.column_stack(channels), features.quality, templates)

    def veto(self, pixels: Array, box: Box) -> Veto | None:
        """The first check's objection to naming the face in this box of a whole photo."""
        for slot, stage in self.checks.items():
            with self._blaming(slot):
                veto = stage.check(pixels, box)
                if not isinstance(veto, Veto | None):
                    raise TypeError(f"its answer is {veto!r}, where a Veto or None is needed")
            if veto:
                return veto
        return None

    def made_up_face(self) -> Features:
        return self.describe(_noise())

    def warm_up(self) -> Features:
        """Load every model now. Returns the made-up face that went through them."""
        self.find_faces(Photo(np.zeros((32, 32), np.uint8), (32, 32)), thorough=False)
        return self.made_up_face()

    def _correct(self, face: Face, aligned: Floats, occlusion: Occlusion) -> Floats:
        """The face with its light taken out, and with what is not face left blank."""
        if self.corrector is None:
            return np.empty((0, 0), np.float32)
        with self._blaming("correct"):
            if tuple(self.corrector.size) != canonical.SIZE:
                aligned = face.aligned(self.corrector.size)
            if protocols.repairs_occlusion(self.corrector):
                return _finite(self.corrector.correct(aligned[None]), (1, *aligned.shape))[0]
            repaired = occlusion.inpainted(aligned)[None]
            return occlusion.blanked(_finite(self.corrector.correct(repaired), repaired.shape)[0])

    def _embed(self, views: Sequence[Face]) -> dict[str, Floats]:
        vectors = {}
        for slot, embedder in self.embedders.items():
            with self._blaming(slot):
                mean = np.mean([np.ravel(embedder.embed(view)) for view in views], axis=0)
                vectors[slot] = _finite(mean, mean.shape)
        return vectors

    @cached_property
    def _embedding_parts(self) -> list[slice]:
        """Where each embedder's vector lies in a face's embedding."""
        if len(self.embedders) < 2:
            return [slice(None)] * len(self.embedders)
        ends = np.cumsum([len(vector) for vector in self._embed([_noise()]).values()]).tolist()
        return list(map(slice, [0, *ends[:-1]], ends))

    @property
    def _scoring(self) -> dict[str, assembly.Assembled]:
        return {
            slot: part for slot, part in self._parts.items() if kind_of(slot) not in _NOT_SCORING
        }

    def _rehearse(self) -> None:
        """Run a made-up face through, so that stages that do not fit together fail now."""
        features = self.made_up_face()
        self.compare(features, [self.register([features])])

    @contextmanager
    def _blaming(self, slot: str) -> Iterator[None]:
        try:
            yield
        except (FacenisError, MemoryError):
            raise
        except Exception as error:
            table = self._parts[slot].table
            name = table.get("stage") or table["object"]
            raise PipelineError(f"the {kind_of(slot)} stage '{name}' failed: {error!r}") from error


def as_pipeline(pipeline: Pipeline | str | os.PathLike[str] | None) -> Pipeline:
    return pipeline if isinstance(pipeline, Pipeline) else Pipeline(pipeline)


def _noise() -> Face:
    # Not from numpy.random, which nothing else at start-up loads.
    levels = np.frombuffer(hashlib.shake_128().digest(96 * 84), np.uint8)
    return Face.from_cropped(levels.reshape(96, 84).copy())


def _finite(values: Any, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, np.float32)
    if array.shape != shape:
        raise ValueError(f"its answer has the shape {array.shape}, where {shape} is needed")
    if not np.isfinite(array).all():
        raise ValueError("its answer is not finite")
    return array


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
