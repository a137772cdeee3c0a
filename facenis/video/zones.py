"""The parts of the picture in which a face counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from facenis.core.boxes import Box
from facenis.core.errors import InputError

Zone: TypeAlias = Box | Sequence[int] | str
"""Left, top, right and bottom, in pixels of the upright frame. As text, with commas."""


@dataclass(frozen=True)
class Zones:
    """A face counts if its centre is in a watched zone, or there is none, and in no ignored one."""

    watched: tuple[Box, ...] = ()
    ignored: tuple[Box, ...] = ()

    @classmethod
    def of(cls, watched: Sequence[Zone], ignored: Sequence[Zone]) -> "Zones":
        return cls(tuple(map(_as_box, watched)), tuple(map(_as_box, ignored)))

    def admit(self, face: Box) -> bool:
        x, y = face.centre

        def is_in(zones: tuple[Box, ...]) -> bool:
            return any(
                zone.left <= x < zone.right and zone.top <= y < zone.bottom for zone in zones
            )

        return (not self.watched or is_in(self.watched)) and not is_in(self.ignored)


def _as_box(zone: Zone) -> Box:
    try:
        sides = zone.split(",") if isinstance(zone, str) else zone
        box = sides if isinstance(sides, Box) else Box(*map(int, sides))
    except (TypeError, ValueError):
        box = Box(0, 0, 0, 0)
    # Fractions of the picture would round to a zone of one pixel at most.
    if box.area <= 1:
        raise InputError(
            f"a zone is LEFT,TOP,RIGHT,BOTTOM in pixels, such as 0,0,320,480, not {zone}"
        )
    return box
