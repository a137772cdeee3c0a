"""A person in under 2 kB, from which a large gallery's shortlist is picked.

A sketch is three runs of bytes:

- strokes: a bit for each place and direction, set where the texture runs that way more than in the
  average face. It survives a shift of a pixel or two, and light from the other side;
- signs: a bit for each pixel, tile by tile, set where it is brighter than its surroundings;
- the embedding, if there is one, as signed bytes.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facenis.core import bundled
from facenis.core.arrays import Array, Floats
from facenis.faces.features import Features, average, lined_up
from facenis.models.canonical import SIZE
from facenis.nis.local import blur, gaussian_weights
from facenis.nis.normalization import unit_length

TILES_ACROSS = 4
TILE_BYTES = 64
REACH = 3
"""How many pixels a tile may shift."""

_VERSION = 1  # raise it when sketches change, so that galleries redraw theirs
_WIDTH, _HEIGHT = SIZE
_DIRECTIONS, _WAVELENGTH, _ENVELOPE, _STEP = 6, 5.3, 1.8, 3
_FAINT_STROKES = 0.4
TILE = _HEIGHT // TILES_ACROSS, _WIDTH // TILES_ACROSS
_STEPS_IN_A_DEVIATION = 30

# Enrolment sketches a face to search with, and again to store.
_strengths: WeakKeyDictionary[Features, Floats] = WeakKeyDictionary()


class Sketch(NamedTuple):
    strokes: bytes
    signs: bytes
    embedding: bytes


def fingerprint() -> str:
    return f"{_VERSION} {bundled.digest_of(bundled.STROKES)}"


def encode(samples: Sequence[Features]) -> Sketch:
    """One person's sketch."""
    typical = average(samples)
    signs = shifted_signs(typical.corrected, reach=0)
    parts = strokes_of(samples), signs, in_steps(typical.embedding)
    return Sketch(*(part.tobytes() for part in parts))


def strokes_of(samples: Sequence[Features]) -> Array:
    """A few dozen samples say all that the bits can hold."""
    frontal = lined_up(samples)
    some = frontal[:: -(-len(frontal) // 24)]
    for sample in some:
        if sample not in _strengths:
            _strengths[sample] = stroke_strengths(sample.corrected)
    return np.packbits(sum(_strengths[sample] for sample in some) / len(some) > _average_strokes())


def in_steps(embedding: Floats) -> Array:
    steps = unit_length(embedding) * _STEPS_IN_A_DEVIATION * len(embedding) ** 0.5
    return np.asarray(steps.round().clip(-127, 127), np.int8)


def stroke_strengths(corrected: Floats) -> Floats:
    """(directions, rows, columns): the energy of Gabor filters, as a share of all directions'."""
    down, across = _gabor_factors()
    # The face is real, so the first product can take real and imaginary parts side by side.
    rows_filtered = corrected.astype(np.float32) @ across.view("f4")
    energy = np.abs(down @ rows_filtered.view(np.complex64))
    rows, columns = (gaussian_weights(n, 1.0)[_STEP // 2 :: _STEP] for n in (_HEIGHT, _WIDTH))
    pooled = rows @ energy @ columns.T
    return np.asarray(pooled / (np.linalg.norm(pooled, axis=0) + _FAINT_STROKES))


def shifted_signs(corrected: Floats, reach: int = REACH) -> Array:
    """(tiles, shifts, bytes)."""
    bright = np.pad(corrected > blur(corrected, 2.0), reach, mode="reflect")
    around = sliding_window_view(bright, np.add(TILE, 2 * reach))[:: TILE[0], :: TILE[1]]
    tiles = sliding_window_view(around, TILE, axis=(2, 3)).reshape(
        TILES_ACROSS**2, -1, np.prod(TILE)
    )
    packed = np.zeros((*tiles.shape[:2], TILE_BYTES), np.uint8)
    packed[..., : -(-tiles.shape[2] // 8)] = np.packbits(tiles, axis=2)
    return packed


@cache
def _gabor_factors() -> tuple[Array, Array]:
    """A Gabor filter is one along the columns and one along the rows: two matrix products."""
    angles = np.arange(_DIRECTIONS)[:, None, None] * np.pi / _DIRECTIONS

    def along(count: int, frequencies: Floats) -> Array:
        offsets = np.subtract.outer(np.arange(count), np.arange(count))
        wave = np.exp(2j * np.pi * frequencies / _WAVELENGTH * offsets)
        return np.asarray(gaussian_weights(count, _ENVELOPE) * wave, np.complex64)

    return along(_HEIGHT, np.sin(angles)), along(_WIDTH, np.cos(angles)).swapaxes(1, 2).copy()


@cache
def _average_strokes() -> Floats:
    return np.asarray(np.load(bundled.STROKES))
