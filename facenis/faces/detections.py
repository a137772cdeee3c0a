"""The faces found in a photo, and the choice of one among them."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from facenis.core.arrays import Floats
from facenis.core.boxes import Box
from facenis.core.errors import InputError, PhotoError
from facenis.faces.face import Face

FaceChoice: TypeAlias = Literal["center", "largest"] | int | None
"""One face of a photo: nearest its centre, the largest, or the Nth from the left, from 1."""


@dataclass(frozen=True)
class Veto:
    """Why a face may not be named. A check that cannot judge a face vetoes it too, and says so."""

    reason: str
    could_judge: bool = True


@dataclass(frozen=True, eq=False)
class DetectedFace:
    """A face, with its box and (5, 2) landmarks in the upright photo."""

    face: Face
    box: Box
    landmarks: Floats
    veto: Veto | None = None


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


def choose(
    detections: list[DetectedFace], choice: FaceChoice, size: tuple[int, int]
) -> list[DetectedFace]:
    """All of them for no choice, and otherwise one, in a photo of this (width, height)."""
    if choice is None or not detections:
        return detections
    if choice == "center":
        return [min(detections, key=lambda s: math.dist(s.box.centre, (size[0] / 2, size[1] / 2)))]
    if choice == "largest":
        return [max(detections, key=lambda s: s.box.area)]
    if choice > len(detections):
        raise PhotoError(f"there is no face {choice}: the photo has {listed(detections)}")
    return [detections[choice - 1]]


def listed(detections: list[DetectedFace]) -> str:
    places = "; ".join(
        f"{number}: {s.box.width} px wide, at x={s.box.left} y={s.box.top}"
        for number, s in enumerate(detections, 1)
    )
    return f"{len(detections)} face{'s' * (len(detections) != 1)} ({places})"


def too_many(detections: list[DetectedFace]) -> str:
    return f"the photo has {listed(detections)}: choose with --face center, largest or a number"
