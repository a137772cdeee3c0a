"""Chains the stages: photo → faces → features → templates → measurements."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from facenis.arrays import Floats
from facenis.boxes import Box, without_overlaps
from facenis.errors import FacenisError, PipelineError
from facenis.faces import Face
from facenis.geometry import face_square
from facenis.models import store
from facenis.nis.normalization import unit_length
from facenis.photos import Photo, grey_levels
from facenis.recipe import KINDS, PRESETS, Recipe, read_recipe
from facenis.sightings import FaceChoice, Sighting, choose
from facenis.stages import assembly, protocols
from facenis.templates import Features, Template

# Raise it when a change to built-in code changes features, so that galleries are rebuilt.
_FEATURES_VERSION = 1
_SCORING_KINDS = ("correct", "register", "match", "embed")


def default_preset() -> str:
    return "fused" if store.is_installed() else "nis"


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
        stages = {kind: part.stage for kind, part in self._parts.items()}
        self.detector: protocols.Detector = stages["detect"]
        self.aligner: protocols.Aligner = stages["align"]
        self.corrector: protocols.Corrector = stages["correct"]
        self.registrar: protocols.Registrar = stages["register"]
        self.matcher: protocols.Matcher = stages["match"]
        self.embedder: protocols.Embedder | None = stages.get("embed")
        if self.name not in PRESETS:
            self._rehearse()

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
        self, photo: Photo, *, cropped: bool = False, face: FaceChoice = None
    ) -> list[Sighting]:
        """The faces of a photo from left to right, or the one chosen."""
        whole = Box(0, 0, *photo.size)
        if cropped:
            return [Sighting(Face.from_cropped(photo.pixels), whole, 1.0)]
        grey = grey_levels(photo.pixels)
        with self._blaming("detect"):
            proposals = list(self.detector.detect(grey))
        with self._blaming("align"):
            found = [a for box in proposals if (a := self.aligner.align(grey, box))]
            found.sort(key=lambda alignment: -alignment.confidence)
            boxes = [Box.around(*face_square(alignment.landmarks)) for alignment in found]
        inside = Box(0, 0, grey.shape[1], grey.shape[0])
        kept = without_overlaps(boxes, by=Box.overlap, above=0.5)
        kept = sorted((i for i in kept if boxes[i].overlap(inside) > 0.3), key=lambda i: boxes[i].centre)
        sightings = [
            Sighting(
                Face.cut(photo.pixels, found[i].landmarks, others=[boxes[j] for j in kept if j != i]),
                boxes[i].scaled(photo.reduction).intersection(whole),
                found[i].visible,
            )
            for i in kept
        ]
        return choose(sightings, face, photo.size)

    def describe(self, face: Face) -> Features:
        with self._blaming("correct"):
            aligned = face.aligned(self.corrector.size)[None]
            corrected = _finite(self.corrector.correct(aligned), aligned.shape)[0]
        with self._blaming("embed"):
            embedding = np.ravel(self.embedder.embed(face) if self.embedder else [])
            return Features(corrected, unit_length(_finite(embedding, embedding.shape)))

    def register(self, samples: Sequence[Features]) -> Template:
        with self._blaming("register"):
            eigenspace = self.registrar.register(np.stack([s.corrected for s in samples]))
            _finite(eigenspace.mean, (samples[0].corrected.size,))
        embedding = unit_length(np.mean([sample.embedding for sample in samples], axis=0))
        return Template(eigenspace, embedding, len(samples))

    def match(self, features: Features, templates: Sequence[Template]) -> Floats:
        with self._blaming("match"):
            scores = self.matcher.match(features.corrected, [t.eigenspace for t in templates])
            return _finite(scores, (len(templates),))

    def _rehearse(self) -> None:
        """Run a made-up face through, so that stages that do not fit together fail now."""
        pixels = np.random.default_rng(0).integers(0, 256, (96, 84), np.uint8)
        features = self.describe(Face.from_cropped(pixels))
        self.match(features, [self.register([features])])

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


def _finite(values: Any, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, np.float32)
    if array.shape != shape:
        raise ValueError(f"its answer has the shape {array.shape}, where {shape} is needed")
    if not np.isfinite(array).all():
        raise ValueError("its answer is not finite")
    return array


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
