"""Faces, features and templates as the bytes that a gallery keeps: PNG and .npy, never pickle."""

import hashlib
import io
import math
from contextlib import suppress
from functools import lru_cache

import numpy as np

from facenis.core.arrays import Array
from facenis.core.errors import GalleryError
from facenis.engine import crops
from facenis.faces.face import Face
from facenis.faces.features import Features, Template
from facenis.faces.quality import Quality
from facenis.gallery.records import Sample
from facenis.nis import Eigenspace

_NPY_PREAMBLE = 10  # the magic string, the version and the header's length
_MOST_ERROR = 0.015  # of an image's own deviation; it moves a correlation by about 0.0001


def pack_sample(face: Face, features: Features) -> Sample:
    pixels = crops.subsampled(face.crop)
    return Sample(
        crop=crops.encode(pixels),
        crop_digest=crops.digest(pixels),
        cropped=face.cropped,
        visible=1 - features.quality.hidden,
        placement=face.placement.tolist(),
        features=pack_features(features),
    )


def unpack_face(sample: Sample) -> Face:
    with suppress(ValueError):
        if crops.digest(pixels := crops.decode(sample.crop)) == sample.crop_digest:
            return Face(pixels, np.array(sample.placement, float), sample.cropped, sample.visible)
    raise GalleryError(
        f"the crop of {f'sample {sample.id}' if sample.id else 'a sample'} is damaged"
    )


def pack_features(features: Features) -> bytes:
    return _pack(*_narrowed(features.corrected), features.embedding, np.array(features.quality))


def unpack_features(content: bytes) -> Features:
    corrected, embedding, quality = _unpack(content, 3)
    return Features(corrected, embedding, Quality(*quality.tolist()))


def pack_template(template: Template) -> bytes:
    space = template.eigenspace
    rest = template.embedding, np.array(template.photos), np.array(template.quality)
    return _pack(*_narrowed(space.mean), *_narrowed(space.basis), space.variances, *rest)


def unpack_template(content: bytes) -> Template:
    mean, basis, variances, embedding, photos, quality = _unpack(content, 6)
    return Template(
        Eigenspace(mean, basis, variances), embedding, int(photos), Quality(*quality.tolist())
    )


def _narrowed(images: Array) -> list[Array]:
    """As signed bytes and each row's step, if that is exact enough. Only 0, a blank, becomes 0."""
    if not images.size:
        return [images]
    steps = abs(images).max(axis=-1, keepdims=True) / 127 + np.float32(1e-30)
    counts = np.sign(images) * (abs(images) / steps).round().clip(1)
    is_close = np.std(counts * steps - images) <= _MOST_ERROR * images.std()
    return [counts.astype(np.int8), steps] if is_close else [images]


def _pack(*arrays: Array) -> bytes:
    """The arrays one after another, then their SHA-256: SQLite does not notice a changed bit."""
    file = io.BytesIO()
    for array in arrays:
        np.save(file, array if array.dtype == np.int8 else array.astype("<f4"), allow_pickle=False)
    return file.getvalue() + hashlib.sha256(file.getvalue()).digest()


def _unpack(content: bytes, count: int) -> list[Array]:
    body = memoryview(content)[:-32]
    if hashlib.sha256(body).digest() != content[-32:]:
        raise GalleryError("a template is damaged: `facenis gallery rebuild` remakes it")
    start = 0

    def next_array() -> Array:
        nonlocal start
        end = content.index(b"\n", start + _NPY_PREAMBLE) + 1
        shape, is_narrowed = _layout_in(content[start:end])
        array = np.frombuffer(body, "i1" if is_narrowed else "<f4", math.prod(shape), end)
        start = end + array.nbytes
        return array.reshape(shape) * next_array() if is_narrowed else array.reshape(shape)

    try:
        return [next_array() for _ in range(count)]
    except ValueError:
        raise GalleryError("a template is not in a form that facenis writes") from None


@lru_cache(maxsize=64)
def _layout_in(header: bytes) -> tuple[tuple[int, ...], bool]:
    """Cached, since NumPy takes longer to parse a header than a search takes to score a person."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return shape, dtype == np.int8
