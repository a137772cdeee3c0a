"""The first step of a search in a large gallery: who is worth a full comparison."""

from collections.abc import Collection
from functools import cached_property, reduce

import numkong  # NumPy has no fast product of bits or bytes, and floats would not fit in memory
import numpy as np

from facenis.core.arrays import Array, Floats
from facenis.faces.features import Features
from facenis.faces.quality import Fault
from facenis.index import codes
from facenis.index.blocks import Index
from facenis.index.codes import REACH, TILE_BYTES, TILES_ACROSS
from facenis.nis.local import gaussian_weights

_COVERED = 0.2  # the hidden share from which a network may fail altogether
# Where texture names someone in hard light, the network still puts them among its first 4%.
_SHARE_IN_REACH, _FEWEST_IN_REACH = 0.05, 2000

_NEIGHBOURS = np.kron(*[gaussian_weights(TILES_ACROSS, 1.0)] * 2)
_STEPS = np.arange(-REACH, REACH + 1, dtype=np.float32)
_SHIFT_COSTS = 0.02 * np.add.outer(_STEPS**2, _STEPS**2).ravel()


class Ranking:
    """One face against an index. Likenesses are in standard deviations of what people reach."""

    def __init__(self, face: Features, index: Index, without: Collection[int] = ()):
        self._face, self._index = face, index
        self._left_out = np.flatnonzero(np.isin(index.people, list(without)) if without else [])
        self._is_covered = face.quality.hidden > _COVERED

    def first(self, at_least: int) -> list[int]:
        """Enough for most enrolled people."""
        count, looked_at = (5, 64) if self._face.embedding.size else (9, 128)
        return self.best(max(at_least, count), looked_at)

    def further(self) -> list[int]:
        """More, where the first search had only texture to go by, which hard light disturbs."""
        if self._is_covered:
            return self.best(256, 12_000, by_signs=True)
        if self._face.embedding.size:
            return []
        if self._face.quality.uneven > 0.5:
            return self.best(48, 6000, by_signs=True)
        return self.best(32, 1024)

    def best(self, count: int, looked_at: int = 0, by_signs: bool = False) -> list[int]:
        """The `count` most promising people's numbers, after a closer look at some more.

        `by_signs` adds a slower product, for a face whose strokes are a shadow's or a cover's.
        """
        people = self._index.people
        if len(people) - len(self._left_out) <= count:
            return np.delete(people, self._left_out).tolist()
        rows, strokes, deep = self._scanned
        if count > len(rows):
            rows, strokes, deep = self._scan(count)
        coarse_score, whole, spread = _coarse_score(strokes, deep), strokes, 1.5
        if by_signs:
            signs = self._scan_signs()[rows]
            # The embedding of a covered face is mostly of its cover.
            deep = None if deep is None else deep * (1 - self._face.quality.hidden)
            coarse_score = _coarse_score(_coarse_score(strokes, signs), deep)
            # Tiles that may shift find chance fits in a cover; the whole face's signs do not.
            whole, spread = strokes + 0.7 * signs, 2.0
        kept = _highest(coarse_score, max(looked_at, count))
        if len(kept) > count:
            tiles = self._index.take("signs", rows[kept]).reshape(len(kept), -1, TILE_BYTES)
            texture = (whole[kept] + _standardised(_aligned_signs(self._face, tiles))) / spread
            fine_score = _coarse_score(texture, None if deep is None else deep[kept])
            kept = kept[_highest(fine_score, count)]
        return sorted(people[rows[kept]].tolist())

    @cached_property
    def _scanned(self) -> tuple[Array, Floats, Floats | None]:
        return self._scan(max(round(_SHARE_IN_REACH * len(self._index.people)), _FEWEST_IN_REACH))

    def _scan(self, reach: int) -> tuple[Array, Floats, Floats | None]:
        """The rows in the running, and their likeness by strokes and by embedding.

        If the network could see the face, they are only the `reach` people that it puts first.
        """
        face, index, deep = self._face, self._index, None
        rows = np.delete(np.arange(len(index.people)), self._left_out)
        own = codes.strokes_of([face])[None]
        if face.embedding.size:
            packed = numkong.dots_pack(codes.in_steps(face.embedding)[None], dtype="int8")
            deep = _standardised(np.asarray(numkong.dots_packed(index.embeddings, packed))[:, 0])
            deep = deep[rows] if len(self._left_out) else deep
            if not (self._is_covered or Fault.UNCLEAR in face.quality.faults):
                near = _highest(deep, reach)
                apart = _bits_apart(index.take("strokes", rows[near]), own)
                return rows[near], -_standardised(apart), deep[near]
        apart = np.concatenate([_bits_apart(block.strokes, own) for block in index.blocks])
        return rows, -_standardised(apart[rows]), deep

    def _scan_signs(self) -> Floats:
        """The whole face at once, at the best of nine shifts."""
        shifts = codes.shifted_signs(self._face.corrected, reach=1).swapaxes(0, 1)
        packed = numkong.hammings_pack(shifts.reshape(len(shifts), -1), dtype="uint1")
        blocks = self._index.blocks
        apart = np.concatenate([numkong.hammings_packed(block.signs, packed) for block in blocks])
        return -_standardised(reduce(np.minimum, apart.T))


def _bits_apart(rows: Array, own: Array) -> Array:
    return np.asarray(numkong.cdist(rows, own, "hamming", dtype="uint1"))[:, 0]


def _coarse_score(one: Floats, other: Floats | None) -> Floats:
    """As in the full score, a high likeness of either kind counts, whatever the other says."""
    if other is None:
        return one
    return np.asarray(np.maximum(np.maximum(one, other), 0.75 * (one + other)))


def _highest(values: Floats, count: int) -> Array:
    """Their places, in order."""
    count = min(count, len(values))
    return np.sort(np.argpartition(values, -count)[-count:])


def _aligned_signs(face: Features, signs: Array) -> Floats:
    """The regional matcher in miniature: each tile at the shift that it and its neighbours like."""
    shifted = codes.shifted_signs(face.corrected)
    apart = np.empty((len(shifted), len(signs), shifted.shape[1]), np.float32)
    for tile, shifts in enumerate(shifted):
        packed = numkong.hammings_pack(shifts, dtype="uint1")
        apart[tile] = np.asarray(numkong.hammings_packed(signs[:, tile], packed))
    some = apart[:, :: max(len(signs) // 64, 1)].reshape(len(apart), -1)
    centres, spreads = some.mean(axis=1), some.std(axis=1) + 1
    # A blank tile agrees with some people by chance, so each counts by what there is of it.
    tiles = (face.corrected != 0).reshape(TILES_ACROSS, -1, TILES_ACROSS, codes.TILE[1])
    filled = tiles.mean(axis=(1, 3), dtype=np.float32).ravel()
    pooled = ((_NEIGHBOURS * filled / spreads) @ apart.reshape(len(apart), -1)).reshape(apart.shape)
    pooled += _SHIFT_COSTS
    best = np.take_along_axis(apart, pooled.argmin(axis=2)[..., None], axis=2)[..., 0]
    evidence = ((centres[:, None] - best) / spreads[:, None]).clip(0)
    return np.asarray(np.sqrt(filled @ evidence**2))


def _standardised(values: Array) -> Floats:
    floats = values.astype(np.float32)
    floats -= floats.mean()
    floats /= np.sqrt(floats @ floats / len(floats)) + 1e-6
    return floats
