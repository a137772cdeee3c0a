"""What facenis answers."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from facenis.core.boxes import Box

Status: TypeAlias = Literal["match", "unknown", "ambiguous", "poor_quality", "no_face", "error"]
EnrolmentStatus: TypeAlias = Literal["enrolled", "new", "duplicate", "refused", "error"]
"""`new` is what a dry run says in place of `enrolled`."""
EnrolmentCause: TypeAlias = Literal[
    "no_face",
    "several_faces",
    "poor_photo",
    "same_photo",
    "same_face",
    "different_face",
    "wrong_id",
    "not_enrolled",
    "unmatched",
    "unchecked",
]
"""Why a photo is refused. The last two are doubts about one that is accepted."""


@dataclass(frozen=True)
class Candidate:
    """`score` is s where about one stranger in 10**s would be this like the person."""

    person: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Result:
    """One face of a photo, or a photo with no face or an error."""

    path: str | None = None
    status: Status
    person: str | None = None
    box: Box | None = None
    candidates: tuple[Candidate, ...] = ()
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"candidates": [asdict(c) for c in self.candidates]}


@dataclass(frozen=True, kw_only=True)
class Visit:
    """Someone's stay before the camera, by the frame that decided it or else by the best one."""

    id: str = ""
    """A UUID. It is the same each time that a recording is watched in the same way."""
    camera: str = ""
    time: float
    """Seconds from the start of the video."""
    clock: str | None = None
    """The same moment in ISO 8601, if the source is live or its start was given."""
    status: Status
    person: str | None = None
    person_id: str | None = None
    """The person's id in the roster."""
    score: float | None = None
    box: Box
    reason: str | None = None
    began: float
    """When the face was first seen, in seconds from the start."""
    ended: float | None = None
    """When it was last seen; None while the visit lasts."""
    began_at: str | None = None
    ended_at: str | None = None
    """`began` and `ended` in ISO 8601, where there is a `clock`."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Enrolment:
    """What became of one photo offered for one person."""

    path: str | None
    status: EnrolmentStatus
    person: str
    box: Box | None = None
    reason: str | None = None
    cause: EnrolmentCause | None = None
    """The `reason` as a code, for a program that offers a way out."""
    other: str | None = None
    """Who has this photo, face or id already."""
    sample: int | None = None
    """The number that the face was stored under."""

    @property
    def ok(self) -> bool:
        """Whether the photo was accepted, now or earlier."""
        return self.status not in ("refused", "error")

    def to_dict(self) -> dict[str, Any]:
        """As the command line prints it."""
        printed = ("path", "status", "person", "box", "reason")
        return {key: value for key, value in asdict(self).items() if key in printed}
