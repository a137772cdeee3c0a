"""People who are accepted but not stored: not yet, or in a dry run not at all.

The guards compare a new face with them as with the gallery.
"""

from facenis.core.names import name_key
from facenis.faces.features import Features, Template
from facenis.gallery.index_blocks import block_of, pack_block
from facenis.index import codes
from facenis.index.blocks import Block, Index
from facenis.pipeline.pipeline import Pipeline


class Newcomers:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._people: dict[str, tuple[str, Template, list[Features]]] = {}
        self.holders: dict[str, str] = {}
        """Whose each photo is, by its digests."""
        self._sketched: list[str] = []
        self._blocks: dict[int, Block] = {}
        self._last_block: dict[int, codes.Sketch] = {}

    def __len__(self) -> int:
        return len(self._people)

    def add(self, name: str, samples: list[Features]) -> None:
        self._people[name_key(name)] = name, self._pipeline.register(samples), samples
        if self._pipeline.can_shortlist:
            number = len(self._sketched)
            self._sketched.append(name_key(name))
            if block_of(number) not in self._blocks:
                self._last_block = {}
            self._last_block[number] = codes.encode(samples)
            self._blocks[block_of(number)] = Block.unpack(pack_block(self._last_block))

    def spelling(self, name: str) -> str:
        return self._people.get(name_key(name), (name,))[0]

    def samples_of(self, name: str) -> list[Features]:
        person = self._people.get(name_key(name))
        return person[2] if person else []

    def shortlist(self, face: Features, count: int) -> dict[str, Template]:
        keys = list(self._people)
        if self._blocks and len(keys) > count:
            from facenis.index.shortlist import Ranking  # a few people never need its library

            numbers = Ranking(face, Index(list(self._blocks.values()))).best(count)
            keys = [self._sketched[number] for number in numbers]
        return dict(self._people[key][:2] for key in keys)
