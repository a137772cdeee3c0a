"""Faces, features and templates as the bytes that a gallery keeps: PNG and .npy, never pickle."""

import hashlib
import io
import math
from functools import lru_cache

import cv2
import numpy as np

from facenis.core.arrays import Array
from facenis.core.errors import GalleryError
from facenis.faces.face import Face
from facenis.faces.features import Features, Template
from facenis.faces.quality import Quality
from facenis.gallery.records import Sample
from facenis.nis import Eigenspace

_QUICK_PNG = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP),
)
_NPY_PREAMBLE = 10  # the magic string, the version and the header's length


def pack_sample(face: Face, features: Features) -> Sample:
    pixels = face.crop[..., ::-1] if face.crop.ndim == 3 else face.crop
    return Sample(
        crop=cv2.imencode(".png", pixels, _QUICK_PNG)[1].tobytes(),
        crop_digest=pixel_digest(face.crop),
        cropped=face.cropped,
        visible=1 - features.quality.hidden,
        placement=face.placement.tolist(),
        features=pack_features(features),
    )


def unpack_face(sample: Sample) -> Face:
    encoded = np.frombuffer(sample.crop or b"\0", np.uint8)
    pixels = cv2.imdecode(encoded, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is not None and pixels.ndim == 3:
        pixels = np.ascontiguousarray(pixels[..., ::-1])
    if pixels is None or pixel_digest(pixels) != sample.crop_digest:
        raise GalleryError(
            f"the crop of {f'sample {sample.id}' if sample.id else 'a sample'} is damaged"
        )
    return Face(pixels, np.array(sample.placement, float), sample.cropped, sample.visible)


def pixel_digest(pixels: Array) -> str:
    content = pixels.astype(pixels.dtype.newbyteorder("<")).tobytes()
    return hashlib.sha256(str(pixels.shape).encode() + content).hexdigest()


def pack_features(features: Features) -> bytes:
    return _pack(features.corrected, features.embedding, np.array(features.quality))


def unpack_features(content: bytes) -> Features:
    corrected, embedding, quality = _unpack(content, 3)
    return Features(corrected, embedding, Quality(*quality.tolist()))


def pack_template(template: Template) -> bytes:
    space = template.eigenspace
    rest = template.embedding, np.array(template.photos), np.array(template.quality)
    return _pack(space.mean, space.basis, space.variances, *rest)


def unpack_template(content: bytes) -> Template:
    mean, basis, variances, embedding, photos, quality = _unpack(content, 6)
    return Template(
        Eigenspace(mean, basis, variances), embedding, int(photos), Quality(*quality.tolist())
    )


def _pack(*arrays: Array) -> bytes:
    """The arrays one after another, then their SHA-256: SQLite does not notice a changed bit."""
    file = io.BytesIO()
    for array in arrays:
        np.save(file, array.astype("<f4"), allow_pickle=False)
    return file.getvalue() + hashlib.sha256(file.getvalue()).digest()


def _unpack(content: bytes, count: int) -> list[Array]:
    body = memoryview(content)[:-32]
    if hashlib.sha256(body).digest() != content[-32:]:
        raise GalleryError("a template is damaged: `facenis gallery rebuild` remakes it")
    arrays, start = [], 0
    try:
        for _ in range(count):
            end = content.index(b"\n", start + _NPY_PREAMBLE) + 1
            shape = _shape_in(content[start:end])
            arrays.append(np.frombuffer(body, "<f4", math.prod(shape), end).reshape(shape))
            start = end + arrays[-1].nbytes
    except ValueError:
        raise GalleryError("a template is not in a form that facenis writes") from None
    return arrays


@lru_cache(maxsize=64)
def _shape_in(header: bytes) -> tuple[int, ...]:
    """Cached, since NumPy takes longer to parse a header than a search takes to score a person."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)[0]
