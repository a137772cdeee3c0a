"""Removes shadows, glare and occluders from a face, against an eigenspace in whole-face NIS."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from facenis import nis
from facenis.core.arrays import Array, Floats, Mask
from facenis.core.errors import InputError, PhotoError
from facenis.faces.detections import FaceChoice
from facenis.faces.face import Face
from facenis.faces.geometry import FRAME_LANDMARKS, FRAME_SIZE
from facenis.faces.occlusion import find_occlusion, inpainted, widened
from facenis.io.photos import PhotoSource, grey_levels, levels, load_photo
from facenis.models import canonical
from facenis.models.canonical import CanonicalModel
from facenis.nis.local import blur
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import NO_FACE, Query
from facenis.stages.protocols import CanonicalCorrector

_SHAPE = canonical.SIZE[::-1]
_PERSON_DIMENSIONS = 8
_SURELY_A_SHADOW = 0.6
_SPECK = 0.1  # the share of its neighbourhood under which a finding is dropped
# By method: for a person's own eigenspace, and for the canonical one, which fits nobody closely.
_THRESHOLDS = {"robust": (0.2, 0.5), "paper": (0.4, 0.5)}


@dataclass(frozen=True)
class Method:
    """How to correct. A `threshold` or `dimensions` of None suits the method and eigenspace."""

    name: Literal["robust", "paper"] = "robust"
    threshold: float | None = None
    dimensions: int | None = None
    max_iterations: int = 10

    def __post_init__(self) -> None:
        if self.name not in _THRESHOLDS:
            raise InputError(f"the method must be robust or paper, not {self.name!r}")
        if self.threshold is not None and not self.threshold > 0:
            raise InputError(f"the threshold must be above 0, not {self.threshold}")
        if (self.dimensions or 0) < 0 or self.max_iterations < 1:
            raise InputError("dimensions must be 0 or more, and iterations 1 or more")


@dataclass(frozen=True, eq=False)
class Restoration:
    """The face before and after, grey or RGB, and which of its pixels were replaced."""

    original: Array
    image: Array
    noise: Mask
    dimensions: int
    iterations: int
    converged: bool


def correct(
    photo: PhotoSource,
    *,
    cropped: bool = False,
    face: FaceChoice = None,
    method: Method | None = None,
    pipeline: Pipeline | None = None,
    like: Sequence[Face] = (),
) -> Restoration:
    """Remove text, spectacles, cast shadows, glare and other occluders from a photo's face.

    Parameters
    ----------
    photo
        A path, a file's bytes, a PIL image, or a grey or RGB array.
    cropped
        Whether the image is already a face.
    face
        Which of several: "center", "largest", or its number from the left, from 1.
    method
        The algorithm and its options.
    pipeline
        What finds the face, and whose canonical eigenface is used. By default `nis`.
    like
        Other faces of the same person, which make a closer eigenspace than the canonical one.

    Returns
    -------
    The aligned face before and after, or for a `cropped` one, the image at its own size.

    Raises
    ------
    PhotoError
        If the photo cannot be read, or has no face or several.
    """
    method, pipeline = method or Method(), pipeline or Pipeline("nis")
    if cropped:
        original = load_photo(photo, whole=True).pixels
    elif detection := Query(face=face).detection(pipeline, photo):
        chip = detection.face.chip(FRAME_LANDMARKS, FRAME_SIZE).round().astype(np.uint8)
        original = chip if detection.face.crop.ndim == 3 else chip[..., 0]
    else:
        raise PhotoError(f"{NO_FACE}; if the image is already a face, use --cropped")

    model = canonical_model(pipeline)
    if like:
        space = individual_eigenspace(like, model, method.dimensions)
    else:
        space = (
            model.whole if method.dimensions is None else model.whole.truncated(method.dimensions)
        )
    threshold = method.threshold or _THRESHOLDS[method.name][not like]
    small = cv2.resize(grey_levels(original), canonical.SIZE, interpolation=cv2.INTER_AREA)
    if method.name == "robust":
        correction = nis.correct_robustly(
            small.ravel(),
            space,
            shape=_SHAPE,
            threshold=threshold,
            max_iterations=method.max_iterations,
            known_noise=_not_face(small).ravel(),
        )
    else:
        correction = nis.correct(
            small.ravel(), space, threshold=threshold, max_iterations=method.max_iterations
        )
    image, noise = _patched(original, correction, space, blend=method.name == "robust")
    steps, converged = int(correction.iterations), bool(correction.converged)
    return Restoration(original, image, noise, space.dimensions, steps, converged)


def canonical_model(pipeline: Pipeline) -> CanonicalModel:
    corrector = pipeline.corrector
    return (
        corrector.canonical
        if isinstance(corrector, CanonicalCorrector)
        else canonical.bundled_model()
    )


def individual_eigenspace(
    faces: Sequence[Face], model: CanonicalModel, dimensions: int | None = None
) -> nis.Eigenspace:
    """A person in whole-face NIS (§4.2). What too few photos cannot span is borrowed."""
    wanted = _PERSON_DIMENSIONS if dimensions is None else dimensions
    images = nis.normalize(np.stack([face.aligned(canonical.SIZE).ravel() for face in faces]))
    own = nis.Eigenspace.fit(images, dimensions=wanted)
    if own.dimensions == wanted:
        return own
    # Light multiplies a face, so the canonical shading times this face is this face relit.
    # Two ramps join its strongest directions, for a lamp that is nearer to one side.
    shading, (down, across) = model.shading, np.indices(_SHAPE, np.float32).reshape(2, -1)
    gains = np.sqrt(shading.variances)[:, None] * shading.basis / shading.mean
    ramps = [0.3 * (ramp / ramp.max() - 0.5) for ramp in (across, down)]
    swings = np.vstack([gains[:2], ramps, gains[2:]])[: wanted - own.dimensions] * own.mean
    swings -= swings.sum(axis=1, keepdims=True) * own.mean  # so that each stays in NIS
    steps = np.vstack([np.sqrt(own.variances)[:, None] * own.basis, swings])
    steps *= np.sqrt(len(steps), dtype=np.float32)
    return nis.Eigenspace.fit(np.vstack([own.mean + steps, own.mean - steps]))


def _not_face(small: Floats) -> Mask:
    """What matching also leaves out: marks, covers and cast shadows, but not stray specks."""
    occlusion = find_occlusion(small)
    found = occlusion.covered | (occlusion.shadow > _SURELY_A_SHADOW)
    return widened(found & (blur(found.astype(np.float32), 2.0) > _SPECK))


def _patched(
    original: Array, correction: nis.Correction, space: nis.Eigenspace, *, blend: bool
) -> tuple[Array, Mask]:
    """Put the corrected face into the original's noisy pixels, and touch no other.

    To `blend`, the patch takes its brightness and hue from the skin around it, and leaves no seam.
    Otherwise it takes them from the whole face: the paper's loop leaves an occluder's rim in place.
    """
    size, noisy = (original.shape[1], original.shape[0]), correction.noise.reshape(_SHAPE)
    noise = cv2.resize(noisy.astype(np.float32), size) > 0.3
    floor = 0.1 / noisy.size  # keeps ratios finite in the dark
    # The projection stands in for the sound pixels too, to compare them with.
    model = np.where(noisy.ravel(), correction.images, space.reconstruct(correction.images))
    model = cv2.resize(model.clip(0).reshape(_SHAPE) + floor, size)
    model = model[..., None] if original.ndim == 3 else model
    ratios = levels(original) / model
    sound = ~noise | noise.all()
    gains = inpainted(ratios, ~sound) if blend else np.median(ratios[sound], axis=0)
    image = original.copy()
    patch = (model * gains)[noise].clip(0, 255)
    image[noise] = (patch * (np.iinfo(original.dtype).max / 255)).round()
    return image, noise
