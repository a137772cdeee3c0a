"""The first step of a search in a large gallery: who is worth a full comparison."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce

import numkong  # NumPy has no fast product of bits or bytes, and floats would not fit in memory
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.faces.features import Features
from facenis.gallery.index_blocks import split_block
from facenis.index import codes
from facenis.index.codes import REACH, TILE_BYTES, TILES_ACROSS
from facenis.nis.local import gaussian_weights

_NEIGHBOURS = np.kron(*[gaussian_weights(TILES_ACROSS, 1.0)] * 2)
_STEPS = np.arange(-REACH, REACH + 1, dtype=np.float32)
_SHIFT_COSTS = 0.02 * np.add.outer(_STEPS**2, _STEPS**2).ravel()


@dataclass(frozen=True, eq=False)
class Block:
    """Some people's numbers, and a sketch for each."""

    people: Array
    strokes: Array
    signs: Array
    embeddings: Array

    @classmethod
    def unpack(cls, content: bytes) -> "Block":
        numbers, *parts = split_block(content)
        people = np.frombuffer(numbers, "<u4")
        strokes, signs, deep = (np.asarray(part).reshape(len(people), -1) for part in parts)
        return cls(people, strokes, signs, deep.view(np.int8))


class Ranking:
    """One face against every sketch: a product for the strokes, and one for the embeddings.

    Likenesses are in standard deviations of what the gallery's people reach.
    """

    def __init__(self, face: Features, blocks: Sequence[Block], without: Collection[int] = ()):
        self._face, self._blocks = face, blocks
        self._people = np.concatenate([np.empty(0, np.uint32), *(b.people for b in blocks)])
        self._left_out = np.flatnonzero(np.isin(self._people, list(without)) if without else [])
        self._scanned: tuple[Floats, Floats | None, Floats] | None = None

    def first(self, at_least: int) -> list[int]:
        """Enough for most enrolled people."""
        return self.best(max(at_least, 9), 128)

    def further(self) -> list[int]:
        """The less of the face that is plain to see, the less its sketch says."""
        if self._face.quality.hidden > 0.2:
            return self.best(256, 12_000, by_signs=True)
        if self._face.quality.uneven > 0.5:
            return self.best(48, 6000, by_signs=True)
        return self.best(32, 1024)

    def best(self, count: int, looked_at: int = 0, by_signs: bool = False) -> list[int]:
        """The `count` most promising people's numbers, after a closer look at some more.

        `by_signs` adds a slower product, for a face whose strokes are a shadow's or a cover's.
        """
        eligible = len(self._people) - len(self._left_out)
        if eligible <= count:
            return np.delete(self._people, self._left_out).tolist()
        strokes, deep, coarse_score = self._scanned = self._scanned or self._scan()
        whole, spread = strokes, 1.5
        if by_signs:
            signs = self._scan_signs()
            # The embedding of a covered face is mostly of its cover.
            deep = None if deep is None else deep * (1 - self._face.quality.hidden)
            coarse_score = _coarse_score(_coarse_score(strokes, signs), deep)
            # Tiles that may shift find chance fits in a cover; the whole face's signs do not.
            whole, spread = strokes + 0.7 * signs, 2.0
        coarse_score[self._left_out] = -np.inf
        rows = np.sort(_highest(coarse_score, min(max(looked_at, count), eligible)))
        if len(rows) > count:
            aligned = _standardised(_aligned_signs(self._face, self._signs(rows)))
            texture = (whole[rows] + aligned) / spread
            rows = rows[
                _highest(_coarse_score(texture, None if deep is None else deep[rows]), count)
            ]
        return sorted(self._people[rows].tolist())

    def _scan(self) -> tuple[Floats, Floats | None, Floats]:
        sketch, deep = codes.encode([self._face]), None
        own = np.frombuffer(sketch.strokes, np.uint8)[None]
        apart = [numkong.cdist(b.strokes, own, "hamming", dtype="uint1") for b in self._blocks]
        strokes = -_standardised(np.concatenate(list(map(np.asarray, apart)))[:, 0])
        if sketch.embedding:
            packed = numkong.dots_pack(np.frombuffer(sketch.embedding, np.int8)[None], dtype="int8")
            products = [numkong.dots_packed(block.embeddings, packed) for block in self._blocks]
            deep = _standardised(np.concatenate(products)[:, 0])
        return strokes, deep, _coarse_score(strokes, deep)

    def _scan_signs(self) -> Floats:
        """The whole face at once, at the best of nine shifts."""
        shifts = codes.shifted_signs(self._face.corrected, reach=1).swapaxes(0, 1)
        packed = numkong.hammings_pack(shifts.reshape(len(shifts), -1), dtype="uint1")
        apart = np.concatenate([numkong.hammings_packed(b.signs, packed) for b in self._blocks])
        return -_standardised(reduce(np.minimum, apart.T))

    def _signs(self, rows: Array) -> Array:
        """Of these rows, which are in order, as (people, tiles, bytes)."""
        starts = np.cumsum([0, *(len(block.people) for block in self._blocks)])
        cuts = np.searchsorted(rows, starts).tolist()
        parts = [
            block.signs[rows[first:last] - start]
            for block, start, first, last in zip(self._blocks, starts, cuts, cuts[1:], strict=False)
            if last > first
        ]
        return np.concatenate(parts).reshape(len(rows), -1, TILE_BYTES)


def _coarse_score(one: Floats, other: Floats | None) -> Floats:
    """As in the full score, a high likeness of either kind counts, whatever the other says."""
    if other is None:
        return one.copy()
    return np.asarray(np.maximum(np.maximum(one, other), 0.75 * (one + other)))


def _highest(values: Floats, count: int) -> Array:
    return np.argpartition(values, -count)[-count:]


def _aligned_signs(face: Features, signs: Array) -> Floats:
    """The regional matcher in miniature: each tile at the shift that it and its neighbours like."""
    shifted = codes.shifted_signs(face.corrected)
    apart = np.empty((len(shifted), len(signs), shifted.shape[1]), np.float32)
    for tile, shifts in enumerate(shifted):
        packed = numkong.hammings_pack(shifts, dtype="uint1")
        apart[tile] = np.asarray(numkong.hammings_packed(signs[:, tile], packed))
    some = apart[:, :: max(len(signs) // 64, 1)].reshape(len(apart), -1)
    centres, spreads = some.mean(axis=1), some.std(axis=1) + 1
    pooled = ((_NEIGHBOURS / spreads) @ apart.reshape(len(apart), -1)).reshape(apart.shape)
    pooled += _SHIFT_COSTS
    best = np.take_along_axis(apart, pooled.argmin(axis=2)[..., None], axis=2)[..., 0]
    evidence = ((centres[:, None] - best) / spreads[:, None]).clip(0)
    return np.asarray(np.sqrt(np.mean(evidence**2, axis=0)))


def _standardised(values: Array) -> Floats:
    floats = values.astype(np.float32)
    floats -= floats.mean()
    floats /= np.sqrt(floats @ floats / len(floats)) + 1e-6
    return floats
