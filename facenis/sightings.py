"""The faces found in a photo, and the choice of one among them."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from facenis.boxes import Box
from facenis.errors import InputError, PhotoError
from facenis.faces import Face

FaceChoice: TypeAlias = Literal["center", "largest"] | int | None
"""One face of a photo: nearest its centre, the largest, or the Nth from the left, from 1."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face, and its box in the upright photo."""

    face: Face
    box: Box


def check_choice(choice: object) -> None:
    if choice not in (None, "center", "largest") and not (type(choice) is int and choice >= 1):
        raise InputError(f"face must be center, largest or a number from 1, not {choice!r}")


def parse_choice(text: str | None) -> FaceChoice:
    word = (text or "").casefold()
    if text is None:
        return None
    if word in ("center", "centre"):
        return "center"
    if word == "largest":
        return "largest"
    if word.isdecimal() and len(word) < 9 and int(word) >= 1:
        return int(word)
    raise InputError(f"face must be center, largest or a number from 1, not '{text}'")


def choose(sightings: list[Sighting], choice: FaceChoice, size: tuple[int, int]) -> list[Sighting]:
    """All of them for no choice, and otherwise one, in a photo of this (width, height)."""
    if choice is None or not sightings:
        return sightings
    if choice == "center":
        return [min(sightings, key=lambda s: math.dist(s.box.centre, (size[0] / 2, size[1] / 2)))]
    if choice == "largest":
        return [max(sightings, key=lambda s: s.box.area)]
    if choice > len(sightings):
        raise PhotoError(f"there is no face {choice}: the photo has {listed(sightings)}")
    return [sightings[choice - 1]]


def listed(sightings: list[Sighting]) -> str:
    places = "; ".join(
        f"{number}: {s.box.width} px wide, at x={s.box.left} y={s.box.top}"
        for number, s in enumerate(sightings, 1)
    )
    return f"{len(sightings)} face{'s' * (len(sightings) != 1)} ({places})"


def too_many(sightings: list[Sighting]) -> str:
    return f"the photo has {listed(sightings)}: choose with --face center, largest or a number"
