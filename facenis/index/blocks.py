"""A gallery's sketches in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from facenis.core.arrays import Array
from facenis.gallery.index_blocks import split_block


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


@dataclass(frozen=True, eq=False)
class Index:
    """Blocks as one table, a row for each person. The bulky parts stay where they are."""

    blocks: Sequence[Block]

    @cached_property
    def people(self) -> Array:
        return np.concatenate([np.empty(0, np.uint32), *(block.people for block in self.blocks)])

    @cached_property
    def embeddings(self) -> Array:
        return np.concatenate([block.embeddings for block in self.blocks])

    def take(self, part: Literal["strokes", "signs"], rows: Array) -> Array:
        """`rows` are in order."""
        ends = np.searchsorted(rows, self._starts)
        within = rows - np.repeat(self._starts[:-1], np.diff(ends))
        taken = np.empty((len(rows), getattr(self.blocks[0], part).shape[1]), np.uint8)
        for block, first, last in zip(self.blocks, ends.tolist(), ends[1:].tolist(), strict=False):
            if last > first:
                getattr(block, part).take(within[first:last], 0, taken[first:last], "clip")
        return taken

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *(len(block.people) for block in self.blocks)])
