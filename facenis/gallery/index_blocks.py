"""People's sketches, packed some hundreds to a row, so that a large gallery's load at once.

A block is a header (how many people, and the length of each of a sketch's three parts), the
people's numbers, everyone's first part, second part and third part, and a CRC-32 of all that.
Integers are of four bytes, little-endian.
"""

import struct
import zlib
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise

from facenis.core.errors import GalleryError

_PEOPLE_IN_A_BLOCK = 512
_HEADER = struct.Struct("<4I")


def block_of(person_id: int) -> int:
    return person_id // _PEOPLE_IN_A_BLOCK


def pack_block(sketches: Mapping[int, Sequence[bytes]]) -> bytes:
    columns = list(zip(*sketches.values(), strict=True))
    header = _HEADER.pack(len(sketches), *(len(column[0]) for column in columns))
    content = b"".join(chain([header, struct.pack(f"<{len(sketches)}I", *sketches)], *columns))
    return content + zlib.crc32(content).to_bytes(4, "little")


def split_block(content: bytes) -> list[memoryview]:
    """The bytes of the people's numbers, and of each part, uncopied."""
    body = memoryview(content)[:-4]
    if len(body) > _HEADER.size and zlib.crc32(body) == int.from_bytes(content[-4:], "little"):
        count, *lengths = _HEADER.unpack_from(body)
        edges = list(accumulate((count * n for n in (4, *lengths)), initial=_HEADER.size))
        if edges[-1] == len(body):
            return [body[start:end] for start, end in pairwise(edges)]
    raise GalleryError("the search index is damaged: `facenis gallery rebuild` remakes it")


def unpack_block(content: bytes) -> dict[int, Sequence[bytes]]:
    numbers, *columns = map(bytes, split_block(content))
    people = struct.unpack(f"<{len(numbers) // 4}I", numbers)

    def rows(column: bytes) -> list[bytes]:
        length = len(column) // len(people)
        return [column[row * length : (row + 1) * length] for row in range(len(people))]

    return dict(zip(people, zip(*map(rows, columns), strict=True), strict=True))
