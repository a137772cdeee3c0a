"""What facenis answers."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from facenis.core.boxes import Box

Status: TypeAlias = Literal["match", "unknown", "ambiguous", "poor_quality", "no_face", "error"]
EnrolmentStatus: TypeAlias = Literal["enrolled", "new", "duplicate", "refused", "error"]
"""`new` is what a dry run says in place of `enrolled`."""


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

    time: float
    """Seconds from the start of the video."""
    clock: str | None = None
    """The same moment in ISO 8601, if the source is live."""
    status: Status
    person: str | None = None
    score: float | None = None
    box: Box
    reason: str | None = None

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

    @property
    def ok(self) -> bool:
        """Whether the photo was accepted, now or earlier."""
        return self.status not in ("refused", "error")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
